"""What a maintainer's reply does to a case."""

from dataclasses import replace

from bot.control import strategies
from bot.control.move import PLAN, Move
from bot.domain.attempt import Verdict
from bot.domain.case import Allowance, Case, Outcome, Phase
from bot.domain.effects import Acknowledge, Forget
from bot.domain.steering import Reply, Scope, Verb
from bot.domain.subject import Place


def hear(move: Move, reply: Reply) -> None:
    move.update(heard=(*move.case.heard, reply.id))
    change = _obey(move, reply)
    move.emit(Acknowledge(reply, change))


def _obey(move: Move, reply: Reply) -> str:
    """Returns how the plan changed."""
    case, verb = move.case, reply.instruction.verb
    if verb in (Verb.HELP, Verb.EXPLAIN, Verb.ASK, Verb.UNKNOWN):
        return ""
    if verb is Verb.FORGET:
        move.emit(Forget())
        return "Chronos has forgotten this case's patches, and any remembered fix that it used."
    if case.phase is Phase.CLOSED:
        return "This case is closed, so nothing changes. `/chronos fix` starts a new one."
    if verb is Verb.STOP:
        move.halt(Phase.STOPPED, f"`{reply.author}` stopped the case.", Outcome.STOPPED)
        move.tidy()
        return "Stopped. `/chronos retry` starts it again."
    if case.taken_over:
        return "Someone else has written to Chronos's branch, so it pushes nothing more here."
    if verb is Verb.APPROVE:
        return _approve(move, reply)
    return _redirect(move, reply)


def _approve(move: Move, reply: Reply) -> str:
    case = move.case
    if case.phase is not Phase.HELD:
        if case.place is Place.DEPENDENCY_BOT and not case.asked_by:
            _renew(move, reply)
            return "Chronos will try to adapt the calling code to this update."
        return "No patch is waiting for approval, so nothing changes."
    held, named = move.attempt, reply.instruction.code.lower()
    code = held.proposal.code
    # GitHub's times are in whole seconds.
    is_for_it = held.proposal.sha.startswith(named) if named else reply.written_at >= int(held.at)
    if not is_for_it:
        return f"That was not for the waiting patch. `/chronos approve {code}` approves it."
    move.update_attempt(verdict=Verdict.READY, approver=reply.author)
    move.enter(Phase.TESTING)
    move.update(busy=False)
    return f"Approved: Chronos will push patch `{code}`, and only that one."


def _redirect(move: Move, reply: Reply) -> str:
    case, instruction = move.case, reply.instruction
    if instruction.verb is Verb.TRY:
        if not 1 <= instruction.number <= len(case.hypotheses):
            return f"There is no hypothesis {instruction.number}, so nothing changes."
        cause = case.hypotheses[instruction.number - 1].cause
        text = f"Follow this hypothesis: {cause} {instruction.text}".strip()
        instruction = replace(instruction, text=text)
    if instruction.text:
        move.update(guidance=(*case.guidance, replace(reply, instruction=instruction)))
    if instruction.verb is Verb.FIX:
        move.once(strategies.REVERT_ASKED)
    working = case.phase in (Phase.INVESTIGATING, Phase.TESTING)
    if working and not instruction.text:
        move.update(asked_by=reply.author)
        return "Chronos is already working on it."
    _renew(move, reply)
    if not instruction.text:
        move.once(strategies.CARRY)
        return f"Going ahead, with an allowance of {case.policy.attempts} attempts."
    when = "The attempt under way finishes first. " if working else ""
    return when + _effect_of_guidance(case, instruction.text, instruction.scope)


def _renew(move: Move, reply: Reply) -> None:
    """A person's word, and nothing else, starts the bounds afresh."""
    case = move.case
    move.update(
        allowance=Allowance(len(case.attempts), case.ci_runs, case.spend),
        asked_by=reply.author,
        model_stop=None,
        not_before=0,
        faults=0,
        done=tuple(key for key in case.done if not key.startswith(PLAN)),
    )
    if case.phase not in (Phase.INVESTIGATING, Phase.TESTING):
        move.abandon_attempt("A maintainer asked for something else.")
        move.enter(Phase.TRIAGE)
        move.update(regression=None, since=move.now)
        if not (case.busy and case.phase is Phase.TRIAGE):
            move.update(busy=False, facts=None)


def _effect_of_guidance(case: Case, text: str, scope: Scope) -> str:
    def listed(items: tuple[str, ...]) -> str:
        return ", ".join(f"`{item}`" for item in items)

    sentences = []
    if scope.avoid:
        sentences.append(f"No patch will touch {listed(scope.avoid)}.")
    if scope.only:
        sentences.append(f"Patches will stay within {listed(scope.only)}.")
    if scope.keep:
        sentences.append(f"No patch will remove {listed(scope.keep)}.")
    if case.facts and not case.facts.has_model:
        sentences.append("No model is set, so only limits on scope can change what Chronos tries.")
    else:
        sentences.append(f"For the rest of the case this outranks Chronos's own ideas: {text}")
    return " ".join(sentences)
