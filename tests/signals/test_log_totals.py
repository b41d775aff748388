"""A passing job's totals beside the failing run's, and errors that a passing test logs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.signals.logs import Proof, read_log, read_proof, read_text, totals
from tests.signals.test_logs import printed, saved, step

PYTEST = "FAILED t.py::a - assert 1 == 2\n=== {} in 0.1s ==="
UNITTEST = (
    "FAIL: test_a (t.T.test_a)\nAssertionError: 1 != 2\nRan 2 tests in 0.1s\n\nFAILED (failures=1)"
)
CARGO = "test result: {}. {} passed; {} failed; 0 ignored; 0 measured; 0 filtered out"
RED_CARGO = f"{CARGO.format('ok', 9, 0)}\ntest a ... FAILED\n{CARGO.format('FAILED', 2, 1)}"
THREE = PYTEST.format("1 failed, 2 passed")


def shortfall(tmp_path, red, green, command="check", later=""):
    before = read_log(saved(tmp_path, step(command, red)))
    assert before.failing_tests
    log = saved(tmp_path, step(command, green, code=0) + later)
    return read_proof(log, before.failing_tests, before=before).shortfall


@pytest.mark.parametrize(
    ("log", "counts"),
    [
        ("pytest", ("pytest", 4, 1)),
        ("pytest-colour", ("pytest", 4, 1)),
        ("pytest-nested", ("pytest", 3, 0)),
        ("unittest", ("unittest", 3, 1)),
        ("jest", ("jest", 2, 0)),
        ("vitest", ("jest", 2, 0)),
        ("mocha", ("mocha", 2, 0)),
        ("node-test", ("node", 2, 0)),
        ("playwright-list", ("playwright", 3, 0)),
        ("cargo-test", ("cargo", 1, 0)),
        ("surefire-rerun", ("surefire", 4, 0)),
        ("minitest", ("minitest", 1, 0)),
        ("phpunit-testdox", ("phpunit", 2, 0)),
        ("ctest", ("ctest", 3, 0)),
    ],
)
def test_a_real_runs_totals_are_read(log, counts):
    found = read_text(printed(log)).totals
    assert (found.runner, found.ran, found.skipped) == counts


@pytest.mark.parametrize(
    ("red", "green", "words"),
    [
        (UNITTEST, "Ran 1 test in 0.1s\n\nOK", "ran 1 of the 2"),
        (UNITTEST, "Ran 2 tests in 0.1s\n\nOK (skipped=1)", "ran 1 of the 2"),
        (UNITTEST, "Ran 2 tests in 0.1s\n\nOK (expected failures=1)", "ran 1 of the 2"),
        (UNITTEST, "Draft: tests skipped", "no test summary"),
        (THREE, "2 passed, 1 deselected in 0.1s", "ran 2 of the 3"),
        (THREE, "=== 3 passed, 1 skipped in 0.1s ===", "skipped more"),
        (PYTEST.format("2 passed, 1 error"), "2 passed in 0.1s", "ran 2 of the 3"),
        (RED_CARGO, f"{CARGO.format('ok', 9, 0)}\n{CARGO.format('ok', 2, 0)}", "ran 11 of the 12"),
        (printed("jest"), "Tests:       1 skipped, 1 passed, 2 total", "ran 1 of the 2"),
        (printed("mocha"), "  1 passing (2ms)\n  1 pending", "ran 1 of the 2"),
    ],
    ids=range(10),
)
def test_a_run_that_falls_short_of_the_failing_one_proves_nothing(tmp_path, red, green, words):
    assert words in shortfall(tmp_path, red, green)


@pytest.mark.parametrize("command", ["set -x; pytest", "docker compose -f ci.yml run app pytest"])
def test_another_programs_option_does_not_excuse_new_skips(tmp_path, command):
    assert "skipped more" in shortfall(tmp_path, THREE, "3 passed, 1 skipped in 0.1s", command)


def test_a_later_steps_tests_do_not_make_up_the_count(tmp_path):
    later = step("pytest docs", "50 passed in 1.0s", code=0)
    assert "ran 2 of the 3" in shortfall(tmp_path, THREE, "2 passed in 0.1s", later=later)


@pytest.mark.parametrize(
    ("command", "red", "green"),
    [
        ("check", UNITTEST, "Ran 2 tests in 0.1s\n\nOK"),
        ("check", THREE, "=== 4 passed, 1 skipped, 2 warnings in 61.02s (0:01:01) ==="),
        ("check", THREE, "t.py::a PASSED\n1 passed in 0.1s"),
        ("pytest -x", THREE, "3 passed, 4 skipped in 0.1s"),
        ("pytest || pytest", f"{THREE}\n{THREE}", "3 passed in 0.1s"),
        ("pytest --splits 4 --group 1", THREE, "2 passed in 0.1s"),
        ("tox -p", THREE, "py312: OK (3 seconds)"),
        (
            "check",
            "___ ERROR at teardown of a ___\n" + PYTEST.format("2 passed, 1 error"),
            "2 passed in 1s",
        ),
        ("cargo test", RED_CARGO, CARGO.format("ok", 3, 0)),
        ("check", "CartTest > adds FAILED\n3 tests completed, 1 failed", "BUILD SUCCESSFUL"),
        ("go test", printed("go-test"), "ok  \tshop\t0.004s"),
        ("ctest", f"{UNITTEST}\n{printed('ctest')}", "100% tests passed, 0 tests failed out of 3"),
        ("check", printed("phpunit-testdox"), "OK (2 tests, 2 assertions)"),
        ("check", printed("vitest"), "      Tests  2 passed (2)"),
        ("check", printed("playwright-list"), "  3 passed (4.7s)"),
        (
            "mvn",
            printed("surefire-rerun"),
            "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0",
        ),
    ],
    ids=range(16),
)
def test_an_ordinary_fix_is_proved(tmp_path, command, red, green):
    assert shortfall(tmp_path, red, green, command) == ""


def proof(tmp_path, red, green):
    before = read_log(saved(tmp_path, step("cargo test", red)))
    log = saved(tmp_path, step("cargo test", green, code=0))
    return read_proof(log, before.failing_tests, before=before)


@pytest.mark.parametrize(
    ("then", "mode", "now"),
    [
        ("tests::b", " - should panic", "tests::b"),
        ("src/lib.rs - add (line 12)", "", "src/lib.rs - add (line 14)"),
        ("src/lib.rs - add (line 4)", " - compile", "src/lib.rs - add (line 5)"),
        ("src/lib.rs - (line 7)", " - compile fail", "src/lib.rs - (line 9)"),
    ],
)
def test_a_rust_test_is_known_whatever_its_mode_or_line(tmp_path, then, mode, now):
    red = f"test {then}{mode} ... FAILED\n---- {then} stdout ----\n{CARGO.format('FAILED', 0, 1)}"
    passed = CARGO.format("ok", 1, 0)
    assert proof(tmp_path, red, f"test {now}{mode} ... ok\n{passed}") == Proof()
    assert proof(tmp_path, red, f"test {now} ... ignored\ntest add ... ok\n{passed}").unproven


def test_a_doctest_is_not_proved_by_another_of_the_same_item(tmp_path):
    other = "test src/lib.rs - add (line 3) ... ok"
    red = f"{other}\ntest src/lib.rs - add (line 9) ... FAILED\n{CARGO.format('FAILED', 1, 1)}"
    assert "ran 1 of" in proof(tmp_path, red, f"{other}\n{CARGO.format('ok', 1, 0)}").shortfall


@pytest.mark.parametrize(
    ("command", "green", "proved"),
    [
        ("mvn -q test", "", True),
        ("./mvnw -B verify \\\n  --quiet", "", True),
        ("mvn test | grep -q SUCCESS", "", False),
        ("make check", "ruff....(no files to check)Skipped\npytest.......Passed", True),
        ("make check", "ruff.......Passed", False),
        ("pre-commit run", "ruff.......Passed\npytest....(no files to check)Skipped", False),
    ],
)
def test_a_command_that_is_silent_when_it_passes_needs_no_summary(tmp_path, command, green, proved):
    red = printed("surefire-rerun") if "mvn" in command else f"pytest.......Failed\n{THREE}"
    assert (shortfall(tmp_path, red, green, command) == "") is proved


def cargo_suites(*counts):
    line = "test result: ok. {} passed; 0 failed; {} ignored; 0 measured; 0 filtered out"
    return "\n".join(line.format(*count) for count in counts)


@pytest.mark.parametrize(
    ("red", "green", "proved"),
    [
        (RED_CARGO, cargo_suites((9, 0), (3, 0), (0, 1)), True),
        (RED_CARGO, cargo_suites((9, 0), (3, 1), (0, 1)), False),
        (RED_CARGO, cargo_suites((9, 0), (2, 1), (1, 0)), False),
        (RED_CARGO, cargo_suites((12, 0), (0, 3)), False),
        (UNITTEST, "Ran 2 tests in 0.1s\nOK\nRan 1 test in 0.1s\nOK (skipped=1)", True),
    ],
    ids=range(5),
)
def test_skips_in_suites_that_the_red_run_never_reached_do_not_count(tmp_path, red, green, proved):
    assert (shortfall(tmp_path, red, green) == "") is proved


JEST = (
    "PASS src/b.test.js\nFAIL src/a.test.js (5 s)\n  ● adds\n\n    expect(received).toBe(expected)"
    "\n\nTest Suites: {} failed, 8 passed, 10 total\nTests:       1 failed, 39 passed, 40 total"
)
FOUR = "PASS src/a.test.js\nTests:       4 passed, 4 total"
CHANGED = "jest --changedSince=origin/main"


@pytest.mark.parametrize(
    ("command", "red", "green", "proved"),
    [
        (CHANGED, JEST.format(1), FOUR, True),
        (
            "npm test",
            JEST.format(1),
            f"{FOUR}\nRan all test suites related to changed files.",
            True,
        ),
        ("jest", JEST.format(1), FOUR, False),
        (CHANGED, JEST.format(2), FOUR, False),
        (CHANGED, JEST.format(1), FOUR.replace("a.test", "b.test"), False),
        (CHANGED, JEST.format(1), FOUR.replace("4 passed", "1 skipped, 3 passed"), False),
        (
            "vitest run --changed",
            printed("vitest").replace("1 passed (2)", "39 passed (40)"),
            " ✓ src/cart.spec.mjs (2 tests) 3ms\n      Tests  2 passed (2)",
            True,
        ),
    ],
    ids=range(7),
)
def test_a_run_of_affected_files_must_pass_those_that_failed(tmp_path, command, red, green, proved):
    assert (shortfall(tmp_path, red, green, command) == "") is proved


WORDS = ["1 ", "9" * 30, "passed", "failed", ", ", " in 1s", "Ran ", "tests", "Tests: ", "\n", "  "]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=20).map("".join))
def test_a_run_never_falls_short_of_itself(text):
    lines = f"{text}\n{THREE}\n{text}".split("\n")
    assert totals.shortfall(totals.of_failed_step(lines, ""), lines, "") == ""


LOGGED = (
    'ERROR:root:No cache\nTraceback (most recent call last):\n  File "cache.py", line 6, in load\n'
    "    raise ConnectionError\nConnectionError: refused\n"
)
REPORT = (
    "\n" + "=" * 70 + "\nFAIL: test_a (t.T.test_a)\n" + "-" * 70 + "\n"
    'Traceback (most recent call last):\n  File "t.py", line 3, in test_a\n    check()\n'
    "AssertionError: 1 != 2\n\nRan 2 tests in 0.1s\n\nFAILED (failures=1)"
)


@pytest.mark.parametrize(
    ("progress", "places"),
    [
        (f"{LOGGED}.F", ["t.py"]),
        (f"test_b (t.T.test_b) ... {LOGGED}ok\ntest_a (t.T.test_a) ... FAIL", ["t.py"]),
        (f"{LOGGED}Using defaults\n.F", ["t.py"]),
        (f".{LOGGED}F", ["t.py", "cache.py"]),
        (f"test_a (t.T.test_a) ... {LOGGED}FAIL\ntest_b (t.T.test_b) ... ok", ["t.py", "cache.py"]),
    ],
    ids=range(5),
)
def test_a_logged_traceback_names_a_place_only_if_its_test_did_not_pass(tmp_path, progress, places):
    failure = read_log(saved(tmp_path, step("check", progress + REPORT)), ["t.py", "cache.py"])
    assert [frame.path for frame in failure.frames] == places


@pytest.mark.parametrize(("ending", "is_too_large"), [("", True), ("test a ... ok\n", False)])
def test_a_log_too_large_to_count_its_tests_says_so(tmp_path, ending, is_too_large):
    green = f"{'x' * 2000}\n" * 1000 + ending + CARGO.format("ok", 1, 0)
    assert proof(tmp_path, RED_CARGO, green) == Proof(is_too_large=is_too_large)
