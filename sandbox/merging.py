"""Merge commits, made in a bare store. The same inputs give the same SHA."""

import pygit2

from sandbox.repository import AUTHOR, Repository


def merged(repo: Repository, ours: str, theirs: str) -> str | None:
    """A commit that holds both, which is one of them if it holds the other. None on a conflict."""
    shared = repo.merge_base(ours, theirs)
    if shared in (ours, theirs):
        return theirs if shared == ours else ours
    if not shared:
        return None
    with repo.open(f"merge {theirs} into {ours}") as git:
        index = git.merge_commits(pygit2.Oid(hex=ours), pygit2.Oid(hex=theirs))
        if index.conflicts:
            return None
        tree = str(index.write_tree(git))
    return commit_tree(repo, tree, (ours, theirs), "Merge", AUTHOR)


def commit_tree(
    repo: Repository, tree: str, parents: tuple[str, ...], message: str, author: tuple[str, str]
) -> str:
    time = max(0, *(repo.commit(parent).time for parent in parents)) + 1
    with repo.open("write the merge commit") as git:
        signature = pygit2.Signature(*author, time, 0)
        return str(git.create_commit(None, signature, signature, message, tree, list(parents)))
