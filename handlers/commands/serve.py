"""`chronos serve`."""

import argparse
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import structlog

from bot.domain.settings import SAVED_APP, Settings, server_settings
from handlers.background import background, repeat
from handlers.logs import register_secrets
from handlers.pages.setup import Invitation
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

        async def adopt_saved_app() -> None:
            """Start the worker, with no restart, once set-up has saved an App."""
            if not web.state.settings.has_app and (settings.data_dir / SAVED_APP).exists():
                saved = server_settings().model_copy(update={"redis_url": settings.redis_url})
                register_secrets(saved)
                await stack.enter_async_context(running_worker(saved))
                web.state.settings = saved

        if settings.has_app:
            await stack.enter_async_context(running_worker(settings))
            yield
        else:
            log.info("no App yet, so the worker waits for one")
            web.state.invitation = invitation = Invitation()
            # "Every interface" is no address for a browser.
            local = web.state.url.replace("//0.0.0.0:", "//127.0.0.1:").replace("[::]", "[::1]")
            links = map(invitation.link, dict.fromkeys([settings.public_url or local, local]))
            # Not through the log, which is often shipped to where more people can read it.
            print("To set up Chronos, open", " or ".join(links), flush=True)
            async with background(repeat(adopt_saved_app, 0.25)):
                yield
