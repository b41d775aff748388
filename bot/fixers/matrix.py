"""Which leg of a job's matrix a check is."""

import re
from collections.abc import Mapping
from itertools import islice, product
from typing import Any

MOST_LEGS = 256
"""GitHub's limit."""
MOST_COMBINATIONS = 4 * MOST_LEGS
"""Before `exclude` takes some away."""
_VALUE = re.compile(r"\$\{\{\s*(matrix\.[\w-]+)\s*\}\}")

Leg = dict[str, Any]


def leg_of(matrix: Mapping[str, Any], name: str, check: str) -> dict[str, str]:
    """By "matrix.KEY", the values of the leg that best fits `check`, or else the newest on Ubuntu.

    `name` is the job's name as it is written.
    """
    legs = _legs(matrix)
    keys = dict.fromkeys(key for leg in legs for key in leg)
    usual = {key: _usual([leg.get(key) for leg in legs]) for key in keys}
    # A key that only `include` has is empty in the other legs.
    absent = {f"matrix.{key}": "" for key in keys if key not in matrix}

    def values(leg: Leg) -> dict[str, str]:
        filled = absent | {f"matrix.{key}": each for key, each in leg.items()}
        return {key: each.strip() for key, each in filled.items() if isinstance(each, str)}

    def fit(leg: Leg) -> tuple[bool, int, bool, int]:
        texts = [each.strip() for each in leg.values() if isinstance(each, str) and each.strip()]
        known = values(leg)
        shown = _VALUE.sub(lambda found: known.get(found[1], found[0]), name).strip()
        if not _VALUE.search(name):
            shown += f" ({', '.join(texts)})"
        return (
            f" / {shown} / " in f" / {check} / ",
            _covered(check, texts),
            any(text.startswith("ubuntu") for text in texts),
            -sum(each != usual[key] for key, each in leg.items()),
        )

    return values(max(legs, key=fit)) if legs else {}


def _legs(matrix: Mapping[str, Any]) -> list[Leg]:
    """An `include` row extends each combination that it agrees with, or else is a leg itself."""
    axes = {
        key: listed
        for key, listed in matrix.items()
        if key not in ("include", "exclude") and isinstance(listed, list) and listed
    }
    every = islice(product(*axes.values()), MOST_COMBINATIONS if axes else 0)
    excluded = _rows(matrix.get("exclude"))
    combinations = [
        leg
        for leg in (dict(zip(axes, each, strict=True)) for each in every)
        if not any(all(_same(leg.get(k), v) for k, v in row.items()) for row in excluded)
    ][:MOST_LEGS]
    added = []
    for row in _rows(matrix.get("include")):
        agreeing = [
            leg for leg in combinations if all(_same(leg[k], row[k]) for k in row if k in axes)
        ]
        for leg in agreeing:
            leg.update(row)
        if not agreeing:
            added.append(row)
    return combinations + added


def _rows(listed: object) -> list[Leg]:
    rows = listed[:MOST_LEGS] if isinstance(listed, list) else []
    return [row for row in rows if isinstance(row, dict) and row]


def _same(one: object, other: object) -> bool:
    """Only texts are compared, since YAML's aliases can make a list endless."""
    return isinstance(one, str) and one == other


def _usual(values: list[object]) -> str:
    texts = [each for each in values if isinstance(each, str)]
    newest = (each for each in reversed(texts) if re.fullmatch(r"ubuntu.*|[\d.x]+", each))
    return next(newest, "".join(texts[:1]))


def _covered(check: str, texts: list[str]) -> int:
    """How many characters of the check's name the values account for, each as whole words."""
    return len(
        {
            place
            for text in texts
            if text in check
            for found in re.finditer(rf"(?<![\w.]){re.escape(text)}(?![\w.])", check)
            for place in range(*found.span())
        }
    )
