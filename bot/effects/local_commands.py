"""Runs fixers, and the model's commands, in the sandbox of `chronos fix`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bot.domain.command import CommandError, CommandResult, CommandRun, Fixer
from bot.domain.failure import Failure
from bot.domain.policy import Policy, is_named
from bot.effects.local_ci import CHECK
from bot.fixers.choice import fixer_of_steps
from bot.fixers.files import Files
from bot.fixers.jobs import Step
from bot.fixers.results import Leftovers, changes_of, judge
from bot.fixers.step_output import step_output
from bot.reasoning import Ran
from sandbox.isolation import Sandbox, SandboxError
from sandbox.repository import AUTHOR, Change, GitError, Repository

MODEL_SECONDS = 120
TO_INSTALL = "Install it, and put it on your PATH."
NEEDS_NETWORK = "A lock file usually needs the network, which `--network` opens."


def configured_fixer(policy: Policy) -> str:
    return next((text for name, text in policy.fixers.items() if is_named(CHECK, [name])), "")


class LocalCommands:
    """Runs block the main thread, where a signal can end them."""

    def __init__(
        self, repo: Repository, sandbox: Sandbox, policy: Policy, on_run: Callable[[], None]
    ) -> None:
        self._repo, self._sandbox, self._policy, self._on_run = repo, sandbox, policy, on_run
        self._fixers: dict[Path, Fixer | None] = {}
        self.result: CommandResult | None = None
        self.changes: Sequence[Change] = ()
        """With `result`, what came of the last `run`."""

    def fixer(self, sha: str, failure: Failure, log: Path) -> Fixer | None:
        """The test command stands for the failing step."""
        if log not in self._fixers:
            step, files = (
                Step(self._sandbox.command, self._sandbox.subfolder),
                Files.of(self._repo, sha),
            )
            configured = configured_fixer(self._policy)
            self._fixers[log] = fixer_of_steps([step], failure, step_output(log), files, configured)
        return self._fixers[log]

    def run(self, run: CommandRun, sha: str) -> None:
        self._on_run()
        fixer = run.fixer
        try:
            ended, diff = self._sandbox.capture(sha, fixer.command, fixer.folder)
        except SandboxError as error:
            raise CommandError(str(error)) from error
        left = Leftovers(ended.exit_code, ended.log.read_text(errors="replace"), diff)
        result = judge(run, left, self._policy.protected_paths, TO_INSTALL)
        try:
            self.changes = changes_of(self._repo, sha, diff, fixer.paths) if result.changed else ()
        except CommandError as error:
            result = replace(result, changed=False, problem=str(error))
        if result.problem and fixer.needs_network and not self._sandbox.network:
            result = replace(result, problem=f"{result.problem} {NEEDS_NETWORK}")
        self.result = result

    async def for_model(self, base: str, command: str, changes: Sequence[Change]) -> Ran:
        """The model's `run` tool. It never has the network."""
        if self._sandbox.limitation:
            return Ran(1, "", problem="There is no sandbox on this machine, so nothing can be run.")
        try:
            sha = self._repo.write(base, changes, "Try", AUTHOR) if changes else base
            ended, diff = self._sandbox.capture(sha, command, "", MODEL_SECONDS, offline=True)
        except GitError as error:
            return Ran(1, "", problem=str(error))
        ran = Ran(ended.exit_code, ended.log.read_text(errors="replace"))
        if ended.timed_out:
            return replace(ran, problem="The command did not finish in time, and was stopped.")
        try:
            return replace(ran, changes=tuple(changes_of(self._repo, sha, diff)))
        except CommandError as error:
            return replace(ran, problem=str(error))
