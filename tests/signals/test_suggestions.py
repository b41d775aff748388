"""printed/before holds each tool's input, and printed/after what its own fix mode made of it."""

from pathlib import Path

import pytest

from bot.domain.failure import Suggestion
from bot.signals.logs import read_text
from bot.signals.suggestions import apply_suggestions

PRINTED = Path(__file__).with_name("printed")
PATHS = ["messy.py", "src/ugly.js", "rs/src/lib.rs", "g/cart.go", "main.c", "typo.rs", "frozen.rs"]


def before(path):
    return (PRINTED / "before" / f"{Path(path).name}.txt").read_bytes()


def after(tool):
    return (PRINTED / "after" / f"{tool}.txt").read_bytes()


def log(tool):
    return (PRINTED / f"{tool}.log").read_text(encoding="utf-8")


def corrected(text, read=before):
    (change,) = apply_suggestions(read_text(text, PATHS).suggestions, read)
    return change.after


@pytest.mark.parametrize(
    "tool",
    [
        *("black", "ruff-format", "ruff-diff", "isort", "codespell"),
        *("pre-commit", "eslint", "rustfmt", "gofmt"),
    ],
)
def test_the_result_is_what_the_tool_itself_writes(tool):
    assert corrected(log(tool)) == after(tool)


def test_ruffs_full_output_gives_the_same_fixes_as_its_diff():
    assert corrected(log("ruff")) == after("ruff-diff")
    assert corrected(log("ruff-format-check")).rstrip() == after("ruff-format").rstrip()


@pytest.mark.parametrize(
    ("tool", "path", "edits"),
    [
        ("gcc", "main.c", {b"p.color": b"p.colour", b"return n": b"return n;"}),
        ("clang", "main.c", {b"return n": b"return n;"}),
        ("rustc", "typo.rs", {b"cout": b"count"}),
        ("rustc-mut", "frozen.rs", {b"let count": b"let mut count"}),
        (
            "clippy",
            "lib.rs",
            {
                b"&Vec<i32>": b"&[i32]",
                b"return ": b"",
                b"- 1;": b"- 1",
                b"len() == 0": b"is_empty()",
            },
        ),
    ],
)
def test_a_compilers_fix_is_applied(tool, path, edits):
    expected = before(path)
    for old, new in edits.items():
        expected = expected.replace(old, new)
    assert corrected(log(tool)) == expected


def test_a_files_line_endings_and_byte_order_mark_stay():
    def windows(data):
        return b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")

    assert corrected(log("black"), lambda path: windows(before(path))) == windows(after("black"))


def test_a_hunk_follows_code_that_moved():
    assert corrected(log("isort"), lambda path: b"#\n" + before(path)) == b"#\n" + after("isort")


def test_two_tools_that_offer_one_fix_apply_it_once():
    assert corrected(log("black") + log("ruff-format")) == after("black")


@pytest.mark.parametrize(
    "text",
    [
        "--- expected\n+++ actual\n@@ -1 +1 @@\n-import sys\n+import os\n",
        "--- want/messy.py\n+++ got/messy.py\n@@ -1 +1 @@\n-import sys\n+import os\n",
        "--- FAIL: TestGolden (0.00s)\n" + log("black"),
        log("black")[:300],
        "messy.py:8: teh ==> the, ten\n",
        log("gcc").replace("error:", "warning:"),
    ],
    ids=["expected", "golden", "in a test", "cut short", "two spellings", "warning"],
)
def test_what_is_not_an_exact_fix_is_no_suggestion(text):
    assert read_text(text).suggestions == ()


@pytest.mark.parametrize("content", [None, b"other\n", b"x\na\na\n", b"ab\n"])
def test_text_that_is_absent_or_ambiguous_is_left_alone(content):
    suggestions = [Suggestion("f", 1, "a\n", "b\n"), Suggestion("f", 1, "a", "b")]
    assert apply_suggestions(suggestions, lambda _: content) == []
