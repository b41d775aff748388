"""How far a patch with these findings could get."""

from collections.abc import Iterable
from enum import StrEnum

from bot.domain.patch import Finding, Severity


class Result(StrEnum):
    PASSED = "passed"
    FLAGGED = "flagged"
    HELD = "held"
    REFUSED = "refused"


RESULTS = {
    Severity.REFUSE: Result.REFUSED,
    Severity.HOLD: Result.HELD,
    Severity.FLAG: Result.FLAGGED,
}
"""The gravest comes first."""


def result_of(findings: Iterable[Finding]) -> Result:
    present = {finding.severity for finding in findings}
    return next((result for each, result in RESULTS.items() if each in present), Result.PASSED)
