"""From a failure and a commit to suspects and proposals, the same for the App and for `fix`."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from bot import reasoning
from bot.domain.attempt import Hypothesis, Link, Proposal, Purpose, Regression, Strategy
from bot.domain.case import Case
from bot.domain.diagnosis import Diagnosis, Suspect
from bot.domain.effects import Investigate
from bot.domain.errors import BudgetSpent, ModelError
from bot.domain.events import Failed, Fault
from bot.domain.failure import Failure
from bot.domain.patch import Finding, Severity
from bot.domain.paths import is_test
from bot.explain import commit_message
from bot.lint import fingerprint, lint, only_adds_tests, only_logs
from bot.memory import Lesson
from bot.reasoning import Idea, Meter, Model, Workspace
from bot.reasoning.revert import find_regression, revert_changes
from bot.retrieval import CodeGraph
from bot.signals.redaction import redact
from bot.signals.suggestions import apply_suggestions
from sandbox import patches
from sandbox.repository import Change, GitError, Repository

SUSPECTS = 5
MOST_CHANGED = 200
NO_LAST_GREEN = "No earlier commit is known to be green, so there is nothing to revert to."


@dataclass(frozen=True)
class Investigation:
    repo: Repository
    cache: Path
    author: tuple[str, str]
    model: Model
    meter: Meter

    async def diagnose(self, case: Case, failure: Failure, last_green: str) -> Diagnosis:
        return await asyncio.to_thread(self._diagnose, case, failure, last_green)

    async def regression(self, case: Case, last_green: str) -> Regression:
        if not last_green:
            return Regression(case.base, "", (), note=NO_LAST_GREEN)
        workspace = await asyncio.to_thread(self._workspace, case)
        return await asyncio.to_thread(find_regression, workspace, case, last_green)

    async def propose(
        self, case: Case, task: Investigate, lessons: Sequence[Lesson] = ()
    ) -> Proposal | None:
        """None if the strategy has nothing to offer. Raises ModelError or BudgetSpent."""
        workspace = await asyncio.to_thread(self._workspace, case)
        if task.strategy is Strategy.MODEL and task.builds_on is None:
            idea = await reasoning.propose(self.model, self.meter, workspace, case, task, lessons)
        elif found := await asyncio.to_thread(self._without_model, workspace, case, task, lessons):
            idea = found
        else:
            return None
        return await asyncio.to_thread(self._build, workspace, case, task, idea)

    async def answer(self, case: Case, question: str) -> str:
        """Empty if the model cannot, in which case the facts have to do."""
        try:
            workspace = await asyncio.to_thread(self._workspace, case)
            return await reasoning.answer(self.model, self.meter, workspace, case, question)
        except (ModelError, BudgetSpent):
            return ""

    def rebuild(self, proposal: Proposal) -> None:
        """Another worker may have built the commit, in its own mirror."""
        if not self.repo.has(proposal.sha):
            changes = patches.from_diff(self.repo, proposal.base, proposal.patch)
            if (
                self.repo.write(proposal.base, changes, proposal.message, self.author)
                != proposal.sha
            ):
                raise GitError("The stored patch no longer builds the commit that was judged.")

    def _diagnose(self, case: Case, failure: Failure, last_green: str) -> Diagnosis:
        changed = self.repo.changed_paths(last_green, case.base) if last_green else []
        context = _graph(self.repo.path, case.base, self.cache).retrieve(
            case.report or failure.excerpt,
            frames=failure.frames,
            tests=failure.failing_tests,
            changed=changed,
        )
        suspects = [
            Suspect(piece.path, piece.start, piece.symbol, piece.trail)
            for piece in context.pieces
            if not is_test(piece.path)
        ]
        return Diagnosis(
            failure, tuple(suspects[:SUSPECTS]), last_green, tuple(changed[:MOST_CHANGED])
        )

    def _workspace(self, case: Case) -> Workspace:
        sha = case.base
        if case.reproduction:
            test = patches.transplant(self.repo, sha, case.reproduction.proposal.patch)
            if not test:
                raise GitError("The reproducing test no longer applies to the newest commit.")
            sha = self.repo.write(sha, test, "Reproduce", self.author)
        return Workspace(self.repo, sha, _graph(self.repo.path, sha, self.cache))

    def _without_model(
        self, workspace: Workspace, case: Case, task: Investigate, lessons: Sequence[Lesson]
    ) -> Idea | None:
        if task.builds_on is not None:
            return self._building_on(workspace, case, task, task.builds_on)
        if task.strategy is Strategy.REVERT:
            return _revert(workspace, case, task)
        if task.strategy is Strategy.LOG and case.failure:
            return self._suggested(case.base, case.failure)
        for lesson in lessons:
            if changes := patches.transplant(self.repo, case.base, lesson.patch):
                return Idea((Hypothesis(lesson.cause),), tuple(changes), lesson.message)
        return None

    def _suggested(self, sha: str, failure: Failure) -> Idea | None:
        changes = apply_suggestions(failure.suggestions, lambda path: self.repo.read(sha, path))
        if not changes:
            return None
        tool = next((s.tool for s in failure.suggestions if s.tool), "the failing check")
        cause = f"The code differs from what {tool} asks for, and its log shows the exact change."
        chain = (Link("The check reports it.", failure.headline),)
        return Idea((Hypothesis(cause, chain),), tuple(changes), f"Apply what {tool} asks for")

    def _building_on(
        self, workspace: Workspace, case: Case, task: Investigate, index: int
    ) -> Idea | None:
        """An earlier patch on today's base, with whatever its own run suggested."""
        earlier = case.attempts[index]
        proposal = earlier.proposal
        changes = patches.transplant(self.repo, case.base, proposal.patch)
        if not changes:
            return None
        sha = self.repo.write(case.base, changes, proposal.message, self.author)
        if task.strategy is Strategy.LOG and earlier.failure:
            if not (more := self._suggested(sha, earlier.failure)):
                return None
            sha = self.repo.write(sha, more.changes, proposal.message, self.author)
        changes = self.repo.changes(workspace.sha, sha)
        return Idea(proposal.hypotheses, tuple(changes), proposal.message)

    def _build(self, workspace: Workspace, case: Case, task: Investigate, idea: Idea) -> Proposal:
        reverts = case.regression if task.strategy is Strategy.REVERT else None
        proposal = Proposal(
            task.strategy,
            task.purpose,
            reverts.base if reverts else case.base,
            idea.hypotheses,
            hunks=task.hunks,
            test=idea.test,
            problem=idea.problem,
            abstention=idea.abstention,
            question=idea.question,
        )
        if not idea.changes:
            return proposal
        message = commit_message(idea.message or proposal.cause or "Mend the failing check")
        changes = list(idea.changes)
        try:
            if case.reproduction:
                both = self.repo.write(workspace.sha, changes, message, self.author)
                changes = self.repo.changes(case.base, both)
            sha = self.repo.write(proposal.base, changes, message, self.author)
        except GitError as error:
            return replace(proposal, problem=str(error))
        findings = self._findings(workspace, case, task, idea.changes)
        diff = patches.to_diff(changes)
        return replace(
            proposal,
            patch=redact(diff) if any(f.rule == "secret" for f in findings) else diff,
            message=message,
            sha=sha,
            tree=self.repo.commit(sha).tree,
            fingerprint=fingerprint(idea.changes),
            paths=tuple(change.path for change in idea.changes),
            lines=_lines_changed(idea.changes),
            findings=findings,
        )

    def _findings(
        self, workspace: Workspace, case: Case, task: Investigate, changes: Sequence[Change]
    ) -> tuple[Finding, ...]:
        findings = list(
            lint(
                changes,
                protected=case.policy.protected_paths,
                test_sources=_test_sources(workspace, case),
                restoring=task.strategy is Strategy.REVERT,
            )
        )

        def refuse(rule: str, path: str, detail: str) -> None:
            findings.append(Finding(rule, Severity.REFUSE, path, detail))

        if task.purpose is Purpose.LOGGING and not only_logs(changes):
            refuse("not-only-logging", changes[0].path, "A probe may add logging and nothing else.")
        if task.purpose is Purpose.REPRODUCTION and not only_adds_tests(changes):
            refuse("not-only-a-test", changes[0].path, "A reproduction may only add a test.")
        for change in changes:
            if change.path in case.frozen_paths:
                refuse("frozen-test", change.path, "The reproducing test must pass unchanged.")
            probes = [
                (side or b"").count(b"chronos-probe") for side in (change.before, change.after)
            ]
            if task.purpose is Purpose.FIX and probes[1] > probes[0]:
                refuse("probe-left-in", change.path, "A fix may not keep a probe's logging.")
        return tuple(findings)


