"""Whether Chronos is working: its App, repositories, model and last scan, and the next step."""

import asyncio
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from bot.domain.errors import Retryable
from bot.domain.settings import Settings, SettingsError
from bot.github import Refused
from bot.github.registration import Registration, read_registration
from bot.store import Store
from bot.store.keys import LISTED
from handlers.manifest import address_warnings, hook_url
from handlers.pages import access
from handlers.pages.rendering import page

GITHUB_SECONDS = 10
FIRST_SCAN_SECONDS = 5
"""How long the page waits for it, straight after an installation."""
REPOS_SHOWN = 20


@dataclass(frozen=True)
class AppStatus:
    registration: Registration | None = None
    problem: str = ""
    """Why GitHub would not tell."""

    @property
    def install_url(self) -> str:
        return f"{self.registration.app.html_url}/installations/new" if self.registration else ""


async def app_status(settings: Settings) -> AppStatus:
    if not settings.has_app:
        return AppStatus()
    try:
        return AppStatus(await asyncio.wait_for(read_registration(settings), GITHUB_SECONDS))
    except (Refused, Retryable, SettingsError) as error:
        return AppStatus(problem=str(error))
    except TimeoutError:
        return AppStatus(problem=f"GitHub did not answer within {GITHUB_SECONDS} seconds.")


async def troubles(settings: Settings, store: Store) -> list[str]:
    """Why red commits may go unnoticed just now."""
    found = [delay.reason for delay in await store.polling_delays()]
    if settings.has_app and not await store.has_worker():
        found.append("No worker is running, so no case opens or moves.")
    return found


async def show(request: Request) -> Response:
    settings: Settings = request.app.state.settings
    store: Store = request.app.state.store
    app = await app_status(settings)
    repos = await store.repos()
    installations = app.registration.installations if app.registration else ()
    return page(
        request,
        "status",
        app=app,
        settings=settings,
        is_installed=bool(installations),
        is_suspended=bool(installations) and all(each.suspended_at for each in installations),
        has_worker=await store.has_worker(),
        repos=repos[:REPOS_SHOWN],
        repo_count=len(repos),
        last_scan=await store.last_scan(),
        troubles=await troubles(settings, store),
        hook=hook_url(settings.public_url),
        warnings=address_warnings(settings.public_url),
    )


async def installed(request: Request) -> Response:
    """GitHub sends people here after an installation. Anyone can come, and is told nothing."""
    if not await access.is_operator(request):
        return page(request, "installed", has_app=request.app.state.settings.has_app)
    store: Store = request.app.state.store
    if "installation_id" in request.query_params:
        await store.redis.delete(LISTED)  # Without webhooks, the next listing could be far off.
        for _ in range(10 * FIRST_SCAN_SECONDS):
            if await store.last_scan():
                break
            await asyncio.sleep(0.1)
    return await show(request)
