"""Set-up: a one-time link, GitHub's manifest flow, the keys saved, and on to installation."""

import asyncio
import hmac
import json
import os
import re
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.domain.errors import Retryable
from bot.domain.settings import SAVED_APP, Settings
from bot.github import Refused
from bot.github.registration import Keys, api_url_of, convert_manifest, web_url_of
from handlers.manifest import hook_url, manifest
from handlers.pages.rendering import message, origin, page

LONGEST_NAME = 34
NO_HOOK = {"url": "https://example.com/webhook", "active": False}
"""GitHub takes events only along with an address. This way a webhook can be switched on later."""
_ORGANISATION = re.compile(r"[A-Za-z0-9][\w-]{0,38}", re.ASCII)
_SERVER = re.compile(r"https?://[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]{1,5})?")
_AGAIN = "Open the link that `chronos serve` printed, and start again."


@dataclass
class _Visit:
    """A browser that was sent to GitHub."""

    api_url: str
    keys: Keys | None = None
    """Kept until they are saved, since GitHub will not hand them over again."""


@dataclass
class Invitation:
    """Lives in the one process that printed its link, until an App is saved."""

    secret: str = field(default_factory=lambda: secrets.token_hex(20), repr=False)
    visits: dict[str, _Visit] = field(default_factory=dict, repr=False)
    """By the `state` that GitHub must bring back."""
    finishing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def link(self, server_url: str) -> str:
        return f"{server_url}/setup/{self.secret}"


async def choose(request: Request) -> Response:
    server = web_url_of(request.app.state.settings.github_api_url)
    return _refusal(request) or _choices(request, "", server)


async def review(request: Request) -> Response:
    """With no script to submit it, the manifest needs a page of its own."""
    if refusal := _refusal(request):
        return refusal
    settings: Settings = request.app.state.settings
    owner = request.query_params.get("organisation", "").strip().removeprefix("@")
    typed = request.query_params.get("server", "").strip() or web_url_of(settings.github_api_url)
    if owner and not _ORGANISATION.fullmatch(owner):
        return _choices(request, owner, typed, "Give the organisation as its address spells it.")
    if not (server := _server(typed)):
        return _choices(request, owner, typed, "Give GitHub as an address: `https://HOST`.")

    state = secrets.token_hex(20)
    request.app.state.invitation.visits[state] = _Visit(api_url_of(server))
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
    return page(
        request,
        "setup_review",
        posts_to=f"{server} https:",  # GitHub may redirect the form to a single sign-on
        action=f"{server}{account}/settings/apps/new?state={state}",
        app=app,
        manifest=json.dumps(app),
        owner=owner,
        server=server,
        hook=hook,
        settings=settings,
        secret=request.path_params["secret"],
    )


async def finish(request: Request) -> Response:
    if not (invitation := _open_invitation(request)):
        return _closed(request)
    visit = invitation.visits.get(request.query_params.get("state", ""))
    code = request.query_params.get("code", "")
    if not (visit and re.fullmatch(r"[\w-]{1,200}", code, re.ASCII)):
        return message(request, 403, "This server did not ask for that App", _AGAIN)
    async with invitation.finishing:
        if not _open_invitation(request):
            return _closed(request)
        folder = request.app.state.settings.data_dir
        try:
            visit.keys = visit.keys or await convert_manifest(visit.api_url, code)
            await asyncio.to_thread(_save, visit.keys, visit.api_url, folder)
        except Refused as refusal:
            hint = f"Its code works once, within an hour. Delete the App on GitHub. {_AGAIN}"
            return message(request, 502, "GitHub did not hand over the keys", str(refusal), hint)
        except Retryable as error:
            return message(request, 503, "GitHub did not answer", str(error), "Reload this page.")
        except OSError as error:
            cure = "Mend that while Chronos keeps running, then reload this page."
            return message(request, 500, "The keys are not saved", f"{folder}: {error}", cure)
        request.app.state.invitation = None
    return RedirectResponse(f"{visit.keys.html_url}/installations/new", 303)


async def installed(request: Request) -> Response:
    """GitHub sends people here after an installation. Anyone can come, so it tells nothing."""
    return page(request, "installed")


def _choices(request: Request, owner: str, server: str, problem: str = "") -> Response:
    status, secret = 400 if problem else 200, request.path_params["secret"]
    return page(
        request, "setup", status, owner=owner, server=server, problem=problem, secret=secret
    )


def _server(typed: str) -> str:
    """The web address in whatever was pasted, be it a bare host, a page or the API. Else empty."""
    try:
        parts = urlsplit(typed.lower() if "://" in typed else f"https://{typed.lower()}")
    except ValueError:
        return ""
    address = f"{parts.scheme}://{parts.netloc}".replace("//www.github.com", "//github.com")
    return web_url_of(address) if _SERVER.fullmatch(address) else ""


def _open_invitation(request: Request) -> Invitation | None:
    state = request.app.state
    has_app = state.settings.has_app or (state.settings.data_dir / SAVED_APP).exists()
    return None if has_app else state.invitation


def _refusal(request: Request) -> Response | None:
    if not (invitation := _open_invitation(request)):
        return _closed(request)
    if hmac.compare_digest(request.path_params["secret"].encode(), invitation.secret.encode()):
        return None
    why = "`chronos serve` prints a new one each time that it starts with no App."
    return message(request, 403, "This is not the set-up link", why)


def _closed(request: Request) -> Response:
    why = "It is open only while `chronos serve` runs with no App."
    return message(request, 410, "Set-up is closed", why)


def _save(keys: Keys, api_url: str, folder: Path) -> None:
    """The file is private from its first byte, and appears whole, since `serve` watches for it."""
    saved = {
        "app_id": keys.id,
        "private_key": keys.pem,
        "webhook_secret": keys.webhook_secret,
        "github_api_url": api_url,
    }
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as private:
        draft = Path(private, SAVED_APP)
        draft.touch(0o600)
        with draft.open("w") as file:
            json.dump(saved, file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / SAVED_APP)
