"""Finds functions in a model's snippet, which is often too partial for a parser."""

import re
from dataclasses import dataclass

_HEADER = re.compile(
    r"[ \t]*(?:(?:export|default|async|pub(?:\(\w+\))?|unsafe|const)\s+)*"
    r"(?:(?:def|fn|function\*?|func(?:\s*\([^)]*\))?)\s+(?:self\.)?([\w$]+)"
    r"|(?:const|let|var)\s+([\w$]+)\s*=\s*(?:async\s*)?(?:function\b|.*=>)"
    r"|(?:it|test)\(\s*['\"`](.+?)['\"`]"
    r"|(?!(?:if|for|while|switch|catch|else|return|new|try|match|with|class)\b)"
    r"(?:[\w<>\[\],.?:]+[\s*&]+){0,8}([\w$]+)\s*\([^;=]*\)[^;=()]*\{(?:.*\})?\s*$)"
)
_CLOSER = re.compile(r"[)\]}{]|end\b|where\b")
_LONGEST_HEADER = 400


@dataclass(frozen=True)
class Function:
    name: str
    start: int
    end: int
    """Like a slice of the lines. Decorators are not included."""


def functions(lines: list[str]) -> list[Function]:
    """Functions and methods, but not those nested in another."""
    found: list[Function] = []
    for number, line in enumerate(lines):
        nested = found and number < found[-1].end
        if not nested and (header := _HEADER.match(line[:_LONGEST_HEADER])):
            found.append(Function(header[header.lastindex or 0], number, _end(lines, number)))
    return found


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _end(lines: list[str], start: int) -> int:
    depth, end, in_string = len(indent(lines[start])), start + 1, False
    for number in range(start + 1, len(lines)):
        line = lines[number]
        deeper = len(indent(line)) - depth
        if (
            in_string
            or (line.strip() and deeper > 0)
            or (not deeper and _CLOSER.match(line.strip()))
        ):
            end = number + 1
        elif line.strip() and not line.lstrip().startswith(("#", "//")):
            break
        in_string ^= line.count('"""') % 2 == 1
    return end
