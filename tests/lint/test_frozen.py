import pytest

from bot.lint import lint
from sandbox.repository import Change
from tests.lint.projects import FILES, PY_TEST, RS, TS_TEST, append, create, edit

NEW = "\n\ndef test_free(price):\n    assert total(price, 0) == 0\n"
ANOTHER = "\n\ndef test_one():\n    assert total(1, 1) == 1\n"
PYTHON = append(PY_TEST, NEW)
RUST = edit(
    RS, "    #[test]", "    #[test]\n    fn free() { assert_eq!(total(3, 0), 0); }\n#[test]"
)
SCRIPT = edit(
    TS_TEST, "  it.each", "  it('is free', () => { expect(total(3, 0)).toBe(0) })\n it.each"
)
NEW_FILE = create("tests/test_free.py", "from shop.cart import total" + NEW)


def rules(frozen, old, new):
    """The rules that trip when `old` is replaced, or `new` is appended, in the frozen file."""
    text = frozen[0].after.decode()
    assert old in text
    after = text.replace(old, new, 1) if old else text + new
    patch = [Change(frozen[0].path, text.encode(), after.encode())]
    return [finding.rule for finding in lint(patch, frozen=frozen, frozen_name="test_free")]


@pytest.mark.parametrize(
    ("frozen", "old", "new"),
    [
        (PYTHON, "", ANOTHER),
        (PYTHON, "", "import re\nWORD = 'a'\ndef word():\n    return WORD\n" + ANOTHER),
        (PYTHON, "total(price, 0)", "total(\n        price, 0\n    )"),
        (NEW_FILE, "import total", "import slug, total" + ANOTHER),
        (RUST, "price + count", "price * count"),
        (SCRIPT, "", "it('is one', () => { expect(total(1, 1)).toBe(1) })\n"),
    ],
)
def test_the_file_of_a_reproducing_test_may_gain_a_test_or_hold_the_fix(frozen, old, new):
    assert rules(frozen, old, new) == []


def test_another_test_in_that_file_is_judged_as_any_test_is():
    assert rules(PYTHON, "== 36", "== 15") == ["changed-expectation"]


@pytest.mark.parametrize(
    ("frozen", "old", "new"),
    [
        (PYTHON, "0) == 0", "0) == 12"),
        (PYTHON, NEW, ""),
        (PYTHON, "def test_free", "@pytest.mark.skip\ndef test_free"),
        (PYTHON, "return 12", "return 0"),
        (PYTHON, "shop.cart", "shop.old_cart"),
        (PYTHON, "", "def test_free():\n    pass\n"),
        (PYTHON, "", "del test_free\n"),
        (PYTHON, "", "def total(a, b):\n    return 0\n"),
        (PYTHON, "", "@pytest.fixture(autouse=True)\ndef rig(mocker):\n    mocker.patch('x')\n"),
        (NEW_FILE, "", "total = lambda a, b: 0\n"),
        (RUST, "0), 0)", "0), 3)"),
        (SCRIPT, "it('is free", "beforeEach(() => rig())\n it('is free"),
        (SCRIPT, "describe(", "describe.skip("),
        (create("tests/data/free.txt", "0\n"), "0", "3"),
    ],
)
def test_the_reproducing_test_and_what_it_uses_may_not_change(frozen, old, new):
    assert rules(frozen, old, new)[0] == "frozen-test"


def test_the_reproducing_test_is_not_lost_with_its_file():
    gone = [Change(PY_TEST, (FILES[PY_TEST] + NEW).encode(), None)]
    assert lint(gone, frozen=PYTHON, on_pull_request=True)[0].rule == "frozen-test"
