"""The `chronos` command."""

import argparse
import os
import sys
from importlib import import_module

from handlers.commands import BadInput

COMMANDS = {
    "serve": "run the web server and a worker together",
    "web": "run the web server alone",
    "worker": "run a worker alone",
    "fix": "debug a local repository, with a test command as its CI",
    "init": "add the workflow and the settings that let Chronos run fixers",
    "triage": "say why a log failed",
    "lint": "say whether a commit would be pushed, flagged, held or refused as a patch",
    "locate": "find the code that an issue or a log is about",
    "case": "print a case's timeline, and replay its decisions",
    "memory": "list, show, export and forget what earlier cases taught",
    "backtest": "show what Chronos would have said of past red runs",
    "doctor": "check the App, Redis, the model and the sandbox",
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="chronos", description="Debugs red CI, proves its fixes, and knows when to stop."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported: the server's libraries take seconds to load.
        if sys.argv[1:2] == [name]:
            command = import_module(f"handlers.commands.{name}")
            command.configure(subparser)
            subparser.set_defaults(run=command.run)
    args = parser.parse_args()
    try:
        status = int(args.run(args))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except BadInput as error:
        print(f"chronos {args.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
