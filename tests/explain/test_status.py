import re
from dataclasses import replace

import pytest

from bot.domain.attempt import Strategy
from bot.domain.case import Guard, Outcome, Phase
from bot.domain.effects import News
from bot.domain.facts import DraftState
from bot.domain.subject import Place
from bot.explain import (
    draft_body,
    draft_title,
    issue_title,
    news_comment,
    status_comment,
    terminal_report,
)
from tests.explain.cases import BASE, CASES, GREEN_RUN, HOME, RED_RUN, TEST_RUN, UPSTREAM
from tests.explain.rendered import Page


def status(name, **changes):
    return Page(status_comment(replace(CASES[name], **changes)))


@pytest.mark.parametrize("name", CASES)
def test_the_part_above_the_fold_is_short_and_has_at_most_one_emoji(name):
    page = status(name)
    assert 10 < len(page.above_the_fold) < 650
    assert len(re.findall("[\u2300-\u27bf\U0001f300-\U0001faff↩]", page.text)) <= 1


@pytest.mark.parametrize("outcome", [None, *Outcome])
def test_a_recovered_case_with_no_facts_is_explained_in_every_state(outcome):
    for phase in Phase:
        case = replace(CASES["new"], phase=phase, outcome=outcome)
        bodies = [status_comment(case), draft_body(case), draft_title(case), issue_title(case)]
        bodies += [terminal_report(case), *(news_comment(case, news, "") for news in News)]
        assert all(body.strip() and "None" not in body for body in bodies)


def test_a_fix_gives_its_cause_its_proof_and_the_next_step():
    page = status("fixed")
    assert "Cause: discounted floors the discount" in page.above_the_fold
    assert "tests (3.12) failed on aaaaaaa, then tests (3.12) passed on ddddddd" in page.text
    assert page.links.index(RED_RUN) < page.links.index(GREEN_RUN)
    assert "Review and merge draft #12" in page.above_the_fold
    assert "Not counted: sign-off" in page.above_the_fold


@pytest.mark.parametrize(
    ("tests", "said"),
    [(("a",), "Boom in a."), (("a", "b", "c"), "Boom. Failing: a, b and 1 more.")],
)
def test_one_tests_error_is_not_put_down_to_the_others(tests, said):
    diagnosis = CASES["fixed"].diagnosis
    failure = replace(diagnosis.failure, headline="Boom", failing_tests=tests)
    assert said in status("new", diagnosis=replace(diagnosis, failure=failure)).above_the_fold


def test_a_script_of_several_lines_is_not_shown_as_one_command():
    diagnosis = CASES["fixed"].diagnosis
    failure = replace(diagnosis.failure, command="pip install .\npytest")
    case = replace(CASES["new"], diagnosis=replace(diagnosis, failure=failure))
    assert "\npip install .\npytest\n" in status_comment(case)


def test_the_details_hold_attempts_hypotheses_confidence_and_cost():
    text = status("fixed").text
    assert "Red. The total did not change." in text
    assert "The cart counts an item twice. (ruled out)" in text
    assert "64% in the last patch" in text
    assert "1 step of the model's reasoning, left out" in text
    assert "2 attempts, 3 CI runs, 4 model calls (18,400 tokens)" in text


def test_hypotheses_keep_the_numbers_that_try_counts_by():
    body = status_comment(CASES["investigating"])
    assert "3. Tax is added before the discount." in body
    assert "`/chronos try N`" in body


def test_permalinks_stay_on_the_commit_where_the_quotes_were_checked():
    links = status("fixed", base="f" * 40).links
    assert f"{HOME}/blob/{BASE}/shop/cart.py#L30" in links
    assert f"{HOME}/blob/{BASE}/shop/prices.py#L12" in links


def test_a_chain_is_drawn_only_where_it_crosses_files():
    case = CASES["investigating"]
    assert 's1["shop/cart.py, line 30"] --> s2["shop/prices.py, line 12"]' in status_comment(case)
    short = replace(case.hypotheses[1], chain=case.hypotheses[1].chain[:2])
    assert "mermaid" not in status_comment(replace(case, hypotheses=(short,)))


