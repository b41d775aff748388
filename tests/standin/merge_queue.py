"""A merge queue: each entry is tested on top of those ahead of it, then merged or ejected."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tests.standin.state import now
from tests.standin.workflows import Trigger

if TYPE_CHECKING:
    from tests.standin.pulls import Pull
    from tests.standin.repo import Repo
    from tests.standin.runs import Run

QUEUE_BOT = "github-merge-queue[bot]"


@dataclass(frozen=True)
class Entry:
    pull: Pull
    branch: str
    sha: str
    runs: list[Run]


class MergeQueue:
    def __init__(self, repo: Repo):
        self._repo = repo
        self._entries: list[Entry] = []
        self._built_at = 0

    def add(self, pull: Pull, by: str) -> None:
        pull.record("added_to_merge_queue", by)
        pull.announce("enqueued", by)
        self._build(pull)
        self.advance()

    def advance(self) -> None:
        while self._entries and all(run.status == "completed" for run in self._entries[0].runs):
            entry = self._entries.pop(0)
            self._repo.delete_branch(entry.branch, QUEUE_BOT)
            if all(run.conclusion in ("success", "skipped") for run in entry.runs):
                entry.pull.land(entry.sha, QUEUE_BOT)
                continue
            self._eject(entry.pull, "CI_FAILURE")
            behind, self._entries = self._entries, []
            for stale in behind:
                self._repo.delete_branch(stale.branch, QUEUE_BOT)
                self._build(stale.pull)

    def _build(self, pull: Pull) -> None:
        ahead = self._entries[-1].sha if self._entries else self._repo.tip(pull.base)
        # On GitHub no two builds share a second, and so none shares another's commit.
        self._built_at = max(now(), self._built_at + 1)
        sha = pull.merge_onto(ahead, pull.merge_message, pull.user, self._built_at)
        if sha is None:
            self._eject(pull, "MERGE_CONFLICT")
            return
        branch = f"gh-readonly-queue/{pull.base}/pr-{pull.number}-{ahead}"
        self._repo.move(branch, sha, QUEUE_BOT)
        runs = self._repo.ci.start(Trigger("merge_group", sha, sha, branch, pull.base, QUEUE_BOT))
        self._entries.append(Entry(pull, branch, sha, runs))

    def _eject(self, pull: Pull, reason: str) -> None:
        pull.record("removed_from_merge_queue", QUEUE_BOT)
        pull.announce("dequeued", QUEUE_BOT, reason=reason)
