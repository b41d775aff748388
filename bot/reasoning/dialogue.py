"""The model's turn: a bounded dialogue that ends in one idea, or in the answer to a question."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress

from bot.domain.attempt import Purpose, Strategy
from bot.domain.case import Case
from bot.domain.context import Piece
from bot.domain.effects import Investigate
from bot.domain.errors import ModelError
from bot.memory import Lesson
from bot.reasoning import no_tools
from bot.reasoning.idea import Idea, Unusable
from bot.reasoning.material import gather
from bot.reasoning.prompt import Briefing
from bot.reasoning.providers.completion import Call, Completion, Message
from bot.reasoning.providers.model import Meter, Model, Overflow, ToolsRefused
from bot.reasoning.submission import Abstention, Submission, abstained, parse_arguments, submitted
from bot.reasoning.templates import clip, render
from bot.reasoning.tools import TOOLS, look
from bot.reasoning.workspace import Workspace
from bot.signals.redaction import redact

ROUNDS = 6
PLAIN_ROUNDS = 2
_QUESTION_ROUNDS = 3
_MOST_CALLS = 6
_REPLY_TOKENS = 8000
_PLAIN_REPLY_TOKENS = 1000
_LEAST_ROOM = 8000
_TRUNCATED = "The model's reply was cut off at its token limit."


async def propose(
    model: Model,
    meter: Meter,
    workspace: Workspace,
    case: Case,
    task: Investigate,
    lessons: Sequence[Lesson],
) -> Idea:
    """Raises ModelError or BudgetSpent. A reply that cannot be used is the idea's `problem`."""
    material = await asyncio.to_thread(gather, workspace, case, task.purpose)
    dialogue = _Dialogue(model, meter, workspace, Briefing(case, task, material, lessons))
    if model.takes_tools:
        with suppress(ToolsRefused):
            return await dialogue.propose_with_tools()
    return await dialogue.propose_plainly()


async def answer(
    model: Model, meter: Meter, workspace: Workspace, case: Case, question: str
) -> str:
    """Raises ModelError or BudgetSpent."""
    material = await asyncio.to_thread(gather, workspace, case, Purpose.FIX)
    briefing = Briefing(case, Investigate(Strategy.MODEL), material, question=question)
    dialogue = _Dialogue(model, meter, workspace, briefing)
    reply = None
    if model.takes_tools:
        with suppress(ToolsRefused):
            reply = await dialogue.answer_with_tools()
    reply = reply or await dialogue.answer_plainly()
    if not reply.text:
        raise ModelError("The model gave no answer.")
    return clip(reply.text + ("\n[cut]" if reply.truncated else ""), 4000)


