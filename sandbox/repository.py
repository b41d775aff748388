"""A bare git object store: reads commits and files, and writes commits with no checkout."""

import re
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pygit2
from pygit2.enums import RepositoryOpenFlag

from sandbox.trees import (
    EXECUTABLE,
    FOLDER,
    REGULAR,
    SUBMODULE,
    SYMLINK,
    Difference,
    Entry,
    compare,
    entry_of,
    graft,
    regular_files,
)

__all__ = [
    "AUTHOR",
    "EXECUTABLE",
    "LIBGIT_ERRORS",
    "PARTIAL",
    "REGULAR",
    "SUBMODULE",
    "SYMLINK",
    "Change",
    "Commit",
    "Entry",
    "GitError",
    "MissingCommit",
    "Repository",
    "is_sha",
]


# pygit2 maps libgit2's error codes onto all of these.
LIBGIT_ERRORS = (pygit2.GitError, KeyError, ValueError, OSError)
AUTHOR = ("Chronos", "chronos@localhost")
"""Of the commits that are not made as the App."""
PARTIAL = "partial"
"""Marks a store that borrows from a partial clone, which lacks files that it never checked out."""
_DAMAGED = "damaged"
_listings: deque[tuple[Path, str, dict[str, str]]] = deque(maxlen=4)
"""The files of the last commits listed. Reading a large tree is slow, and comparing two is not."""


class GitError(Exception):
    """Git could not do what was asked. The message is fit to show a person."""


class MissingCommit(GitError):
    """The store does not hold it, though a fetch may bring it."""


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    message: str
    time: int
    author: str = ""


