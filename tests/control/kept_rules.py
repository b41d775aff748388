"""The referee's rules on a proven fix, on remarks, and on a person's branch."""

from dataclasses import dataclass

from bot.domain import effects, events
from bot.domain.attempt import Proposal, Strategy
from bot.domain.case import Case, Guard, Outcome, Phase
from bot.domain.steering import Meaning, Scope, Verb
from bot.domain.subject import Kind, Place
from tests.control.violation import require
from tests.control.world import World


@dataclass
class KeptRules:
    world: World
    fix: Proposal | None = None
    """The last fix that was offered, until something happens that may fairly cost it."""
    failure: object = None
    asked_to_apply: str = ""
    approved: str = ""

    def watch(self, before: Case, event: events.Event, case: Case, todo: tuple) -> None:
        instruction = event.reply.instruction if isinstance(event, events.Replied) else None
        if instruction:
            if instruction.verb is Verb.APPLY and case.apply:
                seen = before.proven or before.kept_attempt
                self.asked_to_apply = seen.proposal.fingerprint.digest if seen else ""
            self.approved = instruction.code or self.approved
        limits = instruction and instruction.scope != Scope()
        if limits or self._failure(case) != self.failure or not self._is_undisturbed(event, case):
            self.fix = None
        if self.fix:
            self._survives(case, todo, self.fix)
        if case.phase is Phase.GREEN and case.outcome is Outcome.FIXED and not limits:
            self.fix, self.failure = case.last.proposal, self._failure(case)
        if isinstance(event, events.Interpreted) and event.meaning is not Meaning.REQUEST:
            same = (case.guidance, case.apply) == (before.guidance, before.apply)
            rests = before.phase not in (Phase.GREEN, Phase.HELD) or case.phase is before.phase
            require(same and rests, "only a request changes the plan")
        if any(isinstance(effect, effects.Apply) for effect in todo):
            self._may_apply(event, case)
        if isinstance(event, events.Observed) and case.phase is Phase.GREEN:
            require(not event.facts.rewritten or event.facts.config_error, "a forced push rebuilds")

    def _failure(self, case: Case) -> object:
        return case.base, {check.symptom.signature for check in case.targets}

    def _is_undisturbed(self, event: events.Event, case: Case) -> bool:
        world = self.world
        may_push = world.policy.mode == case.policy.mode == "fix" and not world.config_error
        is_theirs = case.phase in (Phase.STOPPED, Phase.CLOSED) or world.written_to or case.applied
        has_moved = world.head != case.base and (world.kind is Kind.PULL or world.dropped)
        cannot_push = isinstance(event, events.Failed) and case.last and case.last.returns
        is_refused = isinstance(event, events.Failed) and event.fault is events.Fault.UNPUSHABLE
        is_retry = case.last and case.last.proposal.carried and not case.last.returns
        # Its proof no longer holds, so a go-ahead builds it again and does not offer it as it is.
        conflicts = case.draft and case.draft.conflicts
        unsure = is_theirs or has_moved or cannot_push or is_refused or is_retry or conflicts
        may_push &= world.place is not Place.LOCAL
        return may_push and not unsure and not (case.facts and case.facts.config_error)

    def _survives(self, case: Case, todo: tuple, fix: Proposal) -> None:
        if case.escalation and case.escalation.guard is not Guard.AFTER_MERGE:
            require(False, "a proven fix survives any later failure")
        if any(isinstance(effect, effects.Run) for effect in todo) and not case.last.returns:
            proposal = case.last.proposal
            require(proposal.strategy is not Strategy.REVERT, "a revert never replaces a fix")
            under = [case.attempts[step].proposal for step in case.steps(proposal.builds_on)]
            holds_it = any(each.fingerprint == fix.fingerprint for each in under)
            require(holds_it, "a follow-up builds on the proven fix")

    def _may_apply(self, event: events.Event, case: Case) -> None:
        rule, proposal = (
            "a person's branch gets only what was proved and asked for",
            case.last.proposal,
        )
        steps = {case.attempts[n].proposal.strategy for n in case.steps(len(case.attempts) - 1)}
        by_itself = case.policy.apply_fixers and steps <= {Strategy.FIXER, Strategy.LOG}
        require(
            self.asked_to_apply == proposal.fingerprint.digest
            or (by_itself and not self.world.undone_by),
            rule,
        )
        require(
            case.phase is Phase.GREEN and case.place in (Place.PULL, Place.DEPENDENCY_BOT), rule
        )
        require(isinstance(event, events.Observed) and not event.facts.head, rule)
        require(proposal.base == case.base and case.policy.mode == "fix", rule)
        deploys = set(self.world.branch_deployments) - set(case.policy.allow_deployments)
        require(not deploys or self.approved == proposal.code, "a deployment needs approval")
