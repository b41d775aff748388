"""From a failure and a commit to suspects and proposals, the same for the App and for `fix`."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from bot import reasoning
from bot.control import admission
from bot.domain.attempt import Hypothesis, Link, Proposal, Purpose, Regression, Strategy
from bot.domain.case import Case
from bot.domain.command import CommandRun
from bot.domain.context import Piece
from bot.domain.diagnosis import Diagnosis, Suspect
from bot.domain.effects import Investigate
from bot.domain.errors import BudgetSpent, ModelError
from bot.domain.events import Failed, Fault
from bot.domain.failure import Category, Failure
from bot.domain.paths import is_test
from bot.domain.steering import Reply
from bot.memory import Lesson
from bot.reasoning import Idea, Meter, Model, Runner, Workspace, proposals, revert
from bot.reasoning.commits import Commits, Start
from bot.retrieval import CodeGraph
from bot.signals.redaction import redact
from bot.signals.suggestions import apply_suggestions
from sandbox import patches
from sandbox.repository import Change, GitError, Repository

SUSPECTS = 5
MOST_CHANGED = 200
FEW_FILES = 20
NO_LAST_GREEN = "No earlier commit is known to be green, so there is nothing to revert to."
DOES_NOT_FIT = "Its changes do not apply to the code that CI would test."


@dataclass(frozen=True)
class Investigation:
    repo: Repository
    cache: Path
    author: tuple[str, str]
    model: Model
    meter: Meter

    @property
    def commits(self) -> Commits:
        return Commits(self.repo, self.author)

    async def diagnose(self, case: Case, failure: Failure, last_green: str) -> Diagnosis:
        return await asyncio.to_thread(self._diagnose, case, failure, last_green)

    async def regression(self, case: Case, last_green: str) -> Regression:
        if not last_green:
            return Regression(case.base, "", (), note=NO_LAST_GREEN)
        start = await asyncio.to_thread(self.commits.start, case, case.kept)
        return await asyncio.to_thread(
            revert.find_regression,
            self._workspace(case.base),
            case,
            last_green,
            lambda changes: self.commits.moved(changes, start.sha) is not None,
        )

    async def propose(
        self,
        case: Case,
        task: Investigate,
        lessons: Sequence[Lesson] = (),
        run: Runner | None = None,
    ) -> Proposal | None:
        """None if the strategy has nothing to offer. Raises ModelError or BudgetSpent."""
        if task.strategy is not Strategy.MODEL or task.builds_on is not None:
            return await asyncio.to_thread(self._without_model, case, task, lessons)
        start = await asyncio.to_thread(self.commits.start, case, case.kept)
        workspace = await asyncio.to_thread(self._workspace, start.sha)
        seen = _as_seen(case, start)
        review = partial(self._review, start, case, task)
        idea = await reasoning.propose(
            self.model, self.meter, workspace, seen, task, lessons, review=review, run=run
        )
        return await asyncio.to_thread(proposals.proposal_of, self.commits, start, case, task, idea)

    def _review(self, start: Start, case: Case, task: Investigate, idea: Idea) -> str:
        """Why the controller would refuse this patch, so that the model can mend it at once."""
        proposal = proposals.proposal_of(self.commits, start, case, task, idea)
        return admission.objection(case, proposal)

    async def answer(self, case: Case, question: str, asked: Reply | None = None) -> str:
        """Empty if the model cannot, in which case the facts have to do."""
        try:
            start = await asyncio.to_thread(self.commits.start, case, case.kept)
            workspace = await asyncio.to_thread(self._workspace, start.sha)
            seen = _as_seen(case, start)
            return await reasoning.answer(self.model, self.meter, workspace, seen, question, asked)
        except (ModelError, BudgetSpent, GitError):
            return ""

    def tree_for(self, case: Case, run: CommandRun) -> str:
        """The commit that a command runs on: its base, with the patch that it builds on.

        A merge with a pull request's base is left out where it can be, since all that the merge
        brings in would have to be sent to the workflow.
        """
        if run.builds_on is None:
            return self.commits.with_reproduction(case, run.base)
        patch = case.attempts[run.builds_on].proposal.patch
        return (
            self.commits.with_patch(run.base, patch) or self.commits.start(case, run.builds_on).sha
        )

    async def from_command(
        self, case: Case, task: Investigate, changes: Sequence[Change]
    ) -> Proposal | None:
        """What the last command wrote, which are `changes` to `tree_for` that run."""
        return await asyncio.to_thread(self._from_command, case, task, changes)

    def _from_command(
        self, case: Case, task: Investigate, changes: Sequence[Change]
    ) -> Proposal | None:
        fixer, start = case.commands[-1].fixer, self.commits.start(case, task.builds_on)
        cause = f"The code differs from what `{fixer.command}` writes."
        idea = Idea((Hypothesis(cause),), message=f"Run {fixer.tool or fixer.command}")
        moved = self.commits.moved(changes, start.sha)
        idea = replace(idea, changes=tuple(moved)) if moved else replace(idea, problem=DOES_NOT_FIT)
        return self._on_top(start, case, task, idea) if changes else None

    def _diagnose(self, case: Case, failure: Failure, last_green: str) -> Diagnosis:
        changed = self.repo.changed_paths(last_green, case.base) if last_green else []
        root = self.commits.start(replace(case, attempts=()), None).root
        context = _graph(self.repo.path, root, self.cache).retrieve(
            case.report or failure.excerpt,
            frames=failure.frames,
            tests=failure.failing_tests,
            changed=changed,
        )
        suspects = [
            Suspect(piece.path, piece.start, piece.symbol, piece.trail)
            for piece in context.pieces
            if not is_test(piece.path) and _has_evidence(case, failure, piece, changed)
        ]
        if suspects and 0 < len(changed) <= FEW_FILES:
            suspects = self._changed_lines(case, last_green, suspects) + suspects
            suspects = list({(each.path, each.line): each for each in suspects}.values())
        return Diagnosis(
            failure, tuple(suspects[:SUSPECTS]), last_green, tuple(changed[:MOST_CHANGED])
        )

    def _changed_lines(self, case: Case, last_green: str, suspects: list[Suspect]) -> list[Suspect]:
        """Where the failure leads to a file with one or two changed places, those come first."""
        hunks = patches.hunks(self.repo, last_green, case.base)
        leads = []
        for path in dict.fromkeys(suspect.path for suspect in suspects):
            if len(lines := [hunk.start for hunk in hunks if hunk.path == path]) <= 2:
                leads += [Suspect(path, line, "", ("changed here",)) for line in lines]
        return leads

    def _workspace(self, sha: str) -> Workspace:
        return Workspace(self.repo, sha, _graph(self.repo.path, sha, self.cache))

    def _without_model(
        self, case: Case, task: Investigate, lessons: Sequence[Lesson]
    ) -> Proposal | None:
        commits, on = self.commits, task.builds_on
        if task.strategy is Strategy.REVERT and case.regression:
            start = commits.start(case, case.kept, case.regression.base)
            idea = revert.idea(self.repo, case, task.hunks)
            moved = commits.moved(idea.changes, start.sha)
            idea = replace(idea, changes=tuple(moved)) if moved else Idea(problem=DOES_NOT_FIT)
            return proposals.proposal_of(commits, start, case, task, idea)
        if task.purpose is Purpose.REPRODUCTION:
            return proposals.changed_test_alone(commits, case, task)
        failure = case.open_failure if on is None else case.attempts[on].failure
        # Format 1 had no `carries`: it asked for the same patch by naming one that had not failed.
        if on is not None and (task.carries or not failure):
            return proposals.carried(commits, case, on)
        start = commits.start(case, case.kept if on is None else on)
        found = self._suggested(start, failure) if task.strategy is Strategy.LOG else None
        found = found or self._remembered(start, lessons)
        return self._on_top(start, case, task, found) if found else None

    def _on_top(self, start: Start, case: Case, task: Investigate, idea: Idea) -> Proposal:
        """A tool that only finishes another patch leaves that patch's hypothesis standing."""
        under = None if start.builds_on is None else case.attempts[start.builds_on]
        if under and not under.partial and task.strategy.is_tool:
            idea = replace(idea, hypotheses=under.proposal.hypotheses)
        return proposals.proposal_of(self.commits, start, case, task, idea)

    def _remembered(self, start: Start, lessons: Sequence[Lesson]) -> Idea | None:
        for lesson in lessons:
            if changes := patches.transplant(self.repo, start.sha, lesson.patch):
                return Idea((Hypothesis(lesson.cause),), tuple(changes), lesson.message)
        return None

    def _suggested(self, start: Start, failure: Failure | None) -> Idea | None:
        suggestions = failure.suggestions if failure else ()
        changes = apply_suggestions(suggestions, lambda path: self.repo.read(start.sha, path))
        if not (failure and changes):
            return None
        tool = next((s.tool for s in suggestions if s.tool), "the failing check")
        cause = f"The code differs from what {tool} asks for, and its log shows the exact change."
        chain = (Link("The check reports it.", failure.headline),)
        return Idea((Hypothesis(cause, chain),), tuple(changes), f"Apply what {tool} asks for")


