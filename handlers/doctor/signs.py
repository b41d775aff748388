"""What a check finds, and how that is printed."""

from dataclasses import dataclass
from enum import StrEnum

from bot.explain.defusing import clean_line


class Health(StrEnum):
    OK = "ok"
    NOTE = "note"
    """Chronos works, but does less, or less safely."""
    FAULT = "FAULT"


@dataclass(frozen=True)
class Sign:
    health: Health
    text: str
    cure: str = ""


def show(part: str, signs: list[Sign]) -> int:
    """Returns the number of faults."""
    for sign in signs:
        print(f"{sign.health:6} {part:9} {clean_line(sign.text, 600)}", flush=True)
        if sign.cure:
            print(f"{'':16} -> {clean_line(sign.cure, 600)}")
    return sum(sign.health is Health.FAULT for sign in signs)