class _Dialogue:
    def __init__(
        self, model: Model, meter: Meter, workspace: Workspace, briefing: Briefing
    ) -> None:
        self._model = model
        self._meter = meter
        self._workspace = workspace
        self._briefing = briefing
        self._room = briefing.room
        self._opening: list[Message] = []
        self._turns: list[Message] = []
        # The whole allowance is charged up front, so a small budget must get a small one.
        self._reply_tokens = max(min(_REPLY_TOKENS, briefing.case.policy.tokens // 8), 500)

    async def propose_with_tools(self) -> Idea:
        problem = f"The model submitted no patch in {ROUNDS} rounds."
        for number in range(1, ROUNDS + 1):
            if number == ROUNDS:
                self._tell("last_round")
            reply = await self._ask()
            if reply.truncated and reply.text and not self._model.has_called_tools:
                raise ToolsRefused
            if reply.truncated:
                problem = _TRUNCATED
                self._reply_tokens = min(2 * self._reply_tokens, 4 * _REPLY_TOKENS)
                self._tell("truncated")
                continue
            try:
                if idea := await asyncio.to_thread(self._hear, reply):
                    return idea
            except Unusable as fault:
                problem = _problem(fault)
        return Idea(problem=problem)

    async def propose_plainly(self) -> Idea:
        shown = await self._open_plainly()
        reproducing = self._briefing.task.purpose is Purpose.REPRODUCTION
        if not (self._briefing.material.nearby_test if reproducing else shown):
            return Idea(
                problem="The model takes no tools, and no code was found for it to rewrite."
            )
        problem, most_tokens = "", _PLAIN_REPLY_TOKENS
        for _ in range(PLAIN_ROUNDS):
            reply = await self._model.complete(self._meter, self._messages(), (), most_tokens)
            if reply.truncated:
                problem, most_tokens = _TRUNCATED, most_tokens * (1 if reply.text else 8)
                continue
            try:
                return await asyncio.to_thread(self._understand, reply, shown)
            except Unusable as fault:
                problem = _problem(fault)
                self._turns = [{"role": "assistant", "content": clip(reply.text, 2000)}]
                self._tell("unusable", fault=fault)
        return Idea(problem=problem)

    async def answer_with_tools(self) -> Completion:
        for _ in range(_QUESTION_ROUNDS - 1):
            reply = await self._ask()
            if reply.truncated or not reply.calls:
                return reply
            await asyncio.to_thread(self._show, reply, {})
        self._tell("last_answer")
        return await self._ask()

    async def answer_plainly(self) -> Completion:
        await self._open_plainly()
        return await self._model.complete(self._meter, self._messages(), (), _PLAIN_REPLY_TOKENS)

    async def _open_plainly(self) -> list[Piece]:
        count = 1 if self._model.is_small else 3
        shown = await asyncio.to_thread(no_tools.targets, self._workspace, self._briefing, count)
        self._opening = [{"role": "user", "content": no_tools.plain_prompt(self._briefing, shown)}]
        self._turns = []
        return shown

    async def _ask(self) -> Completion:
        """After an overflow, everything is halved, until only the plain prompt is short enough."""
        while self._room >= _LEAST_ROOM:
            if not self._opening:
                self._opening = await asyncio.to_thread(self._briefing.messages, self._room)
            with suppress(Overflow):
                messages = self._messages()
                return await self._model.complete(self._meter, messages, TOOLS, self._reply_tokens)
            self._room = min(self._room, len(json.dumps([self._opening, TOOLS])) * 3 // 2) // 2
            self._reply_tokens = max(self._reply_tokens // 2, 500)
            self._opening = []
            for turn in self._turns:
                turn["content"] = clip(turn["content"], max(len(turn["content"]) // 2, 400))
        raise ToolsRefused

    def _hear(self, reply: Completion) -> Idea | None:
        """The idea in a reply, if any. Otherwise the model gets its results, or its fault."""
        if not reply.calls:
            return self._hear_text(reply)
        faults = {}
        for call in reply.calls:
            try:
                if idea := self._conclusion(call):
                    return idea
            except Unusable as fault:
                faults[call] = fault
        self._show(reply, faults)
        if faults:
            raise next(iter(faults.values()))
        return None

    def _hear_text(self, reply: Completion) -> Idea:
        try:
            return self._understand(reply, ())
        except Unusable:
            if not self._model.has_called_tools:
                raise ToolsRefused from None
            self._turns.append(reply.as_message())
            self._tell("no_call")
            raise

    def _conclusion(self, call: Call) -> Idea | None:
        if call.name == "submit":
            return self._submit(parse_arguments(Submission, call.arguments))
        if call.name == "abstain":
            abstention = parse_arguments(Abstention, call.arguments)
            return abstained(abstention, self._workspace, self._briefing.case)
        return None

    def _understand(self, reply: Completion, shown: Sequence[Piece]) -> Idea:
        for call in reply.calls:
            if idea := self._conclusion(call):
                return idea
        return self._submit(no_tools.understand(reply.text, self._workspace, self._briefing, shown))

    def _submit(self, submission: Submission) -> Idea:
        briefing = self._briefing
        return submitted(submission, self._workspace, briefing.case, briefing.task.purpose)

    def _show(self, reply: Completion, faults: dict[Call, Unusable]) -> None:
        """Every call needs a result, or the server refuses the next request."""
        self._turns.append(reply.as_message())
        room = self._room // max(min(len(reply.calls), _MOST_CALLS) * 2, 4)
        for number, call in enumerate(reply.calls):
            if call in faults:
                result = render("feedback", kind="unusable", fault=faults[call])
            elif number >= _MOST_CALLS:
                result = f"Skipped: a turn has at most {_MOST_CALLS} calls."
            else:
                try:
                    result = look(self._workspace, call, room)
                except Unusable as fault:
                    result = str(fault)
            self._turns.append({"role": "tool", "tool_call_id": call.id, "content": result})

    def _tell(self, kind: str, **values: object) -> None:
        self._turns.append({"role": "user", "content": render("feedback", kind=kind, **values)})

    def _messages(self) -> list[Message]:
        return [*self._opening, *self._turns]


def _problem(fault: Unusable) -> str:
    return redact(str(fault)).partition("\n")[0][:400]
