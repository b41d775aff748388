"""The way from the symptom to the cause, and what the log said."""

from dataclasses import dataclass

from bot.domain.attempt import Hypothesis
from bot.domain.case import Case
from bot.domain.failure import Category
from bot.domain.subject import Kind
from bot.explain import links, summary
from bot.explain.document import (
    Block,
    Code,
    Fold,
    Items,
    Line,
    Listing,
    Picture,
    count,
    joined,
    labelled,
    sentence,
    titled,
)

_PLACES = 5
_LOG_LINES = 15
_LOG_CHARACTERS = 1000


@dataclass(frozen=True)
class _Step:
    words: Line
    path: str = ""
    line: int = 0


def chain(case: Case) -> Fold:
    hypothesis = summary.leading(case)
    blocks: list[Block]
    if hypothesis and hypothesis.chain:
        steps = _argued(case, hypothesis)
        blocks = [Items([step.words for step in steps], numbered=True), *_picture(steps)]
    else:
        trace = _traced(case)
        is_stack = case.failure is not None and case.failure.category is Category.TEST
        blocks = [
            *titled("Where it failed", [step.words for step in trace]),
            *_picture(trace[::-1] if is_stack else []),  # a compiler's places form no chain
            *titled("Most suspect code", _suspects(case)),
        ]
    return Fold("Chain of evidence", [*blocks, *context(case)])


def log(case: Case) -> Fold:
    """An excerpt puts the cause first, so its start is enough. An issue is not read back."""
    if not (failure := case.failure) or case.subject.kind is Kind.ISSUE:
        return Fold("Log", [])
    start = "".join(failure.excerpt.splitlines(keepends=True)[:_LOG_LINES])
    has_a_name = failure.step.removeprefix("Run ") not in ("", failure.command)
    return Fold(
        "Log",
        [
            failing(failure.failing_tests, limit=5),
            labelled("Step", Code(failure.step)) if has_a_name else "",
            _command(failure.command.strip()),
            Listing(failure.excerpt, room=min(len(start), _LOG_CHARACTERS)),
        ],
    )


def _command(script: str) -> Block:
    """A span would join a script's lines into one command."""
    if "\n" in script:
        return Listing(script, "sh", room=_LOG_CHARACTERS)
    return labelled("Command", Code(script)) if script else ""


def failing(tests: tuple[str, ...], limit: int) -> Line:
    return labelled("Failing", joined([Code(test) for test in tests], limit))


def context(case: Case) -> list[Line]:
    """What comparing runs and commits showed."""
    if not (diagnosis := case.diagnosis):
        return []
    lines: list[Line] = [sentence(note) for note in diagnosis.failure.notes[:_PLACES]]
    if green := diagnosis.last_green:
        changed = f"{count(len(diagnosis.changed), 'file')} changed"
        since = (", with ", links.comparison(case, changed, green, case.base), " since")
        start = "Branched from " if diagnosis.only_branched else "Last green on "
        lines.append((start, links.commit(case, green), since if diagnosis.changed else "", "."))
    if diagnosis.ahead:
        ahead = joined([links.pull(case, number) for number in diagnosis.ahead])
        lines.append(("Ahead of it in the queue: ", ahead, "."))
    if aftermath := diagnosis.aftermath:
        earlier = links.link(case, "an earlier change by Chronos", aftermath.precedent.url)
        lines.append(("This follows ", earlier, ". ", sentence(aftermath.link)))
    return lines


def _argued(case: Case, hypothesis: Hypothesis) -> list[_Step]:
    steps = []
    for link in hypothesis.chain:
        if link.path:
            where = links.source(
                case, link.path, link.line, _commit_of(case, hypothesis, link.path)
            )
        else:
            where = _log_of(case, link.quote)
        quote = (": ", Code(link.quote)) if link.quote.strip() else ""
        steps.append(_Step((sentence(link.claim), " ", where, quote), link.path, link.line))
    return steps


def _commit_of(case: Case, hypothesis: Hypothesis, path: str) -> str:
    """The commit in which the quoted line was checked, which the base may since have left."""
    test = case.reproduction
    if test and path in test.proposal.paths and hypothesis not in test.proposal.hypotheses:
        return test.proposal.sha
    bases = (
        a.proposal.base for a in reversed(case.attempts) if hypothesis in a.proposal.hypotheses
    )
    return next(bases, case.base)


def _log_of(case: Case, quote: str) -> Line:
    """The run that printed this. It can be a later one, such as a logging probe's."""
    checks = case.targets
    if not (case.failure and quote in case.failure.excerpt):
        later = (a.checks for a in case.attempts if a.failure and quote in a.failure.excerpt)
        checks = next(later, checks)
    if checks:
        return links.run(case, "In the log", checks[0])
    return "In the log" if case.subject.starts_red else "In the report"


def _traced(case: Case) -> list[_Step]:
    frames = case.failure.frames if case.failure else ()
    return [
        _Step(
            (
                links.source(case, frame.path, frame.line, case.base),
                (" in ", Code(frame.symbol)) if frame.symbol else "",
                (": ", Code(frame.message)) if frame.message else "",
            ),
            frame.path,
            frame.line,
        )
        for frame in [frame for frame in frames if links.is_inside(frame.path)][:_PLACES]
    ]


def _suspects(case: Case) -> list[Line]:
    return [
        (
            links.source(case, suspect.path, suspect.line, case.base),
            (" in ", Code(suspect.symbol)) if suspect.symbol else "",
            (": ", " → ".join(suspect.trail)) if suspect.trail else "",
        )
        for suspect in (case.diagnosis.suspects[:_PLACES] if case.diagnosis else ())
    ]


def _picture(steps: list[_Step]) -> list[Block]:
    if len({step.path for step in steps if step.path}) < 2:
        return []
    names = ("/".join(step.path.split("/")[-2:]) or "the log" for step in steps)
    lines = (f", line {step.line}" if step.path and step.line else "" for step in steps)
    return [Picture([name + line for name, line in zip(names, lines, strict=True)])]
