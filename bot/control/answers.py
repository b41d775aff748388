"""The sentences with which a reply is answered."""

from collections.abc import Sequence

from bot.control import autonomy, strategies
from bot.domain.case import Case, Outcome, Phase
from bot.domain.steering import ANYWHERE, Instruction, Scope, Verb

NO_MODEL = (
    "No model is set, so Chronos follows only commands and limits such as `don't touch api/`. "
    "Nothing changes."
)
OVERTAKEN = (
    "The checks passed before Chronos got to your request, so the case is over. If you still "
    "want that change, reply `/chronos fix` and the same words."
)
STAYS_STOPPED = "Noted. The case stays stopped until someone replies `/chronos retry`."
HOW_TO_APPLY = (
    "To have the proven patch added to the pull request's branch, reply `/chronos apply`."
)


def unread(cause: str) -> str:
    command = "To have it followed all the same, reply `/chronos retry` and the same words."
    return f"The model could not read this, so nothing changes. {cause} {command}"


def going_ahead(case: Case) -> str:
    if not case.turn:  # The repository's settings have not been read yet.
        return "Chronos is on it."
    if not autonomy.may_push(case):
        return "Going ahead. Chronos cannot push here, so any patch will be an untested suggestion."
    return f"Going ahead, with a new allowance of {_attempts(case)}."


def effect_of_guidance(case: Case, instruction: Instruction, plan: str) -> str:
    """`case` is as it stood before the reply, and `plan` is the model's line on what it asks."""
    sentences = _change_of_limits(case.scope, instruction.scope)
    if case.facts and not case.facts.has_model:
        sentences.append("No model is set, so only limits on scope can change what Chronos tries.")
        return " ".join(sentences)
    if instruction.verb is Verb.TRY:
        sentences.append(f"Chronos will test hypothesis {instruction.number} next.")
    elif instruction.scope == Scope() or not sentences:
        sentences.append(f"On it: {plan.rstrip('.')}." if plan else "On it.")
    if case.phase in (Phase.INVESTIGATING, Phase.TESTING):
        sentences.append("The attempt under way finishes first.")
    elif case.phase is Phase.HELD:
        sentences.append("The held patch is set aside.")
    elif case.phase is Phase.GREEN and instruction.scope != Scope():
        sentences.append("Chronos is reworking the draft.")
    elif case.phase is Phase.ESCALATED:
        sentences.append(f"The case resumes with a new allowance of {_attempts(case)}.")
    return " ".join(sentences)


def result_of_request(case: Case) -> str:
    """The one line that a review's thread gets when the work has ended."""
    if case.phase is Phase.GREEN and case.last and not (case.setback or case.last.is_revert):
        return f"Done in `{case.last.proposal.sha[:7]}`, which passes CI."
    if case.phase is Phase.HELD:
        return "The change is written, and waits for a maintainer's approval."
    if case.outcome is Outcome.SUGGESTED and not strategies.has_unused_guidance(case):
        return f"The change is written. {case.reason}"
    stop = case.setback or case.model_stop if case.phase is Phase.GREEN else None
    return f"Not done. {stop.detail if stop else case.reason}".strip()


def _change_of_limits(before: Scope, stated: Scope) -> list[str]:
    """Every limit on paths that holds is named, in case the reply was meant to lift it."""
    after, sentences = before.then(stated), []
    freed = [glob for glob in before.avoid if glob not in after.avoid]
    freed += [glob for glob in after.lifted if glob not in before.lifted]
    freed += [glob for glob in after.only if glob not in (*before.only, *stated.only)]
    if ANYWHERE in stated.lifted and (before.avoid or before.only):
        sentences.append("The earlier limits on paths are lifted.")
    elif freed:
        sentences.append(f"A patch may now touch {listed(freed)}.")
    if after.avoid:
        exceptions = f", except {listed(after.lifted)}" if after.lifted else ""
        sentences.append(f"No patch will touch {listed(after.avoid)}{exceptions}.")
    if after.only:
        sentences.append(f"Patches will stay within {listed(after.only)}.")
    if stated.keep:
        sentences.append(f"No patch will remove {listed(stated.keep)}.")
    return sentences


def _attempts(case: Case) -> str:
    return f"{case.policy.attempts} attempt{'s' * (case.policy.attempts > 1)}"


def listed(items: Sequence[str]) -> str:
    return ", ".join(f"`{item}`" for item in dict.fromkeys(items))
