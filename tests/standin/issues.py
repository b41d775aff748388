"""Issues, and the comments, reactions and labels that pull requests and commits share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tests.standin import payloads
from tests.standin.state import MAINTAINER, check_length, invalid, locked, new_id, now

if TYPE_CHECKING:
    from tests.standin.repo import Repo


@dataclass(frozen=True)
class Reaction:
    content: str
    user: str
    id: int = field(default_factory=new_id)
    created_at: int = field(default_factory=now)


@dataclass(frozen=True)
class IssueEvent:
    issue: Issue
    event: str
    actor: str
    label: str | None = None
    id: int = field(default_factory=new_id)
    created_at: int = field(default_factory=now)


@dataclass(eq=False)
class Comment:
    repo: Repo = field(repr=False)
    kind: str  # the name of its webhook event
    user: str
    body: str
    issue: Issue | None = field(default=None, repr=False)
    sha: str | None = None
    place: dict = field(default_factory=dict)  # path, line and the like, as the API names them
    id: int = field(default_factory=new_id)
    created_at: int = field(default_factory=now)
    updated_at: int = field(default_factory=now)
    versions: list[str] = field(default_factory=list, repr=False)  # every body it has had
    reactions: list[Reaction] = field(default_factory=list)

    @property
    def lock(self):
        return self.repo.lock

    @property
    def edits(self) -> int:
        return len(self.versions) - 1

    @locked
    def post(self) -> Comment:
        self._write(self.body)
        self.repo.comments.append(self)
        self._announce("created")
        return self

    @locked
    def edit(self, body: str) -> None:
        before = self.body
        self._write(body)
        self._announce("edited", changes={"body": {"from": before}})

    @locked
    def delete(self) -> None:
        self.repo.comments.remove(self)
        self._announce("deleted")

    def _write(self, body: str) -> None:
        check_length("IssueComment", body)
        if not body.strip():
            raise invalid("IssueComment", "Body cannot be blank", "body")
        self.body, self.updated_at = body, now()
        self.versions.append(body)
        if self.issue:
            self.issue.updated_at = now()

    def _announce(self, action: str, **more) -> None:
        if self.kind == "issue_comment":
            more["issue"] = payloads.issue(self.issue)
        elif self.issue:
            more["pull_request"] = payloads.pull(self.issue)
        elif action != "created":
            return  # GitHub announces no change to a commit's comment
        self.repo.announce(self.kind, action, self.user, comment=payloads.comment(self), **more)


class Issue:
    is_pull = False

    def __init__(self, repo: Repo, title: str, body: str | None, user: str):
        check_length("Issue", body)
        self.repo, self.lock = repo, repo.lock
        self.id, self.number = new_id(), len(repo.numbered) + 1
        self.title, self.body, self.user = title, body, user
        self.state = "open"
        self.state_reason: str | None = None
        self.created_at = self.updated_at = now()
        self.closed_at: int | None = None
        self.edited_at: int | None = None
        self.labels: list[str] = []
        self.assignees: list[str] = []
        self.reactions: list[Reaction] = []
        self.events: list[IssueEvent] = []

    def __repr__(self) -> str:
        return f"<{type(self).__name__} #{self.number} {self.state} {self.title!r}>"

    @property
    def comments(self) -> list[Comment]:
        return [c for c in self.repo.comments if c.issue is self and c.kind == "issue_comment"]

    @property
    def bot_comments(self) -> list[Comment]:
        return [comment for comment in self.comments if comment.user == self.repo.github.bot]

    def comment(self, body: str, by: str = MAINTAINER) -> Comment:
        return Comment(self.repo, "issue_comment", by, body, issue=self).post()

    @locked
    def edit(self, title: str | None = None, body: str | None = None, by=MAINTAINER) -> None:
        check_length("Issue", body)
        changes = {}
        if body is not None and body != self.body:
            changes["body"] = {"from": self.body or ""}
            self.body, self.edited_at = body, now()
        if title is not None and title != self.title:
            changes["title"] = {"from": self.title}
            self.title = title
            self.record("renamed", by)
        if changes:
            self.announce("edited", by, changes=changes)

    @locked
    def label(self, name: str, by: str = MAINTAINER) -> None:
        name = self.repo.label_named(name) or self.repo.create_label(name)
        if name not in self.labels:
            self.labels.append(name)
            self.record("labeled", by, name)
            self.announce("labeled", by, label=self.repo.labels[name])

    @locked
    def unlabel(self, name: str, by: str = MAINTAINER) -> None:
        self.labels.remove(name)
        self.record("unlabeled", by, name)
        self.announce("unlabeled", by, label=self.repo.labels[name])

    @locked
    def close(self, by: str = MAINTAINER, reason: str = "completed") -> None:
        if self.state == "open":
            self.state, self.closed_at, self.state_reason = "closed", now(), reason
            self.record("closed", by)
            self.announce("closed", by)

    @locked
    def reopen(self, by: str = MAINTAINER) -> None:
        if self.state == "closed":
            self.state, self.closed_at, self.state_reason = "open", None, "reopened"
            self.record("reopened", by)
            self.announce("reopened", by)

    def record(self, event: str, by: str, label: str | None = None) -> None:
        self.events.append(IssueEvent(self, event, by, label))

    def announce(self, action: str, by: str, **more) -> None:
        self.updated_at = now()
        self.repo.announce("issues", action, by, issue=payloads.issue(self), **more)
