"""One repository's endpoints."""

import base64
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import structlog

from bot.domain.notice import Topic
from bot.domain.subject import Repo
from bot.github.connection import PAGE, Connection, Params, Refused
from bot.github.connection import tolerating as tolerating
from bot.github.records import (
    Annotation,
    Artifact,
    CheckRun,
    Comment,
    CommitStatus,
    GitCommit,
    Issue,
    IssueEvent,
    Pull,
    Record,
    RepoDetails,
    WorkflowRun,
)
from sandbox.remote import Remote

R = TypeVar("R", bound=Record)
Thread = int | str
"""Where comments go: an issue's or a pull request's number, or a commit's SHA."""

LARGEST_LOG = 256 << 20
LARGEST_ARTIFACT = 16 << 20
COMMENTS = {
    Topic.ISSUE_COMMENT: "issues/comments",
    Topic.COMMIT_COMMENT: "comments",
    Topic.REVIEW_COMMENT: "pulls/comments",
}
LAST_EDIT = "query($id: ID!) { node(id: $id) { ... on Issue { lastEditedAt } } }"
SIGNATURE_RULE = """query($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    ref(qualifiedName: $ref) { refUpdateRule { requiresSignatures } }
  }
}"""
SWITCHED_OFF = {"pulls": (404,), "issues": (410,), "comments": (403,)}
"""What GitHub answers where a repository has switched a feature off, by the start of its path."""


log = structlog.get_logger()


def stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Client:
    def __init__(self, repo: Repo, slug: str, connection: Connection) -> None:
        self.repo, self.slug, self.login = repo, slug, f"{slug}[bot]"
        # By id, since after a rename the old name can pass to another repository.
        self._api, self._root = connection, f"/repositories/{repo.id}"

    async def _one(self, kind: type[R], path: str, fresh: bool = True) -> R:
        found = await self._api.get(f"{self._root}/{path}", kind=kind, fresh=fresh)
        return kind.model_validate(found)

    async def _each(
        self, kind: type[R], path: str, params: Params | None = None, key: str = ""
    ) -> AsyncIterator[R]:
        """The lists of a feature that is switched off are empty."""
        with tolerating(*SWITCHED_OFF.get(path.removesuffix("/comments"), ())):
            async for item in self._api.each(f"{self._root}/{path}", params, key, kind=kind):
                yield kind.model_validate(item)

    async def _all(
        self, kind: type[R], path: str, params: Params | None = None, key: str = ""
    ) -> list[R]:
        return [item async for item in self._each(kind, path, params, key)]

    async def _write(self, kind: type[R], method: str, path: str, body: object) -> R:
        return kind.model_validate(await self._api.send(method, f"{self._root}/{path}", body))

    async def _post(self, path: str, body: object = None) -> None:
        await self._api.send("POST", f"{self._root}/{path}", body)

    async def current(self) -> Repo:
        """The repository, with the name and default branch that it has now."""
        found = await self._api.get(self._root, kind=RepoDetails)
        return RepoDetails.model_validate(found).repo(self.repo.installation)

    # Git

    async def remote(self) -> Remote:
        assert self._api.token, "a client acts for an installation"
        return Remote(f"{self.repo.url}.git", await self._api.token(""))

    async def tip(self, branch: str) -> str:
        """Empty if there is no such branch, or no commit at all."""
        with tolerating(404, 409):
            ref = await self._api.get(f"{self._root}/git/ref/heads/{quote(branch)}")
            return str(ref["object"]["sha"])
        return ""

    async def protection_requires_signatures(self, branch: str) -> bool:
        """Classic branch protection, which REST shows only to an administrator."""
        owner, _, name = self.repo.full_name.partition("/")
        with tolerating(403, 422):
            found = await self._api.query(
                SIGNATURE_RULE, owner=owner, name=name, ref=f"refs/heads/{branch}"
            )
            rule = (found["repository"]["ref"] or {}).get("refUpdateRule")
            return bool(rule and rule["requiresSignatures"])
        return False

    async def ruleset_requires_signatures(self, branch: str) -> bool:
        with tolerating(403, 404):  # The plan or the server has no rulesets.
            rules = self._api.each(f"{self._root}/rules/branches/{quote(branch, safe='')}")
            return any([rule["type"] == "required_signatures" async for rule in rules])
        return False

    async def create_blob(self, content: bytes) -> str:
        body = {"content": base64.b64encode(content).decode(), "encoding": "base64"}
        return str((await self._api.send("POST", f"{self._root}/git/blobs", body))["sha"])

    async def create_tree(self, base: str, entries: Sequence[object]) -> str:
        body = {"base_tree": base, "tree": entries}
        return str((await self._api.send("POST", f"{self._root}/git/trees", body))["sha"])

    async def create_commit(self, message: str, tree: str, parents: Sequence[str]) -> GitCommit:
        """GitHub signs it, because it names no author, committer or signature."""
        body = {"message": message, "tree": tree, "parents": parents}
        return await self._write(GitCommit, "POST", "git/commits", body)

    async def author_of(self, sha: str) -> str:
        commit = await self._api.get(f"{self._root}/commits/{sha}")
        return str((commit["author"] or {}).get("login", ""))

    async def can_write(self, login: str) -> bool:
        with tolerating(404):
            found = await self._api.get(f"{self._root}/collaborators/{quote(login)}/permission")
            return found["permission"] in ("admin", "write")
        return False

    # CI

    async def runs_on(self, sha: str) -> list[WorkflowRun]:
        runs = await self._all(WorkflowRun, "actions/runs", {"head_sha": sha}, "workflow_runs")
        return await self._named(runs)

    def runs(self, **filters: str) -> AsyncIterator[WorkflowRun]:
        """Newest first."""
        return self._each(WorkflowRun, "actions/runs", filters, "workflow_runs")

    async def latest_runs(self, **filters: str) -> list[WorkflowRun]:
        params: Params = {"per_page": PAGE, **filters}
        found = await self._api.get(
            f"{self._root}/actions/runs", params, "workflow_runs", WorkflowRun
        )
        return await self._named(list(map(WorkflowRun.model_validate, found)))

    async def _named(self, runs: list[WorkflowRun]) -> list[WorkflowRun]:
        """With `run-name`, each run's name is its title. Checks need the workflow's steady one."""
        if all(run.name != run.display_title for run in runs):
            return runs
        listed = self._api.each(f"{self._root}/actions/workflows", key="workflows")
        names = {workflow["id"]: workflow["name"] async for workflow in listed}
        return [r.model_copy(update={"name": names.get(r.workflow_id, r.name)}) for r in runs]

    async def run(self, run_id: int) -> WorkflowRun:
        return (await self._named([await self._one(WorkflowRun, f"actions/runs/{run_id}")]))[0]

    async def job(self, job_id: int) -> CheckRun:
        return await self._one(CheckRun, f"actions/jobs/{job_id}")

    async def jobs(self, run_id: int) -> list[CheckRun]:
        return await self._all(CheckRun, f"actions/runs/{run_id}/jobs", key="jobs")

    async def jobs_of_every_attempt(self, run_id: int) -> list[CheckRun]:
        return await self._all(CheckRun, f"actions/runs/{run_id}/jobs", {"filter": "all"}, "jobs")

    async def check_runs(self, sha: str) -> list[CheckRun]:
        return await self._all(CheckRun, f"commits/{sha}/check-runs", key="check_runs")

    async def statuses(self, sha: str) -> list[CommitStatus]:
        """The latest of each. The combined status embeds the repository, which spoils its ETag."""
        newest_first = await self._all(CommitStatus, f"commits/{sha}/statuses")
        return list({status.context: status for status in reversed(newest_first)}.values())

    async def annotations(self, check_id: int) -> list[Annotation]:
        return await self._all(Annotation, f"check-runs/{check_id}/annotations")

    async def download_log(self, job_id: int, target: Path) -> None:
        await self._api.download(f"{self._root}/actions/jobs/{job_id}/logs", target, LARGEST_LOG)

    async def artifacts(self, run_id: int) -> list[Artifact]:
        return await self._all(Artifact, f"actions/runs/{run_id}/artifacts", key="artifacts")

    async def download_artifact(self, artifact_id: int, target: Path) -> None:
        url = f"{self._root}/actions/artifacts/{artifact_id}/zip"
        await self._api.download(url, target, LARGEST_ARTIFACT)

    async def rerun(self, run_id: int, failed_only: bool) -> None:
        await self._post(f"actions/runs/{run_id}/{'rerun-failed-jobs' if failed_only else 'rerun'}")

    async def dispatch(self, file: str, branch: str, inputs: dict[str, str]) -> None:
        """Not safe to repeat: each call starts a run."""
        body = {"ref": branch, "inputs": inputs}
        await self._post(f"actions/workflows/{quote(file)}/dispatches", body)

    # Pull requests

    async def pull(self, number: int, fresh: bool = True) -> Pull:
        """It embeds its repository, so any push there makes the next read a counted one."""
        return await self._one(Pull, f"pulls/{number}", fresh)

    def open_pulls(self) -> AsyncIterator[Pull]:
        """The most lately updated first."""
        return self._each(Pull, "pulls", {"state": "open", "sort": "updated", "direction": "desc"})

    async def merged_pull_of(self, sha: str) -> Pull | None:
        with tolerating(*SWITCHED_OFF["pulls"]):
            pulls = await self._all(Pull, f"commits/{sha}/pulls")
            return next((pull for pull in pulls if pull.merged_at), None)
        return None

    async def open_pull_from(self, branch: str) -> Pull | None:
        head = f"{self.repo.full_name.partition('/')[0]}:{branch}"
        return next(iter(await self._all(Pull, "pulls", {"state": "open", "head": head})), None)

    async def create_draft(self, head: str, base: str, title: str, body: str) -> Pull:
        """Safe to repeat. Where the plan has no drafts, it is an ordinary pull request."""
        fields = {"head": head, "base": base, "title": title, "body": body}
        try:
            return await self._write(Pull, "POST", "pulls", {**fields, "draft": True})
        except Refused as refusal:
            if pull := await self.open_pull_from(head):
                return pull
            if "Draft pull requests are not supported" not in str(refusal):
                raise
        return await self._write(Pull, "POST", "pulls", fields)

    async def update_pull(self, number: int, **fields: str) -> Pull:
        return await self._write(Pull, "PATCH", f"pulls/{number}", fields)

    async def request_reviews(self, number: int, names: Sequence[str]) -> bool:
        """Whether anyone was asked. One name that GitHub refuses spoils a whole request."""
        names = [name.removeprefix("@") for name in names]
        people = [name for name in names if "/" not in name]
        teams = [name.partition("/")[2] for name in names if "/" in name]
        try:
            body = {"reviewers": people, "team_reviewers": teams}
            await self._post(f"pulls/{number}/requested_reviewers", body)
        except Refused as refusal:
            if refusal.status not in (403, 422):
                raise
            if len(names) > 1:
                return any([await self.request_reviews(number, [name]) for name in names])
            cure = "A team needs the App to have `members: read`." if teams else ""
            log.warning("could not request a review", of=names, cause=f"{refusal} {cure}".strip())
            return False
        return True

    async def reviews(self, number: int) -> list[Comment]:
        return await self._all(Comment, f"pulls/{number}/reviews")

    async def inline_comments(self, number: int) -> list[Comment]:
        return await self._all(Comment, f"pulls/{number}/comments")

    async def reply_inline(self, number: int, to: Comment, body: str) -> None:
        first = to.in_reply_to_id or to.id  # GitHub takes no reply to a reply.
        await self._post(f"pulls/{number}/comments/{first}/replies", {"body": body})

    async def update_inline(self, comment_id: int, body: str) -> None:
        await self._write(Comment, "PATCH", f"pulls/comments/{comment_id}", {"body": body})

    async def review(self, number: int, sha: str, body: str, comments: Sequence[object]) -> None:
        review = {"commit_id": sha, "event": "COMMENT", "body": body, "comments": comments}
        await self._post(f"pulls/{number}/reviews", review)

    # Issues and labels

    async def issue(self, number: int) -> Issue:
        return await self._one(Issue, f"issues/{number}")

    async def issues(self, **filters: str) -> list[Issue]:
        """Pull requests too."""
        return await self._all(Issue, "issues", {"state": "all", **filters})

    async def create_issue(self, title: str, body: str) -> Issue:
        return await self._write(Issue, "POST", "issues", {"title": title, "body": body})

    async def close_issue(self, number: int) -> None:
        await self._write(Issue, "PATCH", f"issues/{number}", {"state": "closed"})

    async def issue_events(self, number: int) -> list[IssueEvent]:
        return await self._all(IssueEvent, f"issues/{number}/events")

    async def last_edited(self, number: int) -> float:
        found = await self._api.query(LAST_EDIT, id=(await self.issue(number)).node_id)
        edited = found["node"]["lastEditedAt"]
        return datetime.fromisoformat(edited).timestamp() if edited else 0

    async def create_label(self, name: str, color: str, description: str) -> None:
        with tolerating(422):  # It exists.
            await self._post("labels", {"name": name, "color": color, "description": description})

    async def add_label(self, number: int, name: str) -> None:
        await self._post(f"issues/{number}/labels", {"labels": [name]})

    async def remove_label(self, number: int, name: str) -> None:
        with tolerating(404):
            await self._api.send("DELETE", f"{self._root}/issues/{number}/labels/{quote(name)}")

    # Comments

    async def comments(self, thread: Thread) -> list[Comment]:
        with tolerating(*SWITCHED_OFF["issues" if isinstance(thread, int) else "comments"]):
            return await self._all(Comment, _comments_of(thread))
        return []

    async def comment(self, topic: Topic, comment_id: int, number: int) -> Comment:
        path = f"pulls/{number}/reviews" if topic is Topic.REVIEW else COMMENTS[topic]
        return await self._one(Comment, f"{path}/{comment_id}")

    async def comments_since(self, topic: Topic, since: float) -> list[Comment]:
        if topic is not Topic.COMMIT_COMMENT:
            return await self._all(Comment, COMMENTS[topic], {"since": stamp(since)})
        with tolerating(*SWITCHED_OFF["comments"]):
            found = map(Comment.model_validate, await self._api.newest(f"{self._root}/comments"))
            return [comment for comment in found if comment.updated_at >= since]
        return []

    async def create_comment(self, thread: Thread, body: str) -> Comment:
        return await self._write(Comment, "POST", _comments_of(thread), {"body": body})

    async def update_comment(self, thread: Thread, comment_id: int, body: str) -> Comment:
        topic = Topic.ISSUE_COMMENT if isinstance(thread, int) else Topic.COMMIT_COMMENT
        return await self._write(
            Comment, "PATCH", f"{COMMENTS[topic]}/{comment_id}", {"body": body}
        )

    async def react(self, topic: Topic, target: int) -> None:
        """To a comment, or with `Topic.ISSUE` to an issue. A second one changes nothing."""
        with tolerating(403, 404):  # It is locked or deleted.
            path = "issues" if topic is Topic.ISSUE else COMMENTS[topic]
            await self._post(f"{path}/{target}/reactions", {"content": "eyes"})


def _comments_of(thread: Thread) -> str:
    return f"{'issues' if isinstance(thread, int) else 'commits'}/{thread}/comments"
