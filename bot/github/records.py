"""The few fields of GitHub's replies that Chronos reads.

githubkit's own models take seconds to load, and refuse a reply that lacks any field at all.
"""

from datetime import datetime
from functools import cache
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field

from bot.domain.notice import version_of
from bot.domain.subject import Repo


def _seconds(text: str | None) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0


def _at(*path: str, default: Any = "") -> Any:
    return Field(default, validation_alias=AliasPath(*path))


Text = Annotated[str, BeforeValidator(lambda value: value or "")]
Number = Annotated[int, BeforeValidator(lambda value: value or 0)]
Time = Annotated[float, BeforeValidator(_seconds)]
Labels = Annotated[tuple[str, ...], BeforeValidator(lambda all: [x["name"].lower() for x in all])]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    @classmethod
    def shape(cls) -> dict[str | int, Any]:
        """The keys that it reads, nested as in the reply."""
        return _shape(cls)

    @classmethod
    def pruned(cls, reply: Any) -> Any:
        """A reply, or each item of a list, without what this record does not read."""
        return _pruned(reply, _shape(cls))


@cache
def _shape(kind: type[Record]) -> dict[str | int, Any]:
    shape: dict[str | int, Any] = {}
    for name, field in kind.model_fields.items():
        alias, level = field.validation_alias or name, shape
        for key in alias.path if isinstance(alias, AliasPath) else [str(alias)]:
            level = level.setdefault(key, {})
    return shape


def _pruned(value: Any, shape: dict[str | int, Any]) -> Any:
    if shape and isinstance(value, list):
        return [_pruned(item, shape) for item in value]
    if shape and isinstance(value, dict):
        return {key: _pruned(value[key], inner) for key, inner in shape.items() if key in value}
    return value


class RepoDetails(Record):
    id: int
    full_name: str
    html_url: str
    default_branch: str
    private: bool
    archived: bool = False
    pushed_at: Time = 0

    def repo(self, installation: int) -> Repo:
        about = self.id, self.full_name, self.html_url, self.default_branch, self.private
        return Repo(installation, *about)


class Authored(Record):
    html_url: Text = ""
    body: Text = ""
    author: Text = _at("user", "login")
    author_type: Text = _at("user", "type")
    created_at: Time = 0
    updated_at: Time = 0

    @property
    def by_bot(self) -> bool:
        return self.author_type == "Bot"


class Comment(Authored):
    """A comment of any kind, or a review."""

    id: int
    submitted_at: Time = 0
    state: Text = ""
    commit_id: Text = ""
    path: Text = ""
    line: Number = 0
    start_line: Number = 0
    side: Text = ""
    in_reply_to_id: Number = 0
    pull_request_review_id: Number = 0
    issue_url: Text = ""
    pull_request_url: Text = ""

    @property
    def number(self) -> int:
        """The issue or pull request that it is on, or 0."""
        return int((self.issue_url or self.pull_request_url).rpartition("/")[2] or 0)


class Issue(Authored):
    """An issue, or a pull request as the issues API shows it."""

    number: int
    title: str
    state: str
    labels: Labels = ()
    node_id: Text = ""
    pull_url: Text = _at("pull_request", "url")
    merged_at: Time = _at("pull_request", "merged_at", default=0)


class Pull(Authored):
    number: int
    title: str
    state: str
    labels: Labels = ()
    draft: bool = False
    merged_at: Time = 0
    merge_commit_sha: Text = ""
    mergeable: bool | None = None
    head: str = _at("head", "ref")
    head_sha: str = _at("head", "sha")
    head_repo: Number = _at("head", "repo", "id", default=0)
    base: str = _at("base", "ref")
    base_sha: str = _at("base", "sha")

    @property
    def version(self) -> str:
        """Changes with what a case observes of its subject, and not with a comment."""
        about = self.state, self.title, self.labels, self.draft
        return version_of(self.number, self.head_sha, self.base, *about)


class IssueEvent(Record):
    id: int
    event: str
    created_at: Time
    actor: Text = _at("actor", "login")
    label: Text = _at("label", "name")


class WorkflowRun(Record):
    id: int
    name: Text = ""
    display_title: Text = ""
    workflow_id: Number = 0
    path: Text = ""
    event: str
    status: Text = ""
    conclusion: Text = ""
    head_sha: str
    head_branch: Text = ""
    head_repo: Number = _at("head_repository", "id", default=0)
    actor: Text = _at("actor", "login")
    triggering_actor: Text = _at("triggering_actor", "login")
    check_suite_id: Number = 0
    run_attempt: Number = 1
    html_url: str
    created_at: Time
    updated_at: Time

    @property
    def version(self) -> str:
        return version_of(self.id, self.run_attempt, self.status, self.conclusion)


class JobStep(Record):
    name: Text = ""
    conclusion: Text = ""


class CheckRun(Record):
    """A check run, or the Actions job with the same id."""

    id: int
    name: str
    status: str
    conclusion: Text = ""
    html_url: Text = ""
    started_at: Time = 0
    completed_at: Time = 0
    steps: tuple[JobStep, ...] = ()
    """Only a job read through the Actions API has them."""
    suite: Number = _at("check_suite", "id", default=0)
    app: Text = _at("app", "slug")
    title: Text = _at("output", "title")
    summary: Text = _at("output", "summary")
    text: Text = _at("output", "text")
    annotations: Number = _at("output", "annotations_count", default=0)


class GitCommit(Record):
    sha: str
    tree: str = _at("tree", "sha")
    verified: bool = _at("verification", "verified", default=False)
    reason: Text = _at("verification", "reason")


class CommitStatus(Record):
    id: int
    context: str
    state: str
    description: Text = ""
    target_url: Text = ""


class Annotation(Record):
    path: str
    start_line: Number = 0
    annotation_level: Text = ""
    message: Text = ""


class Artifact(Record):
    id: int
    name: str
    size_in_bytes: int
    expired: bool = False
