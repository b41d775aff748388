"""What is known about a patch before it runs."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    REFUSE = "refuse"
    HOLD = "hold"
    """Not pushed until a maintainer approves this exact patch."""
    FLAG = "flag"
    """Pushed and tested, but called a test update and never a fix."""


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    path: str
    detail: str
    goes_back: bool = False
    """A hold for checking less. The model is told first, and has to give a reason to go on."""
