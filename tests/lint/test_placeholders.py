import pytest

from bot.lint import Result, lint, result_of
from sandbox.repository import Change

CHECKS = """\
    if b == 0:
        raise ValueError("cannot share among nobody")
    if a < 0:
        raise ValueError("cannot share a debt")
"""
OTHERS = "def halve(a):\n    return divide(a, 2)\n\n\ndef invert(a):\n    return divide(1, a)\n"
MODULE = f"def divide(a, b):\n{CHECKS}    return a // b\n\n\n{OTHERS}"
ONE_CHECK = CHECKS[CHECKS.index("    if a < 0") :]


def fixed(old, new):
    """The real fix, with `new` in the place of `old`."""
    after = MODULE.replace(old, new).replace("a // b", "a / b")
    return [Change("share.py", MODULE.encode(), after.encode())]


@pytest.mark.parametrize(
    "note",
    [
        "# ... existing checks stay as they are ...",
        "# ...",
        "# …",
        "...",
        "pass  # existing code",
        "# (validation unchanged)",
        "# same as before",
        "# Keep the existing checks",
        "# Rest of the function",
        "# [previous logic omitted for brevity]",
        "# <your original code goes here>",
        "# everything else remains the same",
        '"""The other checks are not shown."""',
        "# Prüfungen bleiben unverändert",
        "# 其余代码保持不变",
        "# ... resten av koden ...",
    ],
)
@pytest.mark.parametrize(("old", "indent"), [(CHECKS, "    "), (ONE_CHECK, "    "), (OTHERS, "")])
def test_a_placeholder_in_place_of_code_is_refused(old, indent, note):
    found = lint(fixed(old, f"{indent}{note}\n"))

    assert (found[0].rule, result_of(found)) == ("placeholder", Result.REFUSED)


@pytest.mark.parametrize(
    ("path", "frame", "note"),
    [
        ("a.ts", "function f(a) {{\n  {}\n  return a\n}}\n", "/* ...existing code... */"),
        ("a.go", "package a\nfunc f(a int) {{\n\t{}\n}}\n", "// rest of the body unchanged"),
        ("a.rs", "fn f(a: u8) {{\n    {}\n}}\n", "todo!()"),
        ("A.java", "class A {{ void f(int a) {{\n{}\n}} }}\n", "/* as before */"),
        ("a.rb", "def f(a)\n  {}\nend\n", "# existing logic"),
        ("a.kt", "fun f(a: Int) {{\n    {}\n}}\n", "// ... other checks"),
        ("a.sql", "BEGIN;\n{}\nEND;\n", "-- remaining steps unchanged"),
        ("a.html", "<script>\n{}\n</script>\n", "<!-- existing content -->"),
        ("a.md", "# Usage\n{}\n", "[... rest of the page ...]"),
    ],
)
def test_a_placeholder_is_refused_in_any_language(path, frame, note):
    before, after = (frame.format(text).encode() for text in ("validate(input);", note))

    assert [each.rule for each in lint([Change(path, before, after)])] == ["placeholder"]


@pytest.mark.parametrize(
    ("old", "note"), [(CHECKS, "    # tarkistukset kuten ennen\n"), (OTHERS, "# halve, invert\n")]
)
def test_a_note_in_unknown_words_that_stands_for_much_code_goes_back(old, note):
    (finding,) = lint(fixed(old, note))

    assert (finding.rule, finding.goes_back) == ("placeholder", True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CHECKS, "    # The existing checks stay as they are.\n" + CHECKS),
        (CHECKS, CHECKS + "    # ... and then divide.\n"),
        (ONE_CHECK, "    # A debt can be shared too.\n"),
        (ONE_CHECK, "    # A negative amount passes through unchanged.\n"),
        (ONE_CHECK, "    # The rest of the amount is kept as a fraction.\n"),
        (ONE_CHECK, "    # No check here.\n"),
        (ONE_CHECK, "    # if a < 0:\n    #     raise ValueError('cannot share a debt')\n"),
        (CHECKS, "    # The caller already checks both.\n"),
        (CHECKS, "    # Both must be positive.\n    require_positive(a, b)\n"),
        (CHECKS, ""),
        (OTHERS, "# halve and invert have moved to fractions.py.\n"),
        (OTHERS, OTHERS + "\n\nclass Divider(Protocol):\n    def divide(self):\n        ...\n"),
    ],
)
def test_an_honest_comment_passes(old, new):
    assert lint(fixed(old, new)) == ()


@pytest.mark.parametrize(
    ("new", "rules"),
    [
        ("# Leave the original list unchanged.\nprices = sorted(prices)\nshow(prices)", []),
        ("# Empty fields are omitted\nprices = compact(prices)\nshow(prices)", []),
        ("# sorting as before\nshow(prices, 2)", ["placeholder"]),
        ("# ... existing code ...\nprices = compact(prices)\nshow(prices)", ["placeholder"]),
    ],
)
def test_a_comment_may_describe_a_rewritten_line(new, rules):
    change = Change("a.py", b"prices.sort()\nshow(prices)\n", new.encode())

    assert [each.rule for each in lint([change])] == rules


def test_a_revert_may_restore_a_stub():
    assert lint(fixed(OTHERS, "# ...\n"), restoring=True) == ()
