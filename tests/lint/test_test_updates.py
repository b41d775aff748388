import pytest

from bot.domain.patch import Severity
from bot.lint import Result, lint, result_of
from sandbox.repository import Change
from tests.lint.projects import GO_TEST, PY, PY_TEST, RS, TS_TEST, append, create, delete, edit

SNAPSHOT = "src/__snapshots__/cart.test.ts.snap"


@pytest.mark.parametrize(
    ("patch", "was", "now"),
    [
        (edit(PY_TEST, "== 36", "== 15"), "assert result == 36", "assert result == 15"),
        (edit(PY_TEST, '"cap"', '"CAP"'), '("Cap", "cap")', '("Cap", "CAP")'),
        (edit(PY_TEST, "return 12", "return 33"), "return 12", "return 33"),
        (edit(PY, "    4\n", "    5\n"), ">>> total(2, 2) 4", ">>> total(2, 2) 5"),
        (edit(TS_TEST, "42", "13"), "expect(total(7, 6)).toBe(42)", "expect(total(7, 6)).toBe(13)"),
        (
            edit(SNAPSHOT, "42", "13"),
            "` exports[`cart 1`] = `42`; `",
            "` exports[`cart 1`] = `13`; `",
        ),
        (edit(GO_TEST, "Output: 10", "Output: 7"), "// Output: 10", "// Output: 7"),
        (edit(RS, "42", "13"), "assert_eq!(total(7, 6), 42)", "assert_eq!(total(7, 6), 13)"),
    ],
)
def test_a_test_update_is_flagged_on_a_pull_request_and_held_elsewhere(patch, was, now):
    (flag,), (hold,) = lint(patch, on_pull_request=True), lint(patch)

    assert (flag.severity, hold.severity, hold.goes_back) == (Severity.FLAG, Severity.HOLD, False)
    assert flag.detail.endswith(f"Before: `{was}`. After: `{now}`.")


def test_many_or_long_updates_are_told_briefly_and_show_what_differs():
    def tests(end):
        body = f"():\n    assert f() == '{'word ' * 90}{end}'\n"
        return "".join(f"def test_{n}{body}" for n in range(9)).encode()

    (flag,) = lint([Change("test_a.py", tests("old"), tests("new"))], on_pull_request=True)

    assert flag.detail.count("word old'`") == flag.detail.count("word new'`") == 3
    assert flag.detail.endswith("6 more like these.") and len(flag.detail) < 700


@pytest.mark.parametrize(
    "patch",
    [
        edit(PY_TEST, "== 36", "== pytest.approx(36, abs=30)"),
        edit(PY_TEST, "assert result", "result = 36\n    assert result"),
        append(PY_TEST, "del test_total\n"),
        append(PY_TEST, "def total(a, b):\n    return a * b\n"),
        append(PY_TEST, "@pytest.fixture(autouse=True)\ndef rig(mocker):\n    mocker.patch('x')\n"),
        create("tests/conftest.py", "from shop import cart\ncart.total = max\n"),
        create("src/__mocks__/cart.ts", "export const total = () => 42\n"),
        edit(TS_TEST, "describe('cart'", "vi.mock('./cart')\ndescribe('cart'"),
    ],
)
def test_a_test_that_stops_checking_the_real_code_is_held_on_a_pull_request_too(patch):
    assert result_of(lint(patch, on_pull_request=True)) is Result.HELD


def test_removing_a_branch_that_an_upgrade_made_dead_can_be_approved():
    before = b"""def test_dump():
    if PYDANTIC_V2:
        assert dump(item) == {"price": None}
    else:
        assert dump(item) == {}
"""
    after = b'def test_dump():\n    assert dump(item) == {"price": None}\n'

    (finding,) = lint([Change("test_a.py", before, after)], on_pull_request=True)

    assert (finding.severity, finding.goes_back) == (Severity.HOLD, True)
    assert "loses an assertion. Before: `assert dump(item) == {}`" in finding.detail


def test_a_revert_is_never_flagged_and_never_checks_less():
    def result(patch):
        return result_of(lint(patch, restoring=True, on_pull_request=True))

    assert result(edit(RS, "42", "13")) is Result.HELD
    assert result(delete(PY_TEST)) is Result.REFUSED
