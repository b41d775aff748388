"""`chronos web`."""

import argparse

from handlers.process import run_until_signalled
from handlers.web import running_web


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Settings come from the environment and ./.env."


def run(args: argparse.Namespace) -> int:
    return run_until_signalled(running_web)
