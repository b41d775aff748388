"""The arguments of `submit` and `abstain`, checked and turned into an idea."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError, field_validator

from bot.domain.attempt import Hypothesis, Link, Nature, Purpose
from bot.domain.case import Case
from bot.lint import lint
from bot.reasoning.edits import Edit, apply_edits
from bot.reasoning.idea import Idea, Unusable
from bot.reasoning.quotes import verified
from bot.reasoning.workspace import Workspace, normal_path
from bot.signals.redaction import redact
from sandbox.repository import Change

_MOST_HYPOTHESES = 5
_MOST_LINKS = 8
_LONGEST_PROSE = 1000


def _decoded(value: Any) -> Any:
    """JSON text as its value. A raw line break in a string is taken for what it is."""
    if not isinstance(value, str):
        return value
    try:
        decoded = json.loads(value, strict=False)
        json.dumps(decoded, ensure_ascii=False).encode()  # half a surrogate pair is no text
        return _without_nulls(_decoded(decoded))
    except (ValueError, RecursionError):
        return value


def _as_list(value: Any) -> Any:
    """Models encode a list or its items once too often, or give one item for a list."""
    value = _decoded(value)
    items = [value] if isinstance(value, dict) else value
    return [_decoded(item) for item in items] if isinstance(items, list) else items


_Item = TypeVar("_Item")
Several = Annotated[Sequence[_Item], BeforeValidator(_as_list)]


class Arguments(BaseModel):
    """The arguments of a tool call. Odd JSON is accepted where it can mean only one thing."""


class Step(Arguments):
    claim: str = ""
    quote: str = ""
    path: str = ""
    line: int = 0


class Guess(Arguments):
    cause: str
    chain: Several[Step] = ()
    prediction: str = ""
    nature: Nature = Nature.LOGIC

    @field_validator("nature", mode="before")
    @classmethod
    def _known(cls, value: object) -> str:
        name = str(value).lower().replace(" ", "_")
        return name if name in set(Nature) else Nature.LOGIC


class Submission(Arguments):
    hypotheses: Several[Guess]
    edits: Several[Edit]
    message: str = ""
    test: str = ""
    reason: str = ""
    keep_run: int = 0


class Abstention(Arguments):
    reason: str
    hypotheses: Several[Guess] = ()
    question: str = ""
    forbidden: str = ""


_Kind = TypeVar("_Kind", bound=Arguments)


def parse_arguments(kind: type[_Kind], arguments: str) -> _Kind:
    try:
        return kind.model_validate(_decoded(arguments))
    except ValidationError as error:
        faults = [f"{json.dumps(e['loc'])}: {e['msg']}" for e in error.errors()[:4]]
        raise Unusable("\n".join(["A tool call's arguments were malformed.", *faults])) from None


def submitted(
    submission: Submission, workspace: Workspace, case: Case, purpose: Purpose, start: str
) -> Idea:
    """`start` is the commit that the edits apply to: the workspace's, or what a run made of it."""
    if not submission.hypotheses:
        raise Unusable("The patch came with no hypothesis.")
    best = submission.hypotheses[0]
    if purpose is Purpose.REPRODUCTION and not (
        submission.test.strip() and best.prediction.strip()
    ):
        raise Unusable("The test came without its name, or the text that its failure will print.")
    changes = apply_edits(replace(workspace, sha=start), submission.edits)
    if start != workspace.sha:
        changes = tuple(workspace.repo.changes(workspace.sha, workspace.commit(changes, on=start)))
    _check_syntax(changes)
    return Idea(
        hypotheses=_hypotheses(submission.hypotheses, workspace, case),
        changes=changes,
        message=_prose(submission.message or best.cause, 4 * _LONGEST_PROSE),
        test=_prose(submission.test) if purpose is Purpose.REPRODUCTION else "",
        reason=_prose(submission.reason),
        problem="" if changes else "The model's patch changes nothing.",
    )


def abstained(abstention: Abstention, workspace: Workspace, case: Case) -> Idea:
    if not abstention.reason.strip():
        raise Unusable("The model abstained with no reason.")
    return Idea(
        hypotheses=_hypotheses(abstention.hypotheses, workspace, case),
        abstention=_prose(abstention.reason),
        question=_prose(abstention.question),
        forbidden=normal_path(_prose(abstention.forbidden, 300)),
    )


def _check_syntax(changes: Sequence[Change]) -> None:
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
