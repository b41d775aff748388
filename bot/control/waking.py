"""Which open cases a notice wakes, and whether a red commit opens a new one."""

from collections.abc import Iterable
from enum import Flag, auto

from bot.domain.case import Case, Outcome, Phase
from bot.domain.durations import DAY
from bot.domain.facts import DraftState, Facts, Status
from bot.domain.notice import Notice, Topic, version_of
from bot.domain.policy import Policy
from bot.domain.subject import Kind


class Wake(Flag):
    """Waking a case costs several calls, so a condition is checked once for all of them."""

    NEVER = 0
    NOW = auto()
    IF_SETTINGS_CHANGED = auto()
    IF_BASE_MENDED = auto()


def wake(notice: Notice, case: Case, default_branch: str, is_watching: bool) -> Wake:
    """`is_watching` says that the case has read the checks of the notice's commit."""
    facts = case.facts
    if notice.topic is Topic.COMMAND_RAN:
        return _now_if(any(run.result is None for run in case.commands))
    if _has_seen(case, notice):
        return Wake.NEVER
    if notice.number:
        return _now_if(notice.number in (case.subject.number, case.draft and case.draft.number))
    if notice.branch == case.branch:
        return _on_its_own_branch(notice, case)
    if notice.sha in _own_commits(case):
        return Wake.NOW
    if facts is None:  # A push to its pull request also comes as a notice with the number.
        return _now_if(is_watching or notice.branch in ("", default_branch))
    if notice.branch == default_branch:
        return _on_default_branch(notice, case, facts, is_watching)
    if is_watching or (notice.branch and notice.branch == facts.branch):
        return Wake.NOW
    if notice.branch and notice.branch == facts.base_branch:
        return _on_another_base(notice, case)
    # Another CI system's report may name no branch, and still be about the default one.
    may_mend = notice.topic is Topic.CHECKED and not notice.branch
    return Wake.IF_BASE_MENDED if may_mend and case.outcome is Outcome.INHERITED else Wake.NEVER


def _on_its_own_branch(notice: Notice, case: Case) -> Wake:
    if notice.topic is Topic.PUSHED:
        return _now_if(not case.trial)
    is_proven = case.proven and case.proven.proposal.sha == notice.sha
    return _now_if(not (is_proven and notice.topic is Topic.CHECKED))


def _on_default_branch(notice: Notice, case: Case, facts: Facts, is_watching: bool) -> Wake:
    if case.subject.kind is Kind.BRANCH:
        return Wake.NOW
    may_inherit = bool(facts.upstream) and not case.attempts
    if not _is_resting(case):
        return _now_if(is_watching or may_inherit or not case.subject.starts_red)
    mended = Wake.IF_BASE_MENDED if case.outcome is Outcome.INHERITED else Wake.NEVER
    if notice.topic is Topic.RED:
        return _now_if(may_inherit and case.outcome is not Outcome.INHERITED)
    if notice.topic is not Topic.PUSHED:
        return mended
    may_conflict = case.draft and not case.subject.starts_red
    return Wake.NOW if may_conflict else Wake.IF_SETTINGS_CHANGED | mended


def _on_another_base(notice: Notice, case: Case) -> Wake:
    """Its CI can mend an inherited failure, or show that a failure is one."""
    if case.outcome is Outcome.INHERITED:
        return _now_if(notice.topic is Topic.CHECKED)
    return _now_if(notice.topic is Topic.RED and not case.attempts)


def versions_seen(case: Case) -> set[str]:
    """Each is a run or a pull request that has nothing new to show the case."""
    if not (facts := case.facts):
        return set()
    statuses = filter(None, (facts.base, facts.head, facts.trial, *facts.upstream))
    seen = {version for each in statuses if not each.running for version in each.run_versions}
    if (draft := case.draft) and draft.state is DraftState.OPEN:
        # Chronos itself aims a proven draft at the subject's branch, after its last look.
        targets = {draft.target, facts.branch} if case.proven else {draft.target}
        seen |= {draft_version(draft.number, draft.tip, target) for target in targets}
    return seen | {facts.pull_version} - {""}


def draft_version(number: int, tip: str, target: str) -> str:
    """Of an open draft. Its title and text are left out, since Chronos keeps rewriting them."""
    return version_of(number, tip, target)


def _has_seen(case: Case, notice: Notice) -> bool:
    return bool(notice.version) and notice.version in versions_seen(case)


def _own_commits(case: Case) -> set[str]:
    head = case.facts.head if case.facts else None
    attempts = (attempt.proposal.sha for attempt in case.attempts)
    return {case.base, head.sha if head else "", *attempts} - {""}


def _is_resting(case: Case) -> bool:
    return not case.busy and (case.outcome is not None or case.phase is Phase.HELD)


def _now_if(condition: bool) -> Wake:
    return Wake.NOW if condition else Wake.NEVER


def settings_changed(case: Case, policy: Policy, config_error: str) -> bool:
    return not case.facts or (case.facts.policy, case.facts.config_error) != (policy, config_error)


def base_is_mended(case: Case, default_tip: Status) -> bool:
    inherited = (excuse for excuse in case.excused if excuse.outcome is Outcome.INHERITED)
    return any(default_tip.passed((excuse.check,)) for excuse in inherited)


def is_about_its_own(notice: Notice, case: Case) -> bool:
    """Whether waking this case is all that the notice calls for."""
    if notice.topic is Topic.PULL:
        return bool(case.draft and case.draft.number == notice.number) or _has_seen(case, notice)
    if notice.topic is Topic.RED and case.subject.starts_red and notice.sha == case.base:
        return case.subject.kind is not Kind.QUEUE  # Its commit may land on the default branch.
    return bool(notice.sha) and any(a.proposal.sha == notice.sha for a in case.attempts)


def newest_commit(closed: Case) -> str:
    """The last commit of its subject that a case saw."""
    return closed.facts.head.sha if closed.facts and closed.facts.head else closed.base


def opens(status: Status, closed: Case | None, is_behind: bool) -> bool:
    """Whether a commit gets a case. A late or repeated webhook must not open the same one again.

    `closed` is the subject's last case. `is_behind` says that the commit is an ancestor of that
    case's `newest_commit`.
    """
    return bool(status.red) and not (closed and _was_handled(status, closed, is_behind))


def _was_handled(status: Status, closed: Case, is_behind: bool) -> bool:
    if closed.facts and not closed.facts.subject_open:
        return False  # The pull request has been opened again.
    if status.sha != newest_commit(closed) and closed.subject.kind is Kind.BRANCH:
        return is_behind
    if status.sha != closed.base:
        return False
    if closed.subject.kind is Kind.QUEUE:
        return True  # One note for an ejection, however many of its jobs go on to fail.
    known = {
        check.id for check in closed.targets or (closed.facts.base.red if closed.facts else ())
    }
    excused = {excuse.check for excuse in closed.excused}
    return all(check.id in known or check.name in excused for check in status.red)


def is_newly_red(opened_at: float, ran_at: Iterable[float], now: float) -> bool:
    """A comment on a pull request that has long been red opens no case. Opening one does."""
    return max([opened_at, *ran_at]) > now - DAY
