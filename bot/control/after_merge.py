"""The guard on a failure that follows the merge of a Chronos change."""

from dataclasses import replace

from bot.control import reruns
from bot.control.decision import Decision
from bot.domain import marks
from bot.domain.case import Escalation, Guard
from bot.domain.diagnosis import Aftermath, Diagnosis, RecentMerge
from bot.domain.effects import Demote, News
from bot.domain.failure import Category


def linked(diagnosis: Diagnosis) -> Diagnosis:
    """With the first recent merge that the failure is related to as its aftermath."""
    for merge in diagnosis.recent_merges:
        if link := _link(diagnosis, merge):
            return replace(
                diagnosis, aftermath=Aftermath(merge.precedent, link, merge.was_for_this)
            )
    return diagnosis


def _link(diagnosis: Diagnosis, merge: RecentMerge) -> str:
    """Once the check has passed with the change in, a trace through newer code points at that."""
    failure, changed = diagnosis.failure, set(diagnosis.changed)
    suspected = set(merge.paths) - changed if merge.passed_since else set(merge.paths)
    traced = {frame.path for frame in failure.frames}
    if merge.was_for_this:
        return "It is the failure that the change was meant to mend."
    if merge.added_waiting and failure.category is Category.TIMEOUT:
        return "That change added waiting, and this is a timeout."
    if diagnosis.passed_before or (merge.passed_since and traced & changed):
        return ""
    if changed and changed <= suspected:
        return "Only the files that it edited have changed since this check last passed."
    if shared := [frame.path for frame in failure.frames if frame.path in suspected]:
        return f"Its trace goes through `{shared[0]}`, which the change edited."
    return ""


def guard(decision: Decision) -> None:
    case, diagnosis = decision.case, decision.case.diagnosis
    if not (diagnosis and diagnosis.aftermath):
        return
    # An unrelated flake must not cost a good fix its trust, so the re-run comes first.
    may_flake = any(reruns.may_rerun(case, check) for check in case.targets)
    if (may_flake and not diagnosis.aftermath.recurred) or not decision.once(marks.AFTER_MERGE):
        return
    fix, link = diagnosis.aftermath.precedent, diagnosis.aftermath.link
    headline = diagnosis.failure.headline
    decision.emit(Demote(fix, f"A related failure followed its merge: {headline}"))
    escalation = Escalation(
        Guard.AFTER_MERGE,
        f"This failure follows the merge of Chronos's pull request {fix.number}. {link} "
        "That change is no longer trusted, and Chronos does not revert itself.",
        "Should that change be reverted, or does this failure need a fix of its own?",
        (f"The merged change was for: {fix.demand}", f"Now failing: {headline}"),
    )
    key = f"after-merge-{fix.number}"
    decision.escalate(escalation, "" if marks.announced(News.ESCALATED, key) in case.done else key)
