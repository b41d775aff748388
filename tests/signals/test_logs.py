"""The logs in printed/ are what the real tools wrote for one small, broken project."""

import re
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.failure import Category, Frame
from bot.signals.logs import combine, read_log, read_stream, read_text, unproven_tests

PRINTED = Path(__file__).with_name("printed")
PYTEST = (
    "tests/test_cart.py::test_total",
    "tests/test_cart.py::TestAverage::test_empty[no - prices]",
    "tests/test_cart.py::test_text",
)
UNITTEST = tuple(
    f"{name} (tests.check_cart.CartTest.{name})" for name in ("test_average", "test_total")
)
BARE_ASSERT = (
    'Traceback (most recent call last):\n  File "a.py", line 1\n    assert {}\nAssertionError'
)
PATHS = ["shop/cart.py", "tests/test_cart.py", "tests/check_cart.py", "report.py"]


def printed(name):
    return (PRINTED / f"{name}.log").read_text(encoding="utf-8")


def step(command, output, code=1):
    ending = f"##[error]Process completed with exit code {code}.\n" if code else ""
    header = f"##[group]Run {command}\n{command}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n"
    return f"{header}{output}\n{ending}"


def saved(tmp_path, text, name="job.log"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize(
    ("tool", "headline", "tests"),
    [
        ("pytest", "assert 2 == 3", PYTEST),
        ("pytest-short", "assert 2 == 3", PYTEST),
        ("pytest-colour", "assert 2 == 3", PYTEST),
        ("unittest", "ZeroDivisionError: division by zero", UNITTEST),
        ("jest", "expect(received).toEqual(expected)", ("cart \u203a adds prices",)),
        ("vitest", "expected 2 to be 3", ("src/cart.spec.mjs > cart > adds prices",)),
        ("mocha", "strictly equal: 2 !== 3", ("cart adds prices",)),
        ("node-test", "Expected values to be strictly equal", ("adds prices", "cart")),
        ("go-test", "Total() = 2, want 3", ("TestTotal", "TestTotal/two_prices")),
        ("go-test-v", "Total() = 2, want 3", ("TestTotal", "TestTotal/two_prices")),
        ("cargo-test", "assertion `left == right` failed", ("adds_prices",)),
        ("minitest", "Expected: 3", ("CartTest#test_total",)),
    ],
)
def test_a_runners_failures_are_named(tool, headline, tests):
    failure = read_text(printed(tool))
    assert headline in failure.headline
    assert (failure.category, failure.failing_tests) == (Category.TEST, tests)
    assert failure.suggestions == ()


@pytest.mark.parametrize(
    ("tool", "category", "headline"),
    [
        ("gcc", "compile", "has no member named"),
        ("clang", "compile", "no member named 'color'"),
        ("linker", "compile", "undefined reference to `f'"),
        ("javac", "compile", "cannot find symbol"),
        ("rustc", "compile", "cannot find value `cout`"),
        ("go-build", "compile", "undefined: missing"),
        ("python-syntax", "compile", "SyntaxError: invalid syntax"),
        ("mypy", "types", "Incompatible return value type"),
        ("tsc", "types", "TS2322"),
        ("ruff", "lint", "`json` imported but unused"),
        ("ruff-github", "lint", "`json` imported but unused"),
        ("flake8", "lint", "'json' imported but unused"),
        ("eslint", "lint", "Replace `'one'`"),
        ("clippy", "lint", "unneeded `return`"),
        ("gofmt", "lint", "cart.go"),
        ("codespell", "lint", "teh ==> the"),
        ("npm-ci", "dependency", "`npm ci` command can only install"),
        ("traceback", "other", "ZeroDivisionError: division by zero"),
    ],
)
def test_a_tools_first_error_is_the_headline(tool, category, headline):
    failure = read_text(printed(tool))
    assert headline in failure.headline
    assert headline in failure.excerpt[:400]
    assert (failure.category, failure.failing_tests) == (category, ())


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        (
            "[ERROR] Tests run: 2, Failures: 1, Time elapsed: 1 s <<< FAILURE! -- in a.CartTest\n"
            "[ERROR] a.CartTest.adds -- Time elapsed: 0.01 s <<< FAILURE!\nAssertionError: 2\n"
            "[ERROR] a.CartTest.races -- Time elapsed: 0.01 s <<< ERROR!\nAssertionError: 3\n"
            "[WARNING] Flakes:\n[WARNING] a.CartTest.races",
            ("a.CartTest.adds",),
        ),
        ("Failed tests:\n  adds(a.CartTest): 2\nTests run: 2, Failures: 1", ("adds(a.CartTest)",)),
        (
            "CartTest > adds() FAILED\n    AssertionError at CartTest.java:9\n> Task :test FAILED",
            ("CartTest > adds()",),
        ),
        (
            "Pending:\n  1) Cart later\nFailures:\n  1) Cart adds\n     Failure/Error: 2\n"
            "Failed examples:\nrspec ./spec/cart_spec.rb:4 # Cart adds",
            ("Cart adds",),
        ),
        ("[  FAILED  ] Cart.Adds (0 ms)\n[  FAILED  ] 1 test, listed below:", ("Cart.Adds",)),
        ("not ok 1 - later # TODO\nnot ok 2 - adds", ("adds",)),
        ("Failures:\n1) Cart adds\n  Message: 2\nPending:\n1) Cart later", ("Cart adds",)),
        ("  1 failing\n  1)\n    cart\n      adds:\n  Error: 2", ("cart adds",)),
        ("There was 1 failure:\n1) A::adds\nThere was 1 risky test:\n1) A::idles", ("A::adds",)),
        ("  1 failing\n  1) adds:\n  Error: 2\n    ✔ sorts\n    1) pays\n  Error: 3", ("adds",)),
        ("  [junit] Testcase: adds(a.CartTest):\tFAILED", ("adds(a.CartTest)",)),
        ("Testcase: fails took 0 sec\nTestcase: adds took 1 sec\n\tCaused an ERROR", ("adds",)),
        (
            "races(a.T)  Time elapsed: 1 s  <<< ERROR!\nadds(a.T)  Time elapsed: 1 s  <<< ERROR!\n"
            "[WARNING] Flakes:\n[WARNING] a.T.races(a.T)",
            ("adds(a.T)",),
        ),
        ("FAIL: Doctest: cart.total", ("cart.total",)),
        ("[error] Test a.CartTest.adds failed: 2", ("a.CartTest.adds",)),
        ("  X Shop.Cart.Adds [4ms]", ("Shop.Cart.Adds",)),
        ("  Test adds() FAILED (2s)", ("adds()",)),
        ("FAIL in (adds) (cart_test.clj:9)", ("adds",)),
        ("Failure: test_adds(CartTest)", ("test_adds(CartTest)",)),
        ("//cart:adds    FAILED in 0.1s", ("//cart:adds",)),
        ("✖ adds (1.5ms)", ("adds",)),
        (
            "Firefox 70.0 (Linux) cart adds FAILED\nFirefox 70.0 (Linux): Executed 1 (1 FAILED)",
            ("cart adds",),
        ),
    ],
)
def test_other_runners_layouts_are_known(text, tests):
    assert read_text(text).failing_tests == tests


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("curl: (6) Could not resolve host: example.com", "infrastructure"),
        ("npm error code ECONNRESET\nnpm error network aborted", "infrastructure"),
        ("OSError: [Errno 28] No space left on device", "infrastructure"),
        ("ERROR: No matching distribution found for six==99", "dependency"),
        ("##[error]The job has exceeded the maximum execution time of 10m0s", "timeout"),
        ('Traceback (most recent call last):\n  File "a.py", line 1\nAssertionError', "test"),
    ],
)
def test_the_words_of_a_cause_give_its_category(text, category):
    assert read_text(text).category == category


