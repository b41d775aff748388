from dataclasses import replace

import pytest

from bot.domain.effects import Acknowledge
from bot.domain.steering import Instruction, Reply, Verb
from bot.explain import acknowledgement, no_case_comment, review_suggestions
from sandbox.patches import to_diff
from sandbox.repository import Change
from tests.explain.cases import CASES
from tests.explain.rendered import MARKDOWN, Page


def reply(verb, text=""):
    return Reply("issue_comment:1", "maria", 1, Instruction(verb, text))


def answer(verb, change="", words=""):
    return acknowledgement(CASES["fixed"], Acknowledge(reply(verb), change), words)


def test_help_lists_every_command():
    for verb in set(Verb) - {Verb.GUIDE, Verb.ASK, Verb.UNKNOWN}:
        assert f"`/chronos {verb}" in answer(Verb.HELP)
    assert answer(Verb.UNKNOWN).startswith("Chronos does not know that command.")
    assert no_case_comment(reply(Verb.HELP)) == answer(Verb.HELP)


def test_with_no_case_it_says_how_to_start_one():
    assert "`/chronos fix`" in no_case_comment(reply(Verb.RETRY))


def test_a_change_of_plan_is_said_back():
    assert answer(Verb.GUIDE, "No patch will touch `api/`.") == "No patch will touch `api/`."


def test_explain_unfolds_the_evidence():
    assert "<details open>\n<summary>Chain of evidence" in answer(Verb.EXPLAIN)


def test_a_models_answer_is_labelled_and_keeps_its_shape():
    long = "This is a sentence. " * 100
    page = Page(answer(Verb.ASK, words=f"{long}End.\n\n- one\n- two\n\n```py\nx = 1\n```\n"))
    assert page.tags == ["blockquote", "p", "ul", "li", "li", "pre", "code", "p"]
    assert f"{long}End." in page.text
    assert "the model's answer" in page.text


def test_without_a_model_a_question_is_answered_from_the_record():
    text = Page(answer(Verb.ASK)).text
    assert text.startswith("No model answered") and "floors the discount" in text


def suggest(*changes):
    case = CASES["suggested"]
    proposal = replace(case.last.proposal, patch=to_diff(changes))
    return review_suggestions(replace(case, attempts=(replace(case.last, proposal=proposal),)))


FILE = "".join(f"line {n}\n" for n in range(1, 21))


@pytest.mark.parametrize(
    "after",
    [
        FILE.replace("line 5\n", "five\n"),
        FILE.replace("line 5\n", ""),
        FILE.replace("line 5\n", "\n"),
        FILE.replace("line 5\n", "line 5\n\n"),
        FILE.replace("line 5\n", "line 5\n```\n@decorator\n"),
        FILE.replace("line 2\n", "").replace("line 18\n", "a\nb\n"),
        "first\n" + FILE,
        FILE + "last\n",
    ],
)
def test_applying_the_suggestions_gives_the_patched_file(after):
    lines = FILE.splitlines(keepends=True)
    for suggestion in reversed(suggest(Change("a b.py", FILE.encode(), after.encode()))):
        (fence,) = (token for token in MARKDOWN.parse(suggestion.body) if token.type == "fence")
        assert (suggestion.path, fence.info) == ("a b.py", "suggestion")
        assert suggestion.body.startswith("Unverified") and suggestion.start == suggestion.end
        lines[suggestion.start - 1 : suggestion.end] = [fence.content]
    assert "".join(lines) == after


@pytest.mark.parametrize(
    "change",
    [
        Change("new.py", None, b"x\n"),
        Change("old.py", b"x\n", None),
        Change("b.bin", b"\0", b"\0\0"),
        Change("b.py", b"x\n", b"x"),
        Change("b.py", b"x", b"x\n"),
        Change("b.py", b"x\r\n", b"x\n"),
        Change("b.py", b"x\n", b"# <!-- chronos x -->\n"),
        Change("b.py", b"x\n", b"key = 'ghp_" + b"a1" * 18 + b"'\n"),
    ],
)
def test_a_patch_that_suggestions_cannot_carry_whole_gives_none(change):
    assert suggest(Change("a.py", b"x\n", b"y\n"), change) == []


def test_a_case_with_no_stored_patch_gives_no_suggestions():
    assert suggest() == review_suggestions(CASES["new"]) == []
