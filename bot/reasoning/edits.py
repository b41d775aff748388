"""Search-and-replace edits. A match is exact, or exact but for indentation; it is never fuzzy."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bot.reasoning.functions import indent
from bot.reasoning.idea import Unusable
from bot.reasoning.workspace import Workspace, normal_path
from bot.signals.redaction import MASK, redact
from sandbox.repository import Change, GitError

_BOM = "\ufeff"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_MOST_SHOWN = 30


class Edit(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: str
    action: Literal["replace", "create", "append", "delete", "rename"] = "replace"
    search: str = ""
    replace: str | None = None
    new_path: str = ""


def apply_edits(workspace: Workspace, edits: Sequence[Edit]) -> tuple[Change, ...]:
    """All of the edits, in order, or Unusable. Files that end as they began are left out."""
    tree = _Tree(workspace)
    for edit in edits:
        tree.apply(edit)
    changes = tree.changes()
    try:
        # Git alone knows which paths a tree can hold.
        workspace.commit(changes, on=workspace.sha)
    except GitError as error:
        raise Unusable(str(error)) from None
    return changes


class _Tree:
    """The workspace under the edits so far."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._files: dict[str, bytes | None] = {}
        self._modes: dict[str, int] = {}

    def changes(self) -> tuple[Change, ...]:
        changes = (
            Change(path, self._original(path), after, self._modes.get(path, 0))
            for path, after in sorted(self._files.items())
        )
        return tuple(change for change in changes if change.before != change.after)

    def apply(self, edit: Edit) -> None:
        path = normal_path(edit.path)
        data = self._current(path)
        creates = edit.action in ("replace", "create", "append") and not edit.search
        if data is None and not creates:
            raise Unusable(self._workspace.missing(path))
        if edit.action == "delete" and not edit.search:
            self._files[path] = None
        elif edit.action == "rename":
            self._rename(path, normal_path(edit.new_path))
            if edit.search:
                self.apply(Edit(path=edit.new_path, search=edit.search, replace=edit.replace))
        elif b"\0" in (data or b""):
            raise Unusable(f"`{path}` is not a text file.")
        else:
            text = (data or b"").decode(errors="surrogateescape")
            bom = _BOM if text.startswith(_BOM) else ""
            edited = bom + _edited(path, text.removeprefix(_BOM), edit)
            self._files[path] = edited.encode(errors="surrogateescape")

    def _rename(self, path: str, new_path: str) -> None:
        if self._current(new_path) is not None:
            raise Unusable(f"`{path}` cannot be renamed: `{new_path}` exists.")
        self._files[new_path], self._files[path] = self._current(path), None
        if entry := self._workspace.repo.entry(self._workspace.sha, path):
            self._modes[new_path] = entry.mode

    def _current(self, path: str) -> bytes | None:
        return self._files[path] if path in self._files else self._original(path)

    def _original(self, path: str) -> bytes | None:
        return self._workspace.repo.read(self._workspace.sha, path)


def _edited(path: str, text: str, edit: Edit) -> str:
    if edit.replace is None and edit.action != "delete":
        raise Unusable(f"The edit of `{path}` has no `replace` text.")
    search, new = _unix(edit.search), _unix(edit.replace or "")
    if edit.action == "append" and search.strip() not in new:  # Replacing would lose that text.
        raise Unusable(
            f"`append` adds to the end of `{path}`, and takes no `search`.\n"
            "To insert elsewhere, use `replace`, and repeat the search text in it."
        )
    if MASK in search + new and MASK not in text:
        raise Unusable(f"An edit of `{path}` holds {MASK}, which hides a secret.\nEdit around it.")
    newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
    if search:
        start, end, new = _exact(path, text, search, new) or _reindented(path, text, search, new)
        return text[:start] + new.replace("\n", newline) + text[end:]
    if text and edit.action != "append":
        raise Unusable(f"`{path}` exists, so its edit needs `search` text, or the action `append`.")
    gap = newline if text and not text.endswith("\n") else ""
    ending = "\n" if new and not new.endswith("\n") else ""
    return text + gap + (new + ending).replace("\n", newline)


