"""Finding the last green commit of a local repository in few runs."""

from collections.abc import Callable
from itertools import islice, pairwise

from bot.lint import is_inert
from sandbox.repository import Repository

DEPTH = 256


def last_green(
    repo: Repository, red: str, is_green: Callable[[str], bool], runs: int, skip_inert: bool
) -> str:
    """Steps back ever further until a commit is green, then bisects. Empty if none is found.

    With `skip_inert`, a commit that changed only comments or prose is taken to behave like its
    parent, which then needs no run of its own.
    """
    history = [commit.sha for commit in repo.history(red, DEPTH)]
    candidates = (
        parent
        for child, parent in pairwise(history)
        if not (skip_inert and parent != history[-1] and _is_inert(repo, parent, child))
    )
    passed_over: list[str] = []
    green, step = "", 1
    while runs > 0 and not green:
        passed_over = list(islice(candidates, step))
        if not passed_over:
            return ""
        runs, step = runs - 1, step * 2
        if is_green(passed_over[-1]):
            green = passed_over.pop()
    while runs > 0 and passed_over:
        runs, middle = runs - 1, len(passed_over) // 2
        if is_green(passed_over[middle]):
            green, passed_over = passed_over[middle], passed_over[:middle]
        else:
            passed_over = passed_over[middle + 1 :]
    return green


def _is_inert(repo: Repository, parent: str, child: str) -> bool:
    return all(map(is_inert, repo.changes(parent, child)))
