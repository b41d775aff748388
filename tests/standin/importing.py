"""Copies a local repository into the stand-in, with one command as its CI."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pygit2

from tests.standin.github import GitHub
from tests.standin.repo import Repo
from tests.standin.runs import Run
from tests.standin.state import DAY, MAINTAINER, now
from tests.standin.workflows import FOLDER, Trigger, workflow

RECENT = 20


class NotImportable(Exception):
    pass


def copy(github: GitHub, folder: Path, command: str) -> tuple[Repo, list[str]]:
    """The copy, not yet installed, and its recent commits, newest first and on no branch yet.

    Chronos reads a commit's workflows, so in the recent commits ours replaces the repository's
    own, and their SHAs differ from the originals. Uncommitted changes become one more commit.
    """
    source = _open(folder)
    root = Path(source.workdir).resolve()
    name = re.sub(r"[^\w-]+", "-", root.name, flags=re.ASCII)
    repo = github.create_repo(f"playground/{name}", installed=False)
    fetch = ["git", "--git-dir", str(repo.git.path), "fetch", "--quiet", str(root), "HEAD"]
    subprocess.run(fetch, check=True)
    originals = [str(source.head.target)]
    if changes := _uncommitted(source):
        tree = repo.git.tree_with(originals[0], changes)
        originals.insert(
            0, repo.git.write(tree, originals, "Uncommitted changes", MAINTAINER, now())
        )
    while len(originals) < RECENT and (parent := repo.git.parent(originals[-1])):
        originals.append(parent)
    if inside := folder.resolve().relative_to(root).parts:
        command = f"cd {shlex.quote('/'.join(inside))}\n{command}"
    return repo, _with_workflow(repo, originals, workflow(command))


def _open(folder: Path) -> pygit2.Repository:
    path = folder.is_dir() and pygit2.discover_repository(str(folder))
    if not path or (source := pygit2.Repository(path)).is_bare:
        raise NotImportable(f"{folder} is not in a git work tree.")
    if source.head_is_unborn:
        raise NotImportable(f"{folder} has no commits yet.")
    if source.is_shallow:
        raise NotImportable(f"{folder} is a shallow clone. Run `git fetch --unshallow` there.")
    return source


def _uncommitted(source: pygit2.Repository) -> dict[str, bytes | None]:
    committed, changes = source.head.peel(pygit2.Tree), {}
    for name in source.status():
        path = Path(source.workdir, name)
        if path.is_file() and not path.is_symlink():
            changes[name] = path.read_bytes()
        elif name in committed and not path.exists():
            changes[name] = None
    return changes


def _with_workflow(repo: Repo, originals: list[str], text: str) -> list[str]:
    git, copies = repo.git, []
    parent = git.parent(originals[-1])
    for sha in reversed(originals):
        own = [entry.name for entry in git.entry(sha, FOLDER) or () if entry.type_str == "blob"]
        files = {f"{FOLDER}/{name}": None for name in own} | {f"{FOLDER}/ci.yml": text}
        parent = git.rewrite(sha, git.tree_with(sha, files), [parent] if parent else [])
        copies.insert(0, parent)
    return copies


def run_ancestors(repo: Repo, ancestors: list[str]) -> Iterator[Run]:
    """Give the branch the CI history that it would have had, back to its last green commit."""
    branch = repo.default_branch
    if ancestors:
        repo.git.set_ref(f"refs/heads/{branch}", ancestors[0])
    for minutes, sha in enumerate(ancestors, 1):
        trigger = Trigger("push", sha, sha, branch, branch, MAINTAINER, days_ago=minutes * 60 / DAY)
        [run] = repo.ci.start(trigger)
        repo.github.settle(timeout=DAY)
        yield run
        if run.conclusion == "success":
            return
