"""Which merged drafts a revert's message means."""

from dataclasses import replace

import pytest

from bot.effects.past_fixes import PastDraft, reverted_by
from bot.github.records import Issue
from sandbox.repository import Commit
from tests.control.examples import THE_FIX, played

TITLE = "Run ruff format"


def merged(number, day):
    case = played(THE_FIX).case
    pull = Issue.model_construct(number=number, title=TITLE, merged_at=day * 86_400)
    return PastDraft(pull, case, 0, replace(case.last.proposal, sha=f"{number}" * 40))


@pytest.mark.parametrize(
    ("message", "numbers"),
    [
        (f'Revert "{TITLE}"\n\nThis reverts commit {"1" * 40}.', {1}),
        (f'Revert "{TITLE} (#1)"', {1}),
        (f'Revert "{TITLE}"\n\nThis reverts commit {"f" * 40}.', {2}),
        ('Revert "Something else"', set()),
    ],
)
def test_a_revert_rejects_only_one_of_the_drafts_that_share_its_title(message, numbers):
    revert = Commit("a" * 40, "", (), message, time=25 * 86_400)
    assert reverted_by(revert, [merged(3, 30), merged(2, 20), merged(1, 10)]) == numbers
