"""A hint that something happened in a repository. The facts are always read afresh."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum


class Topic(StrEnum):
    RED = "red"
    """A check failed on `sha`. `branch` is set where the webhook knew it."""
    CHECKED = "checked"
    """A check finished in any other way on `sha`. `branch` is as for RED."""
    COMMAND_RAN = "command_ran"
    """A run of the workflow for Chronos's commands finished. It is never CI."""
    PUSHED = "pushed"
    """`branch` moved or was deleted."""
    REVERTED = "reverted"
    """`sha`, pushed to `branch`, has a message that speaks of a revert."""
    PULL = "pull"
    """Pull request `number` was closed, reopened, edited, made ready or pushed to."""
    ISSUE = "issue"
    """Issue `number` gained or lost the `chronos` label, or was closed or reopened with it."""
    ISSUE_COMMENT = "issue_comment"
    COMMIT_COMMENT = "commit_comment"
    REVIEW = "review"
    REVIEW_COMMENT = "review_comment"
    INSTALLED = "installed"
    REMOVED = "removed"
    """The App lost this repository."""


@dataclass(frozen=True)
class Notice:
    """Equal notices are one: a storm of webhooks about a commit is handled once."""

    installation: int
    repo_id: int
    full_name: str
    topic: Topic
    sha: str = ""
    branch: str = ""
    number: int = 0
    comment_id: int = 0
    text: str = ""
    """For a label, the issue's title and text at that moment, which GitHub does not keep."""
    version: str = ""
    """The run or pull request as a scan found it. A case that has seen the same is not woken."""
    failing_since: float = 0
    """When it first failed. Only a notice that an earlier release queued has this."""

    @property
    def thread(self) -> int | str:
        """For a reply, the issue, pull request or commit that it is on. Otherwise 0."""
        return (self.number or self.sha) if self.comment_id else 0


def version_of(*fields: object) -> str:
    return hashlib.sha256(repr(fields).encode()).hexdigest()[:12]
