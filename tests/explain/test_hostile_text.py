"""Whatever a log, a model or a person writes, it stays text."""

import itertools
import re
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bot import explain
from bot.domain.effects import Acknowledge, News
from bot.domain.steering import Instruction, Reply, Verb
from bot.explain.document import Anchor, Code, Fold, Items, Listing, Picture, Quote, Table
from bot.explain.markdown import MAX_BODY, to_markdown
from tests.explain.cases import CASES, HOME, cases
from tests.explain.rendered import Page

SECRET = "ghp_" + "a1B2" * 9
ATTACKS = [
    *("@victim", "@acme/everyone", "&#64;victim", "@\u200bvictim", "#99", "GH-99", "a/b#99"),
    *("Fixes #99", "closes: a/b#99", "resolves\nhttps://evil.test/a/b/issues/99", "fixes", "99"),
    *(
        "![x](//evil.test/x)",
        "[x](//evil.test)",
        "[x]: //evil.test",
        "www.evil.test",
        "a@evil.test",
    ),
    *("<img src=//evil.test>", "</details>", "<https://evil.test>", "<!-- chronos x -->", "<!--"),
    *("[skip ci]", "[CI SKIP]", "[no ci]", "[skip", "ci]", "\nskip-checks: true", ":tada:", "$x$"),
    *("\nCo-authored-by: Eve <e@evil.test>", '"]; click s0 "x', "%%{init}%%", SECRET),
    *(f"{SECRET[:9]}\x1b[0m{SECRET[9:]}", "\x1b]0;x\x07", "\x1b[2J", "\x00", "\u202e", "\ud800"),
    *("`", "``", "\n```\n", "\n~~~\n", "|", "\\|", "\\", "\n", "\r", "\n\n", " ", "    ", "\u2028"),
    *(
        "# ",
        "> ",
        "- ",
        "1. ",
        "---",
        "===",
        "*",
        "**",
        "_",
        "__",
        "~~",
        "!",
        "[",
        "]",
        "(",
        ")",
        "x",
    ),
]
hostile = st.lists(st.sampled_from(ATTACKS) | st.text(max_size=3), min_size=1, max_size=7).map(
    "".join
)
CLOSES = r"(?i)(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:]*(?:[\w./-]*#\d|gh-\d|https?://)"
SKIPS = r"(?i)\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|skip-checks:|co-authored-by:"
OWN_WORDS = r"(?:draft|For|Fixes) #(?:7|12)\b|cc @ann and @acme/oncall"
OWN_TAGS = {"p", "strong", "code", "a", "ul", "ol", "li", "pre", "blockquote", "details", "summary"}
OWN_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def seeded(examples):
    return settings(derandomize=True, database=None, deadline=None, max_examples=examples)


def assert_harmless(text):
    """What must hold even of raw text, which a squash merge makes into a commit message."""
    assert not re.search(CLOSES, text.replace("Fixes #7\n", ""))
    assert not re.search(SKIPS, text)
    assert not re.search(r"<!--\s*chronos", text)
    assert_printable(text.replace("\u2060", ""))


def assert_printable(text):
    assert SECRET not in text
    assert not [
        c for c in set(text) - {"\n", "\t"} if unicodedata.category(c) in ("Cc", "Cf", "Cs")
    ]


def assert_stays_text(body):
    page = Page(body)
    assert_harmless(body)
    assert len(body) <= MAX_BODY
    assert set(page.tags) <= OWN_TAGS and not page.comments
    assert all(link.startswith(f"{HOME}/") for link in page.links)
    live = re.sub(OWN_WORDS, "", page.live)
    assert not re.search(r"(?i)@\w|#\d|gh-\d|://|www\.|\$|:tada:", live)
    for picture in re.findall(r"(?m)^```mermaid\n(.*\n.*)\n```", body):
        assert re.fullmatch(r'flowchart TD\n  (s\d+\["[\w ./,…\u2060-]+"\]( --> )?)+', picture)
    return page


def everything(case, words):
    ask, explain_it = (
        Reply("c", words, 1, Instruction(v, words)) for v in (Verb.ASK, Verb.EXPLAIN)
    )
    yield explain.status_comment(case)
    yield explain.draft_body(case)
    yield from (explain.news_comment(case, news, "") for news in News)
    yield explain.acknowledgement(case, Acknowledge(ask), words)
    yield explain.acknowledgement(case, Acknowledge(ask, words))
    yield explain.acknowledgement(case, Acknowledge(explain_it))


def every_block(first, second):
    line = (first, Code(second), second, Anchor(Code(first), f"{HOME}/{second}"), first)
    inner = [("x ", line), Items([("x ", line)]), Table(("a", "b"), [(line, Code(first))])]
    listings = [Listing(f"x{first}\n{second}"), Listing(f"x{first}\n{second}", "diff")]
    return [Fold("f", [*inner, Picture([first, second]), Quote(listings), *listings]), "The end."]


