"""The pages show private code, so they open only to the operator's token.

A session is an expiry time and a random text. Redis keeps its digest, made with the token, so any
web process can check it, signing out ends it, and changing the token signs everyone out.
"""

import hmac
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from handlers.pages.rendering import message, origin, page

View = Callable[[Request], Awaitable[Response]]

COOKIE = "chronos_session"
SESSION_SECONDS = 12 * 3600
LARGEST_FORM = 4096
_OUR_PAGE = re.compile(r"/(status|cases(/\w+)?)?(\?[\w=&%+.*~-]*)?", re.ASCII)


def for_the_operator(view: View) -> View:
    async def guarded(request: Request) -> Response:
        if not request.app.state.settings.admin_token:
            return _closed(request)
        if not await is_operator(request):
            wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
            return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}", 303)
        return await view(request)

    return guarded


async def is_operator(request: Request) -> bool:
    cookie, state = request.cookies.get(COOKIE, ""), request.app.state
    request.state.is_operator = bool(
        state.settings.admin_token
        and re.fullmatch(r"[0-9]{1,12}\.[0-9a-f]{64}", cookie)
        and await state.store.redis.exists(_session_key(request, cookie))
    )
    return bool(request.state.is_operator)


async def start_session(request: Request, response: Response) -> Response:
    expiry = int(time.time()) + SESSION_SECONDS
    cookie = f"{expiry}.{secrets.token_hex(32)}"
    key = _session_key(request, cookie)
    async with request.app.state.store.redis.pipeline() as pipe:
        await pipe.set(key, 1).expire(key, SESSION_SECONDS).execute()
    return with_cookie(request, response, COOKIE, cookie)


def with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    response.set_cookie(
        name,
        value,
        SESSION_SECONDS,
        secure=origin(request).startswith("https:"),
        httponly=True,
        samesite="lax",  # a link from a chat should open, and no page changes anything
    )
    return response


async def sign_in(request: Request) -> Response:
    if not (token := request.app.state.settings.admin_token):
        return _closed(request)
    if request.method != "POST":
        return page(request, "sign_in", refused=False)
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LARGEST_FORM:
            return message(request, 413, "That is too long to be the token")
    given = dict(parse_qsl(body.decode(errors="replace"))).get("token", "").strip()
    # Digests have one length, so the time taken does not tell the token's either.
    if not hmac.compare_digest(_digest(given, "sign-in"), _digest(token, "sign-in")):
        return page(request, "sign_in", 403, refused=True)
    wanted = request.query_params.get("next", "")
    response = RedirectResponse(wanted if _OUR_PAGE.fullmatch(wanted) else "/", 303)
    return await start_session(request, response)


async def sign_out(request: Request) -> Response:
    if await is_operator(request):
        await request.app.state.store.redis.delete(_session_key(request, request.cookies[COOKIE]))
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(COOKIE)
    return response


def _digest(token: str, text: str) -> str:
    return hmac.new(token.encode(), text.encode(), "sha256").hexdigest()


def _session_key(request: Request, cookie: str) -> str:
    return f"chronos:session:{_digest(request.app.state.settings.admin_token, cookie)}"


def _closed(request: Request) -> Response:
    if request.app.state.invitation and not request.app.state.settings.has_app:
        cure = "Open the link that Chronos printed when it started. Set-up ends by signing you in."
        return message(request, 403, "Set-up is not finished", cure)
    cure = (
        "They show private code. To open them, set `CHRONOS_ADMIN_TOKEN` to a long random text, "
        "such as `openssl rand -hex 32` prints, and restart Chronos."
    )
    return message(request, 403, "These pages are closed", cure)
