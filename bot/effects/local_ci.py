"""The CI of `chronos fix`: the test command, run in the sandbox."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from bot.domain.facts import Check, State, Status, Symptom
from bot.domain.failure import Category, Failure
from bot.signals.logs import Proof, read_log, read_proof
from bot.signals.redaction import redact
from sandbox.isolation import Result as RunResult
from sandbox.isolation import Sandbox
from sandbox.repository import Repository
from sandbox.worktree import is_shallow

HANG_FACTOR, HANG_SECONDS = 10, 30
CHECK = "test command"


class LocalCI:
    """Runs the command once for each tree, unless asked again.

    Runs block the main thread, where a signal can end them.
    """

    def __init__(self, repo: Repository, sandbox: Sandbox, on_run: Callable[[int], None]) -> None:
        self._repo, self._sandbox, self._on_run = repo, sandbox, on_run
        self._results: dict[str, tuple[int, RunResult]] = {}
        self._failures: dict[str, Failure] = {}
        self._slowest_pass = 0.0
        self.runs = 0

    def result(self, sha: str, again: bool = False) -> RunResult:
        tree = self._repo.commit(sha).tree
        if again or tree not in self._results:
            self.count_run()
            # Half of a change can loop for ever. Once a run has passed, a hang is easy to tell.
            usual = self._slowest_pass or math.inf
            began = time.monotonic()
            result = self._sandbox.run(sha, within=max(HANG_SECONDS, HANG_FACTOR * usual))
            self._results[tree] = self.runs, result
            # The first tree is the person's own, whose builds and test results may be cached.
            if result.exit_code == 0 and tree != next(iter(self._results)):
                self._slowest_pass = max(self._slowest_pass, time.monotonic() - began)
        return self._results[tree][1]

    def count_run(self) -> None:
        self.runs += 1
        self._on_run(self.runs)

    def is_green(self, sha: str) -> bool:
        return self.result(sha).exit_code == 0

    def status(self, sha: str, must_pass: tuple[str, ...] = ()) -> Status:
        result, tree = self.result(sha), self._repo.commit(sha).tree
        check = Check(CHECK, State.PASSED, self._results[tree][0], rerunnable=True)
        if self.is_green(sha):
            proof = self._proof(result, must_pass) if must_pass else Proof()
            not_run = proof.shortfall and (
                f"The command passed, but {proof.shortfall}. The failing test may not have run."
            )
            return Status(sha, (check,), tree=tree, unproven_tests=proof.unproven, not_run=not_run)
        failure = self._failures[tree] = self._failure(sha, result)
        check = replace(check, state=State.FAILED, symptom=Symptom.of(failure))
        return Status(sha, (check,), tree=tree, failure=failure)

    def blind_spots(self, sha: str) -> Iterator[str]:
        """Why every commit may look red from here, though one is green for its owner."""
        if self.result(sha).timed_out:
            yield "If the command is only slow, raise CHRONOS_TEST_TIMEOUT."
        if is_shallow(self._repo):
            yield "This clone is shallow: `git fetch --unshallow` brings the rest of its history."
        if self._repo.entry(sha, ".gitmodules"):
            yield "Submodules stay as they are checked out, so a change in one is not searched."
        if not self._sandbox.limitation:
            network = "" if self._sandbox.network else "the network, "
            yield f"The command ran without {network}your variables or your other files."

    def _proof(self, result: RunResult, tests: tuple[str, ...]) -> Proof:
        """Compares with the first run that failed these tests: the base, or a reproduction."""
        failed = (f for f in self._failures.values() if set(tests) <= set(f.failing_tests))
        before = next(failed, None)
        if before:
            before = replace(before, command=self._sandbox.command)
        return read_proof(result.log, tests, before=before)

    def _failure(self, sha: str, result: RunResult) -> Failure:
        folder, command = self._sandbox.subfolder, self._sandbox.command
        failure = read_log(
            result.log, self._repo.files(sha), check=CHECK, folder=folder, command=command
        )
        failure = replace(failure, command=redact(command))
        if folder:
            failure = replace(failure, notes=(*failure.notes, f"The command ran in `{folder}`."))
        if result.timed_out:
            headline = "The command did not finish in time"
            return replace(failure, category=Category.TIMEOUT, headline=headline)
        headline = failure.headline or f"The command exited with status {result.exit_code}"
        return replace(failure, headline=headline, excerpt=failure.excerpt or headline)
