"""The tools with which the model looks at code."""

import json
from collections.abc import Sequence

from bot.reasoning.idea import Unusable
from bot.reasoning.providers.completion import Call, Message
from bot.reasoning.submission import Arguments, parse_arguments
from bot.reasoning.templates import PROMPTS, clip, render
from bot.reasoning.workspace import Workspace, normal_path
from bot.signals.redaction import redact

TOOLS: Sequence[Message] = [
    {"type": "function", "function": function}
    for function in json.loads((PROMPTS / "tools.json").read_text())
]
_MOST_LINES = 200
_MOST_NAMES = 80


class _Read(Arguments):
    path: str
    start: int = 1
    end: int = 0


class _Search(Arguments):
    text: str


class _Related(Arguments):
    symbol: str


def look(workspace: Workspace, call: Call, room: int) -> str:
    """A tool's result, in about `room` characters."""
    match call.name:
        case "read":
            return _read(workspace, parse_arguments(_Read, call.arguments), room)
        case "search":
            hits = workspace.graph.search(parse_arguments(_Search, call.arguments).text)
            lines = (f"{h.path}:{h.start}: {h.text.strip()}" for h in workspace.redacted(hits))
            found = "\n".join(lines)
        case "related":
            pieces = workspace.graph.related(parse_arguments(_Related, call.arguments).symbol)
            found = render("pieces", pieces=workspace.redacted(pieces))
        case _:
            raise Unusable(f"There is no tool `{call.name}` for this task.")
    return clip(found, room) or "Nothing found."


def _read(workspace: Workspace, wanted: _Read, room: int) -> str:
    path = normal_path(wanted.path)
    text = workspace.text(path)
    if text is None:
        return _listing(workspace, path) or workspace.missing(path)
    # The whole file is redacted, since a range of lines could start inside a key.
    lines = redact(text).removesuffix("\n").split("\n")
    start = max(wanted.start, 1)
    if start > len(lines):
        return f"`{path}` has {len(lines)} lines."
    end = wanted.end if wanted.end >= start else start + _MOST_LINES - 1
    shown = clip("\n".join(lines[start - 1 : end]), room)
    last = start + shown.removesuffix("\n[cut]").count("\n")
    return f"{path}:{start}-{last} of {len(lines)} lines\n{shown}"


def _listing(workspace: Workspace, folder: str) -> str:
    prefix = "" if folder in ("", ".", "/") else folder.rstrip("/") + "/"
    below = (p[len(prefix) :] for p in workspace.repo.files(workspace.sha) if p.startswith(prefix))
    names = sorted({"".join(path.partition("/")[:2]) for path in below})
    more = [f"and {len(names) - _MOST_NAMES} more"] if len(names) > _MOST_NAMES else []
    return "\n".join(names[:_MOST_NAMES] + more)