def test_only_the_failed_step_is_blamed():
    failure = read_text(
        step("make deps", "a.c:1:1: error: harmless probe", code=0)
        + step("echo 'error: x'; pytest", printed("pytest"))
        + "Post job cleanup.\nfatal: not a git repository\n"
    )
    assert (failure.step_number, failure.command) == (2, "echo 'error: x'; pytest")
    assert failure.headline == "assert 2 == 3"
    assert "harmless" not in failure.excerpt
    assert "fatal" not in failure.excerpt


def test_a_tools_own_group_is_not_a_step():
    output = f"##[group]Run the suite\n{printed('pytest')}##[endgroup]"
    assert read_text(step("tox", output)).failing_tests == PYTEST


def test_a_quiet_gate_is_explained_by_the_step_before_it():
    failure = read_text(step("mypy || true", printed("mypy"), code=0) + step("exit 1", ""))
    assert failure.category == Category.TYPES


def test_a_step_that_says_nothing_has_no_excerpt():
    assert read_text(step("exit 1", "")).excerpt == read_text("##[error]").excerpt == ""


def test_a_wrappers_traceback_is_not_the_cause():
    wrapper = (
        'Traceback (most recent call last):\n  File "ci.py", line 2, in <module>\n    run()\n'
        "subprocess.CalledProcessError: Command 'git' returned non-zero exit status 1."
    )
    assert read_text(f"fatal: bad revision\n{wrapper}").headline == "fatal: bad revision"


