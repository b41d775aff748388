"""Which tests failed, which only flaked, and which a passing job still shows failing."""

from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.failure import Category
from bot.signals.logs import combine, read_log, read_text, unproven_tests
from tests.signals.test_logs import PRINTED, printed, saved, step

TOTAL, SOCKET = "tests/test_cart.py::test_total", "tests/test_cart.py::test_socket"
ADDS, DIVIDES, OPENS = (f"{n}(shop.CartTest)" for n in ("addsPrices", "divides", "opensSocket"))
CART = "[chromium] \u203a cart.spec.js \u203a cart \u203a "
OUTER = ("tests/test_plugin.py::test_outer", "tests/test_plugin.py::test_outer_quiet")


def report(*cases):
    return f"<testsuite>{''.join(cases)}</testsuite>".encode()


def case(name, inside=""):
    return f'<testcase classname="cart" name={quoteattr(name)}>{inside}</testcase>'


def failed(message):
    return f'<failure message="{message}">AssertionError: {message}</failure>'


@pytest.mark.parametrize(
    ("log", "failing", "retried"),
    [
        ("pytest-rerun-v", (TOTAL,), (SOCKET,)),
        ("pytest-rerun-ra", (TOTAL,), (SOCKET,)),
        ("pytest-twice", (TOTAL,), (SOCKET,)),
        ("pytest-flaky", (TOTAL,), ("test_socket",)),
        ("playwright-list", (CART + "adds prices",), (CART + "opens socket",)),
        ("surefire-rerun", (ADDS, DIVIDES), ("shop.CartTest.opensSocket",)),
        ("testng-verbose", ("shop.CartNgTest.addsPrices",), ()),
        ("ant-plain", (OPENS, ADDS, DIVIDES), ()),
        ("ant-brief", (OPENS, ADDS, DIVIDES), ()),
        ("ava", ("adds prices", "throws up"), ()),
        ("phpunit-testdox", ("Adds", "Boom"), ()),
        ("prove", ("adds prices",), ()),
        ("doctest", ("d.f",), ()),
        ("ctest", ("adds", "gone"), ()),
        ("go-json", ("TestPanics",), ()),
        ("pytest-nested", OUTER, ()),
        ("pytest-nested-s", OUTER, ()),
    ],
)
def test_real_runs_give_their_failing_and_retried_tests(log, failing, retried):
    failure = read_text(printed(log))
    assert (failure.failing_tests, failure.retried_tests) == (failing, retried)
    assert failure.category == Category.TEST
    assert not retried or "port was busy" not in failure.headline


GRADLE = "CartTest > {}() FAILED\n    AssertionError at CartTest.java:9\n"
GO = "--- FAIL: TestA (0.00s)\n    a_test.go:3: no\n"
CARGO = "---- waits stdout ----\n{}test result: FAILED. 1 passed; 1 failed;\n"


