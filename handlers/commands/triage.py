"""`chronos triage`: why a log failed."""

import argparse
import gzip
import json
import sys
import zlib
from pathlib import Path
from textwrap import indent

from bot.domain.failure import Failure
from bot.signals.logs import read_stream
from handlers.commands import BadInput

_MOST_LISTED = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "logs", nargs="+", metavar="LOG", help="a log file, a .gz of one, or - for standard input"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def run(args: argparse.Namespace) -> int:
    """A log that cannot be read does not keep the others from being answered."""
    problems = []
    for name in args.logs:
        try:
            failure = _read(name)
        except (OSError, EOFError, zlib.error) as error:
            problems.append(f"cannot read {name}: {getattr(error, 'strerror', None) or error}")
        else:
            print(_as_json(name, failure) if args.json else _as_text(name, failure))
    if problems:
        raise BadInput("; ".join(problems))
    return 0


def _read(name: str) -> Failure:
    if name == "-":
        with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            return read_stream(stream)
    suffix = Path(name).suffix.lower()
    if suffix == ".zip":
        raise OSError("it is a zip archive, so unpack it and name the logs inside")
    with gzip.open(name) if suffix == ".gz" else Path(name).open("rb") as file:
        return read_stream(file)


def _as_json(name: str, failure: Failure) -> str:
    return json.dumps(
        {
            "file": name,
            "excerpt": failure.excerpt,
            "category": failure.category,
            "failing_tests": failure.failing_tests,
        }
    )


def _as_text(name: str, failure: Failure) -> str:
    if not failure.excerpt:
        return f"{name}: no failure text\n"
    places = [f"{frame.path}:{frame.line}".removesuffix(":0") for frame in failure.frames]
    fixed = dict.fromkeys(suggestion.path for suggestion in failure.suggestions)
    facts: dict[str, list[str]] = {
        "Cause": [failure.headline],
        "Category": [failure.category],
        "Step": [failure.step],
        "Tests": list(failure.failing_tests),
        "Where": places[:3],
        "Fix": [f"the log holds a correction for {path}" for path in fixed],
        "Run": [failure.remedy],
        "Note": [failure.unpatchable],
    }
    lines = [name]
    for label, values in facts.items():
        if len(values) > _MOST_LISTED:
            values[_MOST_LISTED:] = [f"and {len(values) - _MOST_LISTED} more"]
        lines += [f"  {'' if n else label:<10}{value}" for n, value in enumerate(values) if value]
    return "\n".join([*lines, "", indent(failure.excerpt, "    "), ""])
