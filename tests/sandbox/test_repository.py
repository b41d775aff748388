import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox.repository import (
    EXECUTABLE,
    REGULAR,
    SUBMODULE,
    SYMLINK,
    Change,
    Entry,
    GitError,
    Repository,
)
from tests.sandbox.checkouts import AUTHOR, contents, git, store

FILES = {"a.py": b"a\n", "src/b.py": b"b\n", "old/c.py": b"c\n"}
HOSTILE = [
    "../x",
    "/x",
    "src/../a.py",
    ".git/config",
    "src/.GIT/x",
    "",
    "src//b.py",
    "a.py\0",
    "\udcff",
]


@pytest.fixture
def base(repo):
    plain = store(repo, FILES)
    special = {
        "link": Entry(repo.files(plain)["a.py"], SYMLINK),
        "vendor": Entry("1" * 40, SUBMODULE),
    }
    return repo.write_entries(plain, special, "Link", AUTHOR)


def test_a_listing_is_the_same_whichever_commit_was_listed_before(repo, base):
    blob = repo.files(base)["a.py"]
    entries = {
        "a.py": Entry(blob, SYMLINK),
        "link": Entry(blob, EXECUTABLE),
        "old/c.py": None,
        "old": Entry(blob, REGULAR),
        "src/b.py": None,
        "src/b.py/d.py": Entry(blob, REGULAR),
    }
    sha = repo.write_entries(base, entries, "Swap", AUTHOR)
    copy = Repository(shutil.copytree(repo.path, repo.path.with_name("copy.git")))

    expected = [(path, blob) for path in ("link", "old", "src/b.py/d.py")]
    assert list(repo.files(sha).items()) == list(copy.files(sha).items()) == expected
    assert list(copy.files(base)) == sorted(FILES)


def test_a_store_that_was_replaced_is_listed_afresh(repo, base):
    repo.files(base)
    shutil.rmtree(repo.path)
    fresh = Repository(repo.path)

    assert list(fresh.files(store(fresh, {"z.py": b""}))) == ["z.py"]


def test_a_patch_that_renames_edits_and_deletes_gives_exactly_that_tree(repo, base):
    changes = [
        Change("a.py", b"a\n", None),
        Change("new/a.py", None, b"a\n"),
        Change("old/c.py", b"c\n", None),
        Change("src/b.py", b"b\n", b"B\n"),
    ]
    sha = repo.write(base, changes, "Fix", AUTHOR)
    assert repo.changes(base, sha) == changes
    assert git(repo.path, "ls-tree", "--name-only", sha).split() == ["link", "new", "src", "vendor"]


@pytest.mark.parametrize(
    "path",
    [*HOSTILE, "link", "link/x", "vendor", "vendor/x", "a.py/x", "src", "fine.py"],
    ids=ascii,
)
def test_one_bad_path_refuses_the_whole_patch(repo, base, path):
    with pytest.raises(GitError):
        repo.write(base, [Change("fine.py", None, b""), Change(path, None, b"x")], "Fix", AUTHOR)


def test_deleting_what_is_not_there_is_refused(repo, base):
    with pytest.raises(GitError, match="no such file"):
        store(repo, {"missing.py": None}, base)


def test_a_file_and_a_folder_can_swap_places(repo, base):
    sha = store(repo, {"a.py": None, "a.py/x": b"x", "old/c.py": None, "old": b"o"}, base)
    assert contents(repo, sha) == {"a.py/x": b"x", "old": b"o", "src/b.py": b"b\n"}
    assert repo.changed_paths(base, sha) == ["a.py", "a.py/x", "old", "old/c.py"]


def test_only_regular_files_are_read(repo, base):
    assert contents(repo, base) == FILES
    assert not any(repo.read(base, p) for p in [*HOSTILE, "link", "vendor", "src", "a.py/x"])


def test_an_edit_keeps_the_executable_bit_unless_it_sets_a_mode(repo, base):
    script = repo.write(base, [Change("run", None, b"1", EXECUTABLE)], "Add", AUTHOR)
    edited = store(repo, {"run": b"2"}, script)
    plain = repo.write(edited, [Change("run", b"2", b"2", REGULAR)], "Mode", AUTHOR)
    assert repo.entry(edited, "run").mode == EXECUTABLE
    assert repo.changes(edited, plain) == [Change("run", b"2", b"2", REGULAR)]


def test_the_same_patch_rebuilds_to_the_same_commit_anywhere(tmp_path):
    def build(name):
        repo = Repository(tmp_path / name)
        return store(repo, {"a.py": b"A"}, store(repo, FILES))

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(build, "aaaabc"))) == 1


def test_history_and_merge_base_follow_the_commits(repo, base):
    left, right = store(repo, {"l": b""}, base), store(repo, {"r": b""}, base)
    assert [commit.sha for commit in repo.history(left, 2)] == [left, base]
    assert len(repo.history(left, 99)) == 3
    assert repo.merge_base(left, right) == base
    assert repo.merge_base(left, store(repo, {"other": b""})) is None


@pytest.mark.parametrize("sha", ["f" * 40, "main", ""])
def test_an_unknown_commit_is_named_in_the_error(repo, sha):
    assert not repo.has(sha)
    with pytest.raises(GitError, match=f"commit {sha}"):
        repo.commit(sha)
