"""The tools that the model is offered, and those of them that look at code."""

import json
from collections.abc import Sequence
from dataclasses import replace

from bot.domain.context import Piece
from bot.reasoning.idea import Unusable
from bot.reasoning.providers.turns import Call, Json, Tool
from bot.reasoning.submission import Arguments, parse_arguments
from bot.reasoning.templates import PROMPTS, clip, render
from bot.reasoning.workspace import Workspace, normal_path
from bot.signals.redaction import redact

MOST_CALLS = 10
"""In one turn."""
_TOOLS = {
    tool["name"]: Tool(**tool) for tool in json.loads((PROMPTS / "tools.json").read_text("utf-8"))
}
READING_TOOLS = [_TOOLS[name] for name in ("read", "search", "related")]
_LINES_WITHOUT_RANGE = 400
_MOST_NAMES = 200
_MOST_HITS = 40
_RELATED_CHARACTERS = 12_000


class _Read(Arguments):
    path: str
    start: int = 1
    end: int = 0


class _Search(Arguments):
    text: str


class _Related(Arguments):
    symbol: str


def tools_for(may_run: bool = False, runs_at_once: bool = False) -> list[Tool]:
    tools = {name: tool for name, tool in _TOOLS.items() if may_run or name != "run"}
    if runs_at_once:
        edits = {"type": "array", "items": {"type": "object"}}
        tools["run"] = _with(tools["run"], "edits", edits, "As in submit, for this run only")
        about = "A run whose edits and changes the patch starts from"
        tools["submit"] = _with(tools["submit"], "keep_run", {"type": "integer"}, about)
    return list(tools.values())


def _with(tool: Tool, name: str, schema: Json, description: str) -> Tool:
    properties = tool.parameters["properties"] | {name: schema | {"description": description}}
    return replace(tool, parameters=tool.parameters | {"properties": properties})


def look(workspace: Workspace, call: Call, room: int) -> str:
    """A tool's result, in about `room` characters."""
    match call.name:
        case "read":
            return _read(workspace, parse_arguments(_Read, call.arguments), room)
        case "search":
            found = _search(workspace, parse_arguments(_Search, call.arguments).text)
        case "related":
            pieces = workspace.graph.related(parse_arguments(_Related, call.arguments).symbol)
            found = _whole_or_named(workspace.redacted(pieces), room * 3 // 4)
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
    end = wanted.end if wanted.end >= start else start + _LINES_WITHOUT_RANGE - 1
    asked = "\n".join(lines[start - 1 : end])
    shown = clip(asked, room).removesuffix("\n[cut]") if len(asked) > room else asked
    last = start + shown.count("\n")
    rest = "" if shown == asked else f"\n[This turn has no more room. Read on from line {last}.]"
    return f"{path}:{start}-{last} of {len(lines)} lines\n{shown}{rest}"


def _search(workspace: Workspace, text: str) -> str:
    hits = workspace.redacted(workspace.graph.search(text, limit=_MOST_HITS + 1))
    lines = [f"{hit.path}:{hit.start}: {hit.text.strip()}" for hit in hits[:_MOST_HITS]]
    more = ["[There are more. Search for a longer text.]"] if len(hits) > _MOST_HITS else []
    return "\n".join(lines + more)


def _whole_or_named(pieces: Sequence[Piece], room: int) -> str:
    """Half a function misleads, so one that does not fit is only named. The first has most room."""
    shown: list[Piece] = []
    used = 0
    for piece in pieces:
        limit = room if piece is pieces[0] else min(room, _RELATED_CHARACTERS)
        if used + len(piece.text) <= limit:
            shown.append(piece)
            used += len(piece.text)
    named = [
        f"{p.path}:{p.start}-{p.end} {p.symbol} ({p.trail[0]})" for p in pieces if p not in shown
    ]
    rest = ["Not shown; `read` these if you need them:", *named] if named else []
    return "\n".join([render("pieces", pieces=shown), *rest]).strip()


def _listing(workspace: Workspace, folder: str) -> str:
    prefix = "" if folder in ("", ".", "/") else folder.rstrip("/") + "/"
    below = (p[len(prefix) :] for p in workspace.repo.files(workspace.sha) if p.startswith(prefix))
    names = sorted({"".join(path.partition("/")[:2]) for path in below})
    more = [f"and {len(names) - _MOST_NAMES} more"] if len(names) > _MOST_NAMES else []
    return "\n".join(names[:_MOST_NAMES] + more)
