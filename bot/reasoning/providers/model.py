"""One call to a model, on any API: redacted, metered, and sent again if the error may pass."""

import asyncio
import json
import logging
from dataclasses import replace
from difflib import get_close_matches
from typing import Protocol

from pydantic import BaseModel, ValidationError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential_jitter

from bot.domain.errors import ModelError
from bot.domain.settings import ModelApi, Settings
from bot.reasoning.providers import cut_prompts
from bot.reasoning.providers.chat import REPLY_LIMIT, Chat
from bot.reasoning.providers.connection import Api, HttpReply, Unreachable, list_models
from bot.reasoning.providers.messages import Messages
from bot.reasoning.providers.refusals import Cause, Refusal, read_refusal
from bot.reasoning.providers.responses import Responses
from bot.reasoning.providers.tool_support import ToolSupport
from bot.reasoning.providers.turns import Completion, Json, Request, Turn, Usage
from bot.signals.redaction import redact, register_secret

CHARACTERS_PER_TOKEN = 4

_MOST_SENDS = 5
_LONGEST_WAIT = 60
_BACKOFF = wait_exponential_jitter(max=_LONGEST_WAIT)
_MOST_NAMES = 20
_LISTING_SECONDS = 20

log = logging.getLogger(__name__)


class Meter(Protocol):
    async def charge(self, tokens: int) -> None:
        """Reserve one call, or raise BudgetSpent."""

    async def settle(self, charged: int, used: int) -> None: ...


class Overflow(ModelError):
    """The request, with its room for a reply, is more than the model can hold."""


class ToolsFailed(ModelError):
    """The dialogue with tools cannot go on, but one without them may work."""


class ToolsRejected(ToolsFailed):
    """The server answered a request for tools with an error about them."""


class _Passing(ModelError):
    """Worth sending again, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, wait: float | None = None, sends: int = _MOST_SENDS) -> None:
        super().__init__(message)
        self.wait = wait
        self.sends = sends


class _Unsent(_Passing):
    """No connection was made, so nothing can be billed."""


class _Garbled(_Passing, ToolsFailed):
    """The server could not read its own model's call. The next may be well formed."""


class _Listed(BaseModel):
    id: str


class _Listing(BaseModel):
    data: list[_Listed]


