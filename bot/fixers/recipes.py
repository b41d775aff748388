"""Reads the recipes that make or just would run, and the repository's own shell scripts."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from bot.fixers.definitions import Definition, given, options
from bot.fixers.files import LARGEST, Files, joined
from bot.fixers.shell import UNKNOWN

_MAKE_VARIABLE = re.compile(r"(?:export +|override +)?([\w.-]+) *(\?|\+|:{0,2})= *(.*)")
_MAKE_RULE = re.compile(r"([^\s:=#][^:=]*)::?(?!=)([^#;]*)(?:;(.*))?")
_MAKE_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]")
_JUST_VARIABLE = re.compile(r"(?:export +)?([\w-]+) *:= *(.*)")
_JUST_RULE = re.compile(r"@?([\w-]+)[^:]*:(?!=)([^#]*)()")
_MOST_EXPANSIONS = 8


@dataclass
class _Rule:
    needs: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


def of_make(
    program: str, arguments: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    flags, words = options(arguments, ("-C", "--directory", "-f", "--file"))
    folder = joined(folder, "".join(given(flags, "-C", "--directory")[-1:]))
    names = given(flags, "-f", "--file") or ["GNUmakefile", "makefile", "Makefile"]
    text = next(filter(None, (files.text(folder, name) for name in names)), "")
    included = re.findall(r"(?m)^-?include +(\S+)$", text)[:20]
    lines = _lines("\n".join([text, *(files.text(folder, name) for name in included)]))
    variables = {"MAKE": "make", "CURDIR": "."}
    for name, operator, value in (m.groups() for m in map(_MAKE_VARIABLE.match, lines) if m):
        earlier = variables.get(name, "") if operator == "+" else ""
        variables[name] = f"{earlier} {value.partition(' #')[0]}".strip()
    variables |= dict(word.split("=", 1) for word in words if "=" in word)

    def expand(line: str) -> str:
        for _ in range(_MOST_EXPANSIONS):
            line = line.replace("$$", "\0")
            line = _MAKE_REFERENCE.sub(lambda found: variables.get(found[1], ""), line)[:20_000]
        line = re.sub(r"\$\((?!shell )[^()]*\)|\$[@<^?*]", UNKNOWN, line)
        return line.replace("$(shell ", "$(").replace("\0", "$")

    rules = _rules([line for line in lines if not _MAKE_VARIABLE.match(line)], _MAKE_RULE, expand)
    yield from _recipes([word for word in words if "=" not in word], rules, folder)


def of_just(
    program: str, arguments: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    names = ("justfile", "Justfile", ".justfile")
    lines = _lines(next(filter(None, (files.text(folder, name) for name in names)), ""))
    variables = {m[1]: m[2].strip("'\" ") for m in map(_JUST_VARIABLE.match, lines) if m}

    def expand(line: str) -> str:
        return re.sub(r"\{\{ *(.*?) *\}\}", lambda found: variables.get(found[1], UNKNOWN), line)

    yield from _recipes(options(arguments, ())[1], _rules(lines, _JUST_RULE, expand), folder)


def of_script(words: Sequence[str], folder: str, files: Files) -> Iterator[Definition]:
    """For `scripts/check`, `bash scripts/check.sh` and `sh -c '...'`."""
    by_shell = bool(re.fullmatch(r"(.*/)?(ba|da|z)?sh", words[0]))
    flags, rest = options(words[1:], ("-o",)) if by_shell else ([], list(words))
    if not rest:
        return
    if any(re.fullmatch(r"-\w*c", name) for name, _ in flags):
        yield Definition(rest[0], folder)
        return
    text = files.text(folder, rest[0]) if by_shell or "/" in rest[0] else ""
    if text and (by_shell or rest[0].endswith(".sh") or re.match(r"#!.*\b(ba)?sh\b", text)):
        text = re.sub(r"\$0|\$\{0\}|\$\{BASH_SOURCE(\[0\])?\}", lambda _: rest[0], text)
        text = re.sub(r'"?\$(@|\{@\})"?', lambda _: shlex.join(rest[1:]), text)
        yield Definition(re.sub(r"\$(\d|\{\d\})", UNKNOWN, text)[:LARGEST], folder)


def _lines(text: str) -> list[str]:
    return re.sub(r"\\\n\s*", " ", text).splitlines()


def _rules(
    lines: Sequence[str], header: re.Pattern[str], expand: Callable[[str], str]
) -> dict[str, _Rule]:
    rules: dict[str, _Rule] = {}
    current: list[_Rule] = []
    for line in lines:
        if line[:1].isspace():
            for rule in current:
                rule.lines.append(expand(line.strip().lstrip("@-+")))
        elif found := header.match(line):
            current = [rules.setdefault(name, _Rule()) for name in expand(found[1]).split()]
            for rule in current:
                rule.needs += expand(found[2]).split()
                rule.lines += [expand(found[3].strip().lstrip("@-+"))] if found[3] else []
    return rules


def _recipes(targets: Sequence[str], rules: dict[str, _Rule], folder: str) -> Iterator[Definition]:
    """Each line has a shell of its own, and a target's prerequisites come before it."""
    default = [name for name in rules if not name.startswith(".")][:1]
    ahead = [(name, False) for name in reversed(targets or default)]
    seen: set[str] = set()
    while ahead:
        name, is_ready = ahead.pop()
        if is_ready:
            yield from (Definition(line, folder) for line in rules[name].lines if line)
        elif name in rules and name not in seen:
            seen.add(name)
            ahead += [(name, True), *((need, False) for need in reversed(rules[name].needs))]
