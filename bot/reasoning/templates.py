"""Renders the prompts. A template that names an unknown variable fails."""

import re
import textwrap
from collections.abc import Collection, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bot.domain.context import Piece
from bot.domain.steering import Reply
from bot.reasoning.selection import WHOLE_FILE
from bot.signals.logs.text import PROBE
from bot.signals.redaction import redact

PROMPTS = Path(__file__).with_name("prompts")
_LONGEST_TOKEN = 2000
_DIFF_PATH = re.compile(r"(?m)^\+\+\+ b/(.*)")
_LISTING = re.compile(r"(?m)^(?:    .*\n)+(>.*)")
_PADDING = re.compile(
    r"(?m)^(?:[.sxXFE ]+\[ *\d+%\]"
    r"|=+ (?:FAILURES|short test summary info) =+"
    r"|FAILED \S+::\S+(?: - .*\.\.\.)?"
    r"|\w+ = <[\w.]+ (?:object at 0x\w+|testMethod=\w+)>"
    r"|E(?: +Use -v to get more diff)?)$\n?"
)


def render(name: str, **values: object) -> str:
    return redact(_environment.get_template(f"{name}.j2").render(values).strip())


def clip(text: str, most: float) -> str:
    """Redacts first, because half of a secret is no longer recognised as one."""
    limit = int(most)
    head = text[: limit + _LONGEST_TOKEN]
    text = head if redact(head) == head else redact(text)
    if len(text) <= limit:
        return text
    end = text.rfind("\n", limit * 3 // 4, limit)
    return text[: end if end > 0 else limit] + "\n[cut]"


def _clip_diff(diff: str, most: float) -> str:
    """Names the files that are lost to the cut."""
    shown = clip(diff, most)
    lost = _DIFF_PATH.findall(diff)[len(_DIFF_PATH.findall(shown.removesuffix("\n[cut]"))) :]
    return f"{shown}\nAlso changed: {_line(', '.join(lost), most / 5)}" if lost else shown


def _ends(text: str, most: float) -> str:
    """The start and the end of a long text, for one whose end says as much as its start."""
    text, half = redact(text), int(most) // 2
    return text if len(text) <= most else f"{text[:half]}\n[cut]\n{text[-half:]}"


def _fenced(text: str) -> str:
    """In a fence that the text cannot close, so that it cannot pose as the rest of the prompt."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence, text.replace("\r\n", "\n").strip("\n"), fence])


def _line(text: str, most: float = 300) -> str:
    return " ".join(clip(text, most).split())


def _words(text: str, most: float) -> str:
    """What follows a colon. Code keeps its lines, indented so that none poses as a section."""
    text = clip("\n".join(text.strip().splitlines()), most)
    return "\n" + textwrap.indent(text, "  ") if "\n" in text else f" {text}"


def _place(path: str, lines: tuple[int, int]) -> str:
    """A comment on a whole file has no lines."""
    return f"{_line(path)}:{lines[0]}-{lines[1]}" if any(lines) else _line(path)


def _since(thread: str, earlier: Reply) -> str:
    """What a thread holds after an earlier reply, which is shown with its own context."""
    author, words = re.escape(earlier.author), re.escape(earlier.instruction.text)
    said = re.search(rf"(?m)^{author}: (\S+ ){{0,2}}{words}$", thread)
    return (thread[said.end() :] if said else thread.removeprefix(earlier.context)).strip()


def own_part(diff: str, carried: Collection[str] = ()) -> str:
    """A diff without git's headers, or the files that it only carries along."""
    files = re.split(r"(?m)^(?=diff --git )", diff)
    own = (f for f in files if not any(f"\n+++ b/{path}\n" in f for path in carried))
    return re.sub(r"(?m)^(diff --git|index|--- a/(?=.*\n\+\+\+ b/)).*\n", "", "".join(own))


def _probes_first(log: str) -> str:
    """What a logging patch printed is the point of its run, so it must survive a cut."""
    return "\n".join(sorted(log.split("\n"), key=lambda line: PROBE not in line))


def _news(log: str, pieces: Sequence[Piece]) -> str:
    """A log without pytest's padding, or its listings of functions that are shown anyway."""
    code = {line.strip() for piece in pieces for line in piece.text.split("\n")}

    def marked_line(listing: re.Match[str]) -> str:
        return listing[1] if listing[1][1:].strip() in code else listing[0]

    return _LISTING.sub(marked_line, _PADDING.sub("", log))


def _by_file(pieces: Sequence[Piece]) -> dict[str, str]:
    """Each file's pieces in its own order, under their line numbers and any class's name."""
    files: dict[str, list[str]] = {piece.path: [] for piece in pieces}
    for piece in sorted(pieces, key=lambda piece: piece.start):
        owner = piece.symbol if piece.symbol == WHOLE_FILE else piece.symbol.rpartition(".")[0]
        files[piece.path] += [f"@@ {piece.start}-{piece.end} {owner}".rstrip(), piece.text]
    return {path: "\n".join(parts) for path, parts in files.items()}


_environment = Environment(
    loader=FileSystemLoader(PROMPTS),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    by_file=_by_file,
    clip=clip,
    clip_diff=_clip_diff,
    ends=_ends,
    fenced=_fenced,
    line=_line,
    news=_news,
    own_part=own_part,
    place=_place,
    probes_first=_probes_first,
    since=_since,
    words=_words,
)
