import json
import re
from dataclasses import asdict

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bot.lint import fingerprint
from sandbox.repository import Change
from tests.lint.projects import PY, edit

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)

CLIENT = """LIMIT = 5

def connect(host):
    link = dial(host, timeout=5)
    link.greet('hello')
    if link.busy:
        link.wait()
    link.flush()
    return link

def poll(host):
    link = dial(host, timeout=30)
    time.sleep(1)
    return link
"""
SLOW = CLIENT.replace("timeout=5)", "timeout=30)\n    time.sleep(1)")


def patch(before, after, path="client.py"):
    return fingerprint([Change(path, before.encode(), after.encode())])


def swap(text, old, new, path="client.py"):
    assert old in text
    return patch(text, text.replace(old, new, 1), path)


# A program is a list of functions, each a list of (callee, argument) calls.
FORMS = {
    "a.py": ("", "def {}():\n{}\n", "    {}\n", "# note"),
    "a.ts": ("", "function {}() {{\n{}}}\n", "  {};\n", "// note"),
    "a.go": ("package a\n", "func {}() {{\n{}}}\n", "\t{}\n", "// note"),
    "a.rs": ("", "fn {}() {{\n{}}}\n", "    {};\n", "// note"),
    "A.java": ("", "void {}() {{\n{}}}\n", "    {};\n", "// note"),
}
calls = st.tuples(st.sampled_from(["read", "send", "wait"]), st.integers(1, 4))
programs = st.lists(st.lists(calls, min_size=1, max_size=4), min_size=2, max_size=3)
paths = st.sampled_from(sorted(FORMS))
picks = st.integers(0, 11)


def render(program, path, *, restyled=False):
    start, function, line, comment = FORMS[path]
    text = start + (function.format("above", line.format("other()")) if restyled else "")
    for number, body in enumerate(program):
        lines = [line.format(f'{callee}("key", {value})') for callee, value in body]
        text += function.format(f"f{number}", "".join(lines))
    if restyled:
        comma = "" if path == "A.java" else ","
        text = re.sub(r'\("key", (\d+)\)', rf'(  {comment}\n"key",\n   \1{comma}\n)', text)
        text = text.replace('"', "'") if path in ("a.py", "a.ts") else text
    return text


def changed(program, which, where, value):
    program = [list(body) for body in program]
    body = program[which % len(program)]
    body[where % len(body)] = body[where % len(body)][0], value
    return program


def between(old, new, path, *, restyled=False):
    return patch(render(old, path, restyled=restyled), render(new, path, restyled=restyled), path)


@seeded
@given(programs, paths, picks, picks)
def test_a_digest_survives_reformatting_and_insertion_above(program, path, which, where):
    edited = changed(program, which, where, 30)
    plain = between(program, edited, path)
    assert plain.digest == between(program, edited, path, restyled=True).digest


@seeded
@given(programs, paths, picks, picks, picks, picks)
def test_the_same_edit_in_another_place_has_another_digest(program, path, a, b, c, d):
    one, other = changed(program, a, b, 30), changed(program, c, d, 30)
    assume(one != other)
    assert between(program, one, path).digest != between(program, other, path).digest


@seeded
@given(programs, paths, picks, picks)
def test_a_reversal_is_seen_through_reformatting_and_other_work(program, path, which, where):
    edited = changed(program, which, where, 30)
    later = between(edited, changed(program, which + 1, where, 77), path, restyled=True)
    assert later.undoes(between(program, edited, path))


@seeded
@given(programs, paths, picks, picks, picks, picks)
def test_a_change_to_some_third_value_undoes_nothing(program, path, a, b, c, d):
    edited = changed(program, a, b, 30)
    later = between(edited, changed(edited, c, d, 60), path)
    assert not later.undoes(between(program, edited, path))


