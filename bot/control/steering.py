"""What a maintainer's reply does to a case."""

from collections.abc import Sequence
from dataclasses import replace

from bot.control import strategies
from bot.control.decision import PLAN, Decision
from bot.control.endings import rejection
from bot.domain.attempt import Verdict
from bot.domain.case import Allowance, Case, Guard, Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.domain.effects import Acknowledge, Forget, News
from bot.domain.steering import ANYWHERE, Instruction, Reply, Scope, Verb
from bot.domain.subject import Place


def hear(decision: Decision, reply: Reply) -> None:
    decision.update(heard=(*decision.case.heard, reply.id))
    change = _obey(decision, reply)
    decision.emit(Acknowledge(reply, change))


def _obey(decision: Decision, reply: Reply) -> str:
    """Returns how the plan changed."""
    case, verb = decision.case, reply.instruction.verb
    if verb is Verb.UNKNOWN and case.phase is Phase.HELD:
        return (
            f"The patch is still waiting: only a command approves it. {_how_to_approve(decision)}"
        )
    if verb in (Verb.HELP, Verb.EXPLAIN, Verb.ASK, Verb.UNKNOWN):
        return ""
    if verb is Verb.FORGET:
        closed = {rejection(attempt.proposal.fingerprint.digest) for attempt in case.attempts}
        decision.update(done=tuple(key for key in case.done if key not in closed))
        decision.emit(Forget())
        return "Chronos has forgotten this case's patches, and any remembered fix that it used."
    if case.phase is Phase.CLOSED:
        return "This case is closed, so nothing changes. `/chronos fix` starts a new one."
    if verb is Verb.STOP:
        decision.halt(Phase.STOPPED, f"`{reply.author}` stopped the case.", Outcome.STOPPED)
        decision.tidy()
        return "Stopped. `/chronos retry` starts it again."
    if case.taken_over:
        return "Someone else has written to Chronos's branch, so it pushes nothing more here."
    if verb is Verb.APPROVE:
        return _approve(decision, reply)
    return _redirect(decision, reply)


def _approve(decision: Decision, reply: Reply) -> str:
    case = decision.case
    if case.escalation and case.escalation.guard is Guard.STEERING:
        return _let_go(decision, reply, case.escalation.demands)
    if case.phase is not Phase.HELD:
        if case.place is Place.DEPENDENCY_BOT and not case.asked_by:
            _renew(decision, reply)
            return "Chronos will try to adapt the calling code to this update."
        return "No patch is waiting for approval, so nothing changes."
    held, named = decision.attempt, reply.instruction.code.lower()
    code = held.proposal.code
    # With no code, it must be plain which patch the person had read. Times are in whole seconds.
    is_the_only_one = sum(key.startswith(f"news:{News.HELD}:") for key in case.done) <= 1
    came_after = reply.written_at >= int(held.at)
    if not (held.proposal.sha.startswith(named) if named else is_the_only_one and came_after):
        return (
            f"Nothing was pushed: that does not name the waiting patch. {_how_to_approve(decision)}"
        )
    decision.update_attempt(verdict=Verdict.READY, approver=reply.author)
    decision.enter(Phase.TESTING)
    decision.update(busy=False)
    return f"Approved: Chronos will push patch `{code}`, and only that one."


def _how_to_approve(decision: Decision) -> str:
    return f"To push it, reply `/chronos approve {decision.attempt.proposal.code}`."


def _let_go(decision: Decision, reply: Reply, demands: tuple[str, ...]) -> str:
    """Chronos asked whether some code must stay, and it need not."""
    freed = [
        code for code in decision.case.scope.keep if any(f"`{code}`" in d for d in demands[:1])
    ]

    def without(earlier: Reply) -> Reply:
        scope = earlier.instruction.scope
        scope = replace(scope, keep=tuple(code for code in scope.keep if code not in freed))
        return replace(earlier, instruction=replace(earlier.instruction, scope=scope))

    release = Instruction(Verb.GUIDE, f"{_listed(freed)} may be removed after all.")
    decision.update(
        guidance=(*map(without, decision.case.guidance), replace(reply, instruction=release))
    )
    _renew(decision, reply)
    return f"A patch may now remove {_listed(freed)}. Chronos is going on."


