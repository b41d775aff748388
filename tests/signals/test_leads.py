"""The excerpt holds the reason even where no pattern knows the tool."""

import subprocess
import sys

import pytest

from bot.signals.logs import read_text
from tests.signals.test_logs import PYTEST, printed

WORDS = [f"{a}{b}" for a in ("red", "tan", "blue", "grey", "pink") for b in ("fox", "owl", "elk")]


def chatter(count):
    return "".join(f"visiting {WORDS[n % 15]} and {WORDS[n // 15 % 15]}\n" for n in range(count))


@pytest.mark.parametrize("how", [["tests.test_cart"], ["discover"]])
@pytest.mark.parametrize(
    ("source", "headline"),
    [("def total(:", "SyntaxError: "), ("from os import nothing", "ImportError: cannot import")],
)
def test_a_module_that_unittest_cannot_load_is_headed_by_the_reason(
    tmp_path, how, source, headline
):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/__init__.py").touch()
    (tmp_path / "tests/test_cart.py").write_text("import cart")
    (tmp_path / "cart.py").write_text(source)
    command = [sys.executable, "-S", "-m", "unittest", *how]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    failure = read_text(run.stderr, ["cart.py", "tests/test_cart.py"])
    assert failure.headline.startswith(headline)
    assert failure.frames[0].path == "cart.py"


def test_a_name_in_the_summary_leads_to_what_was_printed_when_it_failed():
    decoys = "".join(f"{word} error: as planned\nSKIP {word}\n" for word in WORDS * 3)
    failed = "wanted 3, saw 2\nFAIL cases/cart_total.t\nSKIP next\n"
    log = f"{decoys}{failed}{decoys}{chatter(400)}FAILED CASES\ncases/cart_total.t\n"
    assert "wanted 3, saw 2" in read_text(log).excerpt[:1500]


def test_a_skipped_tests_name_is_not_an_error():
    assert read_text("FAIL adds\nSKIP guards a Segmentation fault").headline == "FAIL adds"


def test_what_a_tool_says_above_its_manual_is_the_cause():
    manual = "".join(f"  --{word}  list the failed {word} files\n" for word in WORDS)
    assert read_text(f"No switch -j\nUsage: check\n{manual}").headline == "No switch -j"


@pytest.mark.parametrize("clock", ["2025/01/02 10:00:01 ", "10:00:01 ", "10:00:01.250 "])
def test_a_wrappers_clock_on_every_line_hides_no_test(clock):
    log = "".join(clock + line for line in printed("pytest").splitlines(keepends=True))
    assert read_text(log).failing_tests == PYTEST


def test_a_time_that_a_test_printed_stays():
    log = printed("pytest").replace("summing [1, 2]\n", "10:00:01 is the time\n")
    assert "10:00:01 is the time" in read_text(log).excerpt


def test_a_checksum_is_not_a_linters_code():
    assert read_text("SHA256 digest is 12\nfatal: no tag").headline == "fatal: no tag"


def test_a_flood_of_errors_leaves_room_for_the_first_and_the_odd_one():
    flood = "".join(f"error: cannot open 'data/{word}.csv'\n" for word in WORDS * 20)
    log = f"fatal: no volume\n{chatter(200)}{flood}ERROR quota is spent\n{flood}"
    excerpt = read_text(log).excerpt
    assert "fatal: no volume" in excerpt
    assert "quota is spent" in excerpt


def test_a_long_log_fills_the_excerpt_without_repeating_itself():
    excerpt = read_text(f"{chatter(225)}error: no luck\n").excerpt
    lines = [line for line in excerpt.split("\n") if line.startswith("visiting")]
    assert 3800 < len(excerpt) <= 4000
    assert len(set(lines)) == len(lines)


def test_a_cause_that_was_cut_short_comes_again_in_full():
    line = f"error: {' '.join(WORDS * 3)} the key is wrong {' '.join(WORDS * 2)} {'x' * 60}"
    assert line in read_text(f"{line}\n" + "".join(f"FAIL {w}s\n" for w in WORDS)).excerpt


def test_a_test_that_saw_a_command_fail_is_shown_with_that_commands_error():
    report = printed("pytest").replace("assert 2 == 3", "OSError: non-zero exit status 1")
    assert "Error: no table" in read_text(f"Error: no table\n{chatter(900)}{report}").excerpt[:1500]


def test_a_go_tests_complaint_outranks_its_long_clean_up():
    removed = "".join(f"    a_test.go:20: removing {word}\n" for word in WORDS)
    log = f"=== RUN   TestA\n    a_test.go:9: error: no rows\n{removed}--- FAIL: TestA (0.00s)"
    assert read_text(log).headline == "a_test.go:9: error: no rows"


