"""What a task runner's command stands for: `npm run lint`, `make check`, `tox -e style`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from bot.fixers.shell import commands


@dataclass(frozen=True)
class Definition:
    script: str
    folder: str
    launcher: str = ""
    """What gives a command the task's environment. With `{}`, it takes the command as one word."""
    settings: tuple[str, ...] = ()
    """Statements that make the task's environment, where no launcher does."""


def launched(launcher: str, script: str) -> str:
    if not launcher:
        return script
    if launcher.endswith("{}"):
        return launcher.removesuffix("{}") + shlex.quote(script)
    first = next(iter(commands(script)), None)
    is_simple = first and " ".join(first.words) == script and "=" not in first.words[0]
    return f"{launcher} {script if is_simple else 'bash -c ' + shlex.quote(script)}"


def options(
    arguments: Sequence[str], valued: Sequence[str]
) -> tuple[list[tuple[str, str]], list[str]]:
    """The flags with their values, and the other words. All that follows `--` is such a word."""
    flags: list[tuple[str, str]] = []
    others: list[str] = []
    ahead = iter(arguments)
    for word in ahead:
        name, equals, given = word.partition("=")
        if word == "--":
            others += ahead
        elif word.startswith("-"):
            flags.append((name, given if equals or name not in valued else next(ahead, "")))
        else:
            others.append(word)
    return flags, others


def given(flags: Sequence[tuple[str, str]], *names: str) -> list[str]:
    return [value for name, value in flags if name in names]
