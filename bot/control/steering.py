"""What a maintainer's reply means in each phase, and what it does to the case."""

from dataclasses import replace

from bot.control import (
    admission,
    answers,
    applying,
    autonomy,
    bounds,
    fixers,
    kept_patch,
    strategies,
)
from bot.control.decision import Decision
from bot.domain import marks
from bot.domain.attempt import Verdict
from bot.domain.case import Case, Guard, Outcome, Phase
from bot.domain.command import Fixer
from bot.domain.diagnosis import Standing
from bot.domain.effects import Acknowledge, Forget, Interpret, News
from bot.domain.events import Interpreted
from bot.domain.notice import Topic
from bot.domain.steering import Instruction, Meaning, Reply, Scope, Verb
from bot.domain.subject import Kind

WORKING = (Phase.INVESTIGATING, Phase.TESTING)


def hear(decision: Decision, reply: Reply) -> None:
    case, instruction = decision.case, reply.instruction
    decision.update(heard=(*case.heard, reply.id))
    has_model = case.facts is None or case.facts.has_model
    if instruction.is_assent and case.phase is Phase.HELD:
        # No approval, which names its patch, and no guidance, which would set the patch aside.
        _answer(decision, replace(reply, instruction=Instruction(Verb.UNKNOWN, "approve")))
    elif not heeds(case, instruction):
        return
    elif not instruction.is_guess or case.phase is Phase.CLOSED:
        _answer(decision, reply)
    elif has_model:
        decision.update(unread=(*case.unread, reply.id))
        decision.emit(Interpret(reply))
    else:
        _hear_without_a_model(decision, reply, answers.NO_MODEL)


def heeds(case: Case | None, instruction: Instruction) -> bool:
    """Praise means nothing but beside a held patch, and under a closed case people just talk."""
    phase = case.phase if case else None
    if instruction.is_assent and not instruction.text:
        return phase is Phase.HELD
    is_talk = instruction.verb is Verb.GUIDE and not instruction.names_chronos
    return not (is_talk and phase is Phase.CLOSED)


def awaits_an_answer(case: Case | None) -> bool:
    """Whether words that directly follow Chronos's are for it, even on someone else's thread."""
    return case is not None and case.phase in (Phase.ESCALATED, Phase.HELD)


def opens_a_case(kind: Kind, instruction: Instruction, has_model: bool) -> bool:
    """Where no case is open. On a pull request, words for Chronos may be asking for a change."""
    may_ask = instruction.is_guess and instruction.names_chronos and has_model
    on_a_pull = kind is Kind.PULL and (may_ask or instruction.verb is Verb.RUN)
    return on_a_pull or instruction.verb in (Verb.FIX, Verb.RETRY)


def interpreted(decision: Decision, event: Interpreted) -> None:
    """The model only chooses between guidance, a question and nothing. It gives no command."""
    case, reply = decision.case, event.reply
    decision.update(unread=tuple(other for other in case.unread if other != reply.id))
    if event.meaning is Meaning.UNREAD:
        _hear_without_a_model(decision, reply, answers.unread(event.plan))
    elif event.meaning is Meaning.APPLY:
        decision.emit(Acknowledge(reply, answers.HOW_TO_APPLY))
    elif event.meaning is Meaning.QUESTION and _only_opens_a_review(decision.case, reply):
        return
    elif event.meaning is not Meaning.REMARK:
        verb = Verb.GUIDE if event.meaning is Meaning.REQUEST else Verb.ASK
        instruction = replace(reply.instruction, verb=verb)
        _answer(decision, replace(reply, instruction=instruction), event.plan)


def _only_opens_a_review(case: Case, reply: Reply) -> bool:
    """Words such as "Nearly there" are unclear alone, and the review's comments say the rest."""
    is_a_review = reply.id.startswith(f"{Topic.REVIEW}:")
    return is_a_review and bool(case.unread) and reply.instruction.verb is not Verb.ASK


def _hear_without_a_model(decision: Decision, reply: Reply, why: str) -> None:
    awaited = awaits_an_answer(decision.case) and why != answers.NO_MODEL
    if reply.instruction.verb is Verb.ASK:
        _answer(decision, reply)
    elif reply.instruction.names_chronos or awaited:
        decision.emit(Acknowledge(reply, why))


def _answer(decision: Decision, reply: Reply, plan: str = "") -> None:
    before = decision.case
    change = _obey(decision, reply, plan)
    case = decision.case
    is_new = case.guidance != before.guidance and strategies.has_unused_guidance(case)
    is_taken_up = is_new and not case.outcome
    if is_taken_up and reply.path and reply.instruction.scope == Scope():
        decision.update(open_threads=(*before.open_threads, reply.id))
    else:
        decision.emit(Acknowledge(reply, change))


