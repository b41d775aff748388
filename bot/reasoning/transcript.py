"""The turns of one dialogue, kept to a size that the model can hold."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress

from bot.domain.context import Piece
from bot.reasoning import no_tools
from bot.reasoning.idea import Unusable
from bot.reasoning.prompt import Briefing
from bot.reasoning.providers.model import Meter, Model, Overflow, ToolsFailed
from bot.reasoning.providers.turns import Call, Completion, Prompt, Request, Result, Turn
from bot.reasoning.templates import clip, render
from bot.reasoning.tools import MOST_CALLS, look
from bot.reasoning.workspace import Workspace

_REPLY_TOKENS = 16_000
_CHAT_REPLY_TOKENS = 8000
"""Many models behind chat completions allow no more."""
_PLAIN_REPLY_TOKENS = 1000
_LEAST_REPLY_TOKENS = 500
# The rest are in characters.
_LEAST_ROOM = 8000
_RESULTS_ROOM = 120_000
_LEAST_RESULT = 2000


class Transcript:
    def __init__(
        self, model: Model, meter: Meter, workspace: Workspace, briefing: Briefing
    ) -> None:
        self._model = model
        self._meter = meter
        self._workspace = workspace
        self._briefing = briefing
        self._room = briefing.room
        self._opening: Sequence[Prompt] = ()
        self._turns: list[Turn] = []
        self._has_tools = True
        # The whole allowance is charged up front, so a small budget must get a small one.
        budget = briefing.case.policy.tokens
        usual = _CHAT_REPLY_TOKENS if model.api == "chat" else _REPLY_TOKENS
        self._most_reply_tokens = max(min(4 * usual, budget // 4), _PLAIN_REPLY_TOKENS)
        self._reply_tokens = max(min(usual, budget // 8), _LEAST_REPLY_TOKENS)
        self._results_room = min(_RESULTS_ROOM, budget // 2)
        self.warnings: list[str] = []

    async def ask(self) -> Completion:
        """The model's next reply, which joins the transcript only by `add`."""
        reply = await (self._ask_with_tools() if self._has_tools else self._ask_plainly())
        if reply.warning and reply.warning not in self.warnings:
            self.warnings.append(reply.warning)
        if reply.truncated and (self._has_tools or not reply.text):
            # Without tools, more room is only for a model whose reasoning took it all.
            more = self._reply_tokens * (2 if self._has_tools else 8)
            self._reply_tokens = min(more, self._most_reply_tokens)
        return reply

    async def restart_without_tools(self) -> list[Piece]:
        """Opens anew with the short prompt, and returns the functions that it shows."""
        count = 1 if self._model.tools.is_small else 3
        shown = await asyncio.to_thread(no_tools.targets, self._workspace, self._briefing, count)
        self._opening = [Prompt(no_tools.plain_prompt(self._briefing, shown))]
        self._turns, self._has_tools, self._reply_tokens = [], False, _PLAIN_REPLY_TOKENS
        return shown

    async def add(self, reply: Completion, results: Mapping[Call, str] | None = None) -> None:
        """Adds a reply and a result for each of its calls: the given one, or what it looks at."""
        if reply.text or reply.calls:  # servers reject a turn of reasoning alone
            self._turns.append(reply)
        left = self._results_room
        for number, call in enumerate(reply.calls):
            if results and call in results:
                text = results[call]
            elif number >= MOST_CALLS:
                text = f"Skipped: a turn has at most {MOST_CALLS} calls."
            else:
                text = await asyncio.to_thread(self._look, call, max(left, _LEAST_RESULT))
            left -= len(text)
            self._turns.append(Result(call.id, text))

    def tell(self, kind: str, **values: object) -> None:
        self._turns.append(Prompt(render("feedback", kind=kind, **values)))

    def _look(self, call: Call, room: int) -> str:
        try:
            return look(self._workspace, call, room)
        except Unusable as fault:
            return str(fault)

    async def _ask_plainly(self) -> Completion:
        request = Request([*self._opening, *self._turns], self._reply_tokens)
        return await self._model.complete(self._meter, request)

    async def _ask_with_tools(self) -> Completion:
        briefing = self._briefing
        while self._room >= _LEAST_ROOM:
            if not self._opening:
                self._opening = await asyncio.to_thread(briefing.opening, self._room)
            turns = [*self._opening, *self._turns]
            with suppress(Overflow):
                request = Request(turns, self._reply_tokens, briefing.system, briefing.tools)
                return await self._model.complete(self._meter, request)
            self._shrink()
        raise ToolsFailed("Its context is too small for the prompt with tools.")

    def _shrink(self) -> None:
        """Halves everything. Signed reasoning is void once the turns before it change, so the
        model's own turns go, and what it was told in answer to them stays as text."""
        told = [turn.text for turn in self._turns if not isinstance(turn, Completion)]
        size = sum(map(len, told))
        opening = self._briefing.size(self._opening)
        if size < opening:
            self._room = min(self._room, opening * 3 // 2) // 2
            self._opening = ()
        self._reply_tokens = max(self._reply_tokens // 2, _LEAST_REPLY_TOKENS)
        self._results_room = min(self._results_room, max(size, self._room)) // 2
        self._turns = []
        if told:
            share = min(size, 2 * self._room) // 2 // len(told)
            self.tell("shortened", told=[clip(text, max(share, 200)) for text in told])
