"""`chronos serve`."""

import argparse
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import structlog
from starlette.datastructures import State

from bot.domain.settings import SAVED_APP, Settings, server_settings
from handlers.background import background, repeat
from handlers.invitation import SAVED_LINK, Invitation
from handlers.logs import register_secrets
from handlers.manifest import home_url
from handlers.process import run_until_signalled
from handlers.web import running_web
from handlers.worker import running_worker

log = structlog.get_logger()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Settings come from the environment and ./.env. None is needed to start."


def run(args: argparse.Namespace) -> int:
    return run_until_signalled(_serve)


@asynccontextmanager
async def _serve(settings: Settings) -> AsyncIterator[None]:
    async with running_web(settings) as web, AsyncExitStack() as stack:
        state, is_working = web.state, settings.has_app
        saved_app, saved_link = settings.data_dir / SAVED_APP, settings.data_dir / SAVED_LINK

        async def follow_set_up() -> None:
            """Starts the worker once there is an App, and ends set-up once it has a repository."""
            nonlocal is_working
            if not is_working and saved_app.exists():
                saved = server_settings().model_copy(update={"redis_url": settings.redis_url})
                register_secrets(saved)
                await stack.enter_async_context(running_worker(saved))
                state.settings, is_working = saved, True
                _say("The App is registered. To choose its repositories, open", *_links(state))
            if is_working and state.invitation and (await state.store.census())[0]:
                saved_link.unlink(missing_ok=True)
                state.invitation = None
                _say_where(state)

        if settings.has_app:
            await stack.enter_async_context(running_worker(settings))
        if settings.has_app and not saved_link.exists():
            _say_where(state)
            yield
            return
        state.invitation = Invitation.kept_in(settings.data_dir)
        if settings.has_app:
            _say("To finish set-up by choosing the App's repositories, open", *_links(state))
        else:
            log.info("no App yet, so the worker waits for one")
            _say("To set up Chronos, open", *_links(state))
        async with background(repeat(follow_set_up, 0.25)):
            yield


def _addresses(state: State) -> list[str]:
    # "Every interface" is no address for a browser.
    local = state.url.replace("//0.0.0.0:", "//127.0.0.1:").replace("[::]", "[::1]")
    return list(dict.fromkeys([home_url(state.settings.public_url) or local, local]))


def _links(state: State) -> list[str]:
    return [state.invitation.link(address) for address in _addresses(state)]


def _say_where(state: State) -> None:
    settings: Settings = state.settings
    if not settings.admin_token:
        _say("Chronos is running. Set CHRONOS_ADMIN_TOKEN to open its pages.")
        return
    token = (
        f"CHRONOS_ADMIN_TOKEN, or if that is unset, admin_token in {settings.data_dir / SAVED_APP}"
    )
    _say(
        f"Chronos is running. Sign in with {token}, at", *(f"{a}/status" for a in _addresses(state))
    )


def _say(words: str, *addresses: str) -> None:
    """Not through the log, which is often shipped to where more people can read it."""
    with suppress(OSError):  # Nobody may be reading any more.
        print(f"{words} {' or '.join(addresses)}".strip(), flush=True)