def close_threads(decision: Decision) -> None:
    """Each request on a line of the diff gets one answer, when the work on it has ended."""
    case = decision.case
    is_held = case.phase is Phase.HELD and not strategies.has_unused_guidance(case)
    is_over = case.outcome or is_held
    if not (case.open_threads and is_over):
        return
    for reply in case.guidance:
        if reply.id in case.open_threads:
            decision.emit(Acknowledge(reply, answers.result_of_request(case)))
    decision.update(open_threads=())


def _obey(decision: Decision, reply: Reply, plan: str) -> str:
    """Returns how the plan changed."""
    case, verb = decision.case, reply.instruction.verb
    if verb is Verb.UNKNOWN and reply.instruction.text == Verb.APPLY:
        return answers.HOW_TO_APPLY
    if verb is Verb.UNKNOWN and case.phase is Phase.HELD:
        return f"The patch is still waiting: only a command approves it. {_how_to_approve(case)}"
    if verb in (Verb.HELP, Verb.EXPLAIN, Verb.ASK, Verb.UNKNOWN):
        return ""
    if verb is Verb.FORGET:
        decision.unmark(*(marks.rejected(a.proposal.fingerprint.digest) for a in case.attempts))
        decision.emit(Forget())
        return "Chronos has forgotten this case's patches, and any remembered fix that it used."
    if case.phase is Phase.CLOSED:
        return "This case is closed, so nothing changes. `/chronos fix` starts a new one."
    if verb is Verb.STOP:
        decision.halt(Phase.STOPPED, f"`{reply.author}` stopped the case.", Outcome.STOPPED)
        decision.update(apply=None, unread=(), stopped_at=max(case.stopped_at, reply.written_at))
        decision.tidy()
        return "Stopped. `/chronos retry` starts it again."
    if case.taken_over:
        return "Someone else has written to Chronos's branch, so it pushes nothing more here."
    if case.applied and verb is not Verb.APPLY:
        return "The patch is on this branch, and its checks are running. Ask again once they end."
    if verb in (Verb.APPROVE, Verb.RUN) and _stays_stopped(case, reply):
        return answers.STAYS_STOPPED
    if handler := {Verb.APPROVE: _approve, Verb.APPLY: applying.request, Verb.RUN: _run}.get(verb):
        return handler(decision, reply)
    return _redirect(decision, reply, plan)


def _stays_stopped(case: Case, reply: Reply) -> bool:
    """People say why as they close a draft, and do not want another for it.

    A command whose webhook was lost can be found after the stop that followed it.
    """
    is_late = reply.written_at < case.stopped_at
    return case.phase is Phase.STOPPED and (is_late or reply.instruction.verb is Verb.GUIDE)


def _run(decision: Decision, reply: Reply) -> str:
    case, command = decision.case, reply.instruction.text
    if case.policy.mode == "comment" or (case.facts and not case.facts.can_run):
        return f"Nothing is run. {fixers.why_not_run(case)}"
    if case.subject.kind is Kind.ISSUE and not case.reproduction:
        return "Nothing is run: with no test that reproduces this issue, CI could prove nothing."
    if (waiting := case.asked_to_run) and not (case.outcome or case.phase is Phase.HELD):
        return f"Nothing more is run until `{waiting.command}` has started. Ask again then."
    _renew(decision, reply)
    decision.update(asked_to_run=Fixer(command, needs_network=True))
    then = "have CI test" if autonomy.may_push(case) else "show, untested,"
    return f"On it: Chronos will run `{command}`, and {then} what it changes."


def _approve(decision: Decision, reply: Reply) -> str:
    case, named = decision.case, reply.instruction.code.lower()
    asked = case.escalation or (case.setback if case.phase is Phase.GREEN else None)
    if case.phase is Phase.GREEN and case.apply and case.apply.awaits_approval:
        if named[:7] == decision.attempt.proposal.code:
            return applying.approve(decision, case.apply)
        return f"Nothing was pushed: that does not name the patch. {_how_to_approve(case)}"
    if asked and asked.guard is Guard.STEERING:
        return _let_go(decision, reply, asked.demands)
    if case.phase is not Phase.HELD:
        if autonomy.of(case).keeps_dependencies and not case.asked_by:
            _renew(decision, reply)
            return "Chronos will try to adapt the calling code to this update."
        return "No patch is waiting for approval, so nothing changes."
    held = decision.attempt
    # With no code, it must be plain which patch the person had read. Times are in whole seconds.
    is_the_only_one = marks.times_announced(case.done, News.HELD) <= 1
    came_after = reply.written_at >= int(held.at)
    if not (held.proposal.sha.startswith(named) if named else is_the_only_one and came_after):
        return f"Nothing was pushed: that does not name the waiting patch. {_how_to_approve(case)}"
    decision.update_attempt(verdict=Verdict.READY, approver=reply.author)
    decision.enter(Phase.TESTING)
    decision.update(busy=False)
    return f"Approved: Chronos will push patch `{held.proposal.code}`, and only that one."


