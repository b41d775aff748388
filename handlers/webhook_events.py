"""Which webhooks matter, judged from the payload alone."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec import DecodeError
from msgspec.json import Decoder

from bot.domain.command import COMMAND_WORKFLOW
from bot.domain.conclusions import MAYBE_RED
from bot.domain.notice import Notice, Topic
from bot.domain.subject import BRANCH_PREFIX, LABEL
from bot.signals.redaction import redact
from handlers.payloads import Payload, Repository, Unread

_decode, _decode_unread = Decoder(Payload).decode, Decoder(Unread).decode

_PULL_ACTIONS = ("opened", "closed", "reopened", "edited", "ready_for_review", "synchronize")


class Malformed(Exception):
    """The body is no JSON object, or lacks what GitHub always sends with its event."""


def read(event: str, body: bytes) -> tuple[list[Notice], int | None]:
    """Its notices, and the installation that it deletes, whose repositories it need not list."""
    try:
        if not (reader := _READERS.get(event)):
            _decode_unread(body)
            return [], None
        payload = _decode(body)
        is_deletion = event == "installation" and payload["action"] == "deleted"
        return list(reader(payload)), payload["installation"]["id"] if is_deletion else None
    except (DecodeError, UnicodeDecodeError, RecursionError, KeyError) as error:
        raise Malformed(f"this is not the payload of a {event} event") from error


def _notice(
    payload: Payload, topic: Topic, repo: Repository | None = None, **fields: Any
) -> Notice:
    repo = repo or payload["repository"]
    return Notice(payload["installation"]["id"], repo["id"], repo["full_name"], topic, **fields)


def _finished(payload: Payload, conclusion: str | None, sha: str, branch: str | None) -> Notice:
    topic = Topic.RED if conclusion in MAYBE_RED else Topic.CHECKED
    return _notice(payload, topic, sha=sha, branch=branch or "")


def _check_run(payload: Payload) -> Iterator[Notice]:
    run = payload["check_run"]
    if run["status"] != "completed" or payload["action"] not in ("created", "completed"):
        return
    if run["conclusion"] == "success" and (run["app"] or {}).get("slug") == "github-actions":
        return  # its workflow_run follows
    branch = run["check_suite"].get("head_branch")
    yield _finished(payload, run["conclusion"], run["head_sha"], branch)


def _workflow_run(payload: Payload) -> Iterator[Notice]:
    run = payload["workflow_run"]
    if payload["action"] != "completed":
        return
    if (run.get("path") or "").partition("@")[0] == COMMAND_WORKFLOW:
        yield _notice(payload, Topic.COMMAND_RAN)
    else:
        # A fork's branch can have the name of one of ours.
        is_ours = (run.get("head_repository") or {}).get("id") == payload["repository"]["id"]
        branch = run["head_branch"] if is_ours else ""
        yield _finished(payload, run["conclusion"], run["head_sha"], branch)


def _status(payload: Payload) -> Iterator[Notice]:
    if payload["state"] != "pending":
        sha = payload["sha"]
        tips = [branch["name"] for branch in payload["branches"] if branch["commit"]["sha"] == sha]
        yield _finished(payload, payload["state"], sha, tips[0] if len(tips) == 1 else "")


def _push(payload: Payload) -> Iterator[Notice]:
    if payload["ref"].startswith("refs/heads/"):
        branch = payload["ref"].removeprefix("refs/heads/")
        for commit in payload["commits"]:
            if "revert" in commit["message"].lower():
                yield _notice(payload, Topic.REVERTED, sha=commit["id"], branch=branch)
        yield _notice(payload, Topic.PUSHED, branch=branch)


def _pull_request(payload: Payload) -> Iterator[Notice]:
    action, pull = payload["action"], payload["pull_request"]
    by_a_bot = action in ("opened", "edited") and payload["sender"].get("type") == "Bot"
    if by_a_bot and pull["head"]["ref"].startswith(BRANCH_PREFIX):
        return  # the echo of Chronos writing its own draft
    if action in _PULL_ACTIONS:
        yield _notice(payload, Topic.PULL, number=pull["number"])


def _issues(payload: Payload) -> Iterator[Notice]:
    action, issue = payload["action"], payload["issue"]
    if action in ("labeled", "unlabeled"):
        labels = [payload.get("label")]
    else:
        labels = issue.get("labels", []) if action in ("closed", "reopened") else []
    if any(label and label["name"].lower() == LABEL for label in labels):
        text = f"{issue['title']}\n\n{issue['body'] or ''}" if action == "labeled" else ""
        yield _notice(payload, Topic.ISSUE, number=issue["number"], text=redact(text))


def _comment(topic: Topic, payload: Payload) -> Iterator[Notice]:
    comment = payload["review"] if topic is Topic.REVIEW else payload["comment"]
    if payload["action"] not in ("created", "submitted"):
        return
    if not comment["user"] or comment["user"].get("type") == "Bot":
        return
    if topic is Topic.COMMIT_COMMENT:
        yield _notice(payload, topic, sha=comment["commit_id"], comment_id=comment["id"])
    else:
        thread = payload["issue"] if topic is Topic.ISSUE_COMMENT else payload["pull_request"]
        yield _notice(payload, topic, number=thread["number"], comment_id=comment["id"])


def _installation(payload: Payload) -> Iterator[Notice]:
    topic = Topic.REMOVED if payload["action"] == "deleted" else Topic.INSTALLED
    if payload["action"] != "suspend":
        yield from (_notice(payload, topic, repo) for repo in payload.get("repositories") or ())


def _installation_repositories(payload: Payload) -> Iterator[Notice]:
    yield from (_notice(payload, Topic.INSTALLED, repo) for repo in payload["repositories_added"])
    yield from (_notice(payload, Topic.REMOVED, repo) for repo in payload["repositories_removed"])


_READERS: dict[str, Callable[[Payload], Iterator[Notice]]] = {
    "check_run": _check_run,
    "workflow_run": _workflow_run,
    "status": _status,
    "push": _push,
    "pull_request": _pull_request,
    "issues": _issues,
    "issue_comment": partial(_comment, Topic.ISSUE_COMMENT),
    "commit_comment": partial(_comment, Topic.COMMIT_COMMENT),
    "pull_request_review": partial(_comment, Topic.REVIEW),
    "pull_request_review_comment": partial(_comment, Topic.REVIEW_COMMENT),
    "installation": _installation,
    "installation_repositories": _installation_repositories,
}