def test_without_a_model_the_frames_and_suspects_are_the_evidence():
    page = status("diagnosed")
    assert "Look first at shop/prices.py:12" in page.above_the_fold
    assert f"{HOME}/blob/{BASE}/tests/test_cart.py#L8" in page.links
    assert "decimal.py" not in page.text
    assert "Fails only on 3.12." in page.text


def test_a_green_patch_from_the_log_does_not_borrow_an_untested_cause():
    wrong, fix = CASES["fixed"].attempts
    from_log = replace(fix, proposal=replace(fix.proposal, strategy=Strategy.LOG, hypotheses=()))
    assert "floors" not in status("fixed", attempts=(wrong, from_log)).above_the_fold


def test_a_revert_is_a_mitigation_in_one_row_and_never_a_fix():
    case = CASES["mitigated"]
    texts = [status_comment(case), draft_body(case), draft_title(case), terminal_report(case)]
    for text in [*texts, news_comment(case, News.GREEN, "")]:
        assert not re.search(r"(?i)\bfix", text)
    page = status("mitigated")
    assert "the change at shop/prices.py:12" in page.above_the_fold
    assert page.tags.count("tr") == 3
    assert "Revert search among 3 hunks, in 3 steps." in page.text
    assert "Whether a smaller revert would do" in page.text


def test_a_held_patch_shows_its_diff_its_findings_and_how_to_approve_it():
    for body in (status_comment(CASES["held"]), news_comment(CASES["held"], News.HELD, "")):
        assert "```diff\ndiff --git" in body
        assert "not pushed, not tested" in body
        assert "`sleep` in `shop/prices.py`: It adds a sleep." in body
        assert "`/chronos approve ddddddd`" in body


def test_a_suggested_patch_says_that_it_is_unverified():
    page = status("suggested")
    assert "Unverified patch" in page.above_the_fold
    assert "+    return price - price * percent / 100" in page.text
    assert "Proof" not in page.text


def test_a_flake_is_one_line_with_both_runs():
    assert "\n" not in status_comment(CASES["flaky"])
    assert status("flaky").links[:2] == [RED_RUN, GREEN_RUN]


def test_a_fix_for_a_flaky_test_states_the_chance_that_remains():
    case = CASES["fixed"]
    page = status(
        "fixed",
        diagnosis=replace(case.diagnosis, flake_rate=0.3),
        attempts=(replace(case.last, passes=5),),
    )
    assert "5 green runs in a row with nothing mended is 17%" in page.above_the_fold


def test_an_inherited_failure_points_to_the_one_case():
    assert UPSTREAM in status("inherited").links
    assert "will say" not in status("inherited", phase=Phase.CLOSED).text


def test_a_remedy_is_named_and_no_patch_is_offered():
    text = status("remedy").above_the_fold
    assert "run uv lock and commit" in text
    assert "/chronos" not in text


def test_only_a_command_that_would_work_is_offered():
    no_model = replace(CASES["diagnosed"].facts, has_model=False)
    assert "/chronos fix" in status("diagnosed", place=Place.FORK).text
    assert "/chronos" not in status("diagnosed", place=Place.FORK, facts=no_model).text
    assert "/chronos approve" in status("diagnosed", place=Place.DEPENDENCY_BOT).text
    assert "/chronos" not in status("escalated", taken_over=True).text


def test_a_conflict_or_a_merge_changes_what_green_says():
    draft = CASES["fixed"].draft
    conflict = status("fixed", draft=replace(draft, conflicts=True)).above_the_fold
    assert "Green before its base moved" in conflict and "/chronos retry" in conflict
    merged = status("fixed", phase=Phase.CLOSED, draft=replace(draft, state=DraftState.MERGED))
    assert "Merged from draft #12" in merged.text and "Next" not in merged.text


