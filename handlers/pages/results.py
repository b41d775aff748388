"""What became of a case, in the terms that the pages count and filter by."""

from dataclasses import dataclass

from bot.domain import marks
from bot.domain.attempt import Verdict
from bot.domain.case import Case, Guard, Outcome, Phase
from bot.domain.effects import News
from bot.domain.subject import Place
from bot.explain.summary import is_merged


@dataclass(frozen=True)
class Reason:
    """Why Chronos did not mend a red commit, and what an operator can do about that."""

    text: str
    advice: str = ""


_NO_MODEL = Reason("No model is set", "Set `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`.")
_NO_COMMANDS = Reason(
    "Only a command could mend it", "Add the workflow that `chronos init` writes, or `fixers`."
)
_MISCONFIGURED = Reason("The settings have a mistake", "Correct `.github/chronos.yml`.")
_COMMENT_MODE = Reason("It may only comment", "Set `mode: fix`.")
_UNASKED = Reason("It was not asked to patch", "Reply `/chronos fix`.")
_HELD = Reason("A patch needed approval", "Reply `/chronos approve`.")
_REVERT = Reason("It found only a revert", "Try a stronger model, or raise `attempts`.")
_DECLINED = Reason("A person turned the draft down", "Reply with what to change instead.")
_ESCALATED = Reason("It asked a person")
_SUGGESTED = Reason("It could only suggest a patch")
_OVERTAKEN = Reason("A person mended it first", "Lower `quiet_minutes` to start sooner.")
_BY_GUARD = {
    Guard.RETRY_BOUND: Reason("It ran out of tries", "Raise `attempts` or `ci_runs`."),
    Guard.BUDGET: Reason("A budget was spent", "Raise `tokens`, `model_calls` or `daily_tokens`."),
    Guard.HESITATION: Reason("It was unsure of the cause", "Try a stronger model."),
    Guard.CONTRADICTION: Reason("Its patches contradicted each other"),
    Guard.PATCH_LINT: Reason("The lint refused its patches"),
    Guard.FORBIDDEN: Reason(
        "The fix is in a file that it may not change", "See `protected_paths`."
    ),
    Guard.STEERING: Reason("The fix needed what a reply had ruled out"),
    Guard.AFTER_MERGE: Reason("The failure followed one of its own merges"),
    Guard.UNVERIFIED: Reason("CI did not test the draft", "Have the workflows run on drafts."),
    Guard.TAKEN_OVER: Reason("A person took over the draft"),
    Guard.FAULT: Reason("The model or GitHub failed", "Run `chronos doctor`."),
}
_BY_OUTCOME = {
    Outcome.FLAKY: Reason("It was a flake, and passed on a re-run"),
    Outcome.INHERITED: Reason("The base branch was at fault"),
    Outcome.IGNORED: Reason("The check is left alone", "See `ignore_checks` and `long_red_days`."),
    Outcome.UNPATCHABLE: Reason("No patch can help"),
    Outcome.STOPPED: Reason("A person stopped it"),
}


def is_revert(case: Case) -> bool:
    """Whether the last thing that passed CI, or else the last patch, takes a change back."""
    green = [attempt for attempt in case.attempts if attempt.verdict is Verdict.GREEN]
    return any(a.is_revert for a in (green or case.attempts)[-1:])


def has_green_fix(case: Case) -> bool:
    """At any time: a case whose draft is closed or overtaken ends with another outcome."""
    return any(a.verdict is Verdict.GREEN and not a.is_probe for a in case.attempts)


def is_accepted(case: Case) -> bool:
    """Its draft was merged, or its patch was added to the pull request's own branch."""
    return is_merged(case) or (case.phase is Phase.CLOSED and case.outcome is Outcome.FIXED)


def is_turned_down(case: Case) -> bool:
    """A person closed its draft or stopped it once it was green, and accepted no later one."""
    was_closed = any(mark.startswith(marks.rejected("")) for mark in case.done) or (
        # `/chronos stop` leaves no mark. It closes the draft, as otherwise only applying does.
        bool(case.former_drafts and not case.draft)
        and _was_announced(case, News.GREEN)
        and not _was_announced(case, News.APPLIED)
    )
    return case.outcome is Outcome.DECLINED or (
        was_closed and not is_accepted(case) and not case.proven and not is_working(case)
    )


def is_working(case: Case) -> bool:
    return not case.outcome and case.phase in (Phase.TRIAGE, Phase.INVESTIGATING, Phase.TESTING)


def was_escalated(case: Case) -> bool:
    """At any time: most such cases end otherwise, once a person has answered."""
    return _was_announced(case, News.ESCALATED) or case.outcome is Outcome.ESCALATED


def why_not_mended(case: Case) -> Reason | None:
    """None if it has a proven fix that nobody turned down, or a merged one.

    A case that a person then mends ends as "already green", so the reason is read from what the
    case kept, and not only from its outcome.
    """
    if is_turned_down(case):
        return _DECLINED
    if not is_revert(case) and (has_green_fix(case) or is_merged(case)):
        return None
    if case.outcome in _BY_OUTCOME:
        return _BY_OUTCOME[case.outcome]
    if case.outcome is Outcome.MISCONFIGURED:
        return _MISCONFIGURED
    if case.excused and not case.targets:
        return _BY_OUTCOME.get(case.excused[0].outcome, _BY_OUTCOME[Outcome.IGNORED])
    if case.phase is Phase.HELD or (_was_announced(case, News.HELD) and not _any_ran(case)):
        return _HELD
    return _what_stopped_it(case) or _what_it_lacked(case) or _how_it_ended(case)


def _was_announced(case: Case, news: News) -> bool:
    return marks.times_announced(case.done, news) > 0


def _any_ran(case: Case) -> bool:
    return any(attempt.runs for attempt in case.attempts)


def _what_stopped_it(case: Case) -> Reason | None:
    stop = case.escalation or case.model_stop
    guard = case.last_guard or (stop.guard if stop else None)
    return _BY_GUARD.get(guard) if guard else None


def _what_it_lacked(case: Case) -> Reason | None:
    if not (case.facts and case.failure):
        return None  # It ended before Chronos had looked.
    if case.policy.mode == "comment":
        return _COMMENT_MODE
    if not case.facts.can_run and (case.failure.remedy or any(c.fixer for c in case.targets)):
        return _NO_COMMANDS
    if not case.facts.has_model:
        return _NO_MODEL
    waits_to_be_asked = case.place in (Place.FORK, Place.DEPENDENCY_BOT, Place.QUEUE)
    if not (case.asked_by or case.attempts) and (waits_to_be_asked or case.facts.work_in_progress):
        return _UNASKED
    return None


def _how_it_ended(case: Case) -> Reason:
    if case.outcome is Outcome.MITIGATED:
        return _REVERT
    if case.outcome is Outcome.SUGGESTED or _was_announced(case, News.SUGGESTED):
        return _SUGGESTED
    if was_escalated(case):
        return _ESCALATED
    if case.outcome is Outcome.ALREADY_GREEN:
        return _OVERTAKEN
    if case.outcome is Outcome.WITHDRAWN:
        return Reason("Its pull request or branch went away, or nobody answered")
    return Reason("It gave a diagnosis only")