@lru_cache(maxsize=2)
def _graph(repo: Path, sha: str, cache: Path) -> CodeGraph:
    """A diagnosis and the attempts after it read the same commit."""
    return CodeGraph(Repository(repo), sha, cache)


def model_failure(task: Investigate, error: ModelError | BudgetSpent) -> Failed:
    fault = Fault.BUDGET if isinstance(error, BudgetSpent) else Fault.MODEL
    return Failed(time.time(), task.turn, fault, redact(str(error)))


def _revert(workspace: Workspace, case: Case, task: Investigate) -> Idea:
    assert case.regression and case.failure, "hunks are chosen from a known regression"
    regression = case.regression
    changes = revert_changes(workspace, regression, task.hunks)
    green = regression.last_green[:7]
    paths = [change.path for change in changes]
    where = paths[0] if len(paths) == 1 else f"{len(paths)} files"
    chain = [Link("The check fails here.", case.failure.headline)]
    for path, line in sorted(regression.hunks[index] for index in task.hunks)[:SUSPECTS]:
        lines = (workspace.repo.read(regression.base, path) or b"").splitlines()
        if 0 < line <= len(lines):
            quote = redact(lines[line - 1].decode(errors="replace").strip())[:200]
            chain.append(Link(f"The code here has changed since `{green}`.", quote, path, line))
    message = (
        f"Restore part of {where} as of {green}\n\n"
        "This takes back the change that broke the check. It is a mitigation:\n"
        "whatever that change was for still has to be done."
    )
    cause = f"A change to `{where}` since `{green}`, the last green commit, broke the check."
    return Idea((Hypothesis(cause, tuple(chain)),), tuple(changes), message)


def _test_sources(workspace: Workspace, case: Case) -> list[str]:
    failure = case.reproduction.failure if case.reproduction else case.failure
    if not failure:
        return []
    named = [test.partition("::")[0] for test in failure.failing_tests]
    paths = dict.fromkeys(filter(is_test, [*(frame.path for frame in failure.frames), *named]))
    return [text for path in list(paths)[:SUSPECTS] if (text := workspace.text(path))]


def _lines_changed(changes: Sequence[Change]) -> int:
    lines = patches.to_diff(changes).splitlines()
    return sum(line[:1] in "+-" and line[:4] not in ("+++ ", "--- ") for line in lines if line)
