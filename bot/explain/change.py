"""What a patch changes: in a line, as a diff, and in the ways that a reviewer must not miss."""

import re

from bot.domain.attempt import Attempt, Proposal, Verdict
from bot.domain.case import Case, Outcome
from bot.domain.paths import is_test
from bot.explain.document import (
    Block,
    Code,
    Fold,
    Line,
    Listing,
    joined,
    labelled,
    sentence,
    titled,
)

SMALL_LINES = 24
"""A diff of this many lines, its context included, fits a phone's screen."""
_PROSE = (".md", ".markdown", ".rst", ".adoc")


def shown(case: Case) -> Attempt | None:
    """The patch that a person is asked to judge: proven, held, or offered untested."""
    is_open = case.last is not None and case.last.verdict in (Verdict.HELD, Verdict.UNVERIFIED)
    return case.last if case.proven or is_open or case.outcome is Outcome.SUGGESTED else None


def _steps(case: Case) -> list[Proposal]:
    return case.proposals(len(case.attempts) - 1) if shown(case) else []


def is_test_update(case: Case) -> bool:
    return any(step.flags for step in _steps(case))


def code_beside_tests(case: Case) -> list[str]:
    """The files of a test update that are neither tests nor prose."""
    steps = _steps(case) if is_test_update(case) else []
    flagged = {flag.path for step in steps for flag in step.flags}
    paths = dict.fromkeys(path for step in steps for path in step.paths)
    return [p for p in paths if not (p in flagged or is_test(p) or p.lower().endswith(_PROSE))]


def expectations(case: Case) -> list[Block]:
    """What the tests expected before and after, and the model's reason."""
    steps = _steps(case)
    flags = dict.fromkeys(flag for step in steps for flag in step.flags)
    reasons = dict.fromkeys(sentence(step.reason) for step in steps if step.reason)
    lines: list[Line] = [
        (Code(flag.path), ": ", sentence(update))
        for flag in flags
        for update in flag.detail.splitlines()
    ]
    code = joined([Code(path) for path in code_beside_tests(case)], 8)
    return [
        labelled("It changes code too", code, ".") if code else "",
        *titled("What changes in the tests", lines),
        labelled("Why", *reasons),
    ]


def what(case: Case) -> Line:
    if not (attempt := shown(case)) or case.outcome is Outcome.MITIGATED:
        return ""
    lines = attempt.proposal.message.strip().splitlines()
    subjects = lines[:1] + [line for line in lines[1:] if line.startswith("Also: ")]
    paths = dict.fromkeys(path for step in _steps(case) for path in step.paths)
    where = ("In ", joined([Code(path) for path in paths]), ".") if paths else ""
    return labelled("Change", *((sentence(subject), " ") for subject in subjects), where)


def side_effects(case: Case) -> list[Line]:
    if not (attempt := shown(case)):
        return []
    proposal = attempt.proposal
    deleted = joined([Code(name) for name in proposal.deleted], 10)
    merge = case.facts.merge if case.facts else None
    is_a_merge = proposal.merged_with and case.subject.number and case.subject.starts_red
    base = Code(merge.branch) if merge else "the base branch"
    return [
        labelled("Deletes", deleted, ".") if deleted else "",
        ("The commit also merges ", base, " into this branch.") if is_a_merge else "",
        *(labelled("Not proved", sentence(gap)) for gap in attempt.unproved),
        labelled(
            "Not proved",
            "that the patch alone mends it, as ",
            base,
            " has moved since the failure.",
        )
        if attempt.newer_base
        else "",
    ]


def diff(case: Case) -> list[Block]:
    """A small one is shown at once. Of a proven patch, the draft shows a large one better."""
    if not (attempt := shown(case)):
        return []
    patch = attempt.proposal.patch
    is_small = bool(patch) and patch.count("\n") <= SMALL_LINES + 4 * patch.count("diff --git")
    if case.proven:
        return [Listing(_without_headers(patch), "diff")] if is_small else []
    is_held = attempt.verdict is Verdict.HELD
    title = "The held patch: not pushed, not tested" if is_held else "The patch: unverified"
    listing: Block = Listing(patch, "diff") if patch else "Its text is no longer stored."
    return [Fold(title, [listing], open=is_small)]


def _without_headers(patch: str) -> str:
    """For reading, not applying. The line above it names a single file already."""
    name = "" if patch.count("\ndiff --git ") == 0 else r"\1\n"
    return re.sub(r"(?m)^diff --git .*\n(?:[a-z].*\n)*--- .*\n(\+\+\+ b/.*)\n", name, patch)
