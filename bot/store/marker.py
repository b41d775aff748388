"""The hidden marker that opens Chronos's comments, drafts and issues.

Its key makes posting safe to repeat. It can also carry a slim copy of the case, so that counters
and fingerprints outlive a lost Redis. Only what the App itself wrote is ever read back.
"""

import base64
import re
import zlib
from dataclasses import replace

from bot.domain.attempt import Attempt, Hypothesis, Strategy, Verdict
from bot.domain.case import Case
from bot.domain.facts import Check
from bot.domain.failure import Failure
from bot.domain.fingerprint import Fingerprint
from bot.store import codec

MARKER = re.compile(r"<!-- chronos:(\S+)(?: ([A-Za-z0-9+/=]+))? -->")
LARGEST = 24_000
LARGEST_UNPACKED = 4 << 20


def marked(key: str, text: str, case: Case | None = None) -> str:
    packed = ""
    for keep_patches in (True, False) if case else ():
        assert case
        packed = base64.b64encode(zlib.compress(codec.dumps(_slim(case, keep_patches)))).decode()
        if len(packed) <= LARGEST:
            break
        packed = ""
    return f"<!-- chronos:{' '.join(filter(None, (key, packed)))} -->\n{text}"


def remarked(body: str, case: Case) -> str:
    """The same key and text, carrying this case."""
    return marked(key_of(body), body.partition("-->")[2].lstrip("\r\n"), case)


def key_of(body: str) -> str:
    found = MARKER.match(body)
    return found[1] if found else ""


def case_in(body: str) -> Case | None:
    found = MARKER.match(body)
    if not (found and found[2]):
        return None
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(found[2]), LARGEST_UNPACKED)
        return codec.loads(Case, data)
    except (ValueError, zlib.error, codec.FormatError):
        return None


def _slim(case: Case, keep_patches: bool) -> Case:
    """Without what can be read again from GitHub. It resumes by observing."""
    diagnosis = case.diagnosis and replace(
        case.diagnosis, failure=_slim_failure(case.diagnosis.failure), precedents=(), changed=()
    )
    needed = (case.last, case.reproduction) if keep_patches else ()
    return replace(
        case,
        busy=False,
        facts=None,
        diagnosis=diagnosis,
        diagnosed="",
        report=case.report[: 8000 if keep_patches else 1000],
        regression=case.regression if keep_patches else None,
        targets=_slim_checks(case.targets),
        hypotheses=_slim_hypotheses(case.hypotheses),
        attempts=tuple(_slim_attempt(a, a in needed) for a in case.attempts),
    )


def _slim_attempt(attempt: Attempt, whole: bool) -> Attempt:
    proposal = attempt.proposal
    if not whole:
        proposal = replace(proposal, patch="", hypotheses=_slim_hypotheses(proposal.hypotheses[:1]))
        if proposal.strategy is Strategy.REVERT and attempt.verdict is not Verdict.GREEN:
            proposal = replace(proposal, fingerprint=Fingerprint(proposal.fingerprint.digest))
    return replace(
        attempt,
        proposal=proposal,
        checks=_slim_checks(attempt.checks[:5]),
        failure=attempt.failure and _slim_failure(attempt.failure),
    )


def _slim_failure(failure: Failure) -> Failure:
    return replace(
        failure,
        excerpt=failure.excerpt[:300],
        failing_tests=failure.failing_tests[:20],
        frames=failure.frames[:5],
        suggestions=(),
    )


def _slim_checks(checks: tuple[Check, ...]) -> tuple[Check, ...]:
    return tuple(
        replace(c, symptom=c.symptom and replace(c.symptom, tests=c.symptom.tests[:20]))
        for c in checks
    )


def _slim_hypotheses(hypotheses: tuple[Hypothesis, ...]) -> tuple[Hypothesis, ...]:
    return tuple(replace(hypothesis, chain=()) for hypothesis in hypotheses)
