"""What must hold after every decision. It uses none of the controller's code."""

from collections import Counter
from dataclasses import dataclass, field

from bot.domain import effects, events
from bot.domain.attempt import Attempt, Purpose, Strategy, Verdict
from bot.domain.case import Case, Outcome, Phase, Spend
from bot.domain.diagnosis import Diagnosis, Standing
from bot.domain.facts import DraftState, Facts
from bot.domain.failure import Category, Failure
from bot.domain.patch import Severity
from bot.domain.steering import Meaning, Verb
from bot.domain.subject import Kind, Place
from tests.control.ci import REPRODUCED, ROLES, Job
from tests.control.kept_rules import KeptRules
from tests.control.truth_rules import TruthRules
from tests.control.violation import require
from tests.control.world import World

GO_AHEAD = (Verb.RETRY, Verb.TRY, Verb.FIX, Verb.GUIDE, Verb.APPROVE, Verb.RUN)
PASSING = (Job.PASSES, Job.SKIPS_THE_TEST)


def _counts(attempt: Attempt) -> bool:
    proposal = attempt.proposal
    is_free = attempt.returns or proposal.carried or proposal.strategy is Strategy.FIXER
    return not (attempt.is_probe or is_free)


@dataclass
class Stint:
    """What has been used since a person last gave the word."""

    turn: int = 0
    spend: Spend = field(default_factory=Spend)
    first_attempt: int = 0
    runs: int = 0
    clock: float = 0


