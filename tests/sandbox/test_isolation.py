import fcntl
import os
import py_compile
import shutil
import socket
import sys
import venv

import pytest

from sandbox import process
from sandbox.isolation import Sandbox, SandboxError, isolation_problem
from sandbox.patches import from_diff
from sandbox.worktree import snapshot
from tests.sandbox.checkouts import commit, git, store, write

pytestmark = pytest.mark.slow

BWRAP = shutil.which("bwrap") or "/usr/bin/bwrap"
needs_bubblewrap = pytest.mark.skipif(bool(isolation_problem()), reason=isolation_problem())


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{os.path.split(BWRAP)[0]}:/usr/bin:/bin")
    monkeypatch.delenv("CARGO_HOME", raising=False)
    return tmp_path / "home"


def put_first_on_path(folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def script(path, text):
    write(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


@pytest.fixture(
    params=[
        pytest.param("overlay", marks=needs_bubblewrap),
        pytest.param("old bubblewrap", marks=needs_bubblewrap),
        "no namespaces",
    ]
)
def mode(request, tmp_path, monkeypatch, home):
    """Each way of running, as the machine's bubblewrap would decide it."""
    stand_ins = {
        "old bubblewrap": f'case "$*" in *--tmp-overlay*) exit 1;; esac; exec {BWRAP} "$@"',
        "no namespaces": "echo 'No permissions to create a namespace' >&2; exit 1",
    }
    if request.param in stand_ins:
        script(tmp_path / "stub/bwrap", stand_ins[request.param])
        put_first_on_path(tmp_path / "stub", monkeypatch)
    return request.param


@pytest.fixture
def run(tmp_path, work):
    def run(command, patch=None, folder=work, timeout=60):
        repo, head = snapshot(folder, tmp_path / "scratch")
        sandbox = Sandbox(folder, repo, head, command, tmp_path / "scratch", timeout)
        return sandbox.run(store(repo, patch, head) if patch else head)

    return run


def output(result):
    assert result.exit_code == 0, result.log.read_text()
    return result.log.read_text().split()


def test_the_command_sees_exactly_the_commit_and_the_ignored_files(mode, work, tmp_path):
    write(work, {".gitignore": "deps\n", "edit": "old", "was_file": "", "was_dir/x": "", "run": ""})
    (work / "run").chmod(0o755)
    (work / "link").symlink_to("edit")
    old = commit(work, {})
    git(work, "rm", "-r", "was_file", "was_dir", "run", "link")
    commit(work, {"edit": "new", "was_file/x": "", "was_dir": "", "run": "", "new/deep/x": ""})
    write(work, {"deps/m": "installed", "untracked": ""})
    repo, head = snapshot(work, tmp_path)
    command = (
        "test -x run && cat link && echo && echo mine > deps/m && rm edit && LC_ALL=C ls -d * */*"
    )

    sandbox = Sandbox(work, repo, head, command, tmp_path / "scratch", 60)

    listing = ["deps", "deps/m", "link", "run", "was_dir", "was_dir/x", "was_file"]
    assert output(sandbox.run(old)) == output(sandbox.run(old)) == ["old", *listing]
    assert ((work / "deps/m").read_text(), (work / "edit").read_text()) == ("installed", "new")
    assert ("namespace" in sandbox.limitation) == (mode == "no namespaces")


@pytest.mark.parametrize("place", ["home/envs/app", "work/.venv"])
def test_an_editable_install_tests_the_patch_and_not_old_bytecode(mode, work, tmp_path, run, place):
    commit(work, {"src/app.py": "print(1)", ".gitignore": ".venv\n__pycache__\n"})
    never_checked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(work / "src/app.py"), invalidation_mode=never_checked)
    venv.create(tmp_path / place, symlinks=True)
    (packages,) = (tmp_path / place).glob("lib/*/site-packages")
    write(packages, {"app.pth": f"{work}/src\n"})
    command = f"{tmp_path / place}/bin/python -c 'import app'"
    assert output(run(command, {"src/app.py": b"print(2)"})) == ["2"]


def test_a_patched_file_has_the_line_ends_that_git_checks_out(work, run):
    commit(work, {".gitattributes": "dos eol=crlf\n", "dos": "1\r\n", "unix": "1\n"})
    result = run("cat dos unix", {"dos": b"2\n", "unix": b"3\n"})
    assert result.log.read_bytes() == b"2\r\n3\n"


def test_a_run_leaves_nothing_for_the_next(mode, work, run):
    commit(work, {"a": "1\n", "d/b": "2\n"})
    output(run("mkdir -p x/y; chmod 0 x; rm -r d; ln -s / d", {"a": b"9\n", "new": b""}))
    assert output(run("ls; cat a d/*")) == ["a", "d", "1", "2"]


def test_a_subfolder_is_the_commands_folder_and_its_exit_code_is_kept(mode, work, run, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    commit(work, {"api/a": "here"})
    result = run("cat a; echo $API_TOKEN >&2; echo error >&2; exit 3", folder=work / "api")
    assert (result.exit_code, result.log.read_text()) == (3, "here\nerror\n")


def test_a_patch_is_never_written_through_an_ignored_symlink(mode, work, tmp_path, run):
    write(tmp_path, {"outside/x": "mine"})
    commit(work, {".gitignore": "data\n"})
    (work / "data").symlink_to(tmp_path / "outside")
    assert output(run("cat data/x", {"data/x": b"patched"})) == ["patched"]
    assert (tmp_path / "outside/x").read_text() == "mine"


@pytest.mark.parametrize("ending", ["sleep 600", "exit 0"])
def test_no_process_outlives_a_run(mode, work, tmp_path, run, monkeypatch, ending):
    # The daemon holds a lock on a file that can be seen from outside too.
    script(tmp_path / "tools/daemon", 'exec flock "$0" sh -c "echo up; touch up; sleep 600"')
    put_first_on_path(tmp_path / "tools", monkeypatch)
    command = f"setsid daemon & until [ -e up ]; do sleep 0.02; done; {ending}"
    result = run(command, timeout=60 if ending == "exit 0" else 2)
    assert result.timed_out == bool(result.exit_code) == (ending != "exit 0")
    assert ("timed out" in result.log.read_text()) == result.timed_out
    with (tmp_path / "tools/daemon").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # would wait for as long as the daemon lives


def test_an_overlong_output_keeps_its_two_ends(run, monkeypatch):
    monkeypatch.setattr(process, "LOG_LIMIT", 200_000)
    text = run("echo first; yes | head -c 3000000; echo last").log.read_text()
    assert (text[:6], text[-5:]) == ("first\n", "last\n")
    assert "left out" in text
    assert len(text) < 300_000


def test_edits_made_during_the_search_do_not_reach_a_run(work, tmp_path):
    commit(work, {"a": "1\n", "b": "2\n"})
    repo, head = snapshot(work, tmp_path)
    sandbox = Sandbox(work, repo, head, "cat a b", tmp_path / "scratch", 60)
    write(work, {"a": "later"})
    (work / "b").unlink()
    assert output(sandbox.run(head)) == ["1", "2"]


@needs_bubblewrap
def test_tools_under_home_are_read_only_and_the_rest_is_unseen(home, work, run, monkeypatch):
    private = [".ssh/id", ".cargo/credentials.toml", ".local/share/keyring", "dotfiles/.env"]
    private.append("library/.env")
    monkeypatch.setenv("PYTHONPATH", str(home / "library"))
    write(home, dict.fromkeys(private, "hunter2"))
    write(home, {".cargo/registry/crate": "crate\n", ".cargo/config.toml": 'token = "hunter2"'})
    write(home, {".local/share/pipx/t/pyvenv.cfg": "", ".local/share/pipx/t/data": "pipx\n"})
    script(home / ".local/share/pipx/t/bin/tool", "cat ~/.local/share/pipx/t/data")
    script(home / "dotfiles/bin/mine", "tool")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool").symlink_to(home / ".local/share/pipx/t/bin/tool")
    put_first_on_path(f"{home}/.local/bin:{home}/dotfiles/bin:{home}", monkeypatch)
    git(work, "remote", "add", "origin", "https://me:hunter2@example.invalid/r")
    write(work, {".git/modules/vendor/lib/config": "url = https://me:hunter2@example.invalid/s"})

    command = "mine; cat ~/.cargo/registry/*; touch ~/dotfiles/bin/x 2>/dev/null || echo read-only"
    command += f"; cat {home}/.ssh/id 2>/dev/null; grep -rs hunter[2] ~ .git; touch ~/new"
    assert output(run(command)) == ["pipx", "crate", "read-only"]
    assert not (home / "new").exists()


@needs_bubblewrap
def test_there_is_no_network(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        result = run(f'{sys.executable} -c "{code}"')
    assert "ConnectionRefusedError" in result.log.read_text()


@needs_bubblewrap
def test_git_works_in_a_linked_work_tree_reached_through_a_symlink(work, tmp_path, run):
    head = commit(work, {"a": "1"})
    git(work, "worktree", "add", "../linked")
    (tmp_path / "alias").symlink_to("linked")
    result = run(f"git rev-parse HEAD~; cat {tmp_path}/alias/a", {"a": b"2"}, tmp_path / "alias")
    assert output(result) == [head, "2"]


def test_a_sandbox_that_cannot_start_gives_no_verdict(tmp_path, run, monkeypatch):
    script(tmp_path / "stub/bwrap", 'case "$*" in *--tmpfs*) echo no room >&2; exit 1;; esac')
    put_first_on_path(tmp_path / "stub", monkeypatch)
    with pytest.raises(SandboxError, match="no room"):
        run("true")


def test_a_missing_bubblewrap_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install" in isolation_problem()


def sandbox_of(work, tmp_path, **options):
    repo, head = snapshot(work, tmp_path / "scratch")
    return repo, head, Sandbox(work, repo, head, "true", tmp_path / "scratch", 60, **options)


def test_git_takes_the_patch_for_checked_out_and_the_real_checkout_stays(mode, work, run):
    head = commit(work, {"a": "1"})
    assert output(run("git diff --exit-code HEAD && git status --porcelain", {"a": b"2"})) == []
    assert git(work, "rev-parse", "HEAD").strip() == head


@pytest.mark.parametrize("linked", [False, True])
def test_what_a_command_changes_is_captured_and_thrown_away(mode, work, tmp_path, linked):
    commit(work, {"a": "1\n", "gone": "1\n", "sub/b": "1\n", ".gitignore": "*.log\n"})
    if linked:
        git(work, "worktree", "add", "../linked")
        work = tmp_path / "linked"
    repo, head, sandbox = sandbox_of(work, tmp_path)
    sha = store(repo, {"a": b"2\n"}, head)
    command = "echo 3 >> ../a; rm ../gone; echo 4 | tee new x.log; mkdir __pycache__; exit 5"
    result, diff = sandbox.capture(sha, command, "sub")
    changes = {change.path: change.after for change in from_diff(repo, sha, diff.decode())}
    assert (result.exit_code, changes) == (5, {"a": b"2\n3\n", "gone": None, "sub/new": b"4\n"})
    assert git(work, "status", "--porcelain") == ""


@needs_bubblewrap
def test_the_network_is_opened_only_when_asked_and_never_for_an_offline_command(work, tmp_path):
    commit(work, {"a": "1"})
    _, head, sandbox = sandbox_of(work, tmp_path, network=True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert sandbox.capture(head, connect, "")[0].exit_code == 0
        assert sandbox.capture(head, connect, "", offline=True)[0].exit_code != 0