def _as_seen(case: Case, start: Start) -> Case:
    """Without its kept patch, if that no longer applies to the code that the model reads."""
    return case if start.builds_on is not None else replace(case, kept=None)


def _has_evidence(case: Case, failure: Failure, piece: Piece, changed: Sequence[str]) -> bool:
    """A word that a log shares with some code is no reason to name that code.

    An issue has only words. A failure needs a failing test or a frame to start from, or else has
    to name a file that has changed.
    """
    outside = failure.category in (Category.DEPENDENCY, Category.INFRASTRUCTURE)
    if piece.path in {frame.path for frame in failure.frames} or case.report or case.requested:
        return True
    is_named = piece.path in changed and piece.path.rpartition("/")[2] in failure.excerpt
    in_repository = any(is_test(frame.path) or frame.path in changed for frame in failure.frames)
    return is_named or (not outside and bool(failure.failing_tests or in_repository))


@lru_cache(maxsize=2)
def _graph(repo: Path, sha: str, cache: Path) -> CodeGraph:
    """A diagnosis and the attempts after it read the same commit."""
    return CodeGraph(Repository(repo), sha, cache)


def model_failure(task: Investigate, error: ModelError | BudgetSpent) -> Failed:
    fault = Fault.BUDGET if isinstance(error, BudgetSpent) else Fault.MODEL
    return Failed(time.time(), task.turn, fault, redact(str(error)))
