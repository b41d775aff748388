"""Time and memory of `chronos triage` on large logs, against grep on the same file.

    python benchmarks/triage_speed.py LOGS

LOGS is a folder of real `*.log.gz` files, which are joined and repeated up to each size.
Times are CPU seconds. The exit status is 1 when a target is missed.
"""

import argparse
import gzip
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import count, cycle
from pathlib import Path

MB = 1_000_000
TRIAGE = [str(Path(sys.executable).with_name("chronos")), "triage", "--json"]
GREP = ["grep", "-ciE", "error|fail"]
# Each is repeated along a line, which is where a careless pattern backtracks.
UNITS = [
    *("a", " ", "_ ", "a.", "a/", "1", "1:", "a > ", "a::a[", "\x1b[", "\t", "(", '"', "-", "`"),
    *("Error", "error: ", "FAILED ", "at a", "1 failed ", "a:1:1: ", "token=", "://a:", "eyJ"),
]
OPENINGS = ["", "error: ", "FAILED a::", "  at ", "____ ", "E   ", "  1:1  error  Replace `"]


def measure(command: list[str], log: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes. The output is read, or grep would stop at its first match."""
    with subprocess.Popen([*command, str(log)], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        answer = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    if not answer:
        raise SystemExit(f"{command[0]} gave no answer")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def write(log: Path, pieces: Iterable[bytes], size: int) -> None:
    with log.open("wb") as file:
        for piece in pieces:
            file.write(piece[: size - file.tell()])
            if file.tell() >= size:
                return


def odd_lines(unit: str) -> Iterator[bytes]:
    """No two alike, so that no cache hides the cost."""
    widths = random.Random(0)
    for number, opening in zip(count(), cycle(OPENINGS)):
        width = widths.choice((100, 400, 4000))
        yield f"{opening}{unit * (width // len(unit))}{number}\n".encode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    real = sorted(parser.parse_args().logs.glob("*.log.gz"))
    if not real:
        parser.error("the folder holds no *.log.gz file")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "large.log")
        seconds, memory, baseline = {}, 0.0, 0.0
        for size in (10, 30, 100):
            write(log, (gzip.decompress(path.read_bytes()) for path in cycle(real)), size * MB)
            # In turns, so that a busy spell of the machine slows both.
            runs = [(measure(TRIAGE, log), measure(GREP, log)) for _ in range(5)]
            seconds[size], memory = min(ours for ours, _ in runs)
            baseline, _ = min(greps for _, greps in runs)
            ratio = seconds[size] / baseline
            print(
                f"{size:3} MB of logs: {seconds[size]:.2f} s, {ratio:.1f} x grep, {memory:.0f} MB"
            )
        shapes = {
            "one line": (cycle([b"error " * 10_000]), 100),
            "empty lines": (cycle([b"\n" * 10_000]), 100),
            "a failure a line": ((b"FAILED t.py::test_%x\n" % n for n in count()), 100),
            **{repr(unit): (odd_lines(unit), 2) for unit in UNITS},
        }
        worst = 0.0
        for name, (pieces, size) in shapes.items():
            write(log, pieces, size * MB)
            taken, peak = measure(TRIAGE, log)
            worst, memory = max(worst, taken / seconds[100]), max(memory, peak)
            print(f"{size:3} MB of {name}: {taken:.2f} s, {peak:.0f} MB")
    print(f"the worst shape takes {worst:.1f} x the time of 100 MB of logs")
    linear = seconds[100] <= 10 * seconds[10]
    return 0 if seconds[100] <= 10 * baseline and memory < 200 and linear and worst < 5 else 1


if __name__ == "__main__":
    sys.exit(main())
