"""The model's answer to a maintainer's question. It may look at code, and makes no patch."""

import asyncio
from contextlib import suppress

from bot.domain.attempt import Purpose, Strategy
from bot.domain.case import Case
from bot.domain.effects import Investigate
from bot.domain.errors import ModelError
from bot.domain.steering import Reply
from bot.reasoning.material import gather
from bot.reasoning.prompt import QUESTION_ROUNDS, Briefing
from bot.reasoning.providers.model import Meter, Model, ToolsFailed
from bot.reasoning.providers.turns import Completion
from bot.reasoning.templates import clip
from bot.reasoning.transcript import Transcript
from bot.reasoning.workspace import Workspace

_LONGEST_ANSWER = 4000


async def answer(
    model: Model,
    meter: Meter,
    workspace: Workspace,
    case: Case,
    question: str,
    asked: Reply | None = None,
) -> str:
    """`asked` is the comment that holds the question. Raises ModelError or BudgetSpent."""
    material = await asyncio.to_thread(gather, workspace, case, Purpose.FIX, asked)
    briefing = Briefing(case, Investigate(Strategy.MODEL), material, question=question, asked=asked)
    transcript = Transcript(model, meter, workspace, briefing)
    reply = None
    if not model.tools.why_not:
        with suppress(ToolsFailed):
            reply = await _first_words(transcript)
    if not reply or reply.calls:  # Words that come with a call only lead up to it.
        await transcript.restart_without_tools()
        reply = await _first_words(transcript)
    if not reply.text:
        raise ModelError("The model gave no answer.")
    return clip(reply.text + ("\n[cut]" if reply.truncated else ""), _LONGEST_ANSWER)


async def _first_words(transcript: Transcript) -> Completion:
    for _ in range(QUESTION_ROUNDS - 1):
        reply = await transcript.ask()
        if reply.calls and not reply.truncated:
            await transcript.add(reply)
        elif reply.text or not reply.truncated:
            return reply
    transcript.tell("last_answer")
    return await transcript.ask()
