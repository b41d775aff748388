"""The model's `run` tool: a command on a copy of the code, which is then thrown away."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.domain.case import Case
from bot.domain.command import Asker
from bot.reasoning.edits import Edit, apply_edits
from bot.reasoning.idea import Unusable
from bot.reasoning.submission import Arguments, Several, parse_arguments
from bot.reasoning.templates import render
from bot.reasoning.workspace import Workspace
from bot.signals.redaction import redact
from sandbox.patches import to_diff
from sandbox.repository import Change, GitError

MOST_RUNS = 6
"""In one attempt, where a run's result comes at once."""
_LONGEST_COMMAND = 4000
_LARGEST_SHOWN_FILE = 200_000


@dataclass(frozen=True)
class Ran:
    exit_code: int
    output: str
    changes: tuple[Change, ...] = ()
    """What the command changed in the files that it was given."""
    problem: str = ""
    """Why it did not start or finish, such as a time limit."""


Runner = Callable[[str, Sequence[Change]], Awaitable[Ran]]
"""Runs a shell command, for a bounded time, on the case's base with these changes."""


class _Run(Arguments):
    command: str
    edits: Several[Edit] = ()


class RunTool:
    def __init__(self, runner: Runner, workspace: Workspace, base: str) -> None:
        self._runner = runner
        self._workspace = workspace
        self._base = base
        self._runs: list[tuple[str, Ran]] = []
        """The commit that each run started from, and what came of it."""

    async def run(self, arguments: str) -> str:
        wanted = _checked(arguments)
        if len(self._runs) >= MOST_RUNS:
            return f"Not run: all {MOST_RUNS} runs are used."
        start, changes = await asyncio.to_thread(self._with_edits, wanted.edits)
        ran = await self._runner(wanted.command, changes)
        self._runs.append((start, ran))
        return await asyncio.to_thread(_report, len(self._runs), ran)

    def commit_after(self, number: int) -> str:
        """A commit of the files as that run left them."""
        if not 1 <= number <= len(self._runs):
            raise Unusable(f"The patch builds on run {number}, and there is no such run.")
        start, ran = self._runs[number - 1]
        if ran.problem:
            raise Unusable(f"The patch builds on run {number}, which did not finish.")
        try:
            return self._workspace.commit(ran.changes, on=start)
        except GitError as error:
            raise Unusable(str(error)) from None

    def _with_edits(self, edits: Sequence[Edit]) -> tuple[str, list[Change]]:
        workspace = self._workspace
        start = workspace.commit(apply_edits(workspace, edits), on=workspace.sha)
        return start, workspace.repo.changes(self._base, start)


def command_for_later(arguments: str, case: Case) -> str:
    """The command of a run that ends the attempt, and whose result the next attempt gets."""
    wanted = _checked(arguments)
    if wanted.edits:
        raise Unusable("A run here takes no edits. The command itself can write files.")
    earlier = (run for run in case.commands if run.asker is Asker.MODEL and run.result)
    if any(
        (run.fixer.command, run.base, run.builds_on) == (wanted.command, case.base, case.kept)
        for run in earlier
    ):
        raise Unusable("The model asked again for a command whose result it was shown.")
    return wanted.command


def _checked(arguments: str) -> _Run:
    wanted = parse_arguments(_Run, arguments)
    command = wanted.command
    if not command.strip() or len(command) > _LONGEST_COMMAND or "\0" in command:
        raise Unusable(f"A command must be text of 1 to {_LONGEST_COMMAND} characters.")
    if redact(command) != command:
        raise Unusable("The command holds what looks like a secret.")
    return wanted


def _report(number: int, ran: Ran) -> str:
    sides = {change: (change.before or b"") + (change.after or b"") for change in ran.changes}
    readable = [c for c, data in sides.items() if len(data) < _LARGEST_SHOWN_FILE and 0 not in data]
    paths = [change.path for change in ran.changes]
    return render("run", number=number, ran=ran, paths=paths, diff=to_diff(readable[:20]))