@dataclass(frozen=True)
class Change:
    """One regular file, before and after. None is absent; a rename is two changes."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int = 0  # 0 keeps the file's mode, or gives a new file REGULAR

    @property
    def has_effect(self) -> bool:
        return self.before != self.after or bool(self.mode and self.after is not None)


class Repository:
    """Safe to use from any thread."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._local = threading.local()
        if not self.path.exists() or not any(self.path.iterdir()):
            self._create()

    def _create(self) -> None:
        # Built aside and renamed, so that two processes that start at once both see a whole store.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.path.parent) as aside:
            pygit2.init_repository(aside, bare=True)
            try:
                Path(aside).rename(self.path)
            except OSError:
                if not (self.path / "HEAD").exists():
                    raise

    @contextmanager
    def open(self, purpose: str) -> Iterator[pygit2.Repository]:
        """This thread's pygit2 handle. Its errors become a GitError that names the purpose."""
        try:
            inode = self.path.stat().st_ino  # changes when a damaged store is replaced
            if getattr(self._local, "inode", None) != inode:
                self._local.git = pygit2.Repository(self.path, RepositoryOpenFlag.NO_SEARCH)
                self._local.inode = inode
            yield self._local.git
        except LIBGIT_ERRORS as error:
            raise GitError(f"Could not {purpose}: {error}") from error

    @property
    def damaged(self) -> bool:
        """Whether any process has failed to read an object that should be here."""
        return (self.path / _DAMAGED).exists()

    @contextmanager
    def _reading(self, purpose: str) -> Iterator[pygit2.Repository]:
        with self.open(purpose) as git:
            try:
                yield git
            except LIBGIT_ERRORS:
                (self.path / _DAMAGED).touch()
                raise

    def has(self, sha: str) -> bool:
        try:
            self.commit(sha)
        except GitError:
            return False
        return True

    def commit(self, sha: str) -> Commit:
        with self._reading(f"read commit {sha}") as git:
            found = _commit(git, sha)
            return Commit(
                sha=str(found.id),
                tree=str(found.tree_id),
                parents=tuple(map(str, found.parent_ids)),
                message=found.raw_message.decode(errors="replace"),
                time=found.commit_time,
                author=found.author.raw_name.decode(errors="replace"),
            )

    def files_in(self, sha: str, folder: str) -> dict[str, bytes]:
        """The content of each regular file under one folder, by path."""
        entry = self.entry(sha, folder)
        with self._reading(f"list {folder}") as git:
            found = list(compare(git, None, entry, f"{folder}/"))
        return {path: self.blob(new.id) for path, _, new in found if new and new.is_file}

    def files(self, sha: str) -> dict[str, str]:
        """The blob id of each regular file, by path, in order."""
        known = {at: files for store, at, files in _listings.copy() if store == self.path}
        if sha in known:
            return dict(known[sha])
        if start := next(filter(self.has, reversed(known)), None):
            files = dict(known[start])
            for path, _, new in self.differences(start, sha):
                files.pop(path, None)
                if new and new.is_file and _is_plain(path):
                    files[path] = new.id
        else:
            with self._reading(f"read the files of {sha}") as git:
                found = regular_files(_commit(git, sha).tree)
                files = {path: blob for path, blob in found if _is_plain(path)}
        if (self.path / PARTIAL).exists():
            with self.open(f"read the files of {sha}") as git:
                files = {path: blob for path, blob in files.items() if blob in git.odb}
        files = {path: files[path] for path in sorted(files)}
        _listings.append((self.path, sha, files))
        return dict(files)

    def blob(self, blob_id: str) -> bytes:
        with self._reading(f"read blob {blob_id}") as git:
            if (self.path / PARTIAL).exists() and blob_id not in git.odb:
                raise GitError(
                    "This is a partial clone, and it lacks a version of a file that Chronos needs. "
                    "Run `git fetch --refetch --no-filter`, and try again."
                )
            return git[blob_id].read_raw()

    def entry(self, sha: str, path: str) -> Entry | None:
        with self._reading(f"read commit {sha}") as git:
            tree = _commit(git, sha).tree
            if not _is_plain(path) or path not in tree:
                return None
            return entry_of(tree[path])

    def read(self, sha: str, path: str) -> bytes | None:
        """The content of a regular file. Anything else, a hostile path included, is None."""
        entry = self.entry(sha, path)
        return self.blob(entry.id) if entry and entry.is_file else None

    def history(self, sha: str, limit: int) -> list[Commit]:
        """First parents, newest first, starting with sha. A shallow clone's ends early."""
        commits = [self.commit(sha)]
        while len(commits) < limit and commits[-1].parents and self.has(commits[-1].parents[0]):
            commits.append(self.commit(commits[-1].parents[0]))
        return commits[:limit]

    def differences(self, old_sha: str | None, new_sha: str) -> list[Difference]:
        with self._reading(f"read the files of {new_sha}") as git:
            old = _root(git, old_sha)
            return sorted(compare(git, old, _root(git, new_sha), ""), key=lambda d: d.path)

    def changed_paths(self, old_sha: str | None, new_sha: str) -> list[str]:
        return [path for path, _, _ in self.differences(old_sha, new_sha) if _is_plain(path)]

    def changes(self, old_sha: str, new_sha: str) -> list[Change]:
        """The regular files that differ. Symlinks and submodules are never patched."""
        return [
            Change(
                path,
                before=self.blob(old.id) if old else None,
                after=self.blob(new.id) if new else None,
                mode=new.mode if new and new.mode != (old.mode if old else REGULAR) else 0,
            )
            for path, old, new in self.differences(old_sha, new_sha)
            if _is_plain(path) and all(side.is_file for side in (old, new) if side)
        ]

    def merge_base(self, a: str, b: str) -> str | None:
        with self.open(f"find the merge base of {a} and {b}") as git:
            found = git.merge_base(a, b)
            return str(found) if found else None

    def write(
        self, base_sha: str | None, changes: Sequence[Change], message: str, author: tuple[str, str]
    ) -> str:
        """One commit on the base, or a root commit on None. The same inputs give the same SHA."""
        entries: dict[str, Entry | None] = {}
        for change in changes:
            if change.path in entries:
                raise GitError(f"The patch changes {change.path!r} twice.")
            entries[change.path] = self._store(base_sha, change)
        return self.write_entries(base_sha, entries, message, author)

    def write_entries(
        self,
        base_sha: str | None,
        entries: Mapping[str, Entry | None],
        message: str,
        author: tuple[str, str],
        time: int = 0,
    ) -> str:
        """Like `write`, for objects that are stored already. None removes a path."""
        if base_sha:
            # The clock is left out, so that a stored patch rebuilds to the same commit.
            time = max(self.commit(base_sha).time, 0) + 1
        with self.open("write the commit") as git:
            tree = graft(git, _root(git, base_sha), entries, "")
            tree_id = tree.id if tree else git.TreeBuilder().write()
            signature = pygit2.Signature(*author, time, 0)
            parents = [base_sha] if base_sha else []
            message = message.replace("\0", "")
            return str(git.create_commit(None, signature, signature, message, tree_id, parents))

    def _store(self, base_sha: str | None, change: Change) -> Entry | None:
        path = change.path
        if not _is_plain(path):
            raise GitError(f"{path!r} is not a path inside the repository.")
        if change.mode not in (0, REGULAR, EXECUTABLE):
            raise GitError(f"{path!r} cannot have mode {change.mode:o}.")
        old = self.entry(base_sha, path) if base_sha else None
        if old and old.mode in (SYMLINK, SUBMODULE):
            raise GitError(f"{path!r} is a symlink or a submodule, which a patch cannot change.")
        old_mode = old.mode if old and old.is_file else 0
        if change.after is None:
            if not old_mode:
                raise GitError(f"{path!r} cannot be deleted: there is no such file.")
            return None
        with self.open(f"store {path!r}") as git:
            return Entry(str(git.create_blob(change.after)), change.mode or old_mode or REGULAR)


def is_sha(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{40}", text) is not None


def _is_plain(path: str) -> bool:
    """Whether the path is valid Unicode and stays inside a work tree, out of git's own folder."""
    if "\0" in path or path.encode(errors="replace").decode() != path:
        return False
    return not {"", ".", "..", ".git"}.intersection(path.lower().split("/"))


def _commit(git: pygit2.Repository, sha: str) -> pygit2.Commit:
    found = git.get(sha) if is_sha(sha) else None
    if not isinstance(found, pygit2.Commit):
        raise MissingCommit(f"The repository has no commit {sha}.")
    return found


def _root(git: pygit2.Repository, sha: str | None) -> Entry | None:
    return Entry(str(_commit(git, sha).tree_id), FOLDER) if sha else None