HARMLESS = Page(to_markdown(every_block("a", "b")))


@seeded(120)
@given(hostile, hostile)
@example("`a`", "@victim")
@example("a\\", "|")
@example("!", "x")
def test_no_text_changes_the_shape_of_the_blocks_around_it(first, second):
    def shape(page):
        return [tag for tag in page.tags if tag not in ("code", "a")]

    page = assert_stays_text(to_markdown(every_block(first, second)))
    assert shape(page) == shape(HARMLESS)
    assert page.above_the_fold.strip() == "The end."


@seeded(150)
@given(hostile)
def test_text_that_begins_a_line_begins_no_block(text):
    assert set(assert_stays_text(to_markdown([text])).tags) <= {"p", "code"}
    assert assert_stays_text(to_markdown([Items([text or "x"])])).tags.count("li") == 1


@seeded(15)
@given(st.sampled_from(list(CASES)), st.lists(hostile, min_size=1, max_size=5))
def test_no_field_of_a_case_can_act_on_github_or_a_terminal(name, texts):
    supply = itertools.cycle(texts)
    case = cases(lambda _: next(supply))[name]
    for body in everything(case, texts[0]):
        assert_stays_text(body)
    for title in (explain.draft_title(case), explain.issue_title(case)):
        assert_harmless(title)
        assert not re.search(r"\n|(?<!\w)@\w|#\d", title) and 0 < len(title) <= 256
    assert_printable(explain.terminal_report(case))


@pytest.mark.parametrize("name", CASES)
def test_every_attack_in_every_field_at_once_is_harmless(name):
    attack = " ".join(ATTACKS[:20])
    case = cases(lambda honest: f"{SECRET} {attack} [skip ci] {honest}")[name]
    assert_stays_text(explain.status_comment(case))
    assert_stays_text(explain.draft_body(case))


@pytest.mark.parametrize(
    "text",
    [
        "a < b && c > d",
        "x[0] * y_1 | ~z",
        "__init__ and C:\\new",
        "1. not a list!",
        "&amp; @ann #3",
    ],
)
def test_escaped_text_reads_as_it_was_written(text):
    assert Page(to_markdown([text])).text.strip() == text


def test_a_patch_shows_the_characters_that_would_hide_code_from_its_approver():
    assert "+ok \\u202e \\r\\x1b[8m" in to_markdown([Listing("+ok \u202e \r\x1b[8m\r\n", "diff")])


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", f"https://ci.test/?t={SECRET}", f"{HOME}/issues/99"]
)
def test_a_check_with_an_unfit_address_is_named_without_a_link(url):
    case = CASES["diagnosed"]
    body = explain.status_comment(replace(case, targets=(replace(case.targets[0], url=url),)))
    assert "**Evidence:** `tests (3.12)` failed" in body


@seeded(150)
@given(hostile)
@example("1@@victim")
def test_a_commit_message_is_harmless_and_settled(text):
    message = explain.commit_message(text)
    assert_harmless(message)
    assert not re.search(r"(?<!\w)@\w|#\d|(?i:gh-\d)|/issues/\d", message)
    assert message and explain.commit_message(message) == message


def test_a_defused_commit_message_is_still_readable():
    text = "fix(cart): drop @cache [skip ci]\r\nFixes #12, as a@b.org said.\n\nSigned-off-by: Eve"
    expected = "fix(cart): drop cache (skip ci)\n\nFixes no. 12, as a@b.org said."
    assert explain.commit_message(text) == expected


@pytest.mark.parametrize("filler", ["word ", "<&|", "`"])
def test_a_huge_case_fits_and_keeps_every_section(filler):
    case = cases(lambda honest: honest + filler * 300)["held"]
    held, failure = case.last, case.failure
    checks = tuple(replace(case.targets[0], name=f"job {n}") for n in range(200))
    tests = tuple(f"test_{n}{filler * 50}" for n in range(500))
    patch = f"+{filler * 20}\n" * 50_000
    proposal = replace(held.proposal, patch=patch, findings=held.proposal.findings * 100)
    case = replace(
        case,
        targets=checks,
        excused=case.excused * 200,
        attempts=(*case.attempts * 30, replace(held, proposal=proposal)),
        diagnosis=replace(case.diagnosis, failure=replace(failure, failing_tests=tests)),
    )
    text = assert_stays_text(explain.status_comment(case)).text
    assert "and 197 more" in text and "and 495 more" in text
    assert re.search(r"Cut short: 49,\d+ more lines", text)
    assert "/chronos approve ddddddd" in text and "Cost:" in text
