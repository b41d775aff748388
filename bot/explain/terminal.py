"""A document as plain text: no markup, no addresses and no control characters."""

import textwrap
from collections.abc import Sequence

from bot.explain.defusing import clean_line, excerpt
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

_ROWS = 24
_LISTING = 12_000


def to_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks)))


def to_line(line: Line) -> str:
    match line:
        case str():
            return CODE_SPAN.sub(lambda span: span[2].strip(), clean_line(line, LONGEST_PROSE))
        case Code(text) | Strong(text) | Verbatim(text):
            return clean_line(text, LONGEST_PROSE)
        case Anchor(label):
            return to_line(label)
        case _:
            return "".join(map(to_line, line))


def _block(block: Block) -> str:
    match block:
        case Items(lines, numbered):
            return _list(list(filter(None, lines)), numbered)
        case Table(header, rows):
            return "\n".join(
                f"{'  ' if column else '- '}{name}: {to_line(cell)}"
                for row in rows[-_ROWS:]
                for column, (name, cell) in enumerate(zip(header, row, strict=True))
                if cell
            )
        case Listing(text, language, room):
            shown, more = excerpt(text, min(room, _LISTING), exact=language == "diff")
            rest = f"\n… {count(more, 'more line')}" if more else ""
            return textwrap.indent(shown.expandtabs(4) + rest, "    ")
        case Picture():
            return ""
        case Quote(blocks):
            return to_text(blocks)
        case Fold(title, blocks):
            body = to_text(blocks)
            return body and f"{title}\n{textwrap.indent(body, '  ')}"
        case _:
            return to_line(block).strip()


def _list(lines: Sequence[Line], numbered: bool) -> str:
    shown = [to_line(line) for line in lines[:_ROWS]]
    if len(lines) > _ROWS:
        shown.append(f"… and {len(lines) - _ROWS:,} more")
    return "\n".join(f"{f'{n}.' if numbered else '-'} {line}" for n, line in enumerate(shown, 1))
