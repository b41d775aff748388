"""What is known about a patch before it runs."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    REFUSE = "refuse"
    HOLD = "hold"
    """Not pushed until a maintainer approves this exact patch."""


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    path: str
    detail: str
