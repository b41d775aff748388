"""What a reviewer reads is the true code, and all that was done."""

from dataclasses import replace

from bot.domain.command import Asker, CommandResult, CommandRun, Fixer
from bot.explain import draft_body, status_comment, terminal_report
from bot.lint import lint
from sandbox.repository import Change
from tests.explain.cases import BASE, CASES, TEST_RUN
from tests.explain.rendered import Page

UPDATE = CASES["test update"]


def updated(**changes):
    last = replace(UPDATE.last, proposal=replace(UPDATE.last.proposal, **changes))
    return replace(UPDATE, attempts=(last,))


def test_each_changed_assertion_has_a_bullet_that_keeps_its_backticks():
    old = b"def test_a():\n    assert f() == '`a`'\n    assert g() == 1\n"
    new = old.replace(b"`a`", b"`b`").replace(b"1", b"2")
    case = updated(findings=lint([Change("test_a.py", old, new)], on_pull_request=True))

    first, second = (line for line in status_comment(case).splitlines() if "Before:" in line)
    assert first.startswith("- ") and second.startswith("- ") and "g() == 2" in second
    for text in (Page(first).above_the_fold, terminal_report(case)):
        assert "Before: assert f() == '`a`'. After: assert f() == '`b`'." in text


def test_a_test_update_says_first_which_code_it_changes():
    mixed = status_comment(updated(paths=("tests/test_cart.py", "shop/prices.py")))
    assert mixed.split("\n\n")[:2] == [
        "✅ **A change to code and tests passes CI**",
        "**It changes code too:** `shop/prices.py`.",
    ]
    assert "code too" not in status_comment(updated(paths=("tests/test_cart.py", "NEWS.md")))


def test_the_models_commands_are_listed_with_their_runs():
    run = CommandRun("r", Fixer("pytest -x"), Asker.MODEL, BASE, 2)
    run = replace(run, result=CommandResult("r", exit_code=1, url=TEST_RUN))
    text = status_comment(replace(UPDATE, commands=(run,)))
    assert f"`pytest -x`, for the model: [exit status 1]({TEST_RUN})." in text


def test_a_draft_calls_itself_this_draft_and_names_the_branch():
    case = replace(UPDATE, facts=replace(UPDATE.facts, branch="cents"))
    assert "merge this draft, or reply `/chronos apply` to have it on `cents`." in draft_body(case)
    assert "on this branch." in status_comment(case)
