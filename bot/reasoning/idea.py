"""What the model made of a case."""

from dataclasses import dataclass

from bot.domain.attempt import Hypothesis
from sandbox.repository import Change


@dataclass(frozen=True)
class Idea:
    """Has changes, a problem, an abstention or a command. Its fields are as in a `Proposal`."""

    hypotheses: tuple[Hypothesis, ...] = ()
    changes: tuple[Change, ...] = ()
    message: str = ""
    test: str = ""
    problem: str = ""
    abstention: str = ""
    question: str = ""
    forbidden: str = ""
    command: str = ""
    reason: str = ""
    """Why the model holds that changing a test, or checking less, is the honest way."""
    notes: tuple[str, ...] = ()


class Unusable(Exception):
    """A reply that the model can mend. The first line says why, and the rest helps it to."""
