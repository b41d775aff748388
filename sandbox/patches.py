"""Patches: stored as diffs, applied exactly or by content, and taken back hunk by hunk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from sandbox import diff_format
from sandbox.diff_format import Edit, FileDiff, lines_of
from sandbox.repository import EXECUTABLE, REGULAR, Change, GitError, Repository


@dataclass(frozen=True)
class Hunk:
    """The smallest part of a change that can be taken back. It has no context lines.

    A whole added, deleted or binary file is one hunk. So is a change of mode, at line 0.
    """

    path: str
    start: int  # the line in the new version, from 1
    old: bytes
    new: bytes


def to_diff(changes: Iterable[Change]) -> str:
    """A diff that `git apply` accepts. What is not UTF-8 text goes in git's binary form."""
    return "".join(diff_format.render(change) for change in changes if change.has_effect)


def from_diff(repo: Repository, base_sha: str, diff: str) -> list[Change]:
    """The changes that a diff makes. Every line must be exactly where the diff says."""
    return [change for file in diff_format.parse(diff) for change in _apply(repo, base_sha, file)]


def transplant(repo: Repository, base_sha: str, diff: str) -> list[Change] | None:
    """Applies a diff wherever its code has moved. None if that is gone, mended or ambiguous."""
    changes: list[Change] = []
    placed: dict[str, list[Edit]] = {}
    modes: dict[str | None, int] = {}
    try:
        for file in diff_format.parse(diff):
            if not (file.source and file.source == file.target and file.edits):
                changes += _apply(repo, base_sha, file)
                continue
            modes[file.source] = file.mode
            for edit in file.edits:
                path, moved = _locate(repo, base_sha, file.source, edit)
                placed.setdefault(path, []).append(moved)
        for path, edits in placed.items():
            file = FileDiff(path, path, modes.get(path, 0), tuple(edits), None)
            changes += _apply(repo, base_sha, file)
    except GitError:
        return None
    return changes if len({change.path for change in changes}) == len(changes) else None


def hunks(repo: Repository, old_sha: str, new_sha: str) -> list[Hunk]:
    return [hunk for change in repo.changes(old_sha, new_sha) for hunk in _split(change)]


def reverted(repo: Repository, old_sha: str, new_sha: str, hunks: Iterable[Hunk]) -> list[Change]:
    """The changes on new_sha that take back just these hunks."""
    by_path: dict[str, list[Hunk]] = {}
    for hunk in sorted(set(hunks), key=lambda hunk: (hunk.path, hunk.start)):
        by_path.setdefault(hunk.path, []).append(hunk)

    changes = []
    for path, chosen in by_path.items():
        old, current = repo.entry(old_sha, path), repo.read(new_sha, path)
        if old is None or not old.is_file:
            changes.append(Change(path, current, None))
        elif current is None:
            mode = EXECUTABLE if old.mode == EXECUTABLE else 0
            changes.append(Change(path, None, repo.blob(old.id), mode))
        else:
            edits = [
                Edit(hunk.start - 1, tuple(lines_of(hunk.new)), tuple(lines_of(hunk.old)))
                for hunk in chosen
                if hunk.start
            ]
            mode = 0 if chosen[0].start else old.mode
            changes.append(Change(path, current, _edited(path, current, edits), mode))
    return changes


def _apply(repo: Repository, sha: str, file: FileDiff) -> list[Change]:
    source, target = file.source, file.target
    path = source or target or ""
    before = repo.read(sha, source) if source else None
    if source and before is None:
        raise GitError(f"The patch does not apply: there is no file {source!r}.")
    if target and target != source and repo.read(sha, target) is not None:
        raise GitError(f"The patch does not apply: {target!r} exists already.")
    if file.binary and file.binary[0] != diff_format.blob_id(before):
        raise GitError(f"The patch does not apply: {path!r} has changed.")
    after = file.binary[1] if file.binary else _edited(path, before or b"", file.edits)
    if target is None:
        if after:
            raise GitError(f"The patch does not apply: {path!r} holds more than it deletes.")
        return [Change(path, before, None)]
    if source and source != target:
        entry = repo.entry(sha, source)
        mode = file.mode or (EXECUTABLE if entry and entry.mode == EXECUTABLE else 0)
        return [Change(source, before, None), Change(target, None, after, mode)]
    return [Change(target, before, after, file.mode)]


