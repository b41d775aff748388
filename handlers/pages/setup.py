"""Set-up: a secret link, GitHub's manifest flow, the keys saved, and on to installation."""

import asyncio
import hmac
import json
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from redis import RedisError
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.domain.errors import Retryable
from bot.domain.settings import SAVED_APP, Settings, saved_app, unset_keys
from bot.explain.document import Anchor
from bot.github import Refused
from bot.github.registration import api_url_of, convert_manifest, web_url_of
from handlers.invitation import Invitation, save_app
from handlers.manifest import address_warnings, hook_url, manifest
from handlers.pages import access, status
from handlers.pages.rendering import message, origin, page

LONGEST_NAME = 34
NO_HOOK = {"url": "https://example.com/webhook", "active": False}
"""GitHub takes events only along with an address. This way a webhook can be switched on later."""
STATE_COOKIE = "chronos_setup"
_ORGANISATION = re.compile(r"[A-Za-z0-9][\w-]{0,38}", re.ASCII)
_NO_ACCOUNTS = ("settings", "enterprises", "orgs", "organizations", "apps", "dashboard")
"""GitHub's own pages, whose addresses look like an organisation's."""
_PAGE_OF_ORGANISATION = re.compile(
    r"((?:https?://)?[^/]*[.:][^/]*)/(?:orgs/|organizations/)?([^/?#]*)(?:[/?#].*)?", re.IGNORECASE
)
_SERVER = re.compile(r"https?://[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]{1,5})?")
_AGAIN = "Open the link that `chronos serve` printed, and start again."


async def choose(request: Request) -> Response:
    return await _refusal(request) or _choices(request)


async def review(request: Request) -> Response:
    """With no script to submit it, the manifest needs a page of its own."""
    if refusal := await _refusal(request):
        return refusal
    settings: Settings = request.app.state.settings
    try:
        owner, server = _account(request.query_params, settings)
    except ValueError as problem:
        return _choices(request, str(problem))

    state = request.app.state.invitation.state_for(api_url_of(server))
    hook = hook_url(settings.public_url)
    app = manifest()
    app |= {
        # Names are unique across GitHub, whose own page lets this one be changed.
        "name": f"{app['name']} {owner or secrets.token_hex(3)}"[:LONGEST_NAME],
        "hook_attributes": {"url": hook, "active": True} if hook else NO_HOOK,
        "redirect_url": f"{origin(request)}/setup/callback",
        "setup_url": f"{origin(request)}/installed",
    }
    account = f"/organizations/{owner}" if owner else ""
    choices = urlencode({"organisation": owner, "server": server})
    response = page(
        request,
        "setup_review",
        posts_to=f"{server} https:",  # GitHub may redirect the form to a single sign-on
        action=f"{server}{account}/settings/apps/new?state={state}",
        app=app,
        manifest=json.dumps(app),
        owner=owner,
        server=server,
        hook=hook,
        warnings=address_warnings(settings.public_url),
        settings=settings,
        change=f"/setup/{request.path_params['secret']}?{choices}",
    )
    return access.with_cookie(request, response, STATE_COOKIE, state)


async def finish(request: Request) -> Response:
    """Saves the keys, and signs in the browser that brought them."""
    invitation: Invitation | None = request.app.state.invitation
    if not invitation:
        return _closed(request)
    state, code = (request.query_params.get(name, "") for name in ("state", "code"))
    api_url = invitation.api_url_in(state)
    if not (api_url and re.fullmatch(r"[\w-]{1,200}", code, re.ASCII)):
        return message(request, 403, "This server did not ask for that App", _AGAIN)
    async with invitation.finishing:
        settings: Settings = request.app.state.settings
        if _has_app(request):
            # A reload, perhaps because the server stopped between saving and answering.
            registered = saved_app(settings.data_dir).get("setup_state")
            is_same_browser = request.cookies.get(STATE_COOKIE) == state == registered
            return await _signed_in(request, "/status") if is_same_browser else _closed(request)
        try:
            keys = invitation.unsaved.get(code) or await convert_manifest(api_url, code)
            invitation.unsaved[code] = keys
            await asyncio.to_thread(save_app, keys, api_url, state, settings.data_dir)
        except Refused as refusal:
            hint = f"Its code works once, within an hour. Delete the App on GitHub. {_AGAIN}"
            return message(request, 502, "GitHub did not hand over the keys", str(refusal), hint)
        except Retryable as error:
            cure = "Reload this page once that is mended. GitHub keeps the keys for an hour."
            return message(request, 503, "GitHub's API did not answer", str(error), cure)
        except OSError as error:
            why = f"{settings.data_dir}: {error}"
            cure = "Mend that while Chronos keeps running, then reload this page."
            return message(request, 500, "The keys are not saved", why, cure)
        saved = unset_keys(settings, saved_app(settings.data_dir))
        request.app.state.settings = settings.model_copy(update=saved)
    return await _signed_in(request, f"{keys.html_url}/installations/new")


