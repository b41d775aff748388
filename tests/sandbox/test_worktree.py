import pytest

from sandbox.repository import EXECUTABLE, SUBMODULE, SYMLINK, GitError
from sandbox.worktree import publish, snapshot, toplevel
from tests.sandbox.checkouts import commit, contents, git, store, write


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_clean_work_tree_is_its_head(work, tmp_path):
    head = commit(work, {"src/a": "1", ".gitignore": "build/\n"})
    write(work, {"build/out": "", "src/__pycache__/a.pyc": "", "src/a.egg-info/PKG-INFO": ""})
    write(work, dict.fromkeys(["env/pyvenv.cfg", "env/lib/x", "out/CACHEDIR.TAG", "out/x"], ""))
    assert snapshot(work / "src", tmp_path)[1] == head
    assert toplevel(work / "src") == work


def test_uncommitted_work_is_read_and_left_alone(work, tmp_path):
    head = commit(work, {"edit": "1", "gone": "1", "run": "1", "swap/x": "1", "back": "1"})
    write(work, {"staged": "s", "back": "2"})
    git(work, "add", "--all")
    git(work, "rm", "-r", "swap")
    write(work, {"edit": "2", "new/file": "n", "swap": "s", "back": "1"})
    (work / "gone").unlink()
    (work / "run").chmod(0o755)
    (work / "link").symlink_to("/nowhere")
    before = everything_in(work)

    repo, sha = snapshot(work, tmp_path)

    assert everything_in(work) == before
    assert repo.commit(sha).parents == (head,)
    assert (repo.entry(sha, "run").mode, repo.entry(sha, "link").mode) == (EXECUTABLE, SYMLINK)
    git(work, "add", "--all")
    assert repo.commit(sha).tree == git(work, "write-tree")


def test_line_endings_are_stored_as_git_would(work, tmp_path):
    commit(work, {".gitattributes": "* text eol=crlf\n", "a": "1\r\n"})
    write(work, {"a": "1\r\n2\r\n"})
    repo, sha = snapshot(work, tmp_path)
    assert repo.read(sha, "a") == b"1\n2\n"


def test_a_file_that_a_filter_encrypts_is_never_stored_in_the_clear(work, tmp_path):
    head = commit(work, {".gitattributes": "key filter=git-crypt\n", "key": "cipher"})
    write(work, {"key": "clear text"})
    assert snapshot(work, tmp_path)[1] == head


@pytest.mark.parametrize("place", ["plain", "work", "outer/ignored"])
def test_a_folder_with_no_history_gives_a_root_commit(work, tmp_path, place):
    write(tmp_path / "outer", {".gitignore": "ignored/\n"})
    git(tmp_path / "outer", "init")
    write(tmp_path / place, {"a": "1", ".gitignore": "*.log", "x.log": "", "node_modules/m": ""})
    repo, sha = snapshot(tmp_path / place, tmp_path / "scratch")
    assert repo.commit(sha).parents == ()
    assert contents(repo, sha) == {"a": b"1", ".gitignore": b"*.log"}


def test_a_linked_work_tree_has_its_own_head_and_shares_branches(work, tmp_path):
    commit(work, {"a": "1"})
    git(work, "worktree", "add", "../linked")
    head = commit(tmp_path / "linked", {"a": "2"})
    repo, sha = snapshot(tmp_path / "linked", tmp_path)
    branch = publish(repo, store(repo, {"a": b"3"}, sha), tmp_path / "linked", "fix")
    assert sha == head
    assert git(work, "show", f"{branch}:a") == "3"


def test_a_shallow_clones_history_ends_where_it_was_cut(work, tmp_path):
    shas = [commit(work, {"a": str(n)}) for n in range(3)]
    git(tmp_path, "clone", "--depth=2", work.as_uri(), "shallow")
    repo, sha = snapshot(tmp_path / "shallow", tmp_path)
    assert [found.sha for found in repo.history(sha, 9)] == [shas[2], shas[1]]
    publish(repo, store(repo, {"a": b"x"}, sha), tmp_path / "shallow", "fix")
    assert git(tmp_path / "shallow", "fsck") == ""


