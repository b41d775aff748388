"""Starts `chronos` commands as processes of their own, without paying each time for imports."""

import multiprocessing
import os
import sys
from pathlib import Path

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    ["pytest", "handlers.commands.serve", "handlers.commands.worker", "openai.resources.chat"]
)


class Forked:
    """The part of Popen that the fleet uses."""

    def __init__(self, argv: list[str], environment: dict[str, str], log: Path) -> None:
        self._process = _context.Process(target=_become, args=(argv, environment, log), daemon=True)
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill
        self.terminate = self._process.terminate

    def wait(self, timeout: float) -> int | None:
        self._process.join(timeout)
        return self._process.exitcode


def _become(argv: list[str], environment: dict[str, str], log: Path) -> None:
    from handlers.cli import main

    os.chdir(log.parent)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.argv = ["chronos", *argv]
    sys.exit(main())
