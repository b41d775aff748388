"""Adds a proven commit to a person's branch."""

import re

from bot.domain.case import Case
from bot.domain.subject import Place
from bot.repo_access import RepoAccess
from sandbox.remote import LeaseLost, PushRefused

_PROTECTED = re.compile(r"protected branch|rule violations", re.IGNORECASE)


async def add_commit(access: RepoAccess, case: Case, branch: str, head: str, sha: str) -> str:
    """Fast-forwards the branch from exactly `head` to `sha`, which it returns. Safe to repeat.

    Raises LeaseLost if the branch has moved or is gone, and otherwise PushRefused.
    """
    if case.place is Place.FORK:
        raise PushRefused(f"`{branch}` is in a fork, which Chronos cannot write to.")
    if branch == (await access.github.current()).default_branch:
        raise PushRefused(f"`{branch}` is the default branch, which Chronos never writes to.")
    if (await access.fetch(sha)).commit(sha).parents[:1] != (head,):
        raise PushRefused(f"The proven commit was not made on the head of `{branch}`.")
    await access.store.yield_to_replies(case)
    try:
        await access.push(sha, branch, head)
    except LeaseLost:
        # An earlier try may have landed, and its author have pushed more since.
        tip = await access.github.tip(branch)
        if not (tip and await access.is_ancestor(sha, tip)):
            raise
    except PushRefused as refusal:
        if not _PROTECTED.search(str(refusal)):
            raise
        # GitHub lists the rules that were broken, each after a dash.
        rules = str(refusal).partition(" - ")[2].replace(" - ", " ")
        raise PushRefused(
            f"`{branch}` is protected, so GitHub refused the commit. {rules}".strip()
        ) from refusal
    return sha