def test_what_a_sparse_checkout_leaves_out_is_not_deleted(work, tmp_path):
    head = commit(work, {"in/a": "1", "out/b": "1"})
    git(work, "sparse-checkout", "set", "in")
    assert snapshot(work, tmp_path)[1] == head


def test_submodules_and_nested_repositories_stay_as_committed(work, tmp_path):
    for name in ("sub", "nested"):
        git(work, "init", name)
        commit(work / name, {"x": "1"})
    git(work, "submodule", "add", "./sub", "sub")
    git(work, "commit", "--message", "Add")
    write(work, {"sub/x": "2"})
    repo, sha = snapshot(work, tmp_path)
    assert sha == git(work, "rev-parse", "HEAD")
    assert repo.entry(sha, "sub").mode == SUBMODULE


def test_a_fix_lands_on_a_free_branch_and_nothing_else_moves(work, tmp_path):
    head = commit(work, {"a": "1"})
    write(work, {"draft": "d"})
    repo, sha = snapshot(work, tmp_path)
    fix = store(repo, {"a": b"2"}, sha)

    assert [publish(repo, fix, work, name) for name in ("c/fix", "c/fix", "main/fix")] == [
        *("c/fix", "c/fix", "main-fix")
    ]
    other = store(repo, {"a": b"3"}, sha)
    assert [publish(repo, other, work, name) for name in ("c", "c/fix")] == ["c-2", "c/fix-2"]
    assert git(work, "rev-parse", "HEAD", "c/fix").split() == [head, fix]
    assert git(work, "status", "--short") == "?? draft"
    assert git(work, "fsck") == ""


def test_a_folder_that_cannot_serve_is_named(repo, tmp_path):
    with pytest.raises(GitError, match="not a folder"):
        snapshot(tmp_path / "missing", tmp_path)
    with pytest.raises(GitError, match="bare"):
        snapshot(repo.path, tmp_path)
    with pytest.raises(GitError, match="not in a git repository"):
        publish(repo, store(repo, {}), tmp_path, "fix")


@pytest.mark.parametrize(
    "layout", ["sparse-checkout set --sparse-index src", "update-index --split-index"]
)
def test_an_index_that_libgit2_cannot_read_is_done_without(work, tmp_path, layout):
    head = commit(work, {"src/a": "1", "web/page": "2"})
    git(work, *layout.split())
    write(work, {".git/info/exclude": "notes\n", "notes": "mine"})
    assert snapshot(work, tmp_path)[1] == head
    write(work, {"src/a": "3", "src/new": "4"})
    before = everything_in(work)

    repo, sha = snapshot(work, tmp_path)

    assert everything_in(work) == before
    assert (repo.changed_paths(head, sha), repo.read(sha, "src/a")) == (["src/a", "src/new"], b"3")


def test_a_partial_clone_offers_what_it_has_and_names_the_cure_for_the_rest(work, tmp_path):
    old = commit(work, {"top": "1", "web/page": "2"})
    commit(work, {"top": "3"})
    git(work, "config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    git(work, "clone", "--filter=blob:none", "--sparse", work.as_uri(), str(clone))
    write(clone, {"top": "4"})

    repo, sha = snapshot(clone, tmp_path)

    assert list(repo.files(sha)) == ["top"]
    assert git(clone, "diff", "--name-only", "HEAD", publish(repo, sha, clone, "fix")) == "top"
    with pytest.raises(GitError, match="partial clone") as refusal:
        repo.read(old, "web/page")
    git(clone, *str(refusal.value).split("`")[1].split()[1:])
    assert snapshot(clone, tmp_path)[0].read(old, "web/page") == b"2"
