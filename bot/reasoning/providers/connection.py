"""The makers' SDK clients, which are loaded on first use, and what each API must offer."""

import asyncio
import sys
from collections.abc import Awaitable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from ssl import SSLContext
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

from bot.domain.settings import Settings
from bot.reasoning.providers.turns import Completion, Json, Request, Usage

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic
    from openai import AsyncOpenAI


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    text: str


class Api(Protocol):
    optional_fields: tuple[str, ...]
    """Fields of a request that some servers reject, and that it can do without."""

    def body(self, request: Request, without: Collection[str]) -> Json: ...

    async def post(self, body: Json) -> HttpReply: ...

    def parse(self, text: str) -> tuple[Completion, Usage]:
        """Raises pydantic's ValidationError if the text holds no completion."""


class Unreachable(Exception):
    def __init__(self, cause: BaseException | None) -> None:
        super().__init__(str(cause or "") or "the connection failed")
        # By name, since the SDKs' HTTP library differs between their versions.
        self.connected = type(cause).__name__ != "ConnectError"


async def openai_client(settings: Settings, resource: str) -> "AsyncOpenAI":
    trust = await asyncio.to_thread(_load, f"openai.resources.{resource}")
    import openai

    return openai.AsyncOpenAI(
        api_key=settings.openai_api_key or "none",
        base_url=settings.openai_base_url or "https://api.openai.com/v1",
        timeout=None,
        max_retries=0,
        http_client=openai.DefaultAsyncHttpxClient(verify=trust),
    )


async def anthropic_client(settings: Settings, resource: str) -> "AsyncAnthropic":
    trust = await asyncio.to_thread(_load, f"anthropic.resources.{resource}")
    import anthropic

    return anthropic.AsyncAnthropic(
        api_key=settings.anthropic_api_key or "none",
        # The SDK adds /v1, which people who know OpenAI's addresses will have typed.
        base_url=settings.anthropic_base_url.removesuffix("/v1") or "https://api.anthropic.com",
        timeout=None,
        max_retries=0,
        http_client=anthropic.DefaultAsyncHttpxClient(verify=trust),
    )


async def reply_to(client: "AsyncOpenAI | AsyncAnthropic", call: Awaitable[Any]) -> HttpReply:
    """Awaits one `with_raw_response` call, then closes its client. Any status is a reply."""
    sdk = _sdk_of(client)
    try:
        async with client:
            response = (await call).http_response
    except sdk.APIStatusError as error:
        response = error.response
    except sdk.APIConnectionError as error:
        raise Unreachable(error.__cause__) from None
    return HttpReply(response.status_code, response.headers, response.text)


async def list_models(settings: Settings) -> HttpReply:
    if settings.model_api == "anthropic":
        anthropic = await anthropic_client(settings, "models")
        return await reply_to(anthropic, anthropic.models.with_raw_response.list(limit=100))
    openai = await openai_client(settings, "models")
    return await reply_to(openai, openai.models.with_raw_response.list())


def _sdk_of(client: object) -> ModuleType:
    """Both SDKs give their errors the same names."""
    return sys.modules[type(client).__module__.partition(".")[0]]


@cache
def _load(module: str) -> SSLContext:
    """An SDK and the certificates take over a second to load, which should stall no other case."""
    import httpx

    import_module(module)
    return httpx.create_ssl_context()
