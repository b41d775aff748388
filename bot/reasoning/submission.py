"""The arguments of `submit` and `abstain`, checked and turned into an idea."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, field_validator, model_validator

from bot.domain.attempt import Hypothesis, Link, Nature, Purpose
from bot.domain.case import Case
from bot.lint import lint
from bot.reasoning.edits import Edit, apply_edits
from bot.reasoning.idea import Idea, Unusable
from bot.reasoning.quotes import verified
from bot.reasoning.workspace import Workspace
from bot.signals.redaction import redact
from sandbox.repository import Change

_MOST_HYPOTHESES = 5
_MOST_LINKS = 8
_LONGEST_PROSE = 1000


class Arguments(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _lenient(cls, value: Any) -> Any:
        return _without_nulls(value)


class Step(Arguments):
    claim: str = ""
    quote: str = ""
    path: str = ""
    line: int = 0


class Guess(Arguments):
    cause: str
    chain: Sequence[Step] = ()
    prediction: str = ""
    nature: Nature = Nature.LOGIC

    @field_validator("nature", mode="before")
    @classmethod
    def _known(cls, value: object) -> str:
        name = str(value).lower().replace(" ", "_")
        return name if name in set(Nature) else Nature.LOGIC


class Submission(Arguments):
    hypotheses: Sequence[Guess]
    edits: Sequence[Edit]
    message: str = ""
    test: str = ""


class Abstention(Arguments):
    reason: str
    hypotheses: Sequence[Guess] = ()
    question: str = ""


_Kind = TypeVar("_Kind", bound=Arguments)


def parse_arguments(kind: type[_Kind], arguments: str) -> _Kind:
    try:
        return kind.model_validate_json(arguments)
    except ValidationError as error:
        faults = [f"{json.dumps(e['loc'])}: {e['msg']}" for e in error.errors()[:4]]
        raise Unusable("\n".join(["A tool call's arguments were malformed.", *faults])) from None


def submitted(submission: Submission, workspace: Workspace, case: Case, purpose: Purpose) -> Idea:
    if not submission.hypotheses:
        raise Unusable("The patch came with no hypothesis.")
    best = submission.hypotheses[0]
    if purpose is Purpose.REPRODUCTION and not (
        submission.test.strip() and best.prediction.strip()
    ):
        raise Unusable("The test came without its name, or the text that its failure will print.")
    changes = apply_edits(workspace, submission.edits)
    _check(changes, case)
    return Idea(
        hypotheses=_hypotheses(submission.hypotheses, workspace, case),
        changes=changes,
        message=_prose(submission.message or best.cause, 4 * _LONGEST_PROSE),
        test=_prose(submission.test) if purpose is Purpose.REPRODUCTION else "",
        problem="" if changes else "The model's patch changes nothing.",
    )


def abstained(abstention: Abstention, workspace: Workspace, case: Case) -> Idea:
    if not abstention.reason.strip():
        raise Unusable("The model abstained with no reason.")
    return Idea(
        hypotheses=_hypotheses(abstention.hypotheses, workspace, case),
        abstention=_prose(abstention.reason),
        question=_prose(abstention.question),
    )


def _check(changes: Sequence[Change], case: Case) -> None:
    """Slips that the model can mend at once. The controller judges everything else."""
    for change in changes:
        if change.path in case.frozen_paths:
            raise Unusable(f"The patch changes `{change.path}`, the frozen reproducing test.")
    for finding in lint(changes):
        if finding.rule == "syntax":
            raise Unusable(f"`{finding.path}`: {finding.detail}")


def _hypotheses(
    guesses: Sequence[Guess], workspace: Workspace, case: Case
) -> tuple[Hypothesis, ...]:
    hypotheses = []
    for guess in guesses[:_MOST_HYPOTHESES]:
        links = [Link(_prose(s.claim), s.quote, s.path, s.line) for s in guess.chain[:_MOST_LINKS]]
        chain = tuple(found for link in links if (found := verified(link, workspace, case)))
        cause, prediction = _prose(guess.cause), _prose(guess.prediction)
        hypotheses.append(
            Hypothesis(cause, chain, len(links) - len(chain), prediction, guess.nature)
        )
    return tuple(hypotheses)


def _without_nulls(value: Any) -> Any:
    """Models write null for what they mean to leave out."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _prose(text: str, most: int = _LONGEST_PROSE) -> str:
    return redact(text).strip()[:most]
