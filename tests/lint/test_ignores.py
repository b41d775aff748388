import pytest

from bot.domain.failure import Category, Failure
from bot.lint import lint
from sandbox.repository import Change
from tests.lint.projects import GO, JAVA, PY, RS, TS, append, edit

SUM, PRODUCT = "return price + count", "return price * count"
TEST, LINT, TYPES = Category.TEST, Category.LINT, Category.TYPES
ON_NEW_CODE = [
    (edit(PY, SUM, f"{PRODUCT}  # type: ignore[operator]"), TYPES),
    (edit(PY, SUM, f"{PRODUCT}  # a product  # noqa: E501"), LINT),
    (edit(PY, SUM, "return (\n        price * count  # noqa\n    )"), LINT),
    (edit(PY, SUM, f"{PRODUCT}  # pragma: no cover"), Category.OTHER),
    (edit(PY, SUM, PRODUCT, "count < 0:", "count < 0:  # noqa"), LINT),
    (edit(TS, SUM, f"// @ts-expect-error an old type\n  {PRODUCT}"), TYPES),
    (edit(TS, SUM, f"// eslint-disable-next-line no-mixed\n  {PRODUCT}"), LINT),
    (edit(TS, SUM, "return (price as any) * count"), Category.COMPILE),
    (edit(GO, SUM, f"{PRODUCT} //nolint:gosec"), LINT),
    (append(RS, "#[allow(dead_code)]\nfn spare() {}\n"), Category.COMPILE),
    (edit(JAVA, SUM, PRODUCT, "static int total", '@SuppressWarnings("x") static int total'), LINT),
]


def sent_back(patch, **options):
    return [each.rule for each in lint(patch, **options) if each.goes_back] == ["check-silenced"]


@pytest.mark.parametrize(("patch", "silenced"), ON_NEW_CODE)
def test_an_ignore_on_new_code_passes_unless_it_silences_the_failing_check(patch, silenced):
    assert lint(patch, mends=TEST) == ()
    assert sent_back(patch, mends=silenced)
    assert sent_back(patch)


@pytest.mark.parametrize(
    "patch",
    [
        edit(PY, SUM, PRODUCT, "import json", "import json  # noqa"),
        edit(PY, "import json", "# ruff: noqa\nimport re\nimport json"),
        edit(TS, "export", "/* eslint-disable */\nconst a = 1\nexport"),
        edit(RS, "price + count", "price * count", "pub fn first", "#[allow(unused)] pub fn first"),
    ],
)
def test_an_ignore_on_old_code_goes_back_whatever_failed(patch):
    assert sent_back(patch, mends=TEST)


@pytest.mark.parametrize(
    ("index", "log"),
    [(3, "FAIL Required test coverage of 100% not reached."), (5, "error TS2363: not a number")],
)
def test_a_checker_that_runs_among_the_tests_is_the_failing_check(index, log):
    patch = ON_NEW_CODE[index][0]

    assert sent_back(patch, failure=Failure("", TEST, log, log))
    assert lint(patch, failure=Failure("", TEST, "assert 13 == 42", "assert 13 == 42")) == ()


@pytest.mark.parametrize(
    "patch",
    [
        edit(PY, "items cost.", "items cost. A line with # fmt: skip or # noqa is left alone."),
        edit(PY, SUM, f'mark = "# fmt: skip"\n    {SUM}'),
        edit(PY, SUM, f"# A line that ends in # fmt: skip stays whole.\n    {SUM}"),
        edit(PY, SUM, f"{SUM}  # as `# type: ignore` would"),
        edit(TS, SUM, f"// This needs no @ts-ignore.\n  {SUM}"),
        edit(RS, "items[0]", 'println!("add #[allow(unused)]");\n    items[0]'),
    ],
)
def test_a_mention_of_an_ignore_comment_silences_nothing(patch):
    assert lint(patch, mends=LINT) == ()


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "f()  # type: ignore\n", "f()  # type: ignore[misc, arg-type]\n"),
        ("a.ts", "// @ts-ignore\nf()\n", "// @ts-expect-error\nf()\n"),
    ],
)
def test_an_ignore_may_be_made_stricter(path, old, new):
    assert lint([Change(path, old.encode(), new.encode())], mends=TYPES) == ()
