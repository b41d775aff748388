"""The geometry of a column chart, which a template draws as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 300, 110


@dataclass(frozen=True)
class Column:
    label: str
    value: int
    x: float
    width: float
    height: float
    is_labelled: bool


@dataclass(frozen=True)
class Plot:
    columns: tuple[Column, ...]
    ticks: tuple[tuple[float, str], ...]
    """Each grid line's height and label."""


def plot(values: Sequence[tuple[str, int]], most_labels: int) -> Plot:
    top = _round_top(max(value for _, value in values))
    slot, every = WIDTH / len(values), math.ceil(len(values) / most_labels)
    columns = tuple(
        Column(
            label,
            value,
            round((index + 0.12) * slot, 2),
            round(0.76 * slot, 2),
            round(max(1, HEIGHT * value / top), 2) if value else 0,
            (len(values) - 1 - index) % every == 0,
        )
        for index, (label, value) in enumerate(values)
    )
    return Plot(columns, tuple((HEIGHT * part, short(top * part)) for part in (0, 0.5, 1)))


def short(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.0f}"


def _round_top(highest: int) -> int:
    """A round number at or above it, whose half is whole."""
    unit: int = 10 ** (len(str(highest)) - 1)
    return next(n * unit for n in (2, 4, 6, 8, 10) if n * unit >= highest)
