import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.reasoning.edits import Edit, apply_edits
from bot.reasoning.idea import Unusable
from sandbox.repository import EXECUTABLE, Change
from tests.reasoning.bench import CALC, FILES, TOKEN, workspace_of
from tests.scripted_model import append, create, delete, edit, rename


def applied(workspace, *edits):
    changes = apply_edits(workspace, [Edit(**each) for each in edits])
    return {change.path: change.after for change in changes}


@pytest.mark.parametrize(
    ("before", "search", "replace", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", b"a\r\nx\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "\nc", b"a\r\nc\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\r\nb\nc\nd", "c", "x", b"a\r\nb\nx\nd"),
        (b"\xef\xbb\xbfa\r\nb\r\n", " a\n b", " x\n b", b"\xef\xbb\xbfx\r\nb\r\n"),
        (b"# caf\xe9\nold\n", "old", "new", b"# caf\xe9\nnew\n"),
        (
            b"  if a:\n    b\n",
            "if a:\n  b\n",
            "if a:\n  if c:\n    b\n",
            b"  if a:\n    if c:\n      b\n",
        ),
        (
            b"\tif a {\n\t\tb\n",
            "if a {\n    b",
            "if a {\n    c {\n        b",
            b"\tif a {\n\t\tc {\n\t\t\tb\n",
        ),
        (b"x\n  a  \n  b\ny\n", "a\nb\n", "", b"x\ny\n"),
    ],
)
def test_an_edit_keeps_the_form_of_its_file(tmp_path, before, search, replace, after):
    workspace = workspace_of(tmp_path, {"f": before})

    assert applied(workspace, edit("./f", search, replace)) == {"f": after}


def test_one_patch_creates_renames_edits_and_deletes(tmp_path):
    workspace = workspace_of(tmp_path, {"a": "one\n", "b": "two", "c": "three\n"})

    assert applied(
        workspace,
        rename("a", "d/a"),
        edit("d/a", "one", "1"),
        append("b", "2"),
        delete("c"),
        create("e/__init__.py", ""),
    ) == {"a": None, "d/a": b"1\n", "b": b"two\n2\n", "c": None, "e/__init__.py": b""}


def test_a_renamed_script_stays_executable(tmp_path):
    first = workspace_of(tmp_path, FILES)
    script = Change("run", None, b"true\n", EXECUTABLE)
    sha = first.repo.write(first.sha, [script], "Add a script", ("Ada", "ada@example.com"))

    changes = apply_edits(workspace_of(tmp_path, {}, sha), [Edit(**rename("run", "start"))])

    assert changes[1] == Change("start", None, b"true\n", EXECUTABLE)


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (edit("calc.py", "return", "yield"), "lines 6, 7, 12"),
        (edit("rows", "x\nx", "y"), "more than once"),
        (edit("rows", "   x", "y"), "more than once"),
        (edit("calc.py", "return a*b", "return a/b"), "    return a * b"),
        (edit("calc.py", "if b == 0:\nreturn math.inf", "pass"), "nearest real lines"),
        (edit("src/calc.py", "a", "b"), "Files of that name: calc.py"),
        (edit("logo", "PNG", "GIF"), "not a text file"),
        (edit("key.py", "KEY = '[redacted]'", "KEY = '[redacted]'.strip()"), "hides a secret"),
        ({"path": "calc.py", "search": "a * b"}, "no `replace`"),
        (create("calc.py", "x = 1"), "exists"),
        (append("calc.py", "import os") | {"search": "import math"}, "takes no `search`"),
        (rename("calc.py", "rows"), "exists"),
        (delete("tests"), "no text file"),
        (create("calc.py/inner.py", "x = 1"), "both a folder and a file"),
        *((create(path, "x"), "not a path inside") for path in ("../x", "/x", ".git/config", "")),
    ],
)
def test_an_edit_that_names_no_single_place_is_refused_with_the_reason(tmp_path, bad, told):
    files = {"calc.py": CALC, "rows": "x\nx\nx\n", "logo": b"PNG\0", "key.py": f"KEY = '{TOKEN}'\n"}

    with pytest.raises(Unusable) as refusal:
        applied(workspace_of(tmp_path, FILES | files), bad)

    assert told in str(refusal.value)


def test_any_edit_is_refused_or_has_the_same_result_with_either_line_ending(tmp_path):
    words = st.text(" \tab\n", max_size=10)

    def outcome(workspace, path, search, replace):
        try:
            return applied(workspace, edit(path, search, replace)).get(path)
        except Unusable:
            return None

    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(words, st.integers(0, 9), st.integers(1, 6), st.sampled_from(["", " "]), words)
    def check(body, start, length, extra, replace):
        text, search = body + "\n", extra + body[start : start + length]
        workspace = workspace_of(tmp_path, {"unix": text, "dos": text.replace("\n", "\r\n")})
        unix, dos = (outcome(workspace, path, search, replace) for path in ("unix", "dos"))
        assert dos == (unix and unix.replace(b"\n", b"\r\n"))

    check()
