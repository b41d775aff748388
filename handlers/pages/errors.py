"""The pages for what can go wrong on any route."""

from collections.abc import Callable
from typing import Any

from redis import RedisError
from starlette.requests import Request
from starlette.responses import Response

from bot.explain.document import Anchor
from bot.store.codec import FormatError
from handlers.pages.rendering import message, origin


async def _no_page(request: Request, _: Exception) -> Response:
    overview = Anchor("Go to the overview", f"{origin(request)}/")
    return message(request, 404, "There is no page at this address", overview)


async def _no_redis(request: Request, _: Exception) -> Response:
    return message(request, 503, "Redis does not answer", "Run `chronos doctor` on the server.")


async def _unreadable(request: Request, error: Exception) -> Response:
    cure = "If Chronos was rolled back, the version that stored it can show it."
    return message(request, 500, "This cannot be read", f"The cause: {error}.", cure)


HANDLERS: dict[Any, Callable[..., Any]] = {
    404: _no_page,
    RedisError: _no_redis,
    FormatError: _unreadable,
}