def test_those_who_steered_or_approved_are_named_and_not_pinged():
    body = draft_body(CASES["fixed"])
    assert "Steered by maria. Approved by omar." in Page(body).text
    assert "@" not in body


def test_a_draft_that_must_not_be_merged_says_so_first():
    case = replace(CASES["probing"], draft=replace(CASES["probing"].draft, do_not_merge=True))
    assert Page(draft_body(case)).text.strip().startswith("Do not merge.")
    assert draft_title(case).startswith("Do not merge: Only a logging probe")


def test_a_draft_says_when_it_holds_only_a_probe_or_a_test():
    assert "holds only a logging probe" in draft_body(CASES["probing"])
    assert "holds only a test" in draft_body(CASES["reproduced"])
    assert "holds only" not in draft_body(CASES["issue fixed"])
    assert draft_title(CASES["issue fixed"]) == "Keep the cents of a discount"


def test_an_issue_is_closed_only_by_a_green_draft_that_links_both_runs():
    page = Page(draft_body(CASES["issue fixed"]))
    assert "Fixes #7" in page.live
    assert {TEST_RUN, GREEN_RUN} <= set(page.links)
    assert "Fixes" not in draft_body(CASES["reproduced"]) + status_comment(CASES["issue fixed"])


def test_an_escalation_is_a_hand_over():
    body = news_comment(CASES["escalated"], News.ESCALATED, f"{HOME}/pull/12#issuecomment-9")
    page = Page(body)
    assert "two demands contradict each other" in page.text
    assert "| `test_total` needs exact cents | `test_receipt` needs whole units |" in body
    known, ruled_out = page.text.split("What is known")[1].split("Ruled out")
    assert "Fails only on 3.12." in known
    assert "The cart counts an item twice." in ruled_out.split("Hypotheses")[0]
    assert "3. Tax is added" in body
    assert page.text.count("?") == 1
    assert page.links[-1].endswith("issuecomment-9")


def test_each_guard_is_named_in_its_own_words():
    escalation = CASES["escalated"].escalation
    texts = {status("escalated", escalation=replace(escalation, guard=g)).text for g in Guard}
    assert len(texts) == len(Guard)


@pytest.mark.parametrize("news", News)
def test_only_an_escalation_or_a_held_patch_mentions_people(news):
    mentions = re.findall(r"@[\w/]+", news_comment(CASES["held"], news, ""))
    assert mentions == (["@ann", "@acme/oncall"] if news in (News.HELD, News.ESCALATED) else [])


@pytest.mark.parametrize("name", CASES)
def test_a_local_case_has_no_addresses_commands_or_markup(name):
    case = replace(CASES[name], place=Place.LOCAL)
    assert not re.search("https?:|/chronos", status_comment(case))
    assert not re.search(r"https?:|/chronos|\*\*|`|</|mermaid|\|---", terminal_report(case))


def test_the_terminal_report_holds_the_cause_and_the_attempts():
    report = terminal_report(CASES["fixed"])
    assert report.startswith("Fixed\n\nChange: Keep the cents of a discount. In shop/prices.py.")
    assert "\nCause: discounted floors the discount" in report
    assert "Result: Red. The total did not change." in report
    assert "3 test runs" in report


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("fixed", ["Change: Keep the cents", "Cause:", "Next:", "+    return price", "Proof:"]),
        ("test update", ["A test update passes CI", "Before: == 17.99", "Why:", "/chronos apply"]),
        ("gap", ["with a gap in the proof", "Deletes: shop/cart.py: tax", "Not proved: that it"]),
        ("kept", ["A fix passes CI", "Not done: No changelog", "Review and merge"]),
        ("not applied", ["Not applied: feature is a protected branch", "Review and merge"]),
        ("deploys", ["/chronos approve", 'allow_deployments: ["Docs / preview"]']),
        ("no fixer ran", ["npm run format gave no patch", "prettier is not installed"]),
    ],
)
def test_what_a_reviewer_must_know_is_above_the_fold_and_in_order(name, words):
    shown = status(name).above_the_fold

    assert sorted(words, key=shown.index) == words
