"""What a marker keeps of a case, and who can have written it."""

import base64
import random
import zlib
from dataclasses import replace

from bot.control import decide
from bot.domain.attempt import Attempt, Proposal, Purpose, Strategy, Verdict
from bot.domain.events import Woken
from bot.store import marker
from tests.store.samples import a_case

SIGNER = marker.Signer("the App's key", 1)


def an_attempt(patch, builds_on=None):
    proposal = Proposal(Strategy.MODEL, Purpose.FIX, "a" * 40, patch=patch, builds_on=builds_on)
    return Attempt(replace(proposal, own_patch=patch if builds_on else ""), Verdict.RED, 1.0)


def patches_after_a_wipe(*attempts, kept):
    case = marker.case_in(marker.marked("k", "", a_case(attempts=attempts, kept=kept), SIGNER))
    return [attempt.proposal.patch for attempt in case.attempts]


def test_a_signature_holds_for_one_secret_repository_key_and_case():
    body = marker.marked("draft-c1", "Text", a_case(), SIGNER)
    copy = marker.copy_in(body)
    other = marker.copy_in(marker.marked("draft-c1", "Text", a_case(ci_runs=1), SIGNER))

    assert copy.case == a_case()
    assert copy.is_signed_by(SIGNER)
    assert not copy.is_signed_by(replace(SIGNER, repo_id=2))
    assert not copy.is_signed_by(replace(SIGNER, secret="another key"))
    assert not marker.copy_in(body.replace("draft-c1", "draft-c2")).is_signed_by(SIGNER)
    assert not replace(other, signature=copy.signature).is_signed_by(SIGNER)
    assert not marker.copy_in(marker.marked("draft-c1", "Text", a_case())).is_signed_by(SIGNER)


def test_the_kept_patch_and_those_that_it_builds_on_are_in_the_marker():
    attempts = [*map(an_attempt, "ab"), an_attempt("c", 1), an_attempt("d"), an_attempt("e", 2)]

    assert patches_after_a_wipe(*attempts, kept=2) == ["", "b", "c", "", "e"]


def test_the_kept_patch_is_the_last_to_go_when_room_runs_out():
    dice = random.Random(1)
    first, kept, last = (dice.randbytes(11_000).hex() for _ in range(3))
    attempts = an_attempt(first), an_attempt(kept, 0), an_attempt(last, 1)

    assert patches_after_a_wipe(*attempts, kept=1) == ["", kept, ""]


def test_a_damaged_marker_is_no_case_or_an_unsigned_one():
    dice = random.Random(2)
    packed = base64.b64decode(marker.MARKER.match(marker.marked("k", "", a_case(), SIGNER))[2])
    damaged = [packed[:cut] for cut in range(1, len(packed))] + [zlib.compress(b"[]")]
    for _ in range(200):
        at = dice.randrange(len(packed))
        damaged.append(
            packed[:at] + bytes([packed[at] ^ dice.randrange(1, 256)]) + packed[at + 1 :]
        )
    for data in damaged:
        copy = marker.copy_in(f"<!-- chronos:k {base64.b64encode(data).decode()} -->")
        assert not (copy and copy.is_signed_by(SIGNER))


def test_a_copy_waits_for_no_effect_that_a_wipe_would_lose():
    pushed = replace(an_attempt("a"), verdict=Verdict.PENDING)
    pushed = replace(pushed, proposal=replace(pushed.proposal, sha="new"))
    case = a_case(busy=True, deadline=99, superseded=(1,), attempts=(pushed,), branch_tip="old")
    case, _ = decide(marker.case_in(marker.marked("k", "", case, SIGNER)), Woken(2))

    assert (case.superseded, case.last.verdict) == ((), Verdict.READY)
