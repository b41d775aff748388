"""The referee's rules on proof and blame, which hold a claim against what the world knows."""

from dataclasses import dataclass

from bot.domain import effects, events
from bot.domain.attempt import Strategy
from bot.domain.case import Case, Outcome, Phase
from bot.domain.failure import Category
from bot.domain.subject import Place
from tests.control.causes import CausalWorld
from tests.control.ci import ROLES
from tests.control.violation import require
from tests.control.world import World


@dataclass
class TruthRules:
    world: World
    rerun_failed: bool = False

    def watch(self, before: Case, event: events.Event, case: Case, todo: tuple) -> None:
        self.rerun_failed |= isinstance(event, events.Failed) and bool(before.superseded)
        for effect in todo:
            if isinstance(effect, effects.Investigate):
                self._may_investigate(case, effect)
            elif isinstance(effect, effects.Rerun):
                require(
                    not any(c.rerun_cancels for c in effect.checks), "no team's run is cancelled"
                )
            elif isinstance(effect, effects.Run):
                require(not case.facts.push_cancels, "no team's run is cancelled")
                require(not self.world.unpushable, "nothing is pushed that GitHub would refuse")
        claims = case.phase is Phase.GREEN and case.outcome is Outcome.FIXED
        if claims and isinstance(self.world, CausalWorld) and isinstance(event, events.Observed):
            self._is_true(self.world, event, case)

    def _may_investigate(self, case: Case, task: effects.Investigate) -> None:
        is_about_code = not any(check.name in ROLES for check in case.targets)
        require(is_about_code, "a gate, a reporter or paperwork gets no patch")
        if task.strategy is Strategy.REVERT:
            require(not self.world.known.get("passed_before"), "a commit that passed is not blamed")
            red = case.kept_attempt.checks if case.kept_attempt else case.targets
            is_style = any(check.symptom.category is Category.LINT for check in red)
            require(not is_style, "a style failure never leads to a revert")

    def _is_true(self, world: CausalWorld, event: events.Observed, case: Case) -> None:
        """What the comment names as not counted, or as not proved, is no part of the claim."""
        newest = event.facts.head or event.facts.base
        if newest.running or event.facts.config_error or case.taken_over or case.last.unproved:
            return
        red = {check.name for check in newest.red} - {excuse.check for excuse in case.excused}
        still_red = world.still_red_after_merging(case.last.proposal, newest.sha) & red
        require(not still_red, "merging a fix turns the failed checks green")
        was_busy = world.ci.busy_until > case.opened_at
        could_rerun = world.ci.rerunnable and case.policy.ci_runs > 3 and not was_busy
        is_first = case.base == case.origin and not (self.rerun_failed or case.requested)
        if could_rerun and is_first and case.place is not Place.FORK:
            require(any(not d.is_flaky for d in world.held[case.base]), "a flake is never fixed")
