"""One metered, redacted call to an OpenAI-compatible server."""

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from ssl import SSLContext
from typing import Any, Protocol

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential_jitter

from bot.domain.errors import ModelError
from bot.domain.settings import Settings
from bot.reasoning.providers.completion import Completion, Message, completion_of, parse_response
from bot.signals.redaction import redact, register_secret

CHARACTERS_PER_TOKEN = 4

_MOST_SENDS = 5
_LONGEST_WAIT = 60
_BACKOFF = wait_exponential_jitter(max=_LONGEST_WAIT)
_OVERFLOW = re.compile(
    r"context.?(length|size|window|limit)|too many tokens|(prompt|input) is too long"
    r"|request too large|(max_\w*tokens)\W.{0,20}(too large|must be|less than|> ?\d)"
)
_NO_TOOLS = re.compile(r"\btools?\b|tool.choice|function.call")
_STATED_SIZE = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z\d])")
_SMALL_BILLIONS = 4


class Meter(Protocol):
    async def charge(self, tokens: int) -> None:
        """Reserve one call, or raise BudgetSpent."""

    async def settle(self, charged: int, used: int) -> None: ...


class Overflow(ModelError):
    """The request, with its room for a reply, is more than the model can hold."""


class ToolsRefused(ModelError):
    """The dialogue with tools cannot go on, but the plain protocol may work."""


