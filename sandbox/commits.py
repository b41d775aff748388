"""Reads what a commit changed from someone's own repository, and writes nothing there."""

from pathlib import Path

import pygit2

from sandbox.repository import LIBGIT_ERRORS, REGULAR, Change, GitError
from sandbox.trees import FOLDER, Entry, compare


def commit_changes(folder: Path, name: str) -> tuple[str, list[Change]]:
    """The commit's SHA, and the regular files in which it differs from its first parent."""
    try:
        found = pygit2.discover_repository(folder) if folder.is_dir() else None
        if not found:
            raise GitError(f"{folder} is not in a git repository")
        git = pygit2.Repository(found)
        commit = _commit(git, name)
        return str(commit.id), _changes(git, commit)
    except LIBGIT_ERRORS as error:
        cure = "if this is a partial clone, fetch its files first"
        raise GitError(f"cannot read {name} ({error}): {cure}") from error


def _commit(git: pygit2.Repository, name: str) -> pygit2.Commit:
    if ".." in name:
        raise GitError(f"{name} is a range: name each commit, as `$(git rev-list {name})` does")
    try:
        commit = git.revparse_single(name).peel(pygit2.Commit)
    except LIBGIT_ERRORS as error:
        raise GitError(f"{name} names no single commit in this repository") from error
    # At the edge of a shallow clone, only the commit's own text still names its parent.
    if not commit.parent_ids and b"\nparent " in commit.read_raw().partition(b"\n\n")[0]:
        raise GitError(f"this shallow clone lacks the parent of {name}: run `git fetch --deepen 1`")
    return commit


def _changes(git: pygit2.Repository, commit: pygit2.Commit) -> list[Change]:
    def content(entry: Entry | None) -> bytes | None:
        return git[entry.id].read_raw() if entry else None

    parent = Entry(str(commit.parents[0].tree_id), FOLDER) if commit.parent_ids else None
    differences = compare(git, parent, Entry(str(commit.tree_id), FOLDER), "")
    return [
        Change(
            path,
            content(old),
            content(new),
            new.mode if new and new.mode != (old.mode if old else REGULAR) else 0,
        )
        for path, old, new in sorted(differences, key=lambda each: each.path)
        if all(side.is_file for side in (old, new) if side)
    ]
