"""Which of a case's pending effects runs next, which can be interrupted, and which is dropped."""

from collections.abc import Collection, Sequence

from bot.domain.attempt import Strategy
from bot.domain.case import Case
from bot.domain.effects import (
    Acknowledge,
    Diagnose,
    Effect,
    Interpret,
    Investigate,
    Observe,
    Report,
    Task,
)
from bot.domain.steering import Verb


def calls_model(effect: Effect) -> bool:
    if isinstance(effect, Investigate):
        return effect.strategy is Strategy.MODEL
    return isinstance(effect, Interpret) or _acknowledges(effect, Verb.ASK)


def is_interruptible(effect: Effect) -> bool:
    """It can be slow, and leaves nothing half done. Replies and later effects go ahead of it."""
    return isinstance(effect, Observe | Diagnose | Investigate) or calls_model(effect)


def first_obsolete(case: Case, pending: Sequence[Effect]) -> int | None:
    """The position of an effect that is no longer wanted, whether or not it has begun."""
    found = (n for n, effect in enumerate(pending) if _is_obsolete(case, effect, pending[n + 1 :]))
    return next(found, None)


def ready(pending: Sequence[Effect], running: Collection[Effect]) -> list[Effect]:
    """The effects that may begin, in order. The model takes a case's replies one at a time."""
    first_reply = next(filter(_reads_a_reply, pending), None)
    waiting = (effect for effect in pending if effect not in running)
    return [effect for effect in waiting if not _reads_a_reply(effect) or effect == first_reply]


def _is_obsolete(case: Case, effect: Effect, later: Sequence[Effect]) -> bool:
    if isinstance(effect, Task):
        return effect.turn != case.turn or not case.busy
    if calls_model(effect):
        return any(_acknowledges(other, Verb.STOP) for other in later)
    return isinstance(effect, Report) and effect in later


def _reads_a_reply(effect: Effect) -> bool:
    return calls_model(effect) and not isinstance(effect, Task)


def _acknowledges(effect: Effect, verb: Verb) -> bool:
    return isinstance(effect, Acknowledge) and effect.reply.instruction.verb is verb
