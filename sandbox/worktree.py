"""A person's own checkout: reads it into a commit, and hands a commit back as a branch."""

import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import pygit2
from pygit2.enums import FileStatus, ObjectType, RepositoryOpenFlag

from sandbox.repository import (
    AUTHOR,
    EXECUTABLE,
    LIBGIT_ERRORS,
    PARTIAL,
    REGULAR,
    SUBMODULE,
    SYMLINK,
    Entry,
    GitError,
    Repository,
)

# Untracked folders that are nobody's work, even where no .gitignore says so.
_LITTER = frozenset({"__pycache__", "node_modules", ".venv", ".tox"})
_LITTER_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")  # of an environment or a build


def toplevel(folder: Path) -> Path | None:
    """The root of the git work tree around folder, unless that work tree ignores the folder."""
    checkout = _checkout(folder)
    return Path(checkout.workdir).resolve() if checkout else None


def git_folders(folder: Path) -> tuple[Path, ...]:
    """Where the checkout's git data lies. A linked work tree keeps it outside itself."""
    checkout = _checkout(folder)
    return (_common_folder(checkout), Path(checkout.path).resolve()) if checkout else ()


def snapshot(folder: Path, scratch: Path) -> tuple[Repository, str]:
    """A store in scratch that borrows folder's objects, and a commit of the work tree as it is.

    The commit is HEAD itself when nothing is uncommitted. Nothing is written in folder.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    checkout = _checkout(folder)
    repo = Repository(Path(tempfile.mkdtemp(".git", "snapshot-", scratch)))
    try:
        sparse = bool(checkout and _setting(checkout, "core.sparseCheckout", default=False))
        if checkout:
            checkout = _with_readable_index(checkout, scratch)
            _borrow(checkout, repo)
        else:
            checkout = pygit2.Repository(repo.path)
            checkout.workdir = str(folder.resolve())
        head = None if checkout.head_is_unborn else str(checkout.head.target)
        entries = {
            path: entry
            for path, entry in _uncommitted(checkout, repo, head, sparse=sparse)
            if entry != (repo.entry(head, path) if head else None)
        }
    except LIBGIT_ERRORS as error:
        raise GitError(f"Could not read the work tree at {folder}: {error}") from error
    if head and not entries:
        return repo, head
    message = "Uncommitted changes\n"
    return repo, repo.write_entries(head, entries, message, AUTHOR, int(time.time()))


def is_shallow(repo: Repository) -> bool:
    """Whether a snapshot's store was made from a shallow clone."""
    return (repo.path / "shallow").exists()


def is_committed(folder: Path, sha: str) -> bool:
    """Whether a snapshot's commit is HEAD itself, and not uncommitted changes on top of it."""
    checkout = _checkout(folder)
    return bool(checkout and not checkout.head_is_unborn and str(checkout.head.target) == sha)


def publish(repo: Repository, sha: str, folder: Path, branch: str) -> str:
    """Copies the commit into folder's repository, and returns the name of its branch.

    A branch that exists is never moved. One that an earlier run left at this commit will do.
    """
    checkout = _checkout(folder)
    if not checkout:
        raise GitError(f"{folder} is not in a git repository, so it cannot hold a branch.")
    with repo.open(f"create the branch {branch!r} in {folder}") as git:
        _copy(git, checkout, pygit2.Oid(hex=sha))
        taken = set(checkout.branches.local)
        for name in sorted(taken):
            if name.startswith(branch) and str(checkout.branches.local[name].target) == sha:
                return name
        if any(branch.startswith(f"{name}/") for name in taken):
            branch = branch.replace("/", "-")  # git cannot have both "a" and "a/b"
        names = itertools.chain([branch], (f"{branch}-{n}" for n in itertools.count(2)))
        free = next(n for n in names if not any(f"{t}/".startswith(f"{n}/") for t in taken))
        checkout.create_reference(f"refs/heads/{free}", sha)
    return free


def _checkout(folder: Path) -> pygit2.Repository | None:
    folder = folder.resolve()
    if not folder.is_dir():
        raise GitError(f"{folder} is not a folder.")
    try:
        found = pygit2.discover_repository(folder)
        if not found:
            return None
        checkout = pygit2.Repository(found)
        if checkout.is_bare:
            raise GitError(f"{folder} is a bare repository: it has no work tree.")
        inside = folder.relative_to(Path(checkout.workdir).resolve()).as_posix()
        if inside != "." and checkout.path_is_ignored(f"{inside}/"):
            tracked = any(entry.path.startswith(f"{inside}/") for entry in checkout.index)
            return checkout if tracked else None
    except LIBGIT_ERRORS as error:
        raise GitError(f"Could not open the git repository at {folder}: {error}") from error
    return checkout


