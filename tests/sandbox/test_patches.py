import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox.patches import Hunk, from_diff, hunks, reverted, to_diff, transplant
from sandbox.repository import EXECUTABLE, REGULAR, Change, GitError, Repository
from tests.sandbox.checkouts import AUTHOR, commit, contents, git, store

LINES = [b"a\n", b"b\n", b"\n", b"c\r\n", b"\r", b"d", b"-- a/x\n", b"++ b/x\n", b"@@ -1 +1 @@\n"]
LINES += [b"\\ No newline at end of file\n", "é\u2028\x0c\n".encode(), b"diff --git a/x b/x\n"]
CONTENT = st.lists(st.sampled_from([*LINES * 4, b"\xff\n", b"\0"]), max_size=14).map(b"".join)
PATHS = ["a.py", "b/c.py", "x b/y z", 'q"\\\t\n', "ü é.txt", "ü", "end "]
TREE = st.dictionaries(
    st.sampled_from(PATHS), st.tuples(CONTENT, st.sampled_from([REGULAR, EXECUTABLE])), max_size=5
)
quick = settings(derandomize=True, max_examples=120, deadline=None, database=None)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("patches"))


def root(repo, tree):
    changes = [Change(path, None, *file) for path, file in tree.items()]
    return repo.write(None, changes, "Root", AUTHOR)


def tree_after(repo, base, changes):
    return repo.commit(repo.write(base, changes, "Patch", AUTHOR)).tree


@quick
@given(TREE, TREE)
def test_any_change_survives_the_round_trip_through_a_diff(shared, before, after):
    old, new = root(shared, before), root(shared, after)
    changes = shared.changes(old, new)
    assert from_diff(shared, old, to_diff(changes).encode().decode()) == changes


@quick
@given(TREE, TREE, st.randoms())
def test_reverting_every_hunk_restores_the_old_tree(shared, before, after, random):
    old, new = root(shared, before), root(shared, after)
    found = hunks(shared, old, new)
    assert tree_after(shared, new, reverted(shared, old, new, found)) == shared.commit(old).tree
    some = random.sample(found, len(found) // 2)
    assert {change.path for change in reverted(shared, old, new, some)} == {h.path for h in some}


def test_git_applies_our_diffs(repo, work):
    files = {"x b/é": "a\r\nb", "gone": "g\n", "run": "r\n", "latin": "e\n"}
    commit(work, files)
    old = store(repo, {path: text.encode() for path, text in files.items()})
    changes = [
        Change("x b/é", b"a\r\nb", b"a\r\nc"),
        Change("gone", b"g\n", None),
        Change("run", b"r\n", b"r\n", EXECUTABLE),
        Change("latin", b"e\n", b"\xe9\n"),
        Change("empty", None, b""),
        Change("image", None, bytes(range(256))),
    ]
    git(work, "apply", "--index", stdin=to_diff(changes).encode())
    assert git(work, "write-tree") == tree_after(repo, old, changes)


def test_we_apply_gits_diffs_with_their_renames(repo, work):
    text = "".join(f"{n}\n" for n in range(20))
    commit(work, {"é.py": text})
    git(work, "mv", "é.py", "b.py")
    commit(work, {"b.py": text + "end\n"})
    diff = git(work, "diff", "HEAD~") + "\n"
    assert from_diff(repo, store(repo, {"é.py": text.encode()}), diff) == [
        Change("é.py", text.encode(), None),
        Change("b.py", None, text.encode() + b"end\n"),
    ]


@pytest.mark.parametrize(
    "diff",
    [
        to_diff([Change("a", b"other\n", b"2\n")]),
        to_diff([Change("missing", b"1\n", b"2\n")]),
        to_diff([Change("a", None, b"2\n")]),
        to_diff([Change("a", b"", None)]),
        to_diff([Change("a", b"\0", b"\1")]),
        "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n+3\n",
        "--- a/a\n+++ b/a\n@@ -1,5 +1,5 @@\n-1\n+2\n",
        "Binary files a/a and b/a differ\n",
        "Just change the 1 to a 2.",
    ],
)
def test_a_diff_that_does_not_fit_exactly_is_refused(repo, diff):
    with pytest.raises(GitError, match="The patch"):
        from_diff(repo, store(repo, {"a": b"1\n"}), diff)


def test_one_hunk_is_taken_back_alone(repo):
    old = store(repo, {"f": b"1\n2\n3\n4\n5\n"})
    new = store(repo, {"f": b"0\n1\n3\n4\nfive\n"}, old)
    found = hunks(repo, old, new)
    assert found == [
        Hunk("f", 1, b"", b"0\n"),
        Hunk("f", 3, b"2\n", b""),
        Hunk("f", 5, b"5\n", b"five\n"),
    ]
    assert reverted(repo, old, new, found[1:2])[0].after == b"0\n1\n2\n3\n4\nfive\n"


BUG = b"def half(x):\n    y = x\n    return y / 3\n"
FIX = BUG.replace(b"3", b"2")
GUARDED = BUG.replace(b"    y =", b"    check(x)\n    y =")
ABOVE, BELOW = b"import a\n\n", b"\nprint(1)\n"


def transplanted(repo, files, fix=FIX):
    diff = to_diff([Change("a.py", ABOVE + BUG + BELOW, ABOVE + fix + BELOW)])
    base = store(repo, files)
    changes = transplant(repo, base, diff)
    return changes and contents(repo, repo.write(base, changes, "Fix", AUTHOR))


@pytest.mark.parametrize("fix", [FIX, GUARDED])
def test_a_fix_follows_its_code_down_the_file_or_into_another(repo, fix):
    lower = b"# new\n" * 9 + ABOVE + BUG + BELOW
    assert transplanted(repo, {"a.py": lower}, fix) == {"a.py": lower.replace(BUG, fix)}
    moved = {"a.py": ABOVE, "b.py": b"import b\n\n" + BUG, "notes.md": BUG}
    assert transplanted(repo, moved, fix) == {**moved, "b.py": b"import b\n\n" + fix}


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": BUG.replace(b"y = x", b"y = -x")},
        {"a.py": BUG + b"\n" + BUG},
        {"b.py": BUG, "c.py": BUG},
        {"a.py": ABOVE + FIX + BELOW, "copy.py": BUG},
    ],
    ids=["changed", "twice in the file", "in two files", "mended already"],
)
def test_a_fix_is_never_placed_by_a_guess(repo, files):
    assert transplanted(repo, files) is None


def test_a_patch_that_has_not_moved_applies_though_its_context_recurs(repo):
    before = b"one\ntwo\nthree\n" * 2
    change = Change("a.txt", before, before + b"four\n")
    (made,) = transplant(repo, store(repo, {"a.txt": before}), to_diff([change]))
    assert made.after == change.after


def test_an_addition_is_not_made_twice(repo):
    diff = to_diff([Change("a.py", BUG, BUG + b"done()\n")])
    assert transplant(repo, store(repo, {"a.py": BUG + b"done()\n"}), diff) is None