@pytest.mark.parametrize(
    ("failed", "passed"),
    [
        (" 1/31 Test  #1: cart ......***Failed    0.01 sec", " 2/31 Test #2: {} ....   Passed"),
        (" 1/31 cart    FAIL    0.03s   exit status 1", " 2/31 {}    OK    0.03s"),
        ("  cart:    FAIL", "  {}:    OK (0.01s)"),
        ("cart      | FAIL |", "{}      | PASS |"),
        ("   FAILED  1/31  cart", "   passed  2/31  {}"),
        ("    ✗ cart", "    ✓ {}"),
    ],
)
def test_any_runners_failed_result_is_quoted_with_its_reason(failed, passed):
    rest = "".join(f"{word} error: as planned\n{passed.format(word)}\n" for word in WORDS * 9)
    log = f"{chatter(50)}{rest}{failed}\nsaw 2 and not 3\n{rest}{chatter(50)}"
    assert "saw 2 and not 3" in read_text(log).excerpt[:1500]


def test_the_error_under_a_failed_result_is_the_headline():
    assert read_text("FAILED: out/menu.h\nKeyError: 'tea'").headline == "KeyError: 'tea'"


def test_a_count_of_no_failures_is_not_an_error():
    assert read_text("Error: no tea\n" + chatter(9) + "Passed: 2, Failed: 0").headline.endswith(
        "tea"
    )


def test_the_warning_that_a_wrapper_fails_over_is_quoted():
    decoys = "".join(f"{word} error: as planned\n{chatter(5)}" for word in WORDS * 3)
    goal = "[INFO] BUILD FAILURE\n[ERROR] Failed to execute goal a:check: 1 violation\n"
    log = f"{decoys}[WARNING] Files with no licence:\n  Cart.java\n{goal}{decoys}"
    assert "Cart.java" in read_text(log).excerpt[:1500]


def test_last_words_are_heard_through_routine_clean_up():
    clean_up = "".join(f"unmounting volume {a} of {b}\n" for a in WORDS for b in WORDS)
    log = f"error: as planned\n{chatter(400)}The menu lacks tea\n{clean_up}"
    assert "The menu lacks tea" in read_text(log).excerpt[:1500]


@pytest.mark.parametrize("relay", ["[0] ", "    [exec] ", "apps/shop test: ", "DEBUG util.py:4:  "])
def test_a_wrappers_label_on_every_line_hides_no_test(relay):
    log = "".join(relay + line for line in printed("pytest").splitlines(keepends=True))
    assert read_text(log).failing_tests == PYTEST


def test_a_compilers_error_is_found_inside_npms():
    log = "npm ERR! code 1\nnpm ERR! path a\nnpm ERR! a.cc:9:3: error: no tea\nnpm ERR! gyp not ok"
    assert read_text(log).headline.endswith("no tea")


@pytest.mark.parametrize(
    ("log", "title"),
    [
        ("# pays\nok 1 equal\nnot ok 2 equal\n  actual: 2\n", "# pays"),
        ("FILE: src/Cart.php\n-----\nFOUND 1 ERROR\n-----\n 5 | ERROR | No brace\n", "Cart.php"),
    ],
)
def test_a_finding_is_quoted_with_the_title_above_it(log, title):
    assert title in read_text(chatter(99) + log + chatter(99)).excerpt[:300]


@pytest.mark.parametrize("section", ["PASSES", "XFAILURES"])
def test_pytests_reports_on_tests_that_did_not_fail_are_passed_over(section):
    summary = "=== short test summary info ===\nFAILED t.py::test_a - KeyError"
    log = f"=== {section} ===\n___ test_b ___\nE  OSError\n___ test_c ___\n{summary}"
    assert read_text(log).failing_tests == ("t.py::test_a",)


def test_an_error_in_a_template_is_quoted_with_the_line_that_used_it():
    log = f"a.cc:4:9:   required from here\n{chatter(9)}s.h:4:2: error: no match\n{chatter(99)}"
    assert "a.cc:4:9" in read_text(log).excerpt[:200]


def test_what_follows_a_quiet_pytests_passes_still_counts():
    log = "=== PASSES ===\n___ test_b ___\n1 passed in 0.1s\na.py:1: error: bad"
    assert read_text(log).headline == "a.py:1: error: bad"


def test_a_doctests_headline_is_its_assertion():
    log = (
        'FAIL: Doctest: a.f\nTraceback (most recent call last):\n  File "doctest.py", line 1\n'
        'AssertionError: a.f\nFile "a.py", line 3\nFailed example:\n    f()\nGot:\n    2'
    )
    assert read_text(log).headline == "AssertionError: a.f"
