"""A Makefile's variables, with the values that make would give them."""

import re
from collections.abc import Iterable, Mapping
from itertools import takewhile

from bot.fixers.shell import UNKNOWN

_ASSIGNMENT = re.compile(r"(?:export +|override +)?([\w.-]+) *(\?|\+|!|:{0,3})= *(.*)")
_DEFINE = re.compile(r"(?:export +|override +)?define +([\w.-]+) *(?:(\?|\+|:{0,3})=)?\s*$")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]")
_MOST_EXPANSIONS = 8
_LONGEST = 20_000


class Variables:
    """The command line outranks the file, and the file outranks the environment."""

    def __init__(self, environment: Mapping[str, str], arguments: Mapping[str, str]) -> None:
        inherited = {name: text.replace("$", "$$") for name, text in environment.items()}
        self._values = {**inherited, "MAKE": "make", "CURDIR": ".", **arguments}
        self._fixed = set(arguments)

    def take_from(self, lines: Iterable[str]) -> list[str]:
        """Makes the assignments, and returns the other lines."""
        others, ahead = [], iter(lines)
        for line in ahead:
            if found := _DEFINE.match(line):
                body = takewhile(lambda each: not re.match(r"\s*endef\b", each), ahead)
                self._assign(found[1], found[2] or "", "\n".join(body))
            elif found := _ASSIGNMENT.match(line):
                self._assign(found[1], found[2], found[3].partition(" #")[0])
            else:
                others.append(line)
        return others

    def expand(self, line: str) -> str:
        """The line as its shell gets it."""
        line = re.sub(r"\$\((?!shell )[^()]*\)|\$[@<^?*]", UNKNOWN, self._filled(line))
        return line.replace("$(shell ", "$(").replace("\0", "$")

    def _assign(self, name: str, operator: str, text: str) -> None:
        if name in self._fixed or (operator == "?" and name in self._values):
            return
        if operator == "+":
            text = f"{self._values.get(name, '')} {text}"
        elif operator == "!":
            text = f"$(shell {text})"
        elif operator.startswith(":"):
            text = self._filled(text)
        self._values[name] = text.strip()

    def _filled(self, text: str) -> str:
        """A NUL stands for each `$` that is the shell's."""
        for _ in range(_MOST_EXPANSIONS):
            text = _REFERENCE.sub(self._value, text.replace("$$", "\0"))[:_LONGEST]
        return text

    def _value(self, found: re.Match[str]) -> str:
        # An unset name that starts a path, as in `$(HOME)/bin`, is the machine's own.
        starts_a_path = found.string.startswith("/", found.end()) and found[1].isidentifier()
        return self._values.get(found[1], f"\0{{{found[1]}}}" if starts_a_path else "")