def test_different_changes_have_different_digests():
    different = [
        swap(CLIENT, "LIMIT = 5", "LIMIT = 6"),
        swap(CLIENT, "LIMIT = 5", "LIMIT = 6", "other.py"),
        swap(CLIENT, "LIMIT = 5", "LIMIT = (6,)"),
        swap(CLIENT, "LIMIT = 5", "LIMIT = (1 + 2) * 3"),
        swap(CLIENT, "LIMIT = 5", "LIMIT = 1 + 2 * 3"),
        swap(CLIENT, "LIMIT = 5", "LIMIT=5"),
        swap(CLIENT, "LIMIT = 5", "LIMIT  = 5"),
        swap(CLIENT, "'hello'", '"hello"'),
        swap(CLIENT, "'hello'", "'hel lo'"),
        swap(CLIENT, "    link.flush()", "        link.flush()"),
        swap(CLIENT, "    link.flush()", "    lock()\n    link.flush()"),
        swap(CLIENT, "    link.flush()", "        lock()\n    link.flush()"),
        swap(CLIENT, "    link.flush()", "    link.flush()\n    lock()"),
        swap("a:\n  b: 1\nc: 2\n", "c", "  c", "a.yml"),
        swap("a:\n  b: 1\nc: 2\n", "2", "3", "a.yml"),
    ]
    assert len({each.digest for each in different}) == len(different)


@pytest.mark.parametrize("path", ["client.py", "moved/link.py"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    time.sleep(1)\n", ""),
        ("time.sleep(1)", "link.until_ready()"),
        ("timeout=30", "timeout=5"),
        ("timeout=30", "timeout=5, retries=2"),
        ("link = dial(host, timeout=30)", "link = wrap(dial(address, timeout=5))"),
    ],
)
def test_taking_back_any_part_of_a_patch_undoes_it(old, new, path):
    drifted = "import time\n" + SLOW.replace("(host):\n", "(host):\n    check(host)\n")
    assert swap(drifted, old, new, path).undoes(patch(CLIENT, SLOW))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("timeout=30", "timeout=60"),
        ("timeout=30", "timeout=30, retries=5"),
        ("sleep(1)", "sleep(2)"),
        ("    link.greet('hello')\n", ""),
        ("30)\n    time.sleep(1)\n    return", "5)\n    return"),
        ("def connect", "def open_link"),
        ("    time.sleep(1)", "    if link.slow:\n        time.sleep(1)"),
    ],
)
def test_a_nearby_change_undoes_nothing(old, new):
    assert not swap(SLOW, old, new).undoes(patch(CLIENT, SLOW))


def test_moving_a_file_undoes_nothing_unless_it_also_takes_an_edit_back():
    def moved(text):
        return fingerprint(
            [Change("client.py", SLOW.encode(), None), Change("link.py", None, text.encode())]
        )

    assert not moved(SLOW).undoes(patch(CLIENT, SLOW))
    assert moved(CLIENT).undoes(patch(CLIENT, SLOW))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    link.flush()", "        link.flush()"),
        ("    link.flush()\n", ""),
        ("link.busy", "not link.busy"),
        (
            "link = dial(host, timeout=30)\n    time.sleep(1)",
            "time.sleep(1)\n    link = dial(host, timeout=30)",
        ),
    ],
)
def test_a_revert_undoes_its_patch_and_a_repeat_does_not(old, new):
    edited = CLIENT.replace(old, new)
    assert patch(edited, CLIENT).undoes(patch(CLIENT, edited))
    assert not patch(CLIENT, edited).undoes(patch(CLIENT, edited))


def test_a_constant_is_followed_to_a_renamed_file_but_not_confused_with_anothers():
    raised = CLIENT.replace("LIMIT = 5", "LIMIT = 30")
    assert swap(raised, "30", "5", "renamed.py").undoes(patch(CLIENT, raised))
    assert not swap("LIMIT = 30\nNAME = 'b'\n", "30", "5", "b.py").undoes(patch(CLIENT, raised))


def test_patches_overlap_when_they_rewrite_the_same_statement():
    product = fingerprint(edit(PY, "price + count", "price * count"))
    assert product.overlaps(fingerprint(edit(PY, "price + count", "count")))
    assert not product.overlaps(fingerprint(edit(PY, "lower", "upper")))


def test_a_large_patch_fits_in_a_marker_and_keeps_its_small_edits():
    bulk = "".join(f"A{n} = {n}\ndef f{n}():\n    g({n})\n" for n in range(200))
    large = patch(CLIENT + "A0 = 1\nB = 1\n", SLOW + bulk)
    assert len(json.dumps(asdict(large))) <= 1500
    assert swap(SLOW + bulk, "timeout=30", "timeout=5").undoes(large)
