"""One subject in a simulated repository: the people around it, and what its effects do."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from hashlib import sha1

from bot.domain import effects, events
from bot.domain.attempt import (
    Hypothesis,
    Link,
    Nature,
    Proposal,
    Purpose,
    Regression,
    Strategy,
    Verdict,
)
from bot.domain.case import Case, Spend
from bot.domain.command import CommandResult
from bot.domain.diagnosis import Diagnosis
from bot.domain.facts import Check, Draft, DraftState, Facts, State, Symptom
from bot.domain.failure import Failure
from bot.domain.fingerprint import Edit, Fingerprint
from bot.domain.patch import Finding
from bot.domain.policy import Policy
from bot.domain.subject import Kind, Place, Repo, Subject
from tests.control.ci import BUG, CI, GREEN, OFF_DRAFTS, PREDICTION, Script, script

REPO = Repo(1, 1, "acme/shop", default_branch="main")
CALL = Spend(tokens=1000, calls=1)


@dataclass(frozen=True)
class Idea:
    """A strategy's answer, and what CI will say of it. Equal names are the same change."""

    name: str
    script: Script = field(default_factory=GREEN.copy)
    layout: int = 0
    paths: tuple[str, ...] = ("src/app.py",)
    lines: int = 4
    patch: str = "-old\n+new\n"
    edits: tuple[Edit, ...] = ()
    findings: tuple[Finding, ...] = ()
    nature: Nature = Nature.LOGIC
    quoted: bool = True
    rivals: int = 0
    abstention: str = ""
    question: str = ""
    reason: str = ""
    command: str = ""
    deployments: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()


