"""Git's diff text, written from changes and parsed into edits."""

import base64
import codecs
import io
import itertools
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pygit2
from pygit2.enums import DiffOption
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from sandbox.repository import EXECUTABLE, REGULAR, Change, GitError

_NO_FILE = "/dev/null"
_NO_BLOB = "0" * 40
_BINARY = re.compile(
    r"^index (\w{40})\.\..*\nGIT binary patch\nliteral \d+\n((?:\S+\n)+)", re.MULTILINE
)
# A binary line starts with a letter that tells how many bytes it holds.
_LENGTHS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


@dataclass(frozen=True)
class Edit:
    """Lines to replace, their context included."""

    index: int  # of the first old line, from 0
    old: tuple[bytes, ...]
    new: tuple[bytes, ...]

    @property
    def context(self) -> tuple[int, int]:
        """How many lines at its start, and then at its end, stay as they are."""
        lead = _shared(self.old, self.new)
        return lead, _shared(self.old[lead:][::-1], self.new[lead:][::-1])


@dataclass(frozen=True)
class FileDiff:
    source: str | None  # None for a new file
    target: str | None  # None for a deleted file
    mode: int
    edits: tuple[Edit, ...]
    binary: tuple[str, bytes] | None  # the blob id expected, and the content to replace it


def lines_of(content: bytes) -> list[bytes]:
    """Lines as git counts them: only a line feed ends one."""
    return io.BytesIO(content).readlines()


def blob_id(content: bytes | None) -> str:
    return _NO_BLOB if content is None else str(pygit2.hash(content))


def is_binary(change: Change) -> bool:
    return b"\0" in (change.before or b"") or b"\0" in (change.after or b"")


def compare(change: Change, context_lines: int) -> pygit2.Patch:
    return pygit2.Patch.create_from(
        change.before or b"",
        change.after or b"",
        flag=DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC,
        context_lines=context_lines,
    )


def render(change: Change) -> str:
    old, new = _quote(f"a/{change.path}"), _quote(f"b/{change.path}")
    header = f"diff --git {old} {new}\n"
    if change.before is None:
        header += f"new file mode {change.mode or REGULAR:o}\n"
        old = _NO_FILE
    elif change.after is None:
        header += f"deleted file mode {REGULAR:o}\n"
        new = _NO_FILE
    elif change.mode:
        other = REGULAR if change.mode == EXECUTABLE else EXECUTABLE
        header += f"old mode {other:o}\nnew mode {change.mode:o}\n"
    if (change.before or b"") == (change.after or b""):
        return header
    if is_binary(change):
        return header + _render_binary(change)
    text = compare(change, context_lines=3).data
    try:
        return f"{header}--- {old}\n+++ {new}\n{text[text.index(b'@@ -') :].decode()}"
    except UnicodeDecodeError:
        return header + _render_binary(change)


def parse(diff: str) -> list[FileDiff]:
    lines = diff.split("\n")
    try:
        files = PatchSet(diff)
        starts = [(file.diff_line_no or 1) - 1 for file in files]
        parsed = [
            _parse_file(file, "\n".join(lines[start:end]) + "\n")
            for file, (start, end) in zip(files, itertools.pairwise([*starts, None]), strict=True)
        ]
    except (UnidiffParseError, ValueError, zlib.error) as error:
        raise GitError(f"The patch is malformed: {error}") from error
    if diff.strip() and not parsed:
        raise GitError("The patch is malformed: it names no file.")
    return parsed


def _shared(a: Sequence[bytes], b: Sequence[bytes]) -> int:
    differing = (index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))


def _parse_file(file: PatchedFile, text: str) -> FileDiff:
    binary = _BINARY.search(text)
    if file.is_binary_file and not binary:
        raise ValueError(f"it does not hold the whole content of {file.path}")
    # unidiff silently drops what lies past a hunk's stated length.
    written = re.findall(r"^(?!--- |\+\+\+ )[-+]", text, re.MULTILINE)
    if len(written) > file.added + file.removed:
        raise ValueError(f"a hunk of {file.path} is longer than its header says")
    source = _unquote(file.source_file)
    return FileDiff(
        source=source,
        target=_unquote(file.target_file),
        mode=_changed_mode(file.source_mode if source else f"{REGULAR:o}", file.target_mode),
        edits=tuple(
            Edit(
                index=hunk.source_start - 1 if hunk.source_length else hunk.source_start,
                old=_side(hunk, "-"),
                new=_side(hunk, "+"),
            )
            for hunk in file
        ),
        binary=(binary[1], _parse_binary(binary[2].split())) if binary else None,
    )


def _changed_mode(old: str | None, new: str | None) -> int:
    return int(new, 8) if new and new != old else 0


def _side(hunk: Hunk, sign: str) -> tuple[bytes, ...]:
    lines = []
    for line, following in zip(hunk, [*hunk[1:], None], strict=False):
        if line.line_type in (sign, " "):
            unfinished = following is not None and following.line_type == "\\"
            lines.append(line.value.removesuffix("\n").encode() + (b"" if unfinished else b"\n"))
    return tuple(lines)


def _render_binary(change: Change) -> str:
    content = change.after or b""
    packed, width = zlib.compress(content), len(_LENGTHS)
    chunks = (packed[start : start + width] for start in range(0, len(packed), width))
    body = "".join(
        f"{_LENGTHS[len(chunk) - 1]}{base64.b85encode(chunk, pad=True).decode()}\n"
        for chunk in chunks
    )
    ids = f"{blob_id(change.before)}..{blob_id(change.after)}"
    return f"index {ids}\nGIT binary patch\nliteral {len(content)}\n{body}\n"


def _parse_binary(lines: Iterable[str]) -> bytes:
    chunks = (base64.b85decode(line[1:])[: _LENGTHS.index(line[0]) + 1] for line in lines)
    return zlib.decompress(b"".join(chunks))


def _quote(name: str) -> str:
    # A space before "b/" is escaped too, or the header could be split in two places.
    escaped = re.sub(r'["\\\x00-\x1f\x7f]| (?=b/)', lambda found: f"\\{ord(found[0]):03o}", name)
    return f'"{escaped}"' if escaped != name or " " in name else name


def _unquote(name: str) -> str | None:
    if name == _NO_FILE:
        return None
    if name.startswith('"'):
        name = codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode()
    return re.sub(r"^[ab]/", "", name)