def _common_folder(checkout: pygit2.Repository) -> Path:
    link = Path(checkout.path, "commondir")
    return Path(checkout.path, link.read_text().strip() if link.exists() else ".").resolve()


def _is_partial(checkout: pygit2.Repository) -> bool:
    return any((_common_folder(checkout) / "objects/pack").glob("*.promisor"))


def _with_readable_index(checkout: pygit2.Repository, scratch: Path) -> pygit2.Repository:
    """libgit2 reads neither a sparse index nor a split one, so HEAD's tree stands in for those.

    The stand-in lies in a git folder in scratch that shares all else, as a linked work tree's does.
    """
    with suppress(pygit2.GitError):
        checkout.index.read()
        return checkout
    folder = Path(tempfile.mkdtemp(".git", "index-", scratch))
    shutil.copy(Path(checkout.path, "HEAD"), folder)
    (folder / "commondir").write_bytes(os.fsencode(_common_folder(checkout)))
    (folder / "gitdir").write_bytes(os.fsencode(Path(checkout.workdir, ".git")))
    linked = pygit2.Repository(folder, RepositoryOpenFlag.NO_SEARCH)
    if not linked.head_is_unborn:
        linked.index.read_tree(linked.head.peel(pygit2.Tree))
        linked.index.write()
    return linked


def _borrow(checkout: pygit2.Repository, repo: Repository) -> None:
    common = _common_folder(checkout)
    (repo.path / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
    if (common / "shallow").exists():
        shutil.copy(common / "shallow", repo.path)
    if _is_partial(checkout):
        (repo.path / PARTIAL).touch()
    # Blobs are made through the checkout, for its line-ending rules, but land in our store.
    checkout.odb.add_backend(pygit2.OdbBackendLoose(str(repo.path / "objects"), 1, False), 1000)


def _uncommitted(
    checkout: pygit2.Repository, repo: Repository, head: str | None, *, sparse: bool
) -> Iterator[tuple[str, Entry | None]]:
    @cache
    def is_litter(folder: Path) -> bool:
        marked = (os.access(Path(checkout.workdir, folder, m), os.F_OK) for m in _LITTER_MARKS)
        return folder.name in _LITTER or folder.suffix == ".egg-info" or any(marked)

    for path, status in checkout.status().items():
        if status == FileStatus.WT_NEW and any(
            map(is_litter, (Path(path), *Path(path).parents[:-1]))
        ):
            continue
        if status == FileStatus.WT_DELETED and sparse:
            continue  # libgit2 takes what a sparse checkout leaves out for deleted
        if path.endswith("/") or checkout.get_attr(path, "filter"):
            continue  # a nested repository, or a file that only LFS or git-crypt may store
        yield path, _on_disk(checkout, path, repo.entry(head, path) if head else None)


def _on_disk(checkout: pygit2.Repository, path: str, old: Entry | None) -> Entry | None:
    file = Path(checkout.workdir).resolve() / path
    if file.parent.resolve() != file.parent:
        return None  # its folder has become a symlink
    if file.is_symlink():
        mode = SYMLINK
    elif not file.is_file():
        return old if old and old.mode == SUBMODULE and file.is_dir() else None
    elif _setting(checkout, "core.fileMode", default=True):
        mode = EXECUTABLE if file.stat().st_mode & 0o100 else REGULAR
    else:
        mode = old.mode if old and old.is_file else REGULAR
    return Entry(str(checkout.create_blob_fromworkdir(path)), mode)


def _setting(checkout: pygit2.Repository, name: str, *, default: bool) -> bool:
    return checkout.config.get_bool(name) if name in checkout.config else default


def _copy(source: pygit2.Repository, target: pygit2.Repository, wanted: pygit2.Oid) -> None:
    # What neither holds is a file that a partial clone has left on its remote.
    if wanted in target.odb or (wanted not in source.odb and _is_partial(target)):
        return
    item = source[wanted]
    needs = []
    if isinstance(item, pygit2.Commit):
        needs = [item.tree_id, *item.parent_ids]
    elif isinstance(item, pygit2.Tree):
        needs = [child.id for child in item if child.filemode != SUBMODULE]
    for needed in needs:
        _copy(source, target, needed)
    target.odb.write(ObjectType(item.type), item.read_raw())
