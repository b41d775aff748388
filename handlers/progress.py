"""What `chronos fix` is doing, live on standard error."""

from typing import Self

from rich.console import Console
from rich.text import Text

from bot.domain.attempt import Verdict
from bot.domain.case import Case, Phase

MARKS = {Verdict.GREEN: ("✓", "green"), Verdict.RED: ("✗", "red"), Verdict.REFUSED: ("✗", "yellow")}


class Progress:
    """A spinner in a terminal, and in any case one line for each finding."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False)
        self._status = self._console.status("")
        self._doing, self._runs = "Running the test command.", 0
        self._diagnosed, self._attempts_shown = False, 0
        self._announced = ("", 0)

    def __enter__(self) -> Self:
        self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._status.stop()

    def warn(self, text: str) -> None:
        self._line("!", "yellow", text)

    def test_run(self, number: int) -> None:
        self._runs = number
        self._refresh()

    def show(self, case: Case) -> None:
        if case.failure and not self._diagnosed:
            self._diagnosed = True
            self._line("●", "red", case.failure.headline)
        for attempt in case.attempts[self._attempts_shown :]:
            if attempt.verdict in (Verdict.READY, Verdict.PENDING):
                break
            self._attempts_shown += 1
            proposal = attempt.proposal
            what = (
                f"revert of {len(proposal.hunks)} hunk(s)" if proposal.hunks else proposal.strategy
            )
            self._line(*MARKS.get(attempt.verdict, ("·", "dim")), f"{what}: {attempt.lesson}")
        self._announce_work(case)
        self._doing = "Testing a patch." if case.trial else case.reason or self._doing
        self._refresh()

    def _announce_work(self, case: Case) -> None:
        """The model or a fixer can take minutes, and only a terminal shows the spinner."""
        is_slow = case.command or (case.busy and case.phase is Phase.INVESTIGATING)
        work = case.reason, case.attempt_count + len(case.commands)
        if is_slow and case.reason and work != self._announced:
            self._announced = work
            self._line("…", "dim", case.reason)

    def _refresh(self) -> None:
        runs = (f" (test runs: {self._runs})", "dim")
        self._status.update(Text.assemble(_printable(self._doing), runs))

    def _line(self, mark: str, style: str, text: str) -> None:
        self._console.print(Text.assemble((f"{mark} ", style), _printable(text)), soft_wrap=True)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text[:400])
