"""A repository, and what people do in it. The API's routes act through the same methods."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from tests.standin import payloads
from tests.standin.ci import CI
from tests.standin.git import Files, Git
from tests.standin.issues import Comment, Issue
from tests.standin.merge_queue import MergeQueue
from tests.standin.pulls import Pull
from tests.standin.state import DAY, MAINTAINER, invalid, locked, new_id, now

if TYPE_CHECKING:
    from tests.standin.auth import Installation
    from tests.standin.github import GitHub
    from tests.standin.runs import Run

_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Push:
    branch: str
    before: str | None
    after: str | None  # None deletes
    by: str
    forced: bool


class Repo:
    def __init__(self, github: GitHub, full_name: str, default_branch: str, private: bool):
        self.github, self.lock = github, github.lock
        self.id = new_id()
        self._take_name(full_name)
        self.default_branch, self.private = default_branch, private
        self.git = Git(github.folder / "git" / f"{self.id}.git", default_branch, self.lock)
        self.ci = CI(self)
        self.merge_queue = MergeQueue(self)
        self.installation: Installation | None = None
        self.access = {"admin": "admin", MAINTAINER: "write", "author": "write", "reader": "read"}
        self.require_signatures: bool | set[str] = False  # on every branch, or by patterns
        self.classic_signatures: set[str] = set()  # the same rule, as branch protection
        self.signs_commits = True  # an Enterprise Server can have web commit signing off
        self.protected: set[str] = set()  # branches that the App cannot push to
        self.exempts_known_workflows = False  # a file that is the same on any branch may be pushed
        self.workflow_check_timeouts = 0  # how many of the next pushes GitHub cannot judge in time
        self.has_issues = self.has_pull_requests = self.has_commit_comments = True
        self.allow_drafts = True
        self.throttles_strangers = False  # git with no token, if it is public
        self.teams = {"core"}  # the organisation's teams that have access
        self.required_checks: list[str] = []
        self.labels: dict[str, dict] = {}
        self.numbered: list[Issue] = []  # issues and pull requests share their numbers
        self.comments: list[Comment] = []  # of every kind, oldest first
        self.pushed_at = now()
        self._pushes: list[Push] = []

    def __repr__(self) -> str:
        return f"<Repo {self.full_name}>"

    def _take_name(self, full_name: str) -> None:
        self.full_name = full_name
        self.owner, self.name = full_name.split("/")
        self.url = f"{self.github.api_url}/repos/{full_name}"
        self.html_url = f"{self.github.web_url}/{full_name}"
        self.clone_url = f"{self.html_url}.git"

    @locked
    def rename(self, full_name: str) -> None:
        """The old name redirects, until another repository takes it. No webhook tells the App."""
        github, old = self.github, self.full_name.lower()
        self._take_name(full_name)
        github.repos = {repo.full_name.lower(): repo for repo in github.repos.values()}
        github.former_names[old] = self

    @locked
    def rename_default_branch(self, name: str) -> None:
        """Open pull requests follow it, and no push is announced."""
        old, self.default_branch = self.default_branch, name
        self.git.set_ref(f"refs/heads/{name}", self.tip(old))
        self.git.set_head(name)
        self.git.set_ref(f"refs/heads/{old}", None)
        for pull in self.pulls:
            if (pull.state, pull.base) == ("open", old):
                pull.base = name

    @property
    def branches(self) -> dict[str, str]:
        return self.git.branches()

    @property
    @locked
    def issues(self) -> list[Issue]:
        return [issue for issue in self.numbered if not issue.is_pull]

    @property
    @locked
    def pulls(self) -> list[Pull]:
        return [pull for pull in self.numbered if pull.is_pull]

    @property
    def drafts(self) -> list[Pull]:
        """The pull requests that the App opened, whatever became of them."""
        return [pull for pull in self.pulls if pull.user == self.github.bot]

    @property
    @locked
    def bot_comments(self) -> list[Comment]:
        return [comment for comment in self.comments if comment.user == self.github.bot]

    def commit_comments(self, sha: str) -> list[Comment]:
        return [c for c in self.comments if c.kind == "commit_comment" and c.sha == sha]

    def tip(self, branch: str) -> str | None:
        return self.git.resolve(f"refs/heads/{branch}")

    def read(self, ref: str, path: str) -> str | None:
        data = self.git.read(ref, path)
        return None if data is None else data.decode()

    @locked
    def pushes(self, branch: str | None = None) -> list[Push]:
        return [push for push in self._pushes if branch in (None, push.branch)]

    @locked
    def runs(self, sha: str | None = None, branch: str | None = None) -> list[Run]:
        """Oldest first."""
        runs = self.ci.runs
        return [
            run for run in runs if sha in (None, run.head_sha) and branch in (None, run.head_branch)
        ]

    def needs_signatures(self, branch: str) -> bool:
        return self.ruleset_needs_signatures(branch) or branch in self.classic_signatures

    def ruleset_needs_signatures(self, branch: str) -> bool:
        patterns = {"*"} if self.require_signatures is True else self.require_signatures or ()
        return any(fnmatchcase(branch, pattern) for pattern in patterns)

    def unsigned(self, sha: str, without) -> list[str]:
        return [str(each.id) for each in self.git.log(sha, without) if not each.gpg_signature[0]]

    def permission(self, login: str) -> str:
        return self.access.get(login, "none" if self.private else "read")

    @locked
    def push(
        self,
        branch: str,
        files: Files,
        message: str = "Change the code",
        by: str = MAINTAINER,
        *,
        onto: str | None = None,
        days_ago: float = 0,
    ) -> str:
        """Commit on the branch, which starts from the default branch if it is new."""
        start = onto and str(self.git.commit(onto).id)
        parent = start or self.tip(branch) or self.tip(self.default_branch)
        tree, when = self.git.tree_with(parent, files), now() - int(days_ago * DAY)
        sha = self.git.write(tree, [parent] if parent else [], message, by, when)
        self.move(branch, sha, by, days_ago)
        return sha

    @locked
    def revert(self, sha: str, branch: str | None = None, by: str = MAINTAINER) -> str:
        branch = branch or self.default_branch
        tip = self.tip(branch) or self.tip(self.default_branch)
        subject = self.git.commit(sha).message.splitlines()[0]
        message = f'Revert "{subject}"\n\nThis reverts commit {sha}.'
        revert = self.git.write(self.git.reverted_tree(sha, tip), [tip], message, by, now())
        self.move(branch, revert, by)
        return revert

    def delete_branch(self, branch: str, by: str = MAINTAINER) -> None:
        self.move(branch, None, by)

    @locked
    def move(self, branch: str, sha: str | None, by: str = MAINTAINER, days_ago: float = 0) -> None:
        """Force the branch to a commit that is already here."""
        before = self.tip(branch)
        self.git.set_ref(f"refs/heads/{branch}", sha)
        self.notice_push(branch, before, by, days_ago)

    def notice_push(self, branch: str, before: str | None, by: str, days_ago: float = 0) -> None:
        after = self.tip(branch)
        if after == before:
            return
        forced = bool(before and after) and not self.git.contains(after, before)
        push = Push(branch, before, after, by, forced)
        self._pushes.append(push)
        self.pushed_at = now()
        self.announce("push", None, by, **payloads.push(self, push))
        if after:
            self.ci.on_push(push, days_ago)
        for pull in self.pulls:
            is_head = pull.head == branch and not pull.fork
            if pull.state == "open" and is_head and after:
                pull.follow(after, by)
            elif not after and (is_head or pull.base == branch):
                pull.close(by)
        if before and after and branch == self.default_branch:
            for commit in self.git.log(after, [before]):
                self.close_issues_named_in(commit.message, by)

    def close_issues_named_in(self, text: str, by: str) -> None:
        named = {int(number) for number in _CLOSES.findall(text)}
        for issue in self.issues:
            if issue.number in named:
                issue.close(by)

    def comment_on(self, sha: str, body: str, by: str = MAINTAINER, **place) -> Comment:
        return Comment(self, "commit_comment", by, body, sha=sha, place=place).post()

    @locked
    def open_issue(self, title: str, body: str | None = "", by=MAINTAINER, labels=()) -> Issue:
        issue = Issue(self, title, body, by)
        self.numbered.append(issue)
        issue.announce("opened", by)
        for label in labels:
            issue.label(label, by)
        return issue

    @locked
    def open_pull(
        self,
        branch: str,
        files: Files | None = None,
        *,
        title: str = "Change the code",
        body: str | None = "",
        base: str | None = None,
        draft: bool = False,
        fork: bool = False,
        by: str | None = None,
    ) -> Pull:
        """Push `files`, if any, and propose the branch: as "author", or "stranger" for a fork."""
        by, base = by or ("stranger" if fork else "author"), base or self.default_branch
        if fork:
            tree = self.git.tree_with(base, files)
            sha = self.git.write(tree, [self.tip(base)], title, by, now())
        elif files:
            sha = self.push(branch, files, title, by, onto=self.tip(branch) or base)
        else:
            sha = self.tip(branch)
        self.check_pull(by if fork else self.owner, branch, sha, base)
        if draft and not self.allow_drafts:
            raise invalid(
                "PullRequest", "Draft pull requests are not supported in this repository."
            )
        pull = Pull(
            self, title, body, by, head=branch, head_sha=sha, base=base, draft=draft, fork=fork
        )
        self.git.set_ref(f"refs/pull/{pull.number}/head", sha)
        self.numbered.append(pull)
        pull.announce("opened", by)
        return pull

    def check_pull(self, owner: str, head: str, sha: str | None, base: str) -> None:
        for side, tip in (("head", sha), ("base", self.tip(base))):
            if tip is None:
                raise invalid("PullRequest", f"{side} is invalid", side, "invalid")
        for pull in self.pulls:
            if (pull.state, pull.head_owner, pull.head, pull.base) == ("open", owner, head, base):
                raise invalid("PullRequest", f"A pull request already exists for {owner}:{head}.")
        if self.git.contains(self.tip(base), sha):
            raise invalid("PullRequest", f"No commits between {base} and {head}")

    def label_named(self, name: str) -> str | None:
        return next((known for known in self.labels if known.lower() == name.lower()), None)

    @locked
    def create_label(self, name: str, color: str = "ededed", description: str | None = None) -> str:
        if self.label_named(name):
            raise invalid("Label", "Name already exists", "name", "already_exists")
        self.labels[name] = {
            "id": new_id(),
            "url": f"{self.url}/labels/{name}",
            "name": name,
            "color": color,
            "description": description,
        }
        return name

    def announce(self, event: str, action: str | None, by: str, **payload) -> None:
        if self.installation and event in self.installation.events:
            payload["repository"] = payloads.repository(self)
            payload["installation"] = {"id": self.installation.id}
            self.github.webhooks.send(event, action, by, payload)