class Model:
    """Learns what its server accepts, so one instance should serve every case."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._apis: dict[ModelApi, Api] = {
            "chat": Chat(settings),
            "responses": Responses(settings),
            "anthropic": Messages(settings),
        }
        self._unwanted_fields: set[str] = set()
        self._maker = "ANTHROPIC" if settings.model_api == "anthropic" else "OPENAI"
        self.api = settings.model_api
        self.tools = ToolSupport(settings)
        for key in settings.model_keys:
            register_secret(key)

    async def complete(self, meter: Meter, request: Request) -> Completion:
        """Each send is charged first, for its prompt and the longest reply that it allows."""
        turns = [_redacted_turn(turn) for turn in request.turns]
        request = replace(request, system=_redacted(request.system), turns=turns)
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_Passing), stop=_enough, wait=_pause, reraise=True
        )
        completion: Completion = await retrying(self._metered, meter, request)
        self.tools.is_certain |= bool(completion.calls)
        return completion

    async def _metered(self, meter: Meter, request: Request) -> Completion:
        name = self.api  # another case's call may change it meanwhile
        api = self._apis[name]
        body = api.body(request, self._unwanted_fields)
        prompt = len(json.dumps(body)) // CHARACTERS_PER_TOKEN
        charged = prompt + request.most_tokens
        await meter.charge(charged)
        used = prompt  # a call that timed out or was dropped may still be billed
        try:
            reply = await self._send(api, body)
            if parsed := _parsed(api, reply):
                completion, usage = parsed
                used = usage.read + usage.written or prompt + _estimate(completion)
                if usage.written > 2 * request.most_tokens:  # Ollama knows only `max_tokens`
                    self._unwanted_fields.add(REPLY_LIMIT)
                if cut_prompts.was_cut(request, prompt, usage.read):
                    log.warning(
                        "The model's server read %d tokens of about %d.", usage.read, prompt
                    )
                    return replace(completion, warning=cut_prompts.WARNING)
                return completion
            refusal = read_refusal(reply)
            if refusal.cause() is Cause.REPLY_LIMIT_SPENT:
                used = charged
                return Completion(truncated=True)
            used = 0
            raise await self._error(refusal, name, body)
        except _Unsent:
            used = 0
            raise
        finally:
            await meter.settle(charged, used)

    async def _send(self, api: Api, body: Json) -> HttpReply:
        try:
            async with asyncio.timeout(self._settings.model_timeout):
                return await api.post(body)
        except TimeoutError:
            limit = f"{self._settings.model_timeout:g} seconds (CHRONOS_MODEL_TIMEOUT)"
            message = f"The model did not answer within {limit}."
            if "tools" in body and not self.tools.is_certain:
                # A small model rambles on a long prompt, and may yet manage the short one.
                raise ToolsFailed(message) from None
            raise _Passing(message, wait=0, sends=2) from None
        except Unreachable as error:
            message = f"The model's server could not be reached: {redact(str(error))}."
            kind = _Passing if error.connected else _Unsent
            raise kind(f"{message} Check {self._maker}_BASE_URL.", sends=3) from None

    async def _error(self, refusal: Refusal, api: ModelApi, body: Json) -> ModelError:
        possible = {
            Cause.USE_RESPONSES: api == "chat",
            Cause.TOOLS: "tools" in body,
            Cause.EFFORT: bool(self._settings.model_effort),
        }
        cause = refusal.cause(*(cause for cause in possible if not possible[cause]))
        message = refusal.message
        unwanted = {f for f in self._apis[api].optional_fields if f in body and refusal.names(f)}
        match cause:
            case Cause.USE_RESPONSES:
                self.api = "responses"
                return _Passing(message, wait=0)
            case Cause.GARBLED_CALL:
                return _Garbled(message, wait=0, sends=3)
            case Cause.QUOTA:
                return ModelError(f"The model account's quota is used up: {refusal.said}")
            case Cause.UNKNOWN_MODEL:
                return ModelError(f"{message} {await self._advice_on_the_name()}")
            case Cause.KEY:
                return ModelError(f"{message} Check {self._maker}_API_KEY.")
            case Cause.OVERFLOW:
                return Overflow(message)
            case _ if unwanted:
                self._unwanted_fields |= unwanted
                return _Passing(message, wait=0)
            case Cause.TOOLS if self._settings.model_tools != "on":
                return ToolsRejected(message)
            case Cause.EFFORT:
                return ModelError(f"{message} Check CHRONOS_MODEL_EFFORT.")
            case Cause.PASSING:
                return _Passing(message, refusal.wait)
        return ModelError(message)

    async def _advice_on_the_name(self) -> str:
        wanted = self._settings.model
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                reply = await list_models(self._settings)
            names = [listed.id for listed in _Listing.model_validate_json(reply.text).data]
        except (TimeoutError, Unreachable, ValidationError):
            names = []
        if not names or wanted in names:
            return f"Check CHRONOS_MODEL, CHRONOS_MODEL_API and {self._maker}_BASE_URL."
        nearest = get_close_matches(wanted, names, n=_MOST_NAMES, cutoff=0)
        offer = redact(", ".join(f"`{' '.join(name.split())[:80]}`" for name in nearest))
        more = f", and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        return f"Check CHRONOS_MODEL, which is `{wanted}`. The server offers {offer}{more}."


def _parsed(api: Api, reply: HttpReply) -> tuple[Completion, Usage] | None:
    try:
        return api.parse(reply.text) if reply.status == 200 else None
    except ValidationError:
        return None


def _estimate(completion: Completion) -> int:
    written = len(completion.text) + sum(len(call.arguments) for call in completion.calls)
    return written // CHARACTERS_PER_TOKEN


def _redacted(text: str) -> str:
    return redact(text).encode(errors="replace").decode()


def _redacted_turn(turn: Turn) -> Turn:
    """A completion's opaque part stays as it is: it is signed, and came from that same server."""
    if isinstance(turn, Completion):
        calls = tuple(replace(call, arguments=_redacted(call.arguments)) for call in turn.calls)
        turn = replace(turn, calls=calls)
    return replace(turn, text=_redacted(turn.text))


def _latest(state: RetryCallState) -> _Passing:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, _Passing)
    return error


def _enough(state: RetryCallState) -> bool:
    return state.attempt_number >= _latest(state).sends


def _pause(state: RetryCallState) -> float:
    wait = _latest(state).wait
    return _BACKOFF(state) if wait is None else min(wait, _LONGEST_WAIT)