@pytest.mark.parametrize(
    ("text", "failing", "retried"),
    [
        ("[xUnit.net 00:00:00.51]     Shop.Cart.Adds(a: 1) [FAIL]", ["Shop.Cart.Adds(a: 1)"], []),
        ("  Failed Shop.Cart.Adds [1 m 2 s]\n  Error Message:", ["Shop.Cart.Adds"], []),
        ("Failed   Shop.Cart.Adds\nError Message:", ["Shop.Cart.Adds"], []),
        ("failed Shop.Cart.Adds (12ms)", ["Shop.Cart.Adds"], []),
        ("1) Failed : Shop.Cart.Adds", ["Shop.Cart.Adds"], []),
        ("=== FAIL: shop TestAdds (0.00s)", ["TestAdds"], []),
        ("Test Case '-[CartTests testAdds]' failed (0.1 seconds).", ["CartTests testAdds"], []),
        ("(fail) cart > adds [1.00ms]", ["cart > adds"], []),
        ("adds ... FAILED (3ms)", ["adds"], []),
        ("  [FAIL] Cart [It] adds", ["Cart [It] adds"], []),
        ("  FAILED  Tests\\Cart > adds", ["Tests\\Cart > adds"], []),
        ("── Failure (test-cart.R:2:3): adds ──", ["adds"], []),
        ("✘ Could not upload\nerror: no bucket", [], []),
        ("RETRIED: opensSocket\nFAILED: addsPrices", ["addsPrices"], ["opensSocket"]),
        ("FAILED: libshop.so\nld: cannot find -lz", [], []),
        (
            "> Task :test\n" + "".join(map(GRADLE.format, ("opens", "adds", "adds"))),
            ["CartTest > adds()"],
            ["CartTest > opens()"],
        ),
        (
            step("gradle test", GRADLE.format("opens") + "CartTest > opens() PASSED"),
            [],
            ["CartTest > opens()"],
        ),
        (
            f"> Task :a\n{GRADLE.format('opens')}> Task :b\nCartTest > opens() PASSED",
            ["CartTest > opens()"],
            [],
        ),
        ("   TRY 1 FAIL [   0.1s] shop opens\n  FLAKY 2/2 [   0.1s] shop opens", [], ["opens"]),
        ("//a:opens   FLAKY, failed in 1 out of 2", [], ["//a:opens"]),
        (
            "FAILED t.py::a\nFAILED t.py::b\n##[warning]Attempt 1 failed.\nFAILED t.py::b",
            ["t.py::b"],
            ["t.py::a"],
        ),
        (f"{GO}FAIL\tshop/a\nAttempt 1 failed: busy\nok  \tshop/b", ["TestA"], []),
        (f"{GO}FAIL\tshop/a\nAttempt 1 failed.\nok  \tshop/a", [], ["TestA"]),
        ("t.py::abs[-1] FAILED\nt.py::abs[1] PASSED", ["t.py::abs[-1]"], []),
        (
            step("pytest || pytest", "FAILED t.py::op[+]\nFAILED t.py::op[-]\nt.py::op[+] PASSED"),
            ["t.py::op[-]"],
            ["t.py::op[+]"],
        ),
        (f"{GO}Attempt 1 failed: busy\nFAIL\tshop/a\nok  \tshop/b", ["TestA"], []),
        (CARGO.format("Attempt 1 failed: busy\n"), ["waits"], []),
        (CARGO.format("") + "Attempt 1 failed.\ntest result: ok. 2 passed;", [], ["waits"]),
        ("FAILED t.py::a\nAttempt 1 failed.\nKilled", ["t.py::a"], []),
        (f"{GO}FAIL\tshop/a\n--- PASS: TestA (0.00s)\nok\tshop/b", ["TestA"], []),
        (
            "py39: commands[0]>\nt.py::a FAILED\npy312: commands[0]>\nt.py::a PASSED",
            ["t.py::a"],
            [],
        ),
        (step("DB=a pytest; DB=b pytest", "t.py::a FAILED\nt.py::a PASSED"), ["t.py::a"], []),
        (step("pytest || pytest -v", "t.py::a FAILED\nt.py::a PASSED"), [], ["t.py::a"]),
    ],
)
def test_a_later_pass_is_a_flake_only_with_evidence_of_a_retry(text, failing, retried):
    failure = read_text(text)
    assert (list(failure.failing_tests), list(failure.retried_tests)) == (failing, retried)


@pytest.mark.parametrize(
    ("text", "skipped", "passed"),
    [
        ("t.py::abs[-1] SKIPPED\nt.py::abs[1] PASSED", "t.py::abs[-1]", "t.py::abs[1]"),
        ("test a::t::adds ... ignored\ntest t::adds ... ok", "a::t::adds", "t::adds"),
    ],
)
def test_a_skipped_test_is_not_proved_by_one_with_a_like_name(tmp_path, text, skipped, passed):
    (log := tmp_path / "job.log").write_text(text)
    assert unproven_tests(log, [skipped, passed]) == (skipped,)


def test_a_test_is_known_by_a_name_that_was_masked(tmp_path):
    name = "test_url[postgres://ann:hunter22@db/shop]"
    tests = read_text(f"FAILED cart.py::{name} - no").failing_tests
    log = saved(tmp_path, f"cart.py::{name} PASSED\n1 passed in 0.1s")
    assert "[redacted]" in tests[0]
    assert unproven_tests(log, tests) == ()
    assert unproven_tests(saved(tmp_path, ""), tests, [report(case(name))]) == ()


def test_the_run_after_one_that_crashed_is_not_nested():
    crashed = "=== test session starts ===\nSegmentation fault\n"
    assert len(read_text(crashed + printed("pytest")).failing_tests) == 3


def test_a_nested_runs_file_is_not_the_repositorys_namesake():
    failure = read_log(PRINTED / "pytest-nested.log", ["test_inner.py", "tests/test_plugin.py"])
    assert {frame.path for frame in failure.frames} == {"tests/test_plugin.py"}


@pytest.mark.parametrize(
    "tries",
    [
        case("opens", failed("port was busy")) + case("opens"),
        case("opens", '<flakyFailure message="port was busy"/>'),
    ],
)
def test_a_reports_retried_test_is_not_the_cause(tmp_path, tries):
    reports = [report(tries, case("adds", failed("2 is not 3")))]
    failure = read_log(saved(tmp_path, step("make", "see the report")), junit=reports)
    assert (failure.failing_tests, failure.retried_tests) == (("cart.adds",), ("cart.opens",))
    assert "port was busy" not in failure.excerpt


@pytest.mark.parametrize(
    ("group", "name", "is_retry"),
    [
        ("cart adds", "cart adds", False),
        ("src/cart.test.ts", "adds", False),
        ("shop.CartTest", "adds prices()", True),
        ("tests.test_cart", "test_adds[two items]", True),
    ],
)
def test_tests_that_share_a_title_are_not_tries(tmp_path, group, name, is_retry):
    tries = (case(name, failed("no")) + case(name)).replace('"cart"', f'"{group}"')
    failure = read_log(saved(tmp_path, ""), junit=[report(tries)])
    assert (bool(failure.retried_tests), bool(failure.failing_tests)) == (is_retry, not is_retry)