def _edited(path: str, content: bytes, edits: Iterable[Edit]) -> bytes:
    lines = lines_of(content)
    result: list[bytes] = []
    done = 0
    for edit in sorted(edits, key=lambda edit: edit.index):
        end = edit.index + len(edit.old)
        if edit.index < done or end > len(lines) or tuple(lines[edit.index : end]) != edit.old:
            raise GitError(f"The patch does not apply: {path!r} differs at line {edit.index + 1}.")
        result += [*lines[done : edit.index], *edit.new]
        done = end
    result += lines[done:]
    if not all(line.endswith(b"\n") for line in result[:-1]):
        raise GitError(f"The patch does not apply: {path!r} ends elsewhere.")
    return b"".join(result)


def _split(change: Change) -> Iterator[Hunk]:
    path, before, after = change.path, change.before, change.after
    if before is None or after is None:
        yield Hunk(path, 1, before or b"", after or b"")
        return
    if change.mode:
        old_mode = REGULAR if change.mode == EXECUTABLE else EXECUTABLE
        yield Hunk(path, 0, b"mode %o\n" % old_mode, b"mode %o\n" % change.mode)
    if before != after and diff_format.is_binary(change):
        yield Hunk(path, 1, before, after)
        return
    old, new = lines_of(before), lines_of(after)
    for hunk in diff_format.compare(change, context_lines=0).hunks:
        removed = old[hunk.old_start - 1 :][: hunk.old_lines]
        added = new[hunk.new_start - 1 :][: hunk.new_lines]
        # Git numbers an empty side by the line before it.
        yield Hunk(path, hunk.new_start + (not added), b"".join(removed), b"".join(added))


def _locate(repo: Repository, sha: str, path: str, edit: Edit) -> tuple[str, Edit]:
    """The one place that holds the edit's lines: in its own file, else in one of the same type."""
    for contents in _places(repo, sha, path):
        for form in _forms(edit):
            found = [
                (name, Edit(index, form.old, form.new))
                for name, content in contents.items()
                for index in _occurrences(form.old, content)
            ]
            # An insertion leaves its context in place, so finding that alone proves nothing.
            mended = (not found or len(form.new) > len(form.old)) and any(
                _occurrences(form.new, content) for content in contents.values()
            )
            if (path, edit) in found and not mended:  # it has not moved, so its twins do not matter
                return path, edit
            if mended or len(found) > 1:
                raise GitError(f"The change to {path!r} is made already, or fits several places.")
            if found:
                return found[0]
    raise GitError(f"The code that the patch changes in {path!r} is gone.")


def _places(repo: Repository, sha: str, path: str) -> Iterator[dict[str, bytes]]:
    yield {path: repo.read(sha, path) or b""}
    suffix = PurePosixPath(path).suffix
    yield {
        name: repo.blob(blob)
        for name, blob in repo.files(sha).items()
        if name != path and PurePosixPath(name).suffix == suffix
    }


def _forms(edit: Edit) -> Iterator[Edit]:
    """The edit, then without the context beyond a blank line: moved code has new neighbours."""
    yield edit
    lead, trail = edit.context
    blanks = [index for index, line in enumerate(edit.old) if not line.strip()]
    first = max((index + 1 for index in blanks if index < lead), default=0)
    size = len(edit.old)
    cut = max((size - index for index in blanks if index >= size - trail), default=0)
    old, new = edit.old[first : size - cut], edit.new[first : len(edit.new) - cut]
    if sum(any(map(str.isalnum, line.decode())) for line in old) >= 2:  # one line could be anyone's
        yield Edit(0, old, new)


def _occurrences(block: tuple[bytes, ...], content: bytes) -> list[int]:
    if not block:
        return [] if content else [0]
    if b"".join(block) not in content:
        return []
    lines = tuple(lines_of(content))
    return [index for index in range(len(lines)) if lines[index : index + len(block)] == block]