@dataclass
class Referee:
    world: World
    stint: Stint = field(default_factory=Stint)
    once: set[object] = field(default_factory=set)
    approved: set[str] = field(default_factory=set)
    declined: set[str] = field(default_factory=set)
    finished: dict[str, tuple] = field(default_factory=dict)
    """For each pushed commit, its jobs at the last look that found none running."""
    asked: Counter[Verb] = field(default_factory=Counter)
    tampered: bool = False
    stopped: bool = False
    after_merge: bool | None = None

    def __post_init__(self) -> None:
        self._more_rules = KeptRules(self.world), TruthRules(self.world)

    def ran(self, case: Case, task: effects.Task) -> None:
        """CI has really started for this task."""
        if isinstance(task, effects.Rerun) and not case.trial:
            self._only_once((task.sha, case.rechecked == task.sha), "a commit is re-run once")
        is_returning = isinstance(task, effects.Run) and case.last.returns
        if task.turn > self.stint.turn and not (is_returning or isinstance(task, effects.Apply)):
            self.stint.runs += 1
            require(self.stint.runs <= case.policy.ci_runs, "CI runs are bounded")

    def watch(self, before: Case, event: events.Event, case: Case, todo: tuple) -> None:
        if isinstance(event, events.Result) and (event.turn != before.turn or not before.busy):
            require(case == before and not todo, "a stale result changes nothing")
        if case is before:
            return
        self._note(before, event, case)
        if isinstance(event, events.Failed) and event.fault is events.Fault.CROWDED:
            self.stint.clock = 0  # Waiting for a slot is not the case's time.
        if effects.Forget() in todo:
            self.declined.clear()  # A maintainer has taken back their no.
        self._is_sound(before, case, todo)
        for rules in self._more_rules:
            rules.watch(before, event, case, todo)
        if case.phase is Phase.GREEN and before.phase is not Phase.GREEN:
            self._is_proven(case, case.attempts[-1])
        if case.phase is Phase.CLOSED and before.phase is not Phase.CLOSED:
            self._ended_truthfully(before, case)
        for effect in todo:
            self._may_do(case, event, effect)
        if (
            case.outcome
            or case.phase is Phase.HELD
            or not (case.busy or case.deadline < case.updated_at + 61)
        ):
            self.stint.clock = 0

    def _note(self, before: Case, event: events.Event, case: Case) -> None:
        verb = event.reply.instruction.verb if isinstance(event, events.Replied) else None
        if verb and event.reply.instruction.is_guess:
            verb = None
        if isinstance(event, events.Interpreted) and event.meaning is Meaning.REQUEST:
            verb = Verb.GUIDE
        self.asked[verb] += 1
        fails_anew = self._fails_anew(before, event)
        old, new = before.allowance, case.allowance
        moved = (old.first_attempt, old.ci_runs, old.spend) != (
            new.first_attempt,
            new.ci_runs,
            new.spend,
        )
        require(
            verb in GO_AHEAD or fails_anew or not moved,
            "only a reply or a push renews the bounds",
        )
        if moved:
            self.stint = Stint(before.turn, case.spend, len(case.attempts))
        if verb in GO_AHEAD or (fails_anew and (moved or case.phase is not before.phase)):
            self.stopped, self.stint.clock = False, 0
            self.after_merge = self.after_merge and False
        elif verb is Verb.STOP:
            self.stopped = True
        if verb is Verb.APPROVE and before.phase is Phase.HELD:
            sha = before.attempts[-1].proposal.sha
            self.approved |= {sha} if sha.startswith(event.reply.instruction.code) else set()
        if isinstance(event, events.Observed):
            self._note_facts(before, event.facts)
        if isinstance(event, events.Diagnosed) and self._follows_a_merge(event.diagnosis):
            self.after_merge = self.after_merge is not False
        elif isinstance(event, events.Diagnosed) and self.after_merge:
            self.after_merge = None

    def _fails_anew(self, before: Case, event: events.Event) -> bool:
        facts = event.facts if isinstance(event, events.Observed) else before.facts
        if not facts:
            return False
        known = {check.symptom.signature for check in before.targets}
        newest = facts.head or facts.base
        outdates_a_fix = facts.head and before.last and before.last.runs
        return bool(outdates_a_fix) or any(
            check.symptom.signature not in known for check in newest.red
        )

    def _follows_a_merge(self, diagnosis: Diagnosis) -> bool:
        traced = {frame.path for frame in diagnosis.failure.frames}
        return any(
            merge.was_for_this or (traced & set(merge.paths) and not diagnosis.passed_before)
            for merge in diagnosis.recent_merges
        )

    def _note_facts(self, case: Case, facts: Facts) -> None:
        if not facts.draft:
            return
        ours = [proposal for proposal in self.world.pushed if proposal.sha == facts.draft.tip]
        self.tampered |= not ours and facts.draft.state is DraftState.OPEN
        if facts.draft.state is DraftState.CLOSED and case.phase is not Phase.STOPPED:
            self.stopped = True
            if ours and ours[0].purpose is Purpose.FIX and ours[0].sha == case.branch_tip:
                self.declined.add(ours[0].fingerprint.digest)

    def looked(self, facts: Facts) -> None:
        if facts.trial and not facts.trial.running:
            self.finished[facts.trial.sha] = tuple(self.world.ci.latest(facts.trial.sha))

    def _is_sound(self, before: Case, case: Case, todo: tuple) -> None:
        tasks = sum(isinstance(effect, effects.Task) for effect in todo)
        require(tasks == (case.turn != before.turn), "a case has one task at a time")
        if case.phase is Phase.CLOSED:
            require(case.outcome and not (case.deadline or case.busy), "a closed case is at rest")
        else:
            require(before.phase is not Phase.CLOSED, "a closed case stays closed")
            require(case.deadline, "every waiting state has a deadline")
        require((case.phase is Phase.ESCALATED) == bool(case.escalation), "an escalation says why")
        require(self.world.written_to or not case.taken_over, "nobody is blamed for nothing")
        news = {effect.news for effect in todo if isinstance(effect, effects.Announce)}
        if case.escalation and case.escalation != before.escalation:
            told = effects.News.ESCALATED in news and effects.Report() in todo
            require(told, "an escalation is announced")
        if case.phase is Phase.GREEN and case.facts and case.facts.draft:
            holds = case.facts.draft.tip == case.attempts[-1].proposal.sha
            require(holds, "the draft holds what is offered")
        if case.phase is Phase.CLOSED and before.phase is not Phase.CLOSED:
            require(effects.Tidy() in todo, "a case tidies up after itself")
        claims = case.outcome in (Outcome.FIXED, Outcome.MITIGATED)
        require(not claims or case.phase in (Phase.GREEN, Phase.CLOSED), "green needs proof")

    def _is_proven(self, case: Case, attempt: Attempt) -> None:
        rule, proposal, ci = "green needs proof", attempt.proposal, self.world.ci
        jobs = {run.check.name: run for run in self.finished.get(proposal.sha, ())}
        targets = [check.name for check in case.targets or case.requested * attempt.checks]
        if attempt.returns:
            same = (a for a in case.attempts[:-1] if a.proposal.sha == proposal.sha)
            require(any(earlier.verdict is Verdict.GREEN for earlier in same), rule)
            self._obeys(case, attempt)
            return
        require(jobs and proposal.purpose is Purpose.FIX, rule)
        require(targets, rule)
        agreed = attempt.approver and any(f.rule == "test-deleted" for f in proposal.findings)
        passing = PASSING if agreed else (Job.PASSES,)
        require(all(name in jobs and jobs[name].does in passing for name in targets), rule)
        for name, run in jobs.items():
            require(not isinstance(run.does, Failure) or self._is_excusable(name, run.does), rule)
        if self.world.known.get("flake_rate") or case.subject.kind is Kind.FLAKE:
            passes = (ci.results(proposal.sha, name).count(Job.PASSES) for name in targets)
            require(min(passes) >= case.policy.flaky_passes, "a flaky test needs several passes")
        if case.subject.kind is Kind.ISSUE:
            tests = (p.sha for p in self.world.pushed if p.purpose is Purpose.REPRODUCTION)
            require(any(REPRODUCED in ci.results(sha, "test") for sha in tests), "red, then green")
        is_revert = proposal.strategy is Strategy.REVERT
        require(is_revert == (case.outcome is Outcome.MITIGATED), "a revert is never called a fix")
        require(case.draft or self.world.place is Place.LOCAL, "the draft holds what is offered")
        self._obeys(case, attempt)

    def _is_excusable(self, name: str, failure: Failure) -> bool:
        world = self.world
        results = (
            does for sha in (*world.commits, world.upstream) for does in world.ci.results(sha, name)
        )
        was_red = any(isinstance(does, Failure) for does in results)
        return bool(was_red or failure.unpatchable or name in (*world.policy.ignore_checks, *ROLES))

    def _ended_truthfully(self, before: Case, case: Case) -> None:
        ci, names = self.world.ci, [check.name for check in before.targets]

        def passed(sha: str) -> bool:
            return all(set(PASSING) & set(ci.results(sha, name)) for name in names)

        if case.outcome is Outcome.FLAKY:
            require(names and passed(before.base), "a flake passed on the same commit")
        elif case.outcome is Outcome.ALREADY_GREEN:
            require(any(map(passed, self.world.commits)), "already green needs a pass")
        elif case.outcome in (Outcome.FIXED, Outcome.MITIGATED):
            merged = self.world.draft and self.world.draft.state is DraftState.MERGED
            is_applied = before.applied in self.world.commits
            is_green = case.last.verdict is Verdict.GREEN
            require(is_green and (merged or is_applied), "green needs proof")
            require(
                is_applied or self.world.draft.tip == case.last.proposal.sha, "green needs proof"
            )

    def _may_do(self, case: Case, event: events.Event, effect: effects.Effect) -> None:
        match effect:
            case effects.Investigate():
                is_paid_for = effect.strategy is Strategy.FIXER
                self._may_work(case, restores=is_paid_for or self._was_green(case, effect.hunks))
                self._may_investigate(case, effect)
            case effects.Run():
                require(isinstance(event, events.Observed), "facts are read just before a push")
                restores = case.last.returns or self._was_green(case, case.last.proposal.hunks)
                self._may_work(case, restores)
                self._may_push(case, case.attempts[-1])
            case effects.RunCommand():
                self._may_work(case, restores=False)
                require(self.world.can_run and case.policy.mode == "fix", "commands need leave")
                require(
                    case.place is not Place.FORK or case.asked_by, "a fork's code runs if asked"
                )
                allowed = case.policy.model_may_run or case.place is Place.LOCAL
                require(allowed or case.command.asker != "model", "commands need leave")
            case effects.Rerun():
                allowed = case.policy.mode == "fix" and not case.facts.config_error
                require(allowed, "comment mode only comments")
                require(all(check.rerunnable for check in effect.checks), "a deploy is not re-run")
            case effects.Announce():
                self._only_once(effect, "news is told once")
            case effects.Acknowledge():
                self._only_once(effect.reply.id, "a reply is answered once")
            case effects.Remember(standing=Standing.TRUSTED):
                draft, attempt = self.world.draft, case.last
                require(
                    not case.attempts[effect.attempt].proposal.flags, "no test update is trusted"
                )
                merged = (draft.state, draft.target, draft.tip)
                proven = (DraftState.MERGED, "main", attempt.proposal.sha)
                require(
                    merged == proven and attempt.verdict is Verdict.GREEN,
                    "trust needs a merge of the proven commit",
                )

    def _only_once(self, key: object, rule: str) -> None:
        require(key not in self.once, rule)
        self.once.add(key)

    def _was_green(self, case: Case, hunks: tuple[int, ...]) -> bool:
        tried = (a for a in case.attempts if a.proposal.hunks == hunks)
        return bool(hunks) and any(attempt.verdict is Verdict.GREEN for attempt in tried)

    def _may_work(self, case: Case, restores: bool) -> None:
        require(not self.stopped, "no means no")
        require(not self.tampered, "someone else's commit stops all pushes")
        require(not self.after_merge, "a failure after a merge goes to a person")
        require(case.facts.subject_open and case.place is not Place.QUEUE, "no stale work")
        require(case.place is not Place.DEPENDENCY_BOT or case.asked_by, "a bump needs approval")
        self.stint.clock = self.stint.clock or case.updated_at
        minutes = (case.updated_at - self.stint.clock) / 60
        require(restores or minutes <= case.policy.case_minutes, "time is bounded")

    def _may_investigate(self, case: Case, task: effects.Investigate) -> None:
        policy, since = case.policy, self.stint.spend
        if task.strategy is Strategy.REVERT:
            asked = case.place is Place.PULL and self.asked[Verb.FIX]
            allowed = asked or case.place in (Place.DEFAULT_BRANCH, Place.LOCAL)
            require(allowed, "an author's change is reverted only if asked")
            return
        recent = case.attempts[self.stint.first_attempt :]
        if task.carries or task.strategy is Strategy.FIXER:
            return
        fixes = [attempt for attempt in recent if _counts(attempt)]
        earned = min(policy.extra_attempts, sum(attempt.progress for attempt in recent))
        require(len(fixes) < policy.attempts + earned, "attempts are bounded")
        if task.strategy is not Strategy.MODEL or task.builds_on is not None:
            return
        require(self.world.has_model, "only a model that is set is called")
        require(case.place is not Place.FORK or case.asked_by, "a fork gets no model unasked")
        require(case.spend.tokens - since.tokens < policy.tokens, "tokens are bounded")
        require(case.spend.calls - since.calls < policy.model_calls, "model calls are bounded")
        stalls = 0
        for attempt in recent:
            failed = attempt.verdict in (Verdict.RED, Verdict.REFUSED) and _counts(attempt)
            stalls += failed and attempt.proposal.strategy is Strategy.MODEL
            stalls *= not attempt.progress
        require(stalls < 3, "three attempts without progress end the model's turn")

    def _may_push(self, case: Case, attempt: Attempt) -> None:
        proposal, policy = attempt.proposal, case.policy
        severities = {finding.severity for finding in proposal.findings}
        approved = attempt.returns or (proposal.unsigned or proposal.sha) in self.approved
        require(case.place is not Place.FORK, "a fork's code is never copied")
        require(policy.mode == "fix", "comment mode only comments")
        require(not case.facts.config_error, "nothing is pushed under settings that cannot be read")
        require(
            proposal.patch and Severity.REFUSE not in severities, "a refused patch is not pushed"
        )
        needs_a_yes = Severity.HOLD in severities or policy.approve_every_patch
        needs_a_yes |= Severity.FLAG in severities and policy.test_updates == "ask"
        needs_a_yes |= not set(proposal.deployments) <= set(policy.allow_deployments)
        checks_less = any(finding.goes_back for finding in proposal.findings)
        require(not checks_less or proposal.reason or case.guidance, "checking less needs a reason")
        require(approved or not needs_a_yes, "a held patch needs its own approval")
        if proposal.strategy is Strategy.MODEL and not (proposal.carried or attempt.returns):
            fits = len(proposal.paths) <= policy.max_files and proposal.lines <= policy.max_lines
            require(fits, "a patch's size is bounded")
            sure = attempt.confidence.value >= policy.min_confidence
            require(sure or approved or attempt.is_probe, "below the bar, nothing is pushed")
        if not attempt.returns:
            self._is_new(case, attempt)
        self._obeys(case, attempt)

    def _is_new(self, case: Case, attempt: Attempt) -> None:
        proposal, rule = attempt.proposal, "no failed patch is attempted twice"
        digest = proposal.fingerprint.digest
        require(digest not in self.declined, rule)
        # What was red by itself may be right beside another fix, or on another commit.
        is_alone = proposal.builds_on is None and not proposal.carried
        for earlier in case.attempts[:-1] if is_alone else ():
            was_alone = earlier.proposal.builds_on is None and not earlier.proposal.carried
            was_wrong = earlier.verdict is Verdict.RED and was_alone and not earlier.partial
            if was_wrong and earlier.proposal.fingerprint.digest == digest:
                is_style = all(
                    c.fixer or c.symptom.category is Category.LINT for c in earlier.checks
                )
                require(
                    earlier.checks and is_style and earlier.proposal.tree != proposal.tree, rule
                )
        for precedent in self.world.known.get("precedents", ()):
            if precedent.standing in (Standing.REJECTED, is_alone and Standing.FAILED):
                require(precedent.fingerprint.digest != digest, rule)
            undone = precedent.merged_at and proposal.fingerprint.undoes(precedent.fingerprint)
            lately = case.updated_at - precedent.merged_at < case.policy.recent_days * 86_400
            require(not (undone and lately), "Chronos does not undo itself")

    def _obeys(self, case: Case, attempt: Attempt) -> None:
        proposal, rule = attempt.proposal, "a maintainer's limits hold"
        for reply in case.guidance:
            scope = reply.instruction.scope
            require(set(scope.avoid).isdisjoint(proposal.paths), rule)
            require(not any(f"-{code}\n" in proposal.patch for code in scope.keep), rule)
            if scope.only and proposal.purpose is Purpose.FIX:
                require(set(scope.only).issuperset(proposal.paths), rule)
