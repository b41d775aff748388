"""`chronos doctor`."""

import argparse
import asyncio

from bot.domain.settings import SettingsError, server_settings
from bot.explain.document import count
from handlers.commands import BadInput
from handlers.commands.repo_name import repo_name
from handlers.doctor import machine
from handlers.doctor.app import check_app
from handlers.doctor.live import check_live
from handlers.doctor.server import check_server
from handlers.doctor.signs import Health, Sign, show
from handlers.logs import register_secrets


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--live",
        metavar="OWNER/REPO",
        help="also try a branch, a draft, comments and CI on this repository, then remove them",
    )
    parser.add_argument(
        "--wait",
        type=float,
        default=300,
        metavar="SECONDS",
        help="how long --live waits for CI to start and for one job to end (300)",
    )
    parser.epilog = "Exits 1 if it finds a fault. If a model is set, it gets two tiny requests."


def run(args: argparse.Namespace) -> int:
    if not args.wait >= 0:
        raise BadInput("--wait must be a number of seconds, 0 or more.")
    live = "" if args.live is None else repo_name(args.live)
    faults = asyncio.run(_examine(live, args.wait))
    print(f"\n{count(faults, 'fault')} to mend." if faults else "\nNo faults.")
    return 1 if faults else 0


async def _examine(live: str, wait: float) -> int:
    try:
        settings = server_settings()
    except SettingsError as error:
        cure = "Correct it in the environment or ./.env. The other checks wait for that."
        return show("Settings", [Sign(Health.FAULT, str(error), cure)])
    register_secrets(settings)
    faults = show("Settings", list(machine.check_settings(settings)))
    faults += show("Data", list(machine.check_data_folder(settings)))
    faults += show("App", await check_app(settings))
    for part, signs in (await check_server(settings)).items():
        faults += show(part, signs)
    faults += show("Model", [await machine.check_the_model(settings)])
    faults += show("Sandbox", [machine.check_sandbox(settings)])
    return faults + (await check_live(settings, live, wait) if live else 0)