def test_the_excerpt_holds_the_source_and_what_the_test_printed():
    excerpt = read_text(printed("pytest")).excerpt
    for line in (">       assert total([1, 2]) == 3", "summing [1, 2]", "shop/cart.py:7"):
        assert line in excerpt


def test_probe_lines_are_kept_within_a_cap():
    probes = "".join(f"chronos-probe n={n}\n" for n in range(2000))
    excerpt = read_text(probes + printed("pytest")).excerpt
    assert "chronos-probe n=0\n" in excerpt
    assert "chronos-probe n=1999" in excerpt
    assert "assert 2 == 3" in excerpt[:300]
    assert len(excerpt) <= 4000


def test_a_probes_line_is_never_the_cause():
    log = printed("traceback")
    probed = read_text(f"a.py:1: error: chronos-probe\n{log}chronos-probe ValueError: x")
    assert probed.signature == read_text(log).signature


@pytest.mark.parametrize("tool", ["traceback", "unittest"])
def test_frames_are_the_repositorys_and_innermost_first(tool):
    text = printed(tool).replace("/home/runner/work/shop/shop", "/srv/build/7")
    frames = read_text(text, PATHS).frames
    assert frames[0] == Frame("shop/cart.py", 7, "average")
    assert {frame.path for frame in frames} <= set(PATHS)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("\tat shop.Cart$1.add(Cart.java:9)", ["src/main/java/shop/Cart.java"]),
        (r"D:\a\shop\shop\api\util.py:9: error: x", ["api/util.py"]),
        ("util.py:9: error: in one of two files", []),
        ('  File "/venv/lib/python3.12/site-packages/other/setup.py", line 9, in f', []),
        ('  File "/venv/lib/python3.12/site-packages/api/util.py", line 9, in f', ["api/util.py"]),
        ("See https://github.com/o/r/blob/1a2b/web/util.py#L9-L12.", ["web/util.py"]),
    ],
)
def test_a_printed_path_maps_to_one_file_or_none(line, expected):
    paths = ["src/main/java/shop/Cart.java", "api/util.py", "web/util.py", "setup.py"]
    assert [(f.path, f.line) for f in read_text(line, paths).frames] == [(p, 9) for p in expected]


DISGUISES = {
    "crlf": lambda log: log.replace(b"\n", b"\r\n"),
    "bom and timestamps": lambda log: (
        b"\xef\xbb\xbf" + re.sub(rb"(?m)^", b"2025-07-04T14:32:09.4956172Z ", log)
    ),
    "gh run view": lambda log: re.sub(rb"(?m)^", b"job\tstep\t2025-07-04T14:32:09.49Z ", log),
    "colours": lambda log: re.sub(rb"(?m)^(.+)$", b"\x1b[31m\\1\x1b[0m", log),
    "progress bars": lambda log: re.sub(rb"(?m)^", b" 10% [=>  ]\r 90% [===>]\r", log),
    "stray bytes": lambda log: log.replace(b"\n", b"\xff\x00\n"),
    "act": lambda log: re.sub(rb"(?m)^", b"[CI/test]   | ", log),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("tool", ["pytest", "jest", "black", "clippy"])
def test_how_a_log_was_saved_changes_nothing(tool, disguise):
    log = printed(tool).encode()
    assert read_stream(BytesIO(DISGUISES[disguise](log))) == read_stream(BytesIO(log))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a.py:3:1: error: bad", "a.py:41:7: error: bad"),
        ("src/a.py:3: error: bad", r"src\a.py:3: error: bad"),
        ("OSError: no /tmp/tmpab12cd/x.db", r"OSError: no C:\Temp\tmpzz9_x1\x.db"),
        ("KeyError: <A at 0x7f8d37d6bfd0>", "KeyError: <A at 0x000001C2F3A4>"),
        ("ERROR 2024-01-02 10:00:01 took 1.5s", "ERROR 2025-11-12 09:30:59 took 12.25s"),
        ("error: no wheel for py311 on linux", "error: no wheel for py313 on win32"),
        ("Error: connect 127.0.0.1:41234", "Error: connect 127.0.0.1:3999"),
        ("a.c:1:1: error: x\nb.c:1:1: error: y", "b.c:1:1: error: y\na.c:1:1: error: x"),
        (printed("pytest"), printed("pytest-colour")),
        (step("pytest -n 2", printed("pytest")), printed("pytest-short")),
    ],
)
def test_one_failure_has_one_signature(one, other):
    assert read_text(one).signature == read_text(other).signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (BARE_ASSERT.format("a == 1"), BARE_ASSERT.format("b == 2")),
        ("KeyError: 'a'", "KeyError: 'b'"),
        ("AssertionError: 2 != 3", "AssertionError: 1 != 3"),
        ("a.py:3: error: bad", "b.py:3: error: bad"),
        ("a.py:3: error: bad", "a.py:3: error: bad\na.py:9: error: worse"),
        (printed("pytest"), printed("pytest").replace("test_text", "test_words")),
        (printed("traceback"), printed("traceback").replace("in average", "in median")),
        (printed("black"), printed("black").replace("messy", "tidy")),
    ],
)
def test_different_failures_have_different_signatures(one, other):
    assert read_text(one).signature != read_text(other).signature


