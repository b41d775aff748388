"""Reads the recipes that make or just would run, and the repository's own shell scripts."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bot.fixers.definitions import Definition, given, options
from bot.fixers.files import LARGEST, Files, joined
from bot.fixers.make_variables import Variables
from bot.fixers.shell import UNKNOWN

_INCLUDE = re.compile(r"(?m)^-?include +(\S+)$")
_MAKE_RULE = re.compile(r"([^\s:=#][^:=]*)::?(?!=)([^#;]*)(?:;(.*))?")
_JUST_VARIABLE = re.compile(r"(?:export +)?([\w-]+) *:= *(.*)")
_JUST_RULE = re.compile(r"@?([\w-]+)[^:]*:(?!=)([^#]*)()")
_MOST_INCLUDES = 20


@dataclass
class _Rule:
    needs: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


def of_make(
    arguments: Sequence[str], folder: str, files: Files, environment: Mapping[str, str]
) -> Iterator[Definition]:
    flags, words = options(arguments, ("-C", "--directory", "-f", "--file"))
    folder = joined(folder, "".join(given(flags, "-C", "--directory")[-1:]))
    names = given(flags, "-f", "--file") or ["GNUmakefile", "makefile", "Makefile"]
    text = next(filter(None, (files.text(folder, name) for name in names)), "")
    text = _INCLUDE.sub(lambda found: files.text(folder, found[1]), text, _MOST_INCLUDES)
    variables = Variables(environment, dict(word.split("=", 1) for word in words if "=" in word))
    rules = _rules(variables.take_from(_lines(text)), _MAKE_RULE, variables.expand)
    targets = [word for word in words if "=" not in word]
    for lines in _recipes(targets, rules):
        scripts = ["\n".join(lines)] if ".ONESHELL" in rules else lines
        yield from (Definition(script, folder) for script in scripts)


def of_just(
    program: str, arguments: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    names = ("justfile", "Justfile", ".justfile")
    lines = _lines(next(filter(None, (files.text(folder, name) for name in names)), ""))
    variables = {m[1]: m[2].strip("'\" ") for m in map(_JUST_VARIABLE.match, lines) if m}

    def expand(line: str) -> str:
        return re.sub(r"\{\{ *(.*?) *\}\}", lambda found: variables.get(found[1], UNKNOWN), line)

    for recipe in _recipes(options(arguments, ())[1], _rules(lines, _JUST_RULE, expand)):
        if not recipe[0].startswith("#!"):
            yield from (Definition(line, folder) for line in recipe)
        elif re.search(r"\b(ba|da|z)?sh\b", recipe[0]):
            yield Definition("\n".join(recipe), folder)
        else:
            yield Definition(recipe[0].removeprefix("#!"), folder)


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

    def steps(line: str) -> list[str]:
        return [step for each in expand(line).split("\n") if (step := each.strip().lstrip("@-+"))]

    for line in lines:
        if line[:1].isspace():
            for rule in current:
                rule.lines += steps(line)
        elif found := header.match(line):
            current = [rules.setdefault(name, _Rule()) for name in expand(found[1]).split()]
            for rule in current:
                rule.needs += expand(found[2]).split()
                rule.lines += steps(found[3] or "")
    return rules


def _recipes(targets: Sequence[str], rules: dict[str, _Rule]) -> Iterator[list[str]]:
    """The lines of each recipe that runs. A target's prerequisites come before it."""
    default = [name for name in rules if not name.startswith(".")][:1]
    ahead = [(name, False) for name in reversed(targets or default)]
    seen: set[str] = set()
    while ahead:
        name, is_ready = ahead.pop()
        if is_ready:
            yield from filter(None, [rules[name].lines])
        elif name in rules and name not in seen:
            seen.add(name)
            ahead += [(name, True), *((need, False) for need in reversed(rules[name].needs))]
