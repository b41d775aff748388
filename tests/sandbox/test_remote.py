import random
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox import packs
from sandbox.remote import (
    LeaseLost,
    PushRefused,
    Remote,
    Unreachable,
    WorkflowsRefused,
    fetch,
    push,
    tip,
)
from sandbox.repository import GitError, Repository
from tests.sandbox.checkouts import contents, store
from tests.standin import GitHub
from tests.standin.state import Refusal

PUSH = "POST .*git-receive-pack"
NOISE = random.Random(0).randbytes(20_000).hex()


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
def origin(github):
    origin = github.create_repo("acme/app", {"a": "1", "noise": NOISE})
    origin.private = True
    return origin


@pytest.fixture
def remote(origin):
    return Remote(origin.clone_url, origin.installation.token())


@pytest.fixture
def base(repo, remote, origin):
    sha = origin.push("main", {"a": "2"})
    fetch(repo, remote, sha)
    return sha


@pytest.fixture
def fix(repo, base):
    return store(repo, {"a": b"fixed"}, base)


def test_a_commit_is_fetched_once_with_its_history(github, repo, remote, base):
    calls = len(github.calls)
    fetch(repo, remote, base)
    assert len(github.calls) == calls
    assert [repo.read(commit.sha, "a") for commit in repo.history(base, 9)] == [b"2", b"1"]


def test_fetches_that_start_together_all_succeed(origin, remote, tmp_path):
    shas = [origin.push("main", {"a": str(n)}) for n in range(2, 6)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda sha: fetch(Repository(tmp_path / "m"), remote, sha), shas))
    assert all(map(Repository(tmp_path / "m").has, shas))


def test_an_attempt_replaces_the_last_and_every_push_can_be_repeated(repo, remote, origin, base):
    first, second = (store(repo, {"a": text}, base) for text in (b"x", b"y"))
    for sha, expected in ((first, None), (second, first), (None, second)):
        push(repo, remote, sha, "fix", expected)
        push(repo, remote, sha, "fix", expected)
        assert tip(repo, remote, "fix") == origin.tip("fix") == sha


def test_only_what_is_new_travels_after_the_branch_moves_on(github, repo, remote, origin, fix):
    def size():
        return sum(pack.stat().st_size for pack in repo.path.glob("objects/pack/*.pack"))

    before = size()
    fetch(repo, remote, origin.push("main", {"b": "later"}))
    push(repo, remote, fix, "fix", None)
    (sent,) = (call for call in github.calls if call.path.endswith("/git-receive-pack"))
    assert len(sent.content) < 2000
    assert size() - before < 2000


def test_only_the_commit_travels_if_main_moves_as_the_push_begins(
    github, repo, remote, origin, fix
):
    github.faults.before("GET .*receive-pack", lambda: origin.push("main", {"b": "later"}))
    push(repo, remote, fix, "fix", None, default_branch="main")

    (sent,) = (call for call in github.calls if call.path.endswith("/git-receive-pack"))
    assert len(sent.content) < 2000 and origin.tip("fix") == fix


def test_many_fetches_leave_few_packs_and_the_whole_history(
    repo, remote, origin, base, monkeypatch
):
    monkeypatch.setattr(packs, "MOST_PACKS", 4)
    (first,) = repo.path.glob("objects/pack/*.pack")
    reader = Repository(repo.path)
    for number in range(12):
        fetch(repo, remote, sha := origin.push("main", {"a": f"version {number}"}))
        assert len(list(repo.path.glob("objects/pack/*.pack"))) <= 4
        assert reader.has(sha)

    for mirror in (reader, Repository(repo.path)):
        assert len({mirror.read(commit.sha, "a") for commit in mirror.history(sha, 99)}) == 14
    assert first.exists()


def test_a_public_repository_that_throttles_strangers_is_sent_the_token(repo, remote, origin):
    origin.private, origin.throttles_strangers = False, True
    fetch(repo, remote, origin.tip("main"))
    assert tip(repo, remote, "main") == origin.tip("main")


def test_the_token_follows_a_redirect_only_on_the_same_host(github, repo, remote, origin):
    origin.rename("acme/renamed")
    fetch(repo, remote, origin.tip("main"))

    def send_elsewhere():
        elsewhere = origin.clone_url.replace("127.0.0.1", "localhost")
        raise Refusal(301, "Moved", headers={"location": f"{elsewhere}/info/refs"})

    github.faults.before("GET .*/info/refs", send_elsewhere)
    with pytest.raises(GitError, match="redirect"):
        tip(repo, remote, "main")
    assert not any("localhost" in call.request.headers["host"] for call in github.calls)


@pytest.mark.parametrize("deleting", [False, True])
@pytest.mark.parametrize("moment", ["before the push", "during the push"])
def test_a_persons_commit_is_never_lost(github, repo, remote, origin, base, fix, moment, deleting):
    def person():
        origin.push("fix", {"mine": "work"})

    push(repo, remote, fix, "fix", None)
    if moment == "before the push":
        person()
    else:
        github.faults.before(PUSH, person)
    with pytest.raises(LeaseLost):
        push(repo, remote, None if deleting else store(repo, {"a": b"again"}, base), "fix", fix)
    assert origin.read("fix", "mine") == "work"