@dataclass
class World:
    kind: Kind = Kind.BRANCH
    place: Place = Place.DEFAULT_BRANCH
    policy: Policy = field(default_factory=Policy)
    base: Script = field(default_factory=lambda: script(test=BUG))
    ci: CI = field(default_factory=CI)
    think: Callable[[effects.Investigate], Idea | None] = lambda task: None
    has_model: bool = True
    known: dict[str, object] = field(default_factory=dict)
    """Fields of each diagnosis."""
    hunks: int = 0
    reverted: Callable[[tuple[int, ...]], Idea] = lambda hunks: Idea(f"revert {hunks}")
    config_error: str = ""
    work_in_progress: bool = False
    subject_open: bool = True
    unpushable: str = ""
    requires_signatures: bool = False
    can_run: bool = False
    command_gives: Callable[[], dict] = lambda: {"changed": True}
    """Fields of a command's result."""
    branch_deployments: tuple[str, ...] = ()
    undone_by: str = ""

    head: str = ""
    commits: list[str] = field(default_factory=list)
    dropped: set[str] = field(default_factory=set)
    """Commits that a forced push took off the subject."""
    commands: dict[str, CommandResult] = field(default_factory=dict)
    upstream: str = ""
    tip: str = ""
    """Of Chronos's branch."""
    draft: Draft | None = None
    written_to: bool = False
    pushed: list[Proposal] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)

    def open_case(self) -> Case:
        self.push(self.base)
        self.ci.now += self.ci.lag + self.ci.seconds / 2
        subject = Subject(REPO, self.kind, "main" if self.kind is Kind.BRANCH else "7")
        report = "The total is wrong." if self.kind is Kind.ISSUE else ""
        case = Case("c1", subject, self.head, self.head, self.ci.now, report)
        if self.kind is not Kind.FLAKE:
            return case
        flaked = Check("test", State.FAILED, symptom=Symptom.of(BUG))
        return replace(case, targets=(flaked,), diagnosis=Diagnosis(BUG))

    def commit(self, name: str, checks: Script) -> str:
        sha = sha1(name.encode()).hexdigest()
        self.ci.scripts.setdefault(sha, checks)
        return sha

    def push(self, checks: Script) -> None:
        self.head = self.commit(f"commit {len(self.commits)}", checks)
        self.commits.append(self.head)
        self.ci.start(self.head)

    def force_push(self, checks: Script) -> None:
        self.dropped |= set(self.commits)
        self.push(checks)

    def take_commit(self, proposal: Proposal) -> None:
        """Chronos adds its commit to the subject's branch."""
        self.head = proposal.sha
        self.commits.append(self.head)
        self.ci.start(self.head)

    def push_upstream(self, checks: Script) -> None:
        self.upstream = self.commit(f"upstream after {self.upstream}", checks)
        self.ci.start(self.upstream)

    def change_draft(self, **changes: object) -> None:
        if self.draft and self.draft.state is DraftState.OPEN:
            self.draft = replace(self.draft, **changes)
            self.tip = self.draft.tip

    def write_to_branch(self, sha: str) -> None:
        """As someone other than Chronos."""
        self.change_draft(tip=sha, tree=f"tree-{sha}")
        self.written_to = True

    def tidy(self, case: Case) -> None:
        if not case.taken_over and any(self.tip == proposal.sha for proposal in self.pushed):
            self.change_draft(state=DraftState.CLOSED)
            self.tip = ""

    def perform(self, case: Case, task: effects.Task) -> events.Result:
        now, turn = self.ci.now, task.turn
        match task:
            case effects.Observe():
                return events.Observed(now, turn, self._facts(case))
            case effects.Diagnose():
                return events.Diagnosed(now, turn, Diagnosis(self._failure(case), **self.known))
            case effects.Investigate(strategy=Strategy.REVERT, hunks=()):
                hunks = tuple(("src/app.py", line) for line in range(self.hunks))
                return events.Investigated(now, turn, None, Regression(case.base, "green", hunks))
            case effects.Investigate():
                return events.Investigated(now, turn, self._propose(case, task), spend=self.spend)
            case effects.Rerun():
                self.ci.start(task.sha, [check.name for check in task.checks])
                return events.Started(now, turn)
            case effects.RunCommand():
                run = case.command.id
                self.commands[run] = CommandResult(run, **self.command_gives())
                self.ci.jobs += 1
                return events.Started(now, turn)
            case effects.Apply() if self.head != case.last.proposal.base:
                return events.Failed(now, turn, events.Fault.STALE, "The head has moved.")
            case effects.Apply():
                self.take_commit(case.last.proposal)
                return events.Started(now, turn)
        return self._run(case, turn)

    def _facts(self, case: Case) -> Facts:
        status, tried = self.ci.status, case.trial
        if case.last and case.last.verdict is Verdict.UNVERIFIED and case.draft:
            tried = case.last if case.last.proposal.sha == self.tip else None
        return Facts(
            self.place,
            status(case.base),
            Policy() if self.config_error else self.policy,
            self.config_error,
            self.has_model,
            self.subject_open,
            work_in_progress=self.work_in_progress,
            head=status(self.head) if self.head != case.base else None,
            upstream=(status(self.upstream),) if self.upstream else (),
            draft=self.draft if case.draft else None,
            trial=status(tried.proposal.sha) if tried else None,
            rewritten=case.base in self.dropped,
            unpushable=self.unpushable,
            push_cancels=self.ci.now < self.ci.busy_until,
            branch="feature" if self.kind is Kind.PULL else "main",
            branch_deployments=self.branch_deployments,
            undone_by=self.undone_by,
            can_run=self.can_run,
            command=self.commands.get(case.command.id) if case.command else None,
        )

    def _failure(self, case: Case) -> Failure:
        targets = [check.name for check in case.targets]
        results = (does for name in targets for does in self.ci.results(case.base, name))
        return next((does for does in results if isinstance(does, Failure)), BUG)

    def _idea(self, case: Case, task: effects.Investigate, under: Proposal | None) -> Idea | None:
        return self.reverted(task.hunks) if task.hunks else self.think(task)

    def _built(self, case: Case, name: str, base: str, checks: Script, like: str = "") -> str:
        """`like` is a commit with the same patch, on another base."""
        return self.commit(f"{name} on {base}", checks)

    def _carry(self, case: Case, task: effects.Investigate) -> Proposal:
        earlier = case.attempts[task.builds_on].proposal
        if task.purpose is Purpose.REPRODUCTION:
            earlier = replace(case.reproduction.proposal, fingerprint=earlier.fingerprint)
        sha = earlier.unsigned or earlier.sha
        if earlier.base != case.base:
            sha = self._built(case, sha, case.base, self.ci.scripts[sha], like=sha)
        fields = {"base": case.base, "sha": sha, "unsigned": "", "tree": f"tree-{sha}"}
        return replace(earlier, carried=True, **fields)

    def _propose(self, case: Case, task: effects.Investigate) -> Proposal | None:
        if task.carries:
            return self._carry(case, task)
        if task.strategy is Strategy.MODEL:
            self.spend = Spend(self.spend.tokens + CALL.tokens, self.spend.calls + CALL.calls)
        builds_on = case.kept if task.builds_on is None else task.builds_on
        under = None if builds_on is None else case.attempts[builds_on].proposal
        idea = self._idea(case, task, under)
        if idea is None:
            return None
        base = case.regression.base if task.hunks else case.base
        chain = (Link("It fails here.", "total"),) if idea.quoted else ()
        best = Hypothesis(idea.name, chain, int(not idea.quoted), PREDICTION, idea.nature)
        hypotheses = (best, *(Hypothesis(f"rival {n}") for n in range(idea.rivals)))
        proposal = Proposal(task.strategy, task.purpose, base, hypotheses, hunks=task.hunks)
        if idea.abstention or idea.command or not idea.patch:
            asks = {"question": idea.question, "command": idea.command}
            return replace(proposal, abstention=idea.abstention, **asks)
        on_drafts = {name: does for name, does in idea.script.items() if name != OFF_DRAFTS}
        sha = self._built(case, f"{idea.name} {idea.layout} {under and under.sha}", base, on_drafts)
        return replace(
            proposal,
            patch=(under.patch if under else "") + idea.patch,
            builds_on=builds_on,
            reason=idea.reason,
            deployments=idea.deployments,
            sha=sha,
            tree=f"tree-{sha}",
            fingerprint=Fingerprint(idea.name, idea.edits),
            paths=idea.paths,
            lines=idea.lines,
            findings=idea.findings,
            deleted=idea.deleted,
            test="test_new",
        )

    def _run(self, case: Case, turn: int) -> events.Result:
        proposal, now = case.attempts[-1].proposal, self.ci.now
        local = self.place is Place.LOCAL
        ours = (attempt.proposal.sha for attempt in case.attempts if attempt.runs)
        if not local and self.tip not in (case.branch_tip, *ours):
            return events.Failed(now, turn, events.Fault.LEASE_LOST, "The branch has moved.")
        if self.requires_signatures and not proposal.unsigned:
            signed = self._built(
                case,
                f"signed {proposal.sha}",
                proposal.base,
                self.ci.scripts[proposal.sha],
                proposal.sha,
            )
            return events.Signed(now, turn, signed)
        free = proposal.sha in self.ci.history if local else self.tip == proposal.sha
        self.pushed.append(proposal)
        if not free:
            self.ci.start(proposal.sha)
        if local:
            return events.Started(now, turn, free=free)
        if not case.draft and not (self.draft and self.draft.state is DraftState.OPEN):
            target = "feature" if self.kind is Kind.PULL else "main"
            self.draft = Draft(len(self.pushed), "", target, proposal.sha)
        self.change_draft(tip=proposal.sha)
        self.tip = proposal.sha
        return events.Started(now, turn, replace(case.draft or self.draft, tip=self.tip), free)