def test_a_failure_deep_in_a_large_noisy_log_is_found():
    noise = b"".join(b"ERROR retrying request %d %s\n" % (n, b"." * 900) for n in range(2000))
    failure = read_stream(BytesIO(noise + printed("pytest").encode() + noise))
    assert (failure.headline, failure.failing_tests) == ("assert 2 == 3", PYTEST)


@pytest.mark.parametrize(
    "line", ["a.c:1:1: error: lost", "KeyError: 'lost'", "a.LostException: x", "chronos-probe n=1"]
)
def test_a_lone_line_in_the_middle_of_a_large_log_is_kept(line):
    noise = (b"ok " + b"a" * 2000 + b"\n") * 700
    assert line in read_stream(BytesIO(noise + line.encode() + b"\n" + noise)).excerpt


def test_the_list_of_tests_is_bounded():
    failure = read_text("".join(f"FAILED t.py::test_{n}\n" for n in range(900)))
    assert len(failure.failing_tests) == 500


def test_secrets_reach_no_part_of_a_failure():
    token = "ghp_" + "a1B2" * 9
    text = f"a.py:1: error: {'x' * 225} {token} {'y' * 300}\nFAILED t.py::test[{token}]"
    assert "a1B2" not in repr(read_text(step(f"deploy {token}", text)))


def test_a_green_logs_errors_are_noise_and_its_versions_are_compared(tmp_path):
    install = "Successfully installed attrs-23.1.0 typing-extensions-{}\n"
    usual = "Error: no cache for run {}\n"
    green = saved(tmp_path, install.format("4.8.0") + usual.format(1), "green.log")
    red = saved(tmp_path, install.format("4.9.0") + "cannot import Self\n" + usual.format(2))
    failure = read_log(red, green_log=green)
    assert failure.headline == "cannot import Self"
    assert failure.notes == (
        "Versions moved since the last green run: typing-extensions from 4.8.0 to 4.9.0.",
    )


def test_a_junit_report_speaks_for_a_quiet_log(tmp_path):
    reports = [b"<cut short", (PRINTED / "pytest.xml").read_bytes()]
    failure = read_log(saved(tmp_path, step("make", "see the report")), PATHS, junit=reports)
    assert failure.headline == "assert 2 == 3"
    assert failure.failing_tests[0] == "tests.test_cart.test_total"


def test_annotations_speak_for_a_check_with_no_log():
    notes = [
        Frame(".github", 1, message="Process completed with exit code 1."),
        Frame("shop/cart.py", 3, message="Unused name"),
    ]
    failure = read_text("", PATHS, annotations=notes)
    assert failure.headline == "shop/cart.py:3: Unused name"
    assert [frame.path for frame in failure.frames] == ["shop/cart.py"]


@pytest.mark.parametrize(
    ("check", "message", "reason"),
    [
        ("test", "The job was not started because recent account payments have failed", "billing"),
        ("test", "The job was not acquired by Runner of type hosted", "runner"),
        ("build", "Input required and not supplied: token", "secret"),
        ("build", "Error: NPM_TOKEN is not set", "secret"),
        ("DCO", "", "sign-off"),
        ("license/cla", "", "agreement"),
        ("Validate PR title", "No release type found", "title"),
        ("lint", "subject may not be empty [subject-empty]", "commit message"),
    ],
)
def test_what_no_patch_can_mend_is_explained(check, message, reason):
    notes = [Frame(".github", message=message)] if message else []
    assert reason in read_text("", annotations=notes, check=check).unpatchable