def _redirect(decision: Decision, reply: Reply) -> str:
    case, instruction = decision.case, reply.instruction
    if instruction.verb is Verb.TRY:
        if not 1 <= instruction.number <= len(case.hypotheses):
            return f"There is no hypothesis {instruction.number}, so nothing changes."
        cause = case.hypotheses[instruction.number - 1].cause
        text = f"Follow this hypothesis: {cause} {instruction.text}".strip()
        instruction = replace(instruction, text=text)
    if instruction.text:
        decision.update(guidance=(*case.guidance, replace(reply, instruction=instruction)))
    if instruction.verb is Verb.GUIDE and case.phase is Phase.STOPPED:
        # People say why as they close a draft, and do not want another for it.
        return "Noted. The case stays stopped until someone replies `/chronos retry`."
    if instruction.verb is Verb.FIX:
        decision.once(strategies.REVERT_ASKED)
    working = case.phase in (Phase.INVESTIGATING, Phase.TESTING)
    if working and not instruction.text:
        decision.update(asked_by=reply.author)
        return "Chronos is already working on it."
    _renew(decision, reply)
    if instruction.text:
        return _effect_of_guidance(case, instruction, working)
    if not has_unused_guidance(case):
        decision.once(strategies.CARRY)
    if not case.turn:  # The repository's settings have not been read yet.
        return "Chronos is on it."
    if not strategies.may_push(case):
        return "Going ahead. Chronos cannot push here, so any patch will be an untested suggestion."
    return f"Going ahead, with a new allowance of {_attempts(case)}."


def has_unused_guidance(case: Case) -> bool:
    """Whether someone has said something that a model could follow, and it has not been told."""
    has_model = case.facts is None or case.facts.has_model
    return has_model and bool(case.guidance) and strategies.told(case) not in case.done


def _renew(decision: Decision, reply: Reply) -> None:
    """A person's word, and nothing else, starts the bounds afresh."""
    case = decision.case
    # The log and memory would only give the same patch again, whatever the person said.
    kept = (strategies.TRIED,) if has_unused_guidance(case) else ()
    decision.update(
        allowance=Allowance(len(case.attempts), case.ci_runs, case.spend),
        asked_by=reply.author,
        model_stop=None,
        not_before=0,
        faults=0,
        done=tuple(key for key in case.done if key.startswith(kept) or not key.startswith(PLAN)),
    )
    if case.diagnosis and any(p.standing is Standing.REJECTED for p in case.diagnosis.precedents):
        decision.update(diagnosed="")  # The rejection may have been forgotten since.
    if case.phase not in (Phase.INVESTIGATING, Phase.TESTING):
        decision.abandon_attempt("A maintainer asked for something else.")
        decision.enter(Phase.TRIAGE)
        decision.update(regression=None, since=decision.now)
        if not (case.busy and case.phase is Phase.TRIAGE):
            decision.update(busy=False, facts=None)


def _effect_of_guidance(case: Case, instruction: Instruction, working: bool) -> str:
    sentences = _change_of_limits(case.scope, instruction.scope)
    if case.facts and not case.facts.has_model:
        sentences.append("No model is set, so only limits on scope can change what Chronos tries.")
        return " ".join(sentences)
    if instruction.verb is Verb.TRY:
        sentences.append(f"Chronos will test hypothesis {instruction.number} next.")
    elif instruction.scope == Scope() or not sentences:
        sentences.append("For the rest of the case, this outranks the model's own ideas.")
    if working:
        sentences.append("The attempt under way is not restarted.")
    elif case.phase is Phase.HELD:
        sentences.append("The held patch is set aside.")
    elif case.phase is Phase.GREEN:
        sentences.append("Chronos is reworking the draft.")
    elif case.phase is Phase.ESCALATED:
        sentences.append(f"The case resumes with a new allowance of {_attempts(case)}.")
    return " ".join(sentences)


def _change_of_limits(before: Scope, stated: Scope) -> list[str]:
    """Every limit on paths that holds is named, in case the reply was meant to lift it."""
    after, sentences = before.then(stated), []
    freed = [glob for glob in before.avoid if glob not in after.avoid]
    freed += [glob for glob in after.lifted if glob not in before.lifted]
    freed += [glob for glob in after.only if glob not in (*before.only, *stated.only)]
    if ANYWHERE in stated.lifted and (before.avoid or before.only):
        sentences.append("The earlier limits on paths are lifted.")
    elif freed:
        sentences.append(f"A patch may now touch {_listed(freed)}.")
    if after.avoid:
        exceptions = f", except {_listed(after.lifted)}" if after.lifted else ""
        sentences.append(f"No patch will touch {_listed(after.avoid)}{exceptions}.")
    if after.only:
        sentences.append(f"Patches will stay within {_listed(after.only)}.")
    if stated.keep:
        sentences.append(f"No patch will remove {_listed(stated.keep)}.")
    return sentences


def _attempts(case: Case) -> str:
    return f"{case.policy.attempts} attempt{'s' * (case.policy.attempts > 1)}"


def _listed(items: Sequence[str]) -> str:
    return ", ".join(f"`{item}`" for item in dict.fromkeys(items))
