"""Lists the commands of a shell script, wherever in it they stand."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

UNKNOWN = "__unknown__"
"""Stands for a value that only the failed run knew, such as its list of changed files."""

_BASH = Language(tree_sitter_bash.language())
_DEEPEST = 100
_ASSIGNMENTS = ("variable_assignment", "variable_assignments", "declaration_command")
_ONLY_IN_THAT_RUN = re.compile(
    r"\$\(git diff(?=[^()]*--name-only)[^()]* \"?(origin|main|master|HEAD[~^]|\$|_)[^()]*\)"
    r"|\$\{?GITHUB_(BASE_REF|HEAD_REF|SHA)\b\}?"
)
_ASSIGNS = re.compile(r"(?:export +)?(\w+)=(.*)")
_SETS_UP = re.compile(r"(\.|source|shopt) ")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    """As they are written, with their quotes."""
    span: tuple[int, int]
    """The bytes of the script that hold the statement which this is part of."""
    is_setting: bool = False
    """It sets variables for the commands after it."""
    before: str = ""
    after: str = ""
    """With `before`, the pipe or the loop that gives it its files."""
    scope: tuple[int, ...] = ()
    """The subshells that it is in. A `cd` ends with its subshell."""


def commands(script: str) -> list[Command]:
    root = Parser(_BASH).parse(script.encode(errors="replace")).root_node
    return [
        command
        for statement in _statements(root)
        for command in _within(statement, Command((), statement.byte_range), 0)
    ]


def with_unknowns(script: str) -> str:
    return _ONLY_IN_THAT_RUN.sub(UNKNOWN, script)


def value(word: str) -> str:
    """The word without its quotes."""
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def assigned(statements: Iterable[str]) -> dict[str, str]:
    """The variables that statements such as `export A='b c'` set."""
    found = (_ASSIGNS.fullmatch(statement) for statement in statements)
    return {each[1]: value(each[2]) for each in found if each}


def _statements(root: Node) -> Iterator[Node]:
    ahead = [root]
    while ahead:
        node = ahead.pop()
        if node.type in ("program", "list"):
            ahead += reversed(node.named_children)
        else:
            yield node


def _within(node: Node, place: Command, depth: int) -> Iterator[Command]:
    if depth > _DEEPEST:
        return
    children = node.named_children
    if node.type in ("subshell", "command_substitution", "process_substitution"):
        place = replace(place, scope=(*place.scope, node.start_byte))
    if node.type in _ASSIGNMENTS or _only_assigns(node):
        for child in children if node.type != "if_statement" else ():
            yield from (c for c in _within(child, place, depth + 1) if not c.is_setting)
        yield replace(place, words=(_setting(node),), is_setting=True)
        return
    if node.type == "command":
        words = tuple(_text(child) for child in children if not child.type.endswith("redirect"))
        is_setting = bool(_SETS_UP.match(" ".join(words)))
        yield replace(place, words=words, is_setting=is_setting)
        children = [child for child in children if child.type != "variable_assignment"]
    for child in children:
        yield from _within(child, _fed(node, child, place), depth + 1)


def _fed(parent: Node, child: Node, place: Command) -> Command:
    lead = (parent.text or b"")[: child.start_byte - parent.start_byte].decode(errors="replace")
    if child.type == "do_group" and (parent.type == "for_statement" or _reads_lines(parent)):
        head = lead.strip().rstrip(";")
        return replace(place, before=f"{place.before}{head}; do ", after=f"; done{place.after}")
    if parent.type == "pipeline" and (_text(child).startswith("xargs ") or _reads_lines(child)):
        return replace(place, before=place.before + lead)
    if parent.type == "redirected_statement" and _reads_lines(child):
        return replace(place, after=_text(parent).removeprefix(_text(child)) + place.after)
    return place


def _reads_lines(node: Node) -> bool:
    return bool(re.match(r"while\s+(IFS=\S*\s+)?read\b", _text(node)))


def _only_assigns(node: Node) -> bool:
    if node.type != "if_statement":
        return False
    kinds = {child.type for child in node.named_children} - {"test_command", "comment"}
    return bool(kinds) and kinds.issubset(_ASSIGNMENTS)


def _setting(node: Node) -> str:
    """An `if` goes on one line, unless a line break in it does more than end a statement."""
    text, parts = _text(node), node.named_children
    has_to_stay = "\\\n" in text or any(p.type == "comment" or "\n" in _text(p) for p in parts)
    if node.type != "if_statement" or has_to_stay:
        return text
    return re.sub(r";?\s*\n\s*", "; ", re.sub(r"(?<=[\s;])then\s*\n\s*", "then ", text))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