async def _signed_in(request: Request, address: str) -> Response:
    response = RedirectResponse(address, 303)
    with suppress(RedisError):  # Installing needs no session, and the token can sign in later.
        await access.start_session(request, response)
        response.delete_cookie(STATE_COOKIE)
    return response


def _choices(request: Request, problem: str = "") -> Response:
    typed, usual = request.query_params, web_url_of(request.app.state.settings.github_api_url)
    return page(
        request,
        "setup",
        400 if problem else 200,
        owner=typed.get("organisation", ""),
        server=typed.get("server") or usual,
        problem=problem,
        secret=request.path_params["secret"],
    )


def _account(typed: Mapping[str, str], settings: Settings) -> tuple[str, str]:
    """The organisation and the web address of its GitHub. Or ValueError, with what to change."""
    usual = web_url_of(settings.github_api_url)
    owner = typed.get("organisation", "").strip().removeprefix("@")
    if not (server := _server(typed.get("server", "").strip() or usual)):
        raise ValueError("Give GitHub as an address: `https://HOST`.")
    if pasted := _PAGE_OF_ORGANISATION.fullmatch(owner):
        host, owner = _server(pasted[1]), pasted[2] or "/"
        if not host or (server != usual and urlsplit(host).netloc != urlsplit(server).netloc):
            raise ValueError(f"That organisation's address is not on `{server}`.")
        server = server if urlsplit(host).netloc == urlsplit(server).netloc else host
    if owner and (owner.lower() in _NO_ACCOUNTS or not _ORGANISATION.fullmatch(owner)):
        raise ValueError("Give the organisation's name as its address spells it, or that address.")
    if server != usual and "github_api_url" in settings.model_fields_set:
        raise ValueError(f"`GITHUB_API_URL` names `{usual}`. Unset it to use another GitHub.")
    return owner, server


def _server(typed: str) -> str:
    """The web address in whatever was pasted, be it a bare host, a page or the API. Else empty."""
    try:
        parts = urlsplit(typed.lower() if "://" in typed else f"https://{typed.lower()}")
    except ValueError:
        return ""
    address = f"{parts.scheme}://{parts.netloc}".replace("//www.github.com", "//github.com")
    return web_url_of(address) if _SERVER.fullmatch(address) else ""


def _has_app(request: Request) -> bool:
    settings: Settings = request.app.state.settings
    return settings.has_app or (settings.data_dir / SAVED_APP).exists()


async def _refusal(request: Request) -> Response | None:
    """What the link shows instead of the form."""
    if not (invitation := request.app.state.invitation):
        return _closed(request)
    if not hmac.compare_digest(request.path_params["secret"].encode(), invitation.secret.encode()):
        why = "`chronos serve` prints it each time that it starts with no App."
        return message(request, 403, "This is not the set-up link", why)
    if not _has_app(request):
        return None
    app = await status.app_status(request.app.state.settings)
    if app.problem:
        return message(request, 503, "The App is registered", app.problem, "Reload this page.")
    if not app.registration or app.registration.installations:
        return _closed(request)
    return page(request, "install", app=app)


def _closed(request: Request) -> Response:
    if not _has_app(request):
        why = "It is open only while `chronos serve` runs."
        return message(request, 410, "Set-up is closed", why)
    status_page = Anchor("See how Chronos is doing", f"{origin(request)}/status")
    return message(request, 410, "Set-up is over", "The App is registered.", status_page)
