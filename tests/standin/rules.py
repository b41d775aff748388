"""What GitHub refuses when the App moves a branch, whether by git or by the API."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tests.standin.workflows import FOLDER

if TYPE_CHECKING:
    from tests.standin.auth import Token
    from tests.standin.repo import Repo

_RULESET = "push declined due to repository rule violations"
_TIMED_OUT = (
    "Unable to determine if workflow can be created or updated due to timeout; "
    "`workflows` scope may be required."
)


@dataclass(frozen=True)
class Objection:
    status: str  # of the ref, in git's report
    aside: str = ""  # what git shows after "remote:"


def objection(repo: Repo, token: Token, branch: str, sha: str) -> Objection | None:
    if branch in repo.protected:
        aside = (
            f"error: GH006: Protected branch update failed for refs/heads/{branch}.\n\n"
            "- Changes must be made through a pull request.\n"
        )
        return Objection("protected branch hook declined", aside)
    if repo.needs_signatures(branch) and repo.unsigned(sha, repo.branches.values()):
        aside = (
            f"error: GH013: Repository rule violations found for refs/heads/{branch}.\n\n"
            "- Commits must have verified signatures.\n"
        )
        return Objection(_RULESET, aside)
    return None if token.allows("workflows:write") else _about_workflows(repo, branch, sha)


def _about_workflows(repo: Repo, branch: str, sha: str) -> Objection | None:
    """A new branch is compared with the default branch, so one that lags behind is refused too."""
    if repo.workflow_check_timeouts:
        repo.workflow_check_timeouts -= 1
        return Objection(_TIMED_OUT)
    names = repo.branches if repo.exempts_known_workflows else (branch, repo.default_branch)
    tips = filter(None, map(repo.tip, names))
    differing = [set(repo.git.changed(tip, sha)) for tip in tips] or [set()]
    for path in sorted(set.intersection(*differing)):
        if path.startswith(f"{FOLDER}/"):
            return Objection(
                f"refusing to allow a GitHub App to create or update workflow `{path}` "
                "without `workflows` permission"
            )
    return None