@pytest.mark.parametrize("check", ["pre-commit lint", "clang"])
def test_a_checks_name_that_only_resembles_paperwork_can_be_patched(check):
    assert read_text("error: bad", check=check).unpatchable == ""


def test_a_test_about_sign_offs_or_secrets_can_be_patched():
    text = printed("pytest").replace("assert 2 == 3", "KeyError: API_TOKEN is not set")
    assert read_text(text, check="DCO").unpatchable == ""


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        (printed("black-check"), "black ."),
        (printed("prettier"), "npx prettier --write ."),
        (printed("npm-ci"), "npm install"),
        ("api.go is out of date. Please run `make generate`.", "make generate"),
        (printed("black"), ""),
        (printed("flake8"), ""),
        (printed("black-check") + printed("mypy"), ""),
    ],
)
def test_a_command_is_named_only_where_nothing_else_will_do(text, remedy):
    assert read_text(text).remedy == remedy


@pytest.mark.parametrize(
    ("log", "test", "proven"),
    [
        (printed("pytest-green"), "tests/test_cart.py::test_fine", True),
        (printed("pytest-green"), "test_fine", True),
        (printed("pytest-green"), "tests/test_cart.py", True),
        (printed("pytest-green"), "tests/test_cart.py::test_later", False),
        (printed("pytest-green"), "tests/test_cart.py::test_total", False),
        (printed("pytest-green") + "...\n3 passed in 0.1s", "tests/a.py::test_quiet", True),
        (printed("unittest-green"), "test_fine (tests.check_cart.CartTest)", True),
        (printed("unittest-green"), "test_later (tests.check_cart.CartTest.test_later)", False),
        (printed("unittest-green"), UNITTEST[0], False),
        ("..\n2 passed in 0.1s", "t.py::test_a", True),
        ("s\n1 skipped in 0.1s", "t.py::test_a", False),
        ("t.py s [ 50%]\nu.py . [100%]\n1 passed, 1 skipped in 0.1s", "t.py::test_a", False),
        ("test_a (t.T)\nAdds. ... skipped 'later'", "test_a (t.T)", False),
        ("--- SKIP: TestA (0.00s)\nok shop", "TestA", False),
        ("test a::b ... ignored", "a::b", False),
        ("  \u25cb skipped adds", "cart \u203a adds", False),
    ],
)
def test_a_skipped_or_dropped_test_is_unproven(tmp_path, log, test, proven):
    assert unproven_tests(saved(tmp_path, log), [test]) == (() if proven else (test,))


def test_a_junit_report_shows_what_was_skipped(tmp_path):
    tests = [f"tests/test_cart.py::test_{name}" for name in ("fine", "later", "gone")]
    report = (PRINTED / "pytest.xml").read_bytes()
    assert unproven_tests(saved(tmp_path, ""), tests, [report]) == tuple(tests[1:])


def test_legs_that_fail_alike_are_one_failure_with_a_note():
    failure = read_text(printed("pytest"))
    failed = {"test (windows-latest, 3.12)": failure, "test (windows-latest, 3.13)": failure}
    combined = combine(failed, ["test (ubuntu-latest, 3.12)", "test (ubuntu-latest, 3.13)", "lint"])
    assert combined.notes == ("Fails only on windows-latest.",)
    assert (combined.signature, combined.excerpt) == (failure.signature, failure.excerpt)


def test_different_checks_all_contribute_and_the_deepest_cause_leads():
    failed = {name: read_text(printed(name)) for name in ("black", "pytest")}
    combined = combine({**failed, "DCO": read_text("", check="DCO")}, [])
    assert (combined.headline, combined.unpatchable) == ("assert 2 == 3", "")
    assert combined.suggestions == failed["black"].suggestions
    assert "would reformat messy.py" in combined.excerpt
    assert combined.signature not in {failure.signature for failure in failed.values()}


def test_a_remedy_does_not_stand_for_a_check_that_needs_an_edit():
    failed = {name: read_text(printed(name)) for name in ("black-check", "flake8")}
    assert combine(failed, []).remedy == ""


LINES = sorted({line for log in PRINTED.glob("*.log") for line in printed(log.stem).split("\n")})
PIECES = st.sampled_from(LINES) | st.sampled_from(step("x", "").split("\n")) | st.text(max_size=30)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(PIECES, st.integers(1, 200)), max_size=60))
def test_any_mix_of_cut_lines_gives_a_bounded_failure(pieces):
    failure = read_text("\n".join(line[:width] for line, width in pieces))
    assert len(failure.excerpt) <= 4000
    assert "\n" not in failure.headline