def _unix(text: str) -> str:
    return text.removeprefix(_BOM).replace("\r\n", "\n")


def _exact(path: str, text: str, search: str, new: str) -> tuple[int, int, str] | None:
    pattern = r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, search.split("\n")))
    # A lookahead, so that matches which overlap are all counted.
    spans = [match.span(1) for match in re.finditer(f"(?=({pattern}))", text)]
    if len(spans) > 1:
        raise _ambiguous(path, [text.count("\n", 0, start) for start, _ in spans[:8]])
    return (*spans[0], new) if spans else None


def _reindented(path: str, text: str, search: str, new: str) -> tuple[int, int, str]:
    lines = _LINE.findall(text)
    wanted = search.strip("\n").split("\n")
    bare, bare_wanted = [line.strip() for line in lines], [line.strip() for line in wanted]
    starts = [
        start
        for start, line in enumerate(bare)
        if line == bare_wanted[0] and bare[start : start + len(wanted)] == bare_wanted
    ]
    if len(starts) > 1:
        raise _ambiguous(path, starts[:8])
    if not starts or not search.strip():
        raise _absent(path, text, bare_wanted)
    found = lines[starts[0] : starts[0] + len(wanted)]
    pairs = {(indent(w), indent(f)) for w, f in zip(wanted, found, strict=True) if w.strip()}
    if len(dict(pairs)) < len(pairs):  # one depth stands for two, so the new lines have none
        raise _absent(path, text, bare_wanted)
    moved = [_moved(line, dict(pairs)) for line in new.strip("\n").split("\n")] if new else []
    start, old = sum(map(len, lines[: starts[0]])), "".join(found)
    return start, start + len(old.rstrip("\r\n") if moved else old), "\n".join(moved)


def _moved(line: str, indents: dict[str, str]) -> str:
    """The line at the file's real depth, given how the model's indents stand for the file's."""
    if not line.strip():
        return ""
    given = indent(line)
    nearest = min(indents, key=lambda known: (abs(len(known) - len(given)), len(known)))
    shallow, deep = min(indents, key=len), max(indents, key=len)
    if shallow != deep:
        scale = (len(indents[deep]) - len(indents[shallow])) / (len(deep) - len(shallow) or 1)
    else:
        scale = len(indents[deep]) / len(deep) if "\t" in indents[deep] + deep and deep else 1
    depth = len(indents[nearest]) + round((len(given) - len(nearest)) * scale)
    unit = (indents[deep] or given or " ")[-1]
    return indents[nearest].ljust(depth, unit)[: max(depth, 0)] + line[len(given) :]


def _ambiguous(path: str, starts: Sequence[int]) -> Unusable:
    numbers = ", ".join(str(start + 1) for start in starts)
    return Unusable(
        f"An edit's search text is in `{path}` more than once (lines {numbers}).\n"
        "Add neighbouring lines to it, so that it names one place."
    )


def _absent(path: str, text: str, wanted: Sequence[str]) -> Unusable:
    lines = _unix(redact(text)).split("\n")
    anchors = sorted(range(len(wanted)), key=lambda i: -len(wanted[i]))[:3]
    words = [(offset, set(re.findall(r"\w+|\S", wanted[offset]))) for offset in anchors]
    overlaps = (
        (len(sought & held) / len(sought | held), max(number - offset, 0))
        for number, line in enumerate(lines)
        if (held := set(re.findall(r"\w+|\S", line[:300])))
        for offset, sought in words
    )

    def likeness(start: int) -> float:
        window = "\n".join(line.strip() for line in lines[start : start + len(wanted)])
        return SequenceMatcher(None, window[:1500], "\n".join(wanted)[:1500]).ratio()

    best = max((start for _, start in sorted(overlaps)[-12:]), key=likeness, default=0)
    first = max(best - 2, 0)
    shown = lines[first : best + min(len(wanted), _MOST_SHOWN) + 2]
    return Unusable(
        f"An edit's search text is not in `{path}`.\n"
        f"The nearest real lines, from line {first + 1}:\n" + "\n".join(s[:300] for s in shown)
    )
