"""A repository's bare git store. Methods take any ref or SHA, and give SHAs as text."""

import re
from collections.abc import Mapping
from pathlib import Path

import pygit2
from pygit2.enums import FileMode, SortMode

from tests.standin.state import locked, new_id

Files = Mapping[str, str | bytes | None]  # None deletes
NO_COMMIT = "0" * 40


def login_of(signature: pygit2.Signature) -> str | None:
    match = re.fullmatch(r"(?:\d+\+)?(.+)@users\.noreply\..+", signature.email)
    return match and match[1]


class Git:
    def __init__(self, path: Path, default_branch: str, lock):
        self.path = path
        self.lock = lock
        self._merges: dict[tuple[pygit2.Oid, pygit2.Oid], pygit2.Oid | None] = {}
        self._store = pygit2.init_repository(path, bare=True, initial_head=default_branch)
        with (path / "config").open("a") as config:
            config.write(
                "[uploadpack]\nallowAnySHA1InWant = true\n"
                "[http]\nreceivepack = true\n"
                "[receive]\nhideRefs = refs/pull\nautogc = false\ndenyDeleteCurrent = refuse\n"
            )

    @locked
    def resolve(self, ref: str) -> str | None:
        try:
            return str(self.commit(ref).id)
        except (KeyError, ValueError, pygit2.GitError):
            return None

    @locked
    def commit(self, ref: str) -> pygit2.Commit:
        return self._store.revparse_single(ref).peel(pygit2.Commit)

    @locked
    def branches(self) -> dict[str, str]:
        local = self._store.branches.local
        return {name: str(local[name].target) for name in local}

    @locked
    def set_ref(self, name: str, sha: str | None) -> None:
        if sha:
            self._store.references.create(name, sha, force=True)
        elif name in self._store.references:
            self._store.references.delete(name)

    @locked
    def set_head(self, branch: str) -> None:
        self._store.set_head(f"refs/heads/{branch}")

    @locked
    def entry(self, ref: str, path: str) -> pygit2.Object | None:
        tree = self.commit(ref).tree
        if not path:
            return tree
        return tree[path] if path in tree else None  # noqa: SIM401 (a tree has no `get`)

    @locked
    def read(self, ref: str, path: str) -> bytes | None:
        entry = self.entry(ref, path)
        return entry.data if isinstance(entry, pygit2.Blob) else None

    @locked
    def tree_with(self, parent: str | None, files: Files) -> pygit2.Oid:
        index = pygit2.Index()
        if parent:
            index.read_tree(self.commit(parent).tree)
        for path, content in files.items():
            if content is None:
                index.remove(path)
                continue
            data = content.encode() if isinstance(content, str) else content
            mode = FileMode.BLOB_EXECUTABLE if data.startswith(b"#!") else FileMode.BLOB
            mode = index[path].mode if path in index else mode
            index.add(pygit2.IndexEntry(path, self._store.create_blob(data), mode))
        return index.write_tree(self._store)

    @locked
    def merged_tree(self, ours: str, theirs: str) -> pygit2.Oid | None:
        """None on a conflict. As on GitHub, it is worked out once and not for every request."""
        pair = (self.commit(ours).id, self.commit(theirs).id)
        if pair not in self._merges:
            index = self._store.merge_commits(*pair)
            self._merges[pair] = None if index.conflicts else index.write_tree(self._store)
        return self._merges[pair]

    @locked
    def reverted_tree(self, sha: str, onto: str) -> pygit2.Oid:
        commit = self.commit(sha)
        mainline = 1 if len(commit.parents) > 1 else 0
        index = self._store.revert_commit(commit, self.commit(onto), mainline)
        return index.write_tree(self._store)

    @locked
    def write(self, tree: pygit2.Oid, parents: list[str], message: str, by: str, when: int) -> str:
        person = pygit2.Signature(by, f"{by}@users.noreply.github.com", when, 0)
        return str(self._store.create_commit(None, person, person, message, tree, parents))

    @locked
    def write_signed(self, tree: str, parents: list[str], message: str, by: str, when: int) -> str:
        """Only the presence of a signature is imitated."""
        author = pygit2.Signature(by, f"{by}@users.noreply.github.com", when, 0)
        committer = pygit2.Signature("GitHub", "noreply@github.com", when, 0)
        content = self._store.create_commit_string(author, committer, message, tree, parents)
        signature = f"-----BEGIN PGP SIGNATURE-----\n\n{new_id()}\n-----END PGP SIGNATURE-----"
        return str(self._store.create_commit_with_signature(content, signature))

    @locked
    def has(self, sha: str) -> bool:
        return sha in self._store

    @locked
    def write_blob(self, content: bytes) -> str:
        return str(self._store.create_blob(content))

    @locked
    def write_tree(self, base: str, entries: list[tuple[str, str | None, int]]) -> str:
        """Each entry is a path, an object or None to delete it, and a mode."""
        index = pygit2.Index()
        index.read_tree(self._store[base])
        for path, sha, mode in entries:
            if sha:
                index.add(pygit2.IndexEntry(path, pygit2.Oid(hex=sha), FileMode(mode)))
            else:
                index.remove(path)
        return str(index.write_tree(self._store))

    @locked
    def rewrite(self, sha: str, tree: pygit2.Oid, parents: list[str]) -> str:
        old = self.commit(sha)
        return str(
            self._store.create_commit(None, old.author, old.committer, old.message, tree, parents)
        )

    @locked
    def merge_base(self, one: str, other: str) -> str | None:
        base = self._store.merge_base(self.commit(one).id, self.commit(other).id)
        return base and str(base)

    def contains(self, ref: str, sha: str) -> bool:
        return self.merge_base(ref, sha) == sha

    @locked
    def log(self, ref: str, without=()) -> list[pygit2.Commit]:
        """Newest first."""
        walker = self._store.walk(self.commit(ref).id, SortMode.TOPOLOGICAL | SortMode.TIME)
        for hidden in without:
            walker.hide(self.commit(hidden).id)
        return list(walker)

    @locked
    def diff(self, old: str | None, new: str) -> pygit2.Diff:
        tree = self.commit(new).tree
        return self.commit(old).tree.diff_to_tree(tree) if old else tree.diff_to_tree(swap=True)

    @locked
    def changed(self, old: str | None, new: str) -> list[str]:
        return sorted(delta.new_file.path for delta in self.diff(old, new).deltas)

    @locked
    def parent(self, ref: str) -> str | None:
        return next((str(parent) for parent in self.commit(ref).parent_ids), None)

    def check_out(self, sha: str, folder: Path) -> None:
        """A work tree that borrows this store's objects, and so needs no lock."""
        pygit2.init_repository(folder)
        (folder / ".git/objects/info/alternates").write_text(f"{self.path / 'objects'}\n")
        clone = pygit2.Repository(folder)
        clone.checkout_tree(clone[sha])
        clone.set_head(clone[sha].id)
