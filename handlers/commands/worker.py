"""`chronos worker`."""

import argparse
from contextlib import AbstractAsyncContextManager

from bot.domain.settings import Settings, SettingsError
from handlers.process import run_until_signalled
from handlers.worker import running_worker


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Settings come from the environment and ./.env."


def run(args: argparse.Namespace) -> int:
    return run_until_signalled(_work)


def _work(settings: Settings) -> AbstractAsyncContextManager[object]:
    if not settings.has_app:
        raise SettingsError(
            "no App: set APP_ID and PRIVATE_KEY, or run `chronos serve` to make one"
        )
    return running_worker(settings)
