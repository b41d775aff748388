"""The pages show private code, so they open only to the operator's token.

The cookie is an expiry time signed with that token. Any web process can check it, it does not
hold the token, and changing the token signs everyone out.
"""

import hmac
import re
import time
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl, urlencode

from redis import RedisError
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.store.codec import FormatError
from handlers.pages.rendering import message, origin, page

View = Callable[[Request], Awaitable[Response]]

COOKIE = "chronos_session"
SESSION_SECONDS = 12 * 3600
LARGEST_FORM = 4096
_OUR_PAGE = re.compile(r"/(cases(/\w+)?)?(\?[\w=&]*)?", re.ASCII)


def for_the_operator(view: View) -> View:
    async def guarded(request: Request) -> Response:
        if not (token := request.app.state.settings.admin_token):
            return _closed(request)
        if not _is_session(request.cookies.get(COOKIE, ""), token):
            wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
            return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}", 303)
        request.state.is_operator = True
        try:
            return await view(request)
        except RedisError:
            return message(request, 503, "Redis does not answer", "Run `chronos doctor`.")
        except FormatError as error:
            return message(request, 500, "A stored case cannot be read", str(error))

    return guarded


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
    if not hmac.compare_digest(_signed(given, "sign-in"), _signed(token, "sign-in")):
        return page(request, "sign_in", 403, refused=True)
    wanted = request.query_params.get("next", "")
    response = RedirectResponse(wanted if _OUR_PAGE.fullmatch(wanted) else "/", 303)
    response.set_cookie(
        COOKIE,
        _signed(token, str(int(time.time()) + SESSION_SECONDS)),
        SESSION_SECONDS,
        secure=origin(request).startswith("https:"),
        httponly=True,
        samesite="lax",  # a link from a chat should open, and no page changes anything
    )
    return response


async def sign_out(request: Request) -> Response:
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(COOKIE)
    return response


def _signed(token: str, text: str) -> str:
    return f"{text}.{hmac.new(token.encode(), text.encode(), 'sha256').hexdigest()}"


def _is_session(cookie: str, token: str) -> bool:
    found = re.fullmatch(r"([0-9]{1,12})\.[0-9a-f]{64}", cookie)
    if not found or int(found[1]) < time.time():
        return False
    return hmac.compare_digest(cookie, _signed(token, found[1]))


def _closed(request: Request) -> Response:
    paragraphs = [
        "They show private code. To open them, set `CHRONOS_ADMIN_TOKEN` to a long random text, "
        "such as `openssl rand -hex 32` prints, and restart Chronos."
    ]
    if not request.app.state.settings.has_app:
        paragraphs.append("There is no App yet. Open the link that `chronos serve` prints.")
    return message(request, 403, "These pages are closed", *paragraphs)
