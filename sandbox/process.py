"""Runs one process tree to its end or its deadline, with its output in a capped file."""

import os
import selectors
import signal
import subprocess
import time
import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

LOG_LIMIT = 32 * 2**20
TIMED_OUT = 124  # as timeout(1) exits


@dataclass(frozen=True)
class Result:
    exit_code: int
    log: Path
    timed_out: bool


def run(
    argv: Sequence[str], variables: Mapping[str, str], log: Path, errors: Path, timeout: float
) -> Result:
    """Standard output goes to `log` and standard error to `errors`. Nothing is left running."""
    mark = uuid.uuid4().hex
    deadline = time.monotonic() + timeout
    with (
        errors.open("wb") as stderr,
        subprocess.Popen(
            argv,
            env={**variables, "CHRONOS_RUN": mark},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        ) as process,
    ):
        try:
            _record(_output(process, deadline), log)
            code = process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            with log.open("a") as file:
                file.write(f"\nError: the command timed out after {timeout:g} seconds.\n")
            return Result(TIMED_OUT, log, timed_out=True)
        finally:
            _kill_tree(process.pid, mark)
    return Result(code if code >= 0 else 128 - code, log, timed_out=False)


def _output(process: subprocess.Popen[bytes], deadline: float) -> Iterator[bytes]:
    assert process.stdout
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while (now := time.monotonic()) < deadline:
            if process.poll() is not None:
                # A child in the background may hold the pipe open for ever.
                deadline = min(deadline, now + 0.5)
            if selector.select(0.05):
                if not (chunk := os.read(process.stdout.fileno(), 2**16)):
                    return
                yield chunk


def _record(chunks: Iterable[bytes], log: Path) -> None:
    """Keeps both ends of an overlong output: test runners put their summary last."""
    half = LOG_LIMIT // 2
    tail: deque[bytes] = deque()
    held = dropped = 0
    with log.open("wb") as file:
        for chunk in chunks:
            if file.tell() < half:
                file.write(chunk)
                continue
            tail.append(chunk)
            held += len(chunk)
            while held > half:
                size = len(tail.popleft())
                held, dropped = held - size, dropped + size
        if dropped:
            file.write(f"\n[{dropped} bytes of output left out]\n".encode())
        file.writelines(tail)


def _kill_tree(group: int, mark: str) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    # A daemon leaves the process group, but keeps its environment.
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"CHRONOS_RUN={mark}".encode() in (process / "environ").read_bytes():
                os.kill(int(process.name), signal.SIGKILL)
