"""What an explanation is made of, before it becomes Markdown or terminal text.

Every plain `str` is untrusted prose, in which only `code` in backticks has a meaning. So an
explanation is safe unless it says otherwise, with `Verbatim`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
LONGEST_PROSE = 1000
"""In characters. A model's reason or question of the greatest length is shown whole."""


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Verbatim:
    """Goes out unescaped, to mention or refer on purpose. Never built from outside text."""

    text: str


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Anchor:
    """A link, or only its label where there is no usable address."""

    label: "Line"
    url: str


Line: TypeAlias = "str | Code | Verbatim | Strong | Anchor | tuple[Line, ...]"


@dataclass(frozen=True)
class Items:
    lines: Sequence[Line]
    numbered: bool = False


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Line]]


@dataclass(frozen=True)
class Listing:
    text: str
    language: str = "text"
    room: int = 20_000
    """The most characters to show. It is cut between lines, and says how many are missing."""


@dataclass(frozen=True)
class Picture:
    """Boxes, each with an arrow to the next."""

    labels: Sequence[str]


@dataclass(frozen=True)
class Quote:
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Fold:
    """Left out when it holds nothing. Its title is never built from outside text."""

    title: str
    blocks: Sequence["Block"]
    open: bool = False


Block: TypeAlias = "Line | Items | Table | Listing | Picture | Quote | Fold"


def labelled(label: str, *line: Line) -> Line:
    """A paragraph with a bold first word, or nothing if there is nothing to say."""
    return (Strong(f"{label}:"), " ", *line) if any(line) else ""


def titled(title: str, lines: Sequence[Line]) -> list[Block]:
    return [Strong(title), Items(lines)] if any(lines) else []


def joined(lines: Sequence[Line], limit: int = 3) -> Line:
    """A list in words: "a, b and c", or "a, b, c and 7 more"."""
    shown = [*lines[:limit], f"{len(lines) - limit:,} more"] if len(lines) > limit else list(lines)
    if len(shown) < 2:
        return tuple(shown)
    return (shown[0], *((", ", line) for line in shown[1:-1]), " and ", shown[-1])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence(text: str) -> str:
    text = text.strip()
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."
