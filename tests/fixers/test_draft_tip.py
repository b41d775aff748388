from dataclasses import replace

from bot.domain.facts import DraftState
from bot.effects.dispatch import _draft_tip_with
from tests.explain.cases import CASES, WRONG


def test_a_command_runs_on_the_open_drafts_commit_where_that_has_its_tree():
    case = CASES["investigating"]
    pushed = replace(case.last, proposal=replace(case.last.proposal, tree="tree"))
    case = replace(case, attempts=(pushed,))
    merged = replace(case, draft=replace(case.draft, state=DraftState.MERGED))

    assert _draft_tip_with(case, "tree") == WRONG
    assert _draft_tip_with(case, "another") == _draft_tip_with(merged, "tree") == ""
