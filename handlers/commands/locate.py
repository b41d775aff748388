"""`chronos locate`: where the bug that an issue or a log describes lives."""

import argparse
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from bot.domain.context import Context
from bot.retrieval import CodeGraph
from bot.signals.logs import read_log, read_text
from handlers.commands import BadInput
from sandbox.repository import GitError
from sandbox.worktree import snapshot, toplevel

_FILES_SHOWN = 10
_PLACES_SHOWN = 3
_LONGEST_ISSUE = 1 << 16
"""GitHub's limit on an issue's body. Anything longer is a log."""
_LOG = re.compile(r"\A(?:\d{4}-\d\d-\d\dT|={5}|\x1b|##\[|[.FEsx]+ +\[ *\d+%\])")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an issue or a log")
    parser.add_argument(
        "--repo", type=Path, default=Path(), metavar="DIR", help="the code (default: this folder)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    text = _read(args.file)
    try:
        with TemporaryDirectory(prefix="chronos-") as scratch:
            context = _locate(_graph(args.repo, Path(scratch)), args.file, text)
    except GitError as error:
        raise BadInput(str(error)) from error
    print(_as_json(context) if args.json else _as_text(context))
    return 0


def _read(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(_LONGEST_ISSUE + 1)
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}") from error
    if not text.strip():
        raise BadInput(f"{file} is empty: it should hold an issue or a log")
    if text.count("\0") > len(text) / 1000 + 2:
        raise BadInput(f"{file} is not UTF-8 text: unpack it, or save it as UTF-8")
    if len(text) > _LONGEST_ISSUE and not file.is_file():
        raise BadInput(f"{file} is a pipe, and a log this long must be saved to a file first")
    return text


def _graph(folder: Path, scratch: Path) -> CodeGraph:
    root = toplevel(folder)
    inside = "/".join(folder.resolve().relative_to(root).parts) if root else ""
    cache = platformdirs.user_cache_path("chronos")
    graph = CodeGraph(*snapshot(folder, scratch), cache, inside)
    if not graph.paths:
        raise BadInput(f"{folder} holds no files")
    return graph


def _locate(graph: CodeGraph, file: Path, text: str) -> Context:
    """An issue counts whole. Of a log, only the part that says why it failed."""
    is_long = len(text) > _LONGEST_ISSUE
    failure = read_log(file, graph.paths) if is_long else read_text(text, graph.paths)
    if is_long or _LOG.match(text.lstrip()):
        text = failure.excerpt or text
    return graph.retrieve(text, frames=failure.frames, tests=failure.failing_tests)


def _as_json(context: Context) -> str:
    evidence = [
        {"path": p.path, "start": p.start, "end": p.end, "symbol": p.symbol, "trail": p.trail}
        for p in context.evidence
    ]
    return json.dumps({"files": context.files, "evidence": evidence})


def _as_text(context: Context) -> str:
    if not context.evidence:
        return "Nothing in the text matches this code."
    lines = []
    for rank, path in enumerate(context.files[:_FILES_SHOWN], start=1):
        lines.append(f"{rank:2}. {path}")
        for piece in [piece for piece in context.evidence if piece.path == path][:_PLACES_SHOWN]:
            place = (
                f"{piece.symbol} (line {piece.start})" if piece.symbol else f"line {piece.start}"
            )
            lines.append(f"      {place}: {' > '.join(piece.trail)}")
    # Names come from the repository, and must not be able to drive the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)