class _Passing(ModelError):
    """Worth sending again, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, wait: float | None = None, sends: int = _MOST_SENDS) -> None:
        super().__init__(message)
        self.wait = wait
        self.sends = sends


class _Unsent(_Passing):
    """No connection was made, so nothing can be billed."""


class Model:
    """Learns what its server accepts, so one instance should serve every case."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._limit_name = "max_completion_tokens"
        self._refuses_tools = False
        self._times_ignored = 0
        self.has_called_tools = False
        self.is_small = _is_small(settings.model)
        register_secret(settings.openai_api_key)

    @property
    def takes_tools(self) -> bool:
        ignores_them = self._times_ignored >= 2 and not self.has_called_tools
        return not (self.is_small or self._refuses_tools or ignores_them)

    async def complete(
        self, meter: Meter, messages: Sequence[Message], tools: Sequence[Message], most_tokens: int
    ) -> Completion:
        """Each send is charged first, for its prompt and the longest reply that it allows."""
        request: Message = {"model": self._settings.model, "messages": _redacted(list(messages))}
        if tools:
            request["tools"] = tools
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_Passing), stop=_enough, wait=_pause, reraise=True
        )
        completion: Completion = await retrying(self._metered, meter, request, most_tokens)
        self.has_called_tools |= bool(completion.calls)
        self._times_ignored += bool(tools and completion.text and not completion.calls)
        return completion

    async def _metered(self, meter: Meter, request: Message, most_tokens: int) -> Completion:
        prompt = len(json.dumps(request)) // CHARACTERS_PER_TOKEN
        await meter.charge(prompt + most_tokens)
        used = prompt  # a call that timed out or was dropped may still be billed
        try:
            status, headers, body = await self._send(request | {self._limit_name: most_tokens})
            reply = parse_response(body)
            if status != 200 or not reply.choices:
                used = 0
                raise self._error(status, headers, reply.error or body, request)
            completion = completion_of(reply.choices[0])
            written = len(completion.text) + sum(len(call.arguments) for call in completion.calls)
            used = reply.tokens or prompt + written // CHARACTERS_PER_TOKEN
            return completion
        except _Unsent:
            used = 0
            raise
        finally:
            await meter.settle(prompt + most_tokens, used)

    async def _send(self, request: Message) -> tuple[int, Mapping[str, str], str]:
        trust = await asyncio.to_thread(_load_sdk)
        import openai

        settings = self._settings
        client = openai.AsyncOpenAI(
            api_key=settings.openai_api_key or "none",
            base_url=settings.openai_base_url or "https://api.openai.com/v1",
            timeout=None,
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(verify=trust),
        )
        try:
            async with client, asyncio.timeout(settings.model_timeout):
                raw = await client.chat.completions.with_raw_response.create(**request)
                response = raw.http_response
        except openai.APIStatusError as error:
            response = error.response
        except (TimeoutError, openai.APITimeoutError):
            raise self._timeout(request) from None
        except openai.APIConnectionError as error:
            cause = redact(str(error.__cause__ or "")) or "the connection failed"
            # By name, since the SDK's HTTP library differs between its versions.
            kind = _Unsent if type(error.__cause__).__name__ == "ConnectError" else _Passing
            message = f"The model's server could not be reached: {cause}. Check OPENAI_BASE_URL."
            raise kind(message, sends=3) from None
        return response.status_code, response.headers, response.text

    def _timeout(self, request: Message) -> ModelError:
        limit = f"{self._settings.model_timeout:g} seconds (CHRONOS_MODEL_TIMEOUT)"
        message = f"The model did not answer within {limit}."
        if "tools" in request and not self.has_called_tools:
            # A small model rambles on a long prompt, and may yet manage the short one.
            self._times_ignored += 1
            return ToolsRefused(message)
        return _Passing(message, wait=0, sends=2)

    def _error(
        self, status: int, headers: Mapping[str, str], error: object, request: Message
    ) -> ModelError:
        details = error if isinstance(error, dict) else {"message": error}
        if status == 200 and str(details.get("code")).isdecimal():
            status = int(str(details["code"]))  # gateways put the real status in the body
        said = " ".join(redact(str(details.get("message") or error)).split())[:300]
        answer = "with no completion" if status == 200 else status
        message = f"The model's server answered {answer}: {said.removesuffix('.') or 'nothing'}."
        clues = str(error).lower()
        if "insufficient_quota" in clues:
            return ModelError(f"The model account's quota is used up (insufficient_quota): {said}")
        if status in (401, 403):
            return ModelError(f"{message} Check OPENAI_API_KEY.")
        if status == 413 or _OVERFLOW.search(clues):
            return Overflow(message)
        if self._limit_name in clues and self._limit_name != "max_tokens":
            self._limit_name = "max_tokens"
            return _Passing(message, wait=0)
        if "tools" in request and status != 429 and _NO_TOOLS.search(clues):
            # A server's own failure to parse one tool call is no reason to give up on tools.
            self._refuses_tools = not self.has_called_tools
            return ToolsRefused(message)
        if status == 404:
            return ModelError(f"{message} Check CHRONOS_MODEL and OPENAI_BASE_URL.")
        if status in (200, 408, 409, 429) or status >= 500:
            wait = re.fullmatch(r"\d+(\.\d+)?", headers.get("retry-after", ""))
            return _Passing(message, float(wait[0]) if wait else None)
        return ModelError(message)


@cache
def _load_sdk() -> SSLContext:
    """The SDK and the certificates take over a second to load, which should stall no other case."""
    import httpx
    import openai.resources.chat  # noqa: F401

    return httpx.create_ssl_context()


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value).encode(errors="replace").decode()


def _is_small(name: str) -> bool:
    """Whether a name such as "SmolLM2-1.7B" states a size too small for tools and long prompts."""
    sizes = [(float(count), unit) for count, unit in _STATED_SIZE.findall(name.lower())]
    # "1m" is a context length, not a size.
    billions = [n if unit == "b" else n / 1000 for n, unit in sizes if unit == "b" or n >= 50]
    return bool(billions) and max(billions) < _SMALL_BILLIONS


def _latest(state: RetryCallState) -> _Passing:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, _Passing)
    return error


def _enough(state: RetryCallState) -> bool:
    return state.attempt_number >= _latest(state).sends


def _pause(state: RetryCallState) -> float:
    wait = _latest(state).wait
    return _BACKOFF(state) if wait is None else min(wait, _LONGEST_WAIT)
