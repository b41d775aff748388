"""All that a failing step printed, of which a Failure keeps only an excerpt."""

from pathlib import Path

from bot.signals.logs.steps import failed_steps
from bot.signals.logs.text import read

LONGEST = 2_000_000
LONGEST_LINE = 500


def step_output(log: Path) -> str:
    """With what the step before it printed, if it says next to nothing itself."""
    with log.open("rb") as stream:
        steps, around = failed_steps(read(stream).lines)
    lines = [line for line in steps[0].lines if not line.startswith("##[error]Process completed")]
    lines = lines if any(lines) else around
    return "\n".join(line[:LONGEST_LINE].removeprefix("##[error]") for line in lines)[:LONGEST]
