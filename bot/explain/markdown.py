"""A document as GitHub's Markdown, in which outside text is never anything but text."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from bot.explain.defusing import clean_line, excerpt, inert
from bot.explain.document import (
    CODE_SPAN,
    LONGEST_PROSE,
    Anchor,
    Block,
    Code,
    Fold,
    Items,
    Line,
    Listing,
    Picture,
    Quote,
    Strong,
    Table,
    Verbatim,
    count,
)
from bot.signals.redaction import redact

MAX_BODY = 40_000

# GitHub finds mentions, references, addresses, emoji and maths after it has undone every escape.
# Only code is exempt, so such words are set as code.
_LIVE = re.compile(r"[@$]|#\d|gh-\d|://|www\.|mailto:|xmpp:|:[\w+-]+:", re.IGNORECASE)
_WORD = re.compile(r"(?=\S)([(\"']*)(\S+?)([.,;?!)\"']*)(?!\S)")
_MARKUP = re.compile(r"[\\`*\[\]~]|(?<![^\W_])_|_(?![^\W_])|!$")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&vert;"})
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=#]))")


def to_markdown(blocks: Sequence[Block]) -> str:
    """At most `MAX_BODY` characters. A long body keeps every section, and shows less of each."""
    writer = _Writer(characters=LONGEST_PROSE, rows=24, listing=20_000)
    while len(body := writer.blocks(blocks)) > MAX_BODY and writer.characters > 10:
        writer = _Writer(writer.characters * 2 // 3, writer.rows * 2 // 3, writer.listing * 2 // 3)
    return body


def fenced(text: str, language: str) -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return "\n".join(filter(None, (fence + language, text, fence)))


@dataclass(frozen=True)
class _Writer:
    """Holds how much of each text, list and listing is shown."""

    characters: int
    rows: int
    listing: int

    def blocks(self, blocks: Sequence[Block]) -> str:
        return "\n\n".join(filter(None, map(self.block, blocks)))

    def block(self, block: Block) -> str:
        match block:
            case Items():
                return self.items(block)
            case Table():
                return self.table(block)
            case Listing(text, language, room):
                is_for_copying = language in ("diff", "yaml")
                room = min(room, self.listing if is_for_copying else self.listing // 5)
                shown, more = excerpt(text, room, exact=is_for_copying)
                rest = f"\n\nCut short: {count(more, 'more line')} not shown." if more else ""
                return fenced(inert(shown), language) + rest if shown.strip() else ""
            case Picture(labels):
                boxes = [f's{n}["{_label(text)}"]' for n, text in enumerate(labels[: self.rows])]
                return fenced("flowchart TD\n  " + " --> ".join(boxes), "mermaid")
            case Quote(blocks):
                return "\n".join(f"> {line}" for line in self.blocks(blocks).splitlines())
            case Fold(title, blocks, is_open):
                tag, body = "<details open>" if is_open else "<details>", self.blocks(blocks)
                return body and f"{tag}\n<summary>{title}</summary>\n\n{body}\n\n</details>"
            case _:
                return self.paragraph(block)

    def items(self, items: Items) -> str:
        lines = list(filter(None, items.lines))
        shown = [self.paragraph(line) for line in lines[: self.rows]]
        if len(lines) > len(shown):
            shown.append(f"… and {len(lines) - len(shown):,} more")
        marks = (f"{n}." if items.numbered else "-" for n in itertools.count(1))
        return "\n".join(f"{mark} {line}" for mark, line in zip(marks, shown, strict=False))

    def table(self, table: Table) -> str:
        """A long table keeps its last rows, which are the newest."""
        left_out = max(0, len(table.rows) - self.rows)
        head, *rows = (
            "| " + " | ".join(map(self.cell, row)) + " |"
            for row in (table.header, *table.rows[left_out:])
        )
        note = f"\n\n{count(left_out, 'earlier row')} not shown." if left_out else ""
        return "\n".join([head, "|---" * len(table.header) + "|", *rows]) + note if rows else ""

    def cell(self, line: Line) -> str:
        # A pipe ends a cell even in code, and parsers disagree on one that follows a backslash.
        return self.line(line).replace("\\|", "\\\u2060|").replace("|", "\\|")

    def paragraph(self, line: Line) -> str:
        return _BLOCK_START.sub(r"\1\\", self.line(line).strip())

    def line(self, line: Line) -> str:
        # Two code spans that touch would read as one run of backticks, so they are merged.
        pieces = (piece for piece in self.pieces(line) if piece.text)
        runs = (
            (kind, "".join(piece.text for piece in run))
            for kind, run in itertools.groupby(pieces, type)
        )
        return "".join(_span(text) if kind is Code else text for kind, text in runs)

    def pieces(self, line: Line) -> Iterator[Code | Verbatim]:
        match line:
            case str():
                yield from _prose(clean_line(line, self.characters))
            case Code(text):
                yield Code(clean_line(text, self.characters // 4).strip())
            case Strong(text):
                yield Verbatim(f"**{self.line(text)}**")
            case Anchor(label, url) if address := _address(url, self.characters * 2):
                yield Verbatim(f"[{self.line(label)}]({address})")
            case Anchor(label):
                yield from self.pieces(label)
            case Verbatim():
                yield line
            case _:
                for part in line:
                    yield from self.pieces(part)


def _prose(text: str) -> Iterator[Code | Verbatim]:
    position = 0
    for span in CODE_SPAN.finditer(text):
        yield from _words(text[position : span.start()])
        yield Code(span[2].strip())
        position = span.end()
    yield from _words(text[position:])


def _words(text: str) -> Iterator[Code | Verbatim]:
    position = 0
    for word in _WORD.finditer(text):
        if _LIVE.search(word[0]):
            yield _escaped(text[position : word.start(2)])
            yield Code(word[2])
            position = word.end(2)
    yield _escaped(text[position:])


def _escaped(text: str) -> Verbatim:
    return Verbatim(_MARKUP.sub(r"\\\g<0>", inert(text)).translate(_ENTITIES))


def _span(text: str) -> str:
    ticks = "`" * (_longest_backticks(text) + 1)
    padding = " " if len(ticks) > 1 else ""
    return f"{ticks}{padding}{inert(text)}{padding}{ticks}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _address(url: str, limit: int) -> str:
    """Empty unless it is a web address that holds no secret."""
    address = quote(url[: limit + 1], safe="/:?=&#%+,", errors="replace")
    usable = re.match(r"https?://\w", url) and len(address) <= limit and redact(url) == url
    return address if usable and inert(address) == address else ""


def _label(text: str) -> str:
    return inert(re.sub(r"[^\w ./,…-]", " ", clean_line(text, 60))).strip() or "…"
