"""The check of `chronos doctor`: a two-turn exchange with the tools that a case would offer."""

import secrets
from dataclasses import dataclass, replace

from bot.domain.settings import Settings
from bot.reasoning.providers.model import Model, ToolsFailed
from bot.reasoning.providers.turns import Prompt, Request, Result
from bot.reasoning.tools import tools_for

_REPLY_TOKENS = 4000
_GREETING = Request([Prompt("Reply with the word ok.")], _REPLY_TOKENS)
_TASK = Prompt("Call `read` on the file word.txt. Then reply with the word that it holds.")


@dataclass(frozen=True)
class ModelCheck:
    uses_tools: bool
    text: str


class _Unmetered:
    async def charge(self, tokens: int) -> None:
        pass

    async def settle(self, charged: int, used: int) -> None:
        pass


async def check_model(settings: Settings) -> ModelCheck:
    """Raises ModelError if the model does not answer at all."""
    model = Model(settings)
    why_not = model.tools.why_not
    if not why_not:
        try:
            why_not = await _exchange(model)
        except ToolsFailed as error:
            why_not = str(error)
    if why_not:
        await model.complete(_Unmetered(), _GREETING)
    answers = f"{settings.model} answers on the {model.api} API"
    if why_not:
        return ModelCheck(False, f"{answers}, but without tools, so it will mend less. {why_not}")
    return ModelCheck(True, f"{answers}, and uses tools.")


async def _exchange(model: Model) -> str:
    """What went wrong, or nothing."""
    request = Request([_TASK], _REPLY_TOKENS, tools=tools_for())
    first = await model.complete(_Unmetered(), request)
    if first.truncated or not first.calls:
        return "It called no tool when asked to."
    word = secrets.token_hex(3)
    results = [Result(call.id, f"word.txt:1-1 of 1 lines\n{word}") for call in first.calls]
    second = await model.complete(_Unmetered(), replace(request, turns=[_TASK, first, *results]))
    said = [second.text, *(call.arguments for call in second.calls)]
    return "" if word in "".join(said) else "It did not repeat what its tool call returned."
