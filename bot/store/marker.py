"""The hidden marker that opens Chronos's comments, drafts and issues.

Its key makes posting safe to repeat. It can also carry a slim copy of the case, so that counters
and fingerprints outlive a lost Redis. This module is the format. Which copies are believed is
decided in `bot.effects.case_copies`.
"""

import base64
import hmac
import re
import zlib
from dataclasses import dataclass, field, replace

from bot.domain import marks
from bot.domain.attempt import Attempt, Hypothesis, Verdict
from bot.domain.case import Case
from bot.domain.command import CommandRun
from bot.domain.facts import Check
from bot.domain.failure import Failure
from bot.domain.fingerprint import Fingerprint
from bot.domain.marks import Mark
from bot.store import codec

MARKER = re.compile(r"<!-- chronos:(\S+)(?: ([A-Za-z0-9+/=]+))? -->")
LARGEST = 24_000
LARGEST_UNPACKED = 4 << 20


@dataclass(frozen=True)
class Signer:
    """Signs the markers of one repository."""

    secret: str = field(repr=False)
    repo_id: int

    @property
    def id(self) -> bytes:
        """Opens each signature, and tells one made with another secret from a wrong one."""
        return hmac.digest(self.secret.encode(), b"chronos marker signer", "sha256")[:4]

    def sign(self, key: str, data: bytes) -> bytes:
        message = f"chronos marker {self.repo_id} {key} ".encode() + data
        return self.id + hmac.digest(self.secret.encode(), message, "sha256")[:20]


@dataclass(frozen=True)
class Copy:
    """The case in a marker."""

    case: Case
    key: str
    data: bytes
    signature: bytes
    """It follows the compressed case, where a reader that knows no signatures skips it."""

    def is_signed_by(self, signer: Signer) -> bool:
        return hmac.compare_digest(self.signature, signer.sign(self.key, self.data))


def marked(key: str, text: str, case: Case | None = None, signer: Signer | None = None) -> str:
    packed = _packed(key, case, signer) if case else ""
    return f"<!-- chronos:{' '.join(filter(None, (key, packed)))} -->\n{text}"


def key_of(body: str) -> str:
    found = MARKER.match(body)
    return found[1] if found else ""


def text_of(body: str) -> str:
    """What a reader sees."""
    found = MARKER.match(body)
    return body[found.end() :].lstrip("\r\n") if found else body


def copy_in(body: str) -> Copy | None:
    found = MARKER.match(body)
    if not (found and found[2]):
        return None
    try:
        packed, unpacker = base64.b64decode(found[2]), zlib.decompressobj()
        case = codec.loads(Case, unpacker.decompress(packed, LARGEST_UNPACKED))
    except (ValueError, zlib.error, codec.FormatError):
        return None
    signature = unpacker.unused_data
    return Copy(case, found[1], packed.removesuffix(signature), signature)


def case_in(body: str) -> Case | None:
    """What the marker claims, unchecked."""
    copy = copy_in(body)
    return copy.case if copy else None


def _packed(key: str, case: Case, signer: Signer | None) -> str:
    """The fullest copy that fits, or nothing."""
    for whole in _patches_to_keep(case):
        data = zlib.compress(codec.dumps(_slim(case, whole)))
        packed = base64.b64encode(data + (signer.sign(key, data) if signer else b"")).decode()
        if len(packed) <= LARGEST:
            return packed
    return ""


def _patches_to_keep(case: Case) -> list[set[int] | None]:
    """Sets of attempts, from all whose patches are still needed down to none."""
    reproduction = {n for n, attempt in enumerate(case.attempts) if attempt is case.reproduction}
    kept = set(case.steps(case.kept)) | reproduction
    last = set(case.steps(len(case.attempts) - 1 if case.attempts else None))
    alone = [] if case.kept is None else [kept, {case.kept} | reproduction]
    return [kept | last, *alone, None]


def _slim(case: Case, whole: set[int] | None) -> Case:
    """Without what can be read again from GitHub. It resumes by observing.

    The attempts in `whole` keep their patches. None gives the smallest copy.
    """
    diagnosis = case.diagnosis and replace(
        case.diagnosis, failure=_slim_failure(case.diagnosis.failure), precedents=(), changed=()
    )
    # The queued effects are lost with Redis, so the copy must not wait for any of them. A push to
    # an open draft is shown as an overdue task, which the controller repeats.
    is_pushing = bool(case.trial and case.branch_tip not in ("", case.trial.proposal.sha))
    return replace(
        case,
        busy=is_pushing,
        deadline=0 if is_pushing else case.deadline,
        superseded=(),
        done=tuple(mark for mark in case.done if not _is_doubtful_rerun(case, mark)),
        unread=(),
        heard=tuple(reply for reply in case.heard if reply not in case.unread),
        facts=None,
        diagnosis=diagnosis,
        diagnosed="",
        report=case.report[: 1000 if whole is None else 8000],
        regression=None if whole is None else case.regression,
        targets=_slim_checks(case.targets),
        hypotheses=_slim_hypotheses(case.hypotheses),
        attempts=tuple(_slim_attempt(a, n in (whole or ())) for n, a in enumerate(case.attempts)),
        commands=tuple(map(_slim_command, case.commands)),
    )


def _is_doubtful_rerun(case: Case, mark: Mark) -> bool:
    """The marker is written before a re-run starts. One too many is better than none."""
    return bool(case.superseded) and not case.trial and mark.startswith(marks.rerun(""))


def _slim_command(run: CommandRun) -> CommandRun:
    return replace(run, result=run.result and replace(run.result, output=run.result.output[-300:]))


def _slim_attempt(attempt: Attempt, whole: bool) -> Attempt:
    proposal = attempt.proposal
    if not whole:
        hypotheses = _slim_hypotheses(proposal.hypotheses[:1])
        proposal = replace(proposal, patch="", own_patch="", hypotheses=hypotheses)
        if attempt.is_revert and attempt.verdict is not Verdict.GREEN:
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
