"""The parts of GitHub's webhook payloads that Chronos reads.

The rest is checked as JSON but never built, which takes a fifth of the time. Any key may be absent,
since one shape serves every event.
"""

from typing import TypedDict


class Repository(TypedDict, total=False):
    id: int
    full_name: str


class Installation(TypedDict, total=False):
    id: int


class User(TypedDict, total=False):
    type: str


class App(TypedDict, total=False):
    slug: str


class CheckSuite(TypedDict, total=False):
    head_branch: str | None


class CheckRun(TypedDict, total=False):
    status: str
    conclusion: str | None
    head_sha: str
    app: App | None
    check_suite: CheckSuite


class WorkflowRun(TypedDict, total=False):
    path: str | None
    conclusion: str | None
    head_sha: str
    head_branch: str | None
    head_repository: Repository | None


class Tip(TypedDict, total=False):
    ref: str
    sha: str | None


class Branch(TypedDict, total=False):
    name: str
    commit: Tip


class Commit(TypedDict, total=False):
    id: str
    message: str


class Pull(TypedDict, total=False):
    number: int
    head: Tip


class Label(TypedDict, total=False):
    name: str


class Issue(TypedDict, total=False):
    number: int
    title: str
    body: str | None
    labels: list[Label | None]


class Comment(TypedDict, total=False):
    id: int
    user: User | None
    commit_id: str


class Payload(TypedDict, total=False):
    action: str
    installation: Installation
    repository: Repository
    sender: User
    check_run: CheckRun
    workflow_run: WorkflowRun
    pull_request: Pull
    issue: Issue
    label: Label | None
    comment: Comment
    review: Comment
    # status
    state: str
    sha: str
    branches: list[Branch]
    # push
    ref: str
    commits: list[Commit]
    # installation, installation_repositories
    repositories: list[Repository] | None
    repositories_added: list[Repository]
    repositories_removed: list[Repository]


class Unread(TypedDict):
    """Any other event's."""