def _how_to_approve(case: Case) -> str:
    return f"To push it, reply `/chronos approve {case.attempts[-1].proposal.code}`."


def _let_go(decision: Decision, reply: Reply, demands: tuple[str, ...]) -> str:
    """Chronos asked whether some code must stay, and it need not."""
    case = decision.case
    freed = [code for code in case.scope.keep if any(f"`{code}`" in d for d in demands[:1])]

    def without(earlier: Reply) -> Reply:
        scope = earlier.instruction.scope
        scope = replace(scope, keep=tuple(code for code in scope.keep if code not in freed))
        return replace(earlier, instruction=replace(earlier.instruction, scope=scope))

    release = Instruction(Verb.GUIDE, f"{answers.listed(freed)} may be removed after all.")
    decision.update(guidance=(*map(without, case.guidance), replace(reply, instruction=release)))
    _renew(decision, reply)
    return f"A patch may now remove {answers.listed(freed)}. Chronos is going on."


def _redirect(decision: Decision, reply: Reply, plan: str) -> str:
    case, instruction = decision.case, reply.instruction
    if instruction.verb is Verb.TRY:
        if not 1 <= instruction.number <= len(case.hypotheses):
            return f"There is no hypothesis {instruction.number}, so nothing changes."
        cause = case.hypotheses[instruction.number - 1].cause
        text = f"Follow this hypothesis: {cause} {instruction.text}".strip()
        instruction = replace(instruction, text=text)
    if instruction.text:
        decision.update(guidance=_in_order(*case.guidance, replace(reply, instruction=instruction)))
        _drop_kept_patch_if_ruled_out(decision)
    if _stays_stopped(case, reply):
        return answers.STAYS_STOPPED
    if instruction.verb is Verb.FIX:
        decision.once(marks.REVERT_ASKED)
    if case.phase in WORKING and not instruction.text:
        decision.update(asked_by=reply.author, asked_on="")
        return "Chronos is already working on it."
    stands = case.phase is Phase.GREEN and kept_patch.is_proven(decision.case)
    if not (stands and instruction.text and not strategies.has_unused_guidance(decision.case)):
        _renew(decision, reply)
    if instruction.text:
        return answers.effect_of_guidance(case, instruction, plan)
    if case.last and not strategies.has_unused_guidance(case):
        decision.once(marks.CARRY)
    return answers.going_ahead(case)


def _in_order(*replies: Reply) -> tuple[Reply, ...]:
    """As they were written, whichever was sorted first. Within a second, GitHub's ids tell."""
    return tuple(sorted(replies, key=lambda reply: (reply.written_at, len(reply.id), reply.id)))


def _drop_kept_patch_if_ruled_out(decision: Decision) -> None:
    case, kept = decision.case, decision.case.kept_attempt
    if case.kept is None or not kept:
        return
    if admission.ruled_out_path(case, case.kept) or admission.removed_code(
        case.scope, kept.proposal
    ):
        kept_patch.drop(decision)


def _may_return_to_revert(case: Case, reply: Reply) -> bool:
    """A request that fails leaves the proven revert standing, with no second search for it."""
    is_a_request = bool(reply.instruction.text) and reply.instruction.scope == Scope()
    is_mergeable = case.draft is not None and not case.draft.conflicts
    return is_a_request and is_mergeable and case.outcome is Outcome.MITIGATED


def _renew(decision: Decision, reply: Reply) -> None:
    case = decision.case
    # The log and memory would only give the same patch again, whatever the person said.
    bounds.renew(decision, keeps_tried=strategies.has_unused_guidance(case))
    decision.update(asked_by=reply.author, asked_on="", setback=None, apply=None)
    if case.draft and case.draft.conflicts:
        decision.update(kept_for="")  # It has to be built again, if it still applies at all.
    if case.diagnosis and any(p.standing is Standing.REJECTED for p in case.diagnosis.precedents):
        decision.update(diagnosed="")  # The rejection may have been forgotten since.
    if case.phase not in WORKING:
        keeps_revert = _may_return_to_revert(case, reply)
        decision.abandon_attempt("A maintainer asked for something else.")
        decision.enter(Phase.TRIAGE)
        decision.update(regression=case.regression if keeps_revert else None, since=decision.now)
        if not (case.busy and case.phase is Phase.TRIAGE):
            decision.update(busy=False, facts=None)
