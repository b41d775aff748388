"""Finds the pytest runs that a test started, whose failures are that test's output."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_TOTALS = re.compile(
    r"(?P<ruled>=++ )?(?:no tests ran|\d++ [a-z]++.*) in [\d.]++(?:s| seconds)"
    r"(?: \([\d:]++\))?(?: =++)?$"
)
_SECTION = re.compile(r"=++ (FAILURES|ERRORS) =")


@dataclass
class _Run:
    start: int
    quiet: bool
    """With `-q` a run has no opening line, and no rule around its totals."""
    sections: dict[str, int] = field(default_factory=dict)
    captured: int = 0
    inner: list[range] = field(default_factory=list)

    def is_past(self, section: str) -> bool:
        """A run prints ERRORS and then FAILURES, once each."""
        return bool(self.captured and self.sections.keys() & {"FAILURES", section})


def nested_runs(lines: Sequence[str]) -> Iterator[range]:
    """Only inside a run that ends: what follows a run that crashed is the next run."""
    runs: list[_Run] = []
    for i, line in enumerate(lines):
        if "= test session starts =" in line:
            runs.append(_Run(i, quiet=False))
        elif line.startswith("=") and (section := _SECTION.match(line)):
            if not runs or runs[-1].is_past(section[1]):
                runs.append(_Run(runs[-1].captured + 1 if runs else i, quiet=True))
            runs[-1].sections.setdefault(section[1], i)
        elif not runs:
            continue
        elif line.startswith("-") and "- Captured " in line[:80]:
            runs[-1].captured = i
        elif " in " in line and (totals := _TOTALS.match(line[:200])):
            run = runs[-1]
            if totals["ruled"] or (run.quiet and re.search("failed|error", line)):
                yield from runs.pop().inner
                if runs:
                    runs[-1].inner.append(range(run.start, i + 1))
            elif run.sections and not run.captured and not run.quiet:
                # With `-s`, a quiet inner run prints before the outer one has reported anything.
                run.inner.append(range(min(run.sections.values()), i + 1))
                run.sections.clear()