def test_a_branch_that_is_someone_elses_is_not_taken(repo, remote, origin, fix):
    with pytest.raises(LeaseLost):
        push(repo, remote, fix, "main", None)
    assert origin.read("main", "a") == "2"


def test_the_servers_reason_for_a_refusal_is_passed_on(repo, remote, origin, fix):
    origin.require_signatures = True
    with pytest.raises(PushRefused, match="rule violations") as refusal:
        push(repo, remote, fix, "fix", None)
    assert refusal.type is PushRefused
    assert origin.tip("fix") is None


@pytest.mark.parametrize("how", ["lags behind a change", "has a change of its own"])
def test_a_new_branch_is_refused_if_its_workflows_differ(repo, remote, origin, base, how):
    origin.move("topic", base)
    origin.push("main" if "lags" in how else "topic", {".github/workflows/ci.yml": "on: fork"})
    fetch(repo, remote, origin.tip("topic"))
    fix = store(repo, {"a": b"fixed"}, origin.tip("topic"))
    with pytest.raises(WorkflowsRefused, match=r"ci\.yml"):
        push(repo, remote, fix, "fix", None)

    push(repo, remote, fix, "topic", origin.tip("topic"))
    origin.exempts_known_workflows = True
    push(repo, remote, fix, "fix", None)
    assert origin.tip("fix") == origin.tip("topic") == fix


def test_a_timeout_of_the_check_on_workflows_is_no_refusal(repo, remote, origin, fix):
    origin.workflow_check_timeouts = 5
    with pytest.raises(Unreachable, match="timed out"):
        push(repo, remote, fix, "fix", None)
    push(repo, remote, fix, "fix", None)
    assert origin.tip("fix") == fix


def test_a_token_that_cannot_write_is_a_refusal(repo, origin, fix):
    origin.installation.permissions["contents"] = "read"
    with pytest.raises(PushRefused, match="403"):
        push(repo, Remote(origin.clone_url, origin.installation.token()), fix, "fix", None)


def test_a_push_whose_answer_was_lost_succeeds_on_retry(github, repo, remote, origin, fix):
    github.faults.fail(PUSH, after=True)
    with pytest.raises(Unreachable):
        push(repo, remote, fix, "fix", None)
    push(repo, remote, fix, "fix", None)
    assert [origin.tip("fix"), len(origin.pushes("fix"))] == [fix, 1]


def test_a_bad_token_is_sent_once_and_never_shown(github, repo, remote, origin):
    github.expire_tokens()
    with pytest.raises(Unreachable, match="token") as error:
        fetch(repo, remote, origin.tip("main"))
    assert len(github.calls) <= 2
    assert remote.token not in f"{error.value} {remote}"


def test_a_server_that_is_down_is_worth_retrying(repo):
    with socket.socket() as closed, pytest.raises(Unreachable):
        closed.bind(("127.0.0.1", 0))
        fetch(repo, Remote(f"http://127.0.0.1:{closed.getsockname()[1]}/a.git", "t"), "1" * 40)


@pytest.mark.parametrize("sha", ["1" * 40, "main:refs/heads/x"])
def test_an_unknown_commit_leaves_the_mirror_as_it_was(repo, remote, fix, sha):
    with pytest.raises(GitError, match=sha) as error:
        fetch(repo, remote, sha)
    assert error.type is GitError
    assert repo.has(fix)


@pytest.mark.parametrize("branch", ["a:refs/heads/main", "../x", "a b", "*", ""])
def test_a_bad_branch_name_is_refused(repo, branch):
    with pytest.raises(GitError, match="branch name"):
        push(repo, Remote("http://127.0.0.1:1", ""), store(repo, {}), branch, None)


def overwrite(file, start, data):
    content = file.read_bytes()
    file.unlink()
    file.write_bytes(content[:start] + data + content[start + len(data) :])


@pytest.mark.parametrize("damage", ["HEAD", "config", "index", "pack", "one blob", "everything"])
def test_a_corrupt_mirror_heals(origin, remote, tmp_path, damage):
    sha = origin.tip("main")
    fetch(Repository(tmp_path / "sound"), remote, sha)
    mirror = shutil.copytree(tmp_path / "sound", tmp_path / "mirror")
    repo = Repository(mirror)
    (pack,) = mirror.glob("objects/pack/*.pack")
    {
        "HEAD": (mirror / "HEAD").unlink,
        "config": lambda: (mirror / "config").write_text("[[["),
        "index": lambda: overwrite(pack.with_suffix(".idx"), 0, b"x" * 2000),
        "pack": lambda: overwrite(pack, 12, b"x" * 2000),
        "one blob": lambda: overwrite(pack, 5000, b"x" * 2000),
        "everything": lambda: shutil.rmtree(mirror),
    }[damage]()
    if damage == "one blob":  # only reading it can tell
        with pytest.raises(GitError):
            contents(repo, sha)

    fetch(Repository(mirror) if damage == "one blob" else repo, remote, sha)

    assert contents(repo, sha) == {"a": b"1", "noise": NOISE.encode()}
    assert not repo.damaged
