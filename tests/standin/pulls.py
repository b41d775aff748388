"""Pull requests and their reviews. A fork's commits live only under refs/pull/N/head."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tests.standin import payloads
from tests.standin.git import Files
from tests.standin.issues import Comment, Issue
from tests.standin.state import DAY, MAINTAINER, Refusal, check_length, invalid, locked, new_id, now

if TYPE_CHECKING:
    from tests.standin.repo import Repo
    from tests.standin.runs import Run


@dataclass(frozen=True)
class Review:
    pull: Pull
    user: str
    body: str
    state: str
    sha: str
    id: int = field(default_factory=new_id)
    created_at: int = field(default_factory=now)

    @property
    def comments(self) -> list[Comment]:
        inline = self.pull.review_comments
        return [each for each in inline if each.place["pull_request_review_id"] == self.id]


class Pull(Issue):
    is_pull = True

    def __init__(self, repo: Repo, title, body, user, *, head, head_sha, base, draft, fork):
        super().__init__(repo, title, body, user)
        self.head: str = head
        self.head_sha: str = head_sha
        self.base: str = base
        self.base_sha: str = repo.tip(base)  # as on GitHub, it lags until the pull next moves
        self.draft: bool = draft
        self.head_owner: str = user if fork else repo.owner
        self.fork: bool = fork
        self.merged_at: int | None = None
        self.merged_by: str | None = None
        self.merge_sha: str | None = None
        self.reviewers: list[str] = []
        self.team_reviewers: list[str] = []
        self.reviews: list[Review] = []
        self._asked_about: tuple | None = None

    @property
    def merged(self) -> bool:
        return self.merged_at is not None

    @property
    def runs(self) -> list[Run]:
        """Every run for this pull request or its branch, oldest first."""
        return [
            run
            for run in self.repo.runs()
            if run.trigger.pull is self
            or (not self.fork and not run.trigger.pull and run.head_branch == self.head)
        ]

    @property
    def fork_point(self) -> str | None:
        return self.repo.git.merge_base(self.base_sha, self.head_sha)

    @property
    def changed_files(self) -> list[str]:
        return self.repo.git.changed(self.fork_point, self.head_sha)

    @property
    def review_comments(self) -> list[Comment]:
        return [c for c in self.repo.comments if c.issue is self and c.kind != "issue_comment"]

    def mergeable(self) -> bool | None:
        """None at first asking, since GitHub only then starts to work it out."""
        tips = (self.repo.tip(self.base), self.head_sha)
        known, self._asked_about = tips == self._asked_about, tips
        if not known or self.state != "open":
            return None
        return self.repo.git.merged_tree(*tips) is not None

    def announce(self, action: str, by: str, **more) -> None:
        self.updated_at = now()
        more |= {"number": self.number, "pull_request": payloads.pull(self)}
        self.repo.announce("pull_request", action, by, **more)
        self.repo.ci.on_pull(self, action, by)

    def merge_onto(self, sha: str, message: str, by: str, when: int = 0) -> str | None:
        """A merge commit that no branch holds yet, or None on a conflict."""
        tree = self.repo.git.merged_tree(sha, self.head_sha)
        return tree and self.repo.git.write(tree, [sha, self.head_sha], message, by, when or now())

    def update_merge_ref(self) -> str | None:
        base = self.repo.tip(self.base)
        sha = base and self.merge_onto(base, f"Merge {self.head_sha} into {base}", "web-flow")
        self.repo.git.set_ref(f"refs/pull/{self.number}/merge", sha)
        return sha

    def follow(self, sha: str, by: str) -> None:
        before, self.head_sha, self.base_sha = self.head_sha, sha, self.repo.tip(self.base)
        self.repo.git.set_ref(f"refs/pull/{self.number}/head", sha)
        if self.repo.git.contains(self.base_sha, sha):
            self.close(by)  # GitHub closes a pull request that is left with no commits
        else:
            self.announce("synchronize", by, before=before, after=sha)

    @locked
    def push(self, files: Files, message="Update the change", by: str | None = None) -> str:
        by = by or (MAINTAINER if self.user == self.repo.github.bot else self.user)
        if not self.fork:
            return self.repo.push(self.head, files, message, by)
        tree = self.repo.git.tree_with(self.head_sha, files)
        self.follow(self.repo.git.write(tree, [self.head_sha], message, by, now()), by)
        return self.head_sha

    @locked
    def retarget(self, base: str, by: str = MAINTAINER) -> None:
        if base == self.base:
            return
        if self.state != "open":
            raise invalid("PullRequest", "Cannot change the base branch of a closed pull request.")
        self.repo.check_pull(self.head_owner, self.head, self.head_sha, base)
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        self.base, self.base_sha = base, self.repo.tip(base)
        self.record("base_ref_changed", by)
        self.announce("edited", by, changes=changes)

    @locked
    def reopen(self, by: str = MAINTAINER) -> None:
        moved = not self.fork and self.repo.tip(self.head) != self.head_sha
        if self.state == "closed" and (self.merged or moved):
            why = f"state cannot be changed. The {self.head} branch was deleted or force-pushed."
            raise invalid("PullRequest", why, "state")
        super().reopen(by)

    @locked
    def ready(self, by: str = MAINTAINER) -> None:
        self.draft = False
        self.record("ready_for_review", by)
        self.announce("ready_for_review", by)

    @property
    def merge_message(self) -> str:
        source = f"{self.head_owner}/{self.head}"
        return f"Merge pull request #{self.number} from {source}\n\n{self.title}"

    @locked
    def merge(self, method: str = "merge", by: str = MAINTAINER, days_ago: float = 0) -> str:
        """Merge as a person would, who first marks a draft as ready."""
        git, base, when = self.repo.git, self.repo.tip(self.base), now() - int(days_ago * DAY)
        tree = git.merged_tree(base, self.head_sha)
        if self.state != "open" or tree is None:
            raise Refusal(405, "Pull Request is not mergeable")
        if self.repo.needs_signatures(self.base) and self.repo.unsigned(self.head_sha, [base]):
            raise Refusal(405, "Commits must have verified signatures.")
        self.draft = False
        if method == "squash":
            messages = [f"* {commit.message}" for commit in git.log(self.head_sha, [base])[::-1]]
            message = "\n\n".join([f"{self.title} (#{self.number})", *messages])
            sha = git.write(tree, [base], message, self.user, when)
        else:
            sha = git.write(tree, [base, self.head_sha], self.merge_message, by, when)
        self.land(sha, by, days_ago)
        return sha

    def land(self, sha: str, by: str, days_ago: float = 0) -> None:
        self.merged_at, self.merged_by, self.merge_sha = now() - int(days_ago * DAY), by, sha
        self.record("merged", by)
        self.close(by)
        self.closed_at = self.updated_at = self.merged_at
        self.created_at = min(self.created_at, self.merged_at)
        self.repo.move(self.base, sha, by, days_ago)
        if self.base == self.repo.default_branch:
            self.repo.close_issues_named_in(self.body or "", by)

    @locked
    def enqueue(self, by: str = MAINTAINER) -> None:
        """Join the merge queue. Pause CI first to line up several entries."""
        self.repo.merge_queue.add(self, by)

    @locked
    def review(self, body="", state="COMMENTED", comments=(), by: str = MAINTAINER) -> Review:
        check_length("PullRequestReview", body)
        places = [self._place(comment) for comment in comments]
        review = Review(self, by, body, state, self.head_sha)
        self.reviews.append(review)
        self.updated_at = now()
        for comment, place in zip(comments, places, strict=True):
            place["pull_request_review_id"] = review.id
            kind = "pull_request_review_comment"
            Comment(self.repo, kind, by, comment["body"], self, self.head_sha, place).post()
        shown = payloads.review(review) | {"state": state.lower(), "body": body or None}
        self.repo.announce(
            "pull_request_review", "submitted", by, review=shown, pull_request=payloads.pull(self)
        )
        return review

    def comment_inline(self, path: str, line: int, body: str, by=MAINTAINER, **place) -> Comment:
        """`place` may add start_line, side or in_reply_to_id."""
        comment = {"path": path, "line": line, "body": body, **place}
        return self.review(comments=[comment], by=by).comments[0]

    @locked
    def reply_inline(self, first: Comment, body: str, by=MAINTAINER) -> Comment:
        """Its lines need not be in the diff any more."""
        self.reviews.append(review := Review(self, by, "", "COMMENTED", self.head_sha))
        place = first.place | {"in_reply_to_id": first.id, "pull_request_review_id": review.id}
        self.updated_at = now()
        return Comment(self.repo, first.kind, by, body, self, first.sha, place).post()

    @locked
    def commit_suggestions(self, comments: list[Comment], by: str | None = None) -> str:
        """As the button does, for suggestions on the present head."""
        files = {}
        for comment in sorted(comments, key=lambda each: -each.place["line"]):
            path, last = comment.place["path"], comment.place["line"]
            lines = files.setdefault(path, self.repo.read(self.head_sha, path).splitlines(True))
            text = re.search(r"^(`{3,})suggestion\n(.*?)^\1$", comment.body, re.M | re.S)[2]
            lines[(comment.place.get("start_line") or last) - 1 : last] = [text]
        changed = {path: "".join(lines) for path, lines in files.items()}
        return self.push(changed, "Apply suggestions from code review", by)

    def _place(self, comment: dict) -> dict:
        """GitHub takes an inline comment only on lines that one hunk of the diff shows."""
        line = comment.get("line") or 0
        first, side = comment.get("start_line") or line, comment.get("side") or "RIGHT"
        for patch in self.repo.git.diff(self.fork_point, self.head_sha):
            for hunk in patch.hunks if patch.delta.new_file.path == comment["path"] else ():
                shown = {n.new_lineno if side == "RIGHT" else n.old_lineno for n in hunk.lines}
                if {first, line} <= shown:
                    text = hunk.header + "".join(n.origin + n.content for n in hunk.lines)
                    place = {key: value for key, value in comment.items() if key != "body"}
                    return place | {"diff_hunk": text, "side": side, "original_line": line}
        raise Refusal(422, "Unprocessable Entity", ["Line could not be resolved"])
