"""The overview's figures."""

from collections import Counter
from dataclasses import dataclass, field

from bot.domain.case import Case
from bot.domain.durations import DAY
from bot.domain.failure import Category
from handlers.pages import results


@dataclass
class Tally:
    """The counters of `int` are by the UTC day on which a case opened."""

    cases: int = 0
    calls: int = 0
    tokens: Counter[int] = field(default_factory=Counter)
    escalated: Counter[int] = field(default_factory=Counter)

    offered: int = 0
    """Fixes that passed CI, were merged or were turned down."""
    merged: Counter[int] = field(default_factory=Counter)
    turned_down: int = 0
    reverts: int = 0
    reverts_turned_down: int = 0
    runs_per_fix: list[int] = field(default_factory=list)

    red: Counter[Category] = field(default_factory=Counter)
    """Cases that a red commit opened, but for those still at work."""
    mended: Counter[Category] = field(default_factory=Counter)
    reasons: Counter[results.Reason] = field(default_factory=Counter)

    def add(self, case: Case) -> None:
        day = int(case.opened_at // DAY)
        self.cases += 1
        self.calls += case.spend.calls
        self.tokens[day] += case.spend.tokens
        self.escalated[day] += results.was_escalated(case)
        self._add_offer(case, day)
        if case.subject.starts_red and not (case.requested or results.is_working(case)):
            self._add_red(case)

    def _add_offer(self, case: Case, day: int) -> None:
        accepted, refused = results.is_accepted(case), results.is_turned_down(case)
        if results.is_revert(case):
            self.reverts += accepted
            self.reverts_turned_down += refused
            return
        if is_green := results.has_green_fix(case):
            self.runs_per_fix.append(case.ci_runs)
        self.offered += is_green or accepted or refused
        self.merged[day] += accepted
        self.turned_down += refused

    def _add_red(self, case: Case) -> None:
        kind = _kind_of_failure(case)
        self.red[kind] += 1
        if reason := results.why_not_mended(case):
            self.reasons[reason] += 1
        else:
            self.mended[kind] += 1


def _kind_of_failure(case: Case) -> Category:
    if case.failure:
        return case.failure.category
    checks = case.targets or (case.facts.base.red if case.facts else ())
    return next((check.symptom.category for check in checks if check.symptom), Category.OTHER)