def test_a_pass_in_another_report_is_no_retry(tmp_path):
    reports = [report(case("adds", failed("no"))), report(case("adds"))]
    failure = read_log(saved(tmp_path, ""), junit=reports)
    assert (failure.failing_tests, failure.retried_tests) == (("cart.adds",), ())


def test_surefires_log_and_report_name_one_flake(tmp_path):
    reports = [(PRINTED / "surefire.xml").read_bytes()]
    failure = read_log(PRINTED / "surefire-rerun.log", junit=reports)
    assert failure.retried_tests == ("shop.CartTest.opensSocket",)
    assert len(read_log(saved(tmp_path, ""), junit=reports).failing_tests) == 2


STRAY = st.sampled_from(
    [b"\x1b[31m", b"&#27;[0m", b"&#x1B;", b"&#0;", b"\xe9", b"\0", b"\xef\xbf\xbf"]
)


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(strays=st.lists(STRAY, max_size=4), opening=st.sampled_from([b"", b"\xef\xbb\xbf", b"\n"]))
def test_stray_bytes_do_not_lose_a_report(strays, opening):
    declared = opening + b'<?xml version="1.0" encoding="UTF-8"?>'
    odd = declared + report(case("adds", failed("no @"))).replace(b"@", b"".join(strays))
    assert read_log(PRINTED / "gofmt-l.log", junit=[odd]).failing_tests == ("cart.adds",)


RUNNERS = [
    *("pytest", "pytest-short", "unittest", "jest", "vitest", "mocha", "node-test", "go-test"),
    *("go-test-v", "cargo-test", "minitest", "playwright-list", "surefire-rerun", "ant-plain"),
    *("testng-verbose", "pytest-rerun-v", "pytest-twice", "pytest-nested"),
]


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_passing_job_that_shows_the_test_failing_proves_nothing(tmp_path, runner):
    red = read_text(printed(runner))
    log = saved(tmp_path, step("check || true", printed(runner), code=0))
    assert unproven_tests(log, red.failing_tests) == red.failing_tests != ()
    assert unproven_tests(PRINTED / f"{runner}.log", red.retried_tests) == ()


@pytest.mark.parametrize(
    ("log", "proven"),
    [
        ("t.py F. [100%]\n=== 1 failed, 1 passed in 0.1s ===", False),
        ("ERROR t.py\n=== 1 passed, 1 error in 0.1s ===", False),
        ("t.py::a FAILED\npy312: commands[0]>\nt.py::a PASSED", False),
        ("FAILED t.py::b\n=== 1 failed, 2 passed in 0.1s ===", True),
        (
            step("pytest || true", "FAILED t.py::a", 0) + step("pytest --lf", "t.py::a PASSED", 0),
            True,
        ),
    ],
)
def test_a_failure_in_a_passing_log_counts_unless_it_is_anothers_or_retried(tmp_path, log, proven):
    assert unproven_tests(saved(tmp_path, log), ["t.py::a"]) == (() if proven else ("t.py::a",))


def test_a_passing_jobs_report_that_shows_the_test_failing_proves_nothing(tmp_path):
    reports = [report(case("adds", failed("no")), case("opens", failed("no")), case("opens"))]
    assert unproven_tests(saved(tmp_path, ""), ["cart.adds", "cart.opens"], reports) == (
        "cart.adds",
    )


def many_failures(count):
    reports = (
        f"____ test_{n} ____\nE   KeyError: 'k{'x' * n}'\nt.py:{n + 1}: K\n" for n in range(count)
    )
    listed = (f"FAILED t.py::test_{n}\n" for n in range(count))
    return f"=== FAILURES ===\n{''.join(reports)}=== short test summary info ===\n{''.join(listed)}"


MYPY = 'shop/cart.py:9: error: Incompatible return value type (got "str")  [return-value]\n'


@pytest.mark.parametrize("count", [95, 300])
@pytest.mark.parametrize("layout", ["{0}{1}", "{1}{0}", step("a", "{0}") + step("b", "{1}")])
def test_a_type_error_among_many_failing_tests_has_room(count, layout):
    text = layout.replace("-e {0}", "").format(many_failures(count), MYPY)
    failure = read_text(text)
    assert "Incompatible return value" in failure.excerpt[:1500]
    assert "shop/cart.py" in {frame.path for frame in failure.frames}


def test_every_kind_of_failing_check_has_room():
    checks = {f"test ({n})": read_text(many_failures(20 + n)) for n in range(14)}
    checks |= {"mypy": read_text(MYPY), "style": read_text(printed("flake8"))}
    combined = combine(checks, [])
    assert "Incompatible return value" in combined.excerpt
    assert "imported but unused" in combined.excerpt
    assert combined.excerpt.endswith("5 more checks fail in other ways.")
    assert len(combined.excerpt) <= 4000
