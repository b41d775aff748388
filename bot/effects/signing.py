"""Commits that GitHub signs, for a repository whose rules ask for signatures."""

import asyncio
from contextlib import suppress

from bot.domain.case import Case
from bot.effects.draft_base import home_branch
from bot.repo_access import WORKFLOWS, RepoAccess
from sandbox.remote import PushRefused, WorkflowsRefused
from sandbox.repository import SUBMODULE, Commit, Entry, Repository
from sandbox.trees import Difference

ENTRIES_A_CALL = 100


class NotSigned(PushRefused):
    """GitHub did not make a signed copy of the commit."""


async def is_required(access: RepoAccess, case: Case) -> bool:
    """Whether the draft's branch, or a branch that its commit is bound for, has that rule."""
    # No rule can name a case's id, and one name for every case is read again for free.
    any_draft = case.branch.replace(case.id, "0" * len(case.id))
    return await rules_require_it(access, any_draft, home_branch(case))


async def rules_require_it(access: RepoAccess, new_branch: str, target: str) -> bool:
    github = access.github
    for branch in dict.fromkeys((access.repo.default_branch, target)):
        if await github.ruleset_requires_signatures(branch):
            return True
        if await github.protection_requires_signatures(branch):
            return True
    return await github.ruleset_requires_signatures(new_branch)


async def sign(access: RepoAccess, sha: str) -> str:
    """A signed copy of a local commit, fetched into the mirror. Each call gives another SHA.

    The commit's parents must be on GitHub already.
    """
    github, mirror = access.github, access.mirror
    commit = mirror.commit(sha)
    parent, differences = await asyncio.to_thread(_nearest_parent, mirror, commit)
    if _touch_workflows(differences):
        raise WorkflowsRefused("GitHub does not let the App make a commit that changes a workflow.")
    # Deletions go first, since a file can take the place of a folder.
    differences.sort(key=lambda difference: difference.new is not None)
    entries = [await _entry(access, *difference) for difference in differences]
    tree = mirror.commit(parent).tree
    for start in range(0, len(entries), ENTRIES_A_CALL):
        tree = await github.create_tree(tree, entries[start : start + ENTRIES_A_CALL])
    signed = await github.create_commit(commit.message, tree, commit.parents)
    if not signed.verified:
        raise NotSigned(
            f"GitHub did not sign Chronos's commit (`{signed.reason}`), and this repository "
            "requires signed commits. On an Enterprise Server, enable web commit signing."
        )
    fetched = (await access.fetch(signed.sha)).commit(signed.sha)
    if (fetched.tree, fetched.parents) != (commit.tree, commit.parents):
        raise NotSigned("The commit that GitHub signed differs from the patch, so it is not used.")
    return signed.sha


def _nearest_parent(mirror: Repository, commit: Commit) -> tuple[str, list[Difference]]:
    """The one to build on. GitHub refuses a tree in which the App names a workflow."""

    def cost(choice: tuple[str, list[Difference]]) -> tuple[bool, int]:
        return _touch_workflows(choice[1]), len(choice[1])

    return min(((each, mirror.differences(each, commit.sha)) for each in commit.parents), key=cost)


def _touch_workflows(differences: list[Difference]) -> bool:
    return any(each.path.startswith(f"{WORKFLOWS}/") for each in differences)


async def _entry(
    access: RepoAccess, path: str, old: Entry | None, new: Entry | None
) -> dict[str, str | None]:
    entry = new or old
    assert entry, "a difference has a side"
    kind = "commit" if entry.mode == SUBMODULE else "blob"
    fields: dict[str, str | None] = {"path": path, "mode": f"{entry.mode:o}", "type": kind}
    if not new or kind == "commit" or (old and old.id == new.id):
        return fields | {"sha": new.id if new else None}
    content = access.mirror.blob(new.id)
    if content and b"\0" not in content:
        with suppress(UnicodeDecodeError):  # Text travels in the tree, which saves a call a file.
            return fields | {"content": content.decode()}
    return fields | {"sha": await access.github.create_blob(content)}
