"""Fetches commits from a git server, and pushes them under a lease."""

import base64
import fcntl
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn

import pygit2
from pygit2.remotes import PushUpdate

from sandbox import packs
from sandbox.repository import LIBGIT_ERRORS, GitError, Repository, is_sha

# Without these, libgit2 waits for ever on a silent server. They are in milliseconds.
pygit2.settings.server_connect_timeout = 15_000
pygit2.settings.server_timeout = 120_000

_KEPT_TIPS = 32
_PUSH_TRIES = 3
_REDIRECTS = "http.followRedirects"
_CHECK_TIMED_OUT = "Unable to determine if workflow can be created"
_TRANSIENT = re.compile(
    r"status code: (5\d\d|401|408|429)|connect|resolve|timed out|early eof|unexpected eof"
    r"|socket|ssl|tls|certificate|broken pipe|receiving data|http parser|authentication",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Remote:
    url: str
    token: str = field(repr=False)


class PushRefused(GitError):
    """The server would not move the branch."""


class LeaseLost(PushRefused):
    """Someone else has moved the branch."""


class WorkflowsRefused(PushRefused):
    """GitHub takes the push for a change to a workflow, which the App may not make."""


class Unreachable(GitError):
    """The network, the server or the token failed. It is worth trying again."""


class TokenRefused(Unreachable):
    """It has expired, or is too new for the server to know."""


class _Session(pygit2.RemoteCallbacks):
    def __init__(self, remote: Remote) -> None:
        super().__init__()
        self._token = remote.token

    def custom_headers(self) -> list[str]:
        # A public repository never asks for the token, and throttles those who send none.
        login = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
        return [f"Authorization: Basic {login}"]

    def credentials(self, url: str, username_from_url: str | None, allowed_types: int) -> NoReturn:
        raise TokenRefused("The git server refused the token.")


class _AlreadyThere(Exception):
    """Stops a push that has nothing to do."""


class _Lease(_Session):
    def __init__(
        self, remote: Remote, branch: str, expected: str | None, before_sending: Callable[[], None]
    ) -> None:
        super().__init__(remote)
        self._branch, self._expected, self._before_sending = branch, expected, before_sending
        self.rejection: str | None = None
        self.said = ""

    def push_negotiation(self, updates: list[PushUpdate]) -> None:
        # The server then moves the branch only if it still is at `src`, which closes the race.
        if not updates or updates[0].src == updates[0].dst:
            raise _AlreadyThere
        if str(updates[0].src) != (self._expected or "0" * 40):
            raise _lease_lost(self._branch)
        self._before_sending()

    def push_update_reference(self, refname: str, message: str | None) -> None:
        self.rejection = message

    def sideband_progress(self, string: str) -> None:
        self.said = (self.said + string)[-1000:]


def fetch(repo: Repository, remote: Remote, sha: str) -> None:
    """Makes the commit and its history present. A corrupt mirror is started afresh."""
    if not is_sha(sha):
        raise GitError(f"{sha!r} is not a commit id.")
    if _is_whole(repo, sha):
        return
    with _locked(repo):
        if _is_whole(repo, sha):
            return
        try:
            if not repo.damaged:
                _download(repo, remote, sha)
        except Unreachable:
            raise
        except GitError:
            pass  # the fault may be the mirror's; if it is the server's, it comes again below
        if not _is_whole(repo, sha):
            _start_afresh(repo, remote, sha)
        packs.combine_if_many(repo)


def fetch_files(repo: Repository, remote: Remote, sha: str) -> None:
    """Makes one commit present without its history. Only for a throw-away repository."""
    with _connection(repo, remote, f"fetch commit {sha}") as server:
        server.fetch([sha], callbacks=_Session(remote), proxy=True, depth=1)


def tip(repo: Repository, remote: Remote, branch: str) -> str | None:
    ref = _ref(branch)
    with _connection(repo, remote, "list the branches") as server:
        heads = server.list_heads(callbacks=_Session(remote), proxy=True)
        return next((str(head.oid) for head in heads if head.name == ref), None)


def push(
    repo: Repository,
    remote: Remote,
    sha: str | None,
    branch: str,
    expected: str | None,
    default_branch: str = "",
) -> None:
    """Forces the branch to sha, or deletes it, provided that it still is at `expected`.

    libgit2 leaves out only what lies under one of the server's tips that the mirror holds. So
    the tip of `default_branch`, as the server lists it for this very push, is fetched first.
    """
    refspec = f"+{repo.commit(sha).sha}:{_ref(branch)}" if sha else f":{_ref(branch)}"
    for _ in range(_PUSH_TRIES):
        try:
            with _connection(repo, remote, f"push to {branch!r}", PushRefused) as server:
                catch_up = partial(_fetch_listed, repo, remote, server, default_branch)
                lease = _Lease(remote, branch, expected, catch_up)
                server.push([refspec], callbacks=lease, proxy=True)
        except _AlreadyThere:
            return
        if lease.rejection is None:
            return
        if _CHECK_TIMED_OUT not in lease.rejection:
            break
    else:
        raise Unreachable(f"GitHub timed out while checking the workflows of {branch!r}.")
    now = tip(repo, remote, branch)
    if now == sha:
        return
    if now != expected:
        raise _lease_lost(branch)
    reason = " ".join(f"{lease.rejection}. {lease.said}".split())
    kind = WorkflowsRefused if "`workflows` permission" in reason else PushRefused
    raise kind(f"The server refused the push to {branch!r}: {reason}")


def _fetch_listed(repo: Repository, remote: Remote, server: pygit2.Remote, branch: str) -> None:
    for head in server.list_heads(connect=False) if branch else ():
        if head.name == _ref(branch):
            fetch(repo, remote, str(head.oid))


def _lease_lost(branch: str) -> LeaseLost:
    return LeaseLost(f"Someone else has changed the branch {branch!r}, so it was left alone.")


def _ref(branch: str) -> str:
    ref = f"refs/heads/{branch}"
    if "\0" in ref or not pygit2.reference_is_valid_name(ref):
        raise GitError(f"{branch!r} is not a valid branch name.")
    return ref


@contextmanager
def _connection(
    repo: Repository, remote: Remote, purpose: str, refusal: type[GitError] = GitError
) -> Iterator[pygit2.Remote]:
    with repo.open(purpose) as git:
        try:
            # libgit2 would carry the token's header to any host that it is redirected to.
            if _REDIRECTS not in git.config or git.config[_REDIRECTS] != "false":
                with suppress(*LIBGIT_ERRORS):  # Another thread is writing the same setting.
                    git.config[_REDIRECTS] = False
            yield git.remotes.create_anonymous(remote.url)
        except LIBGIT_ERRORS as error:
            kind = Unreachable if _TRANSIENT.search(str(error)) else refusal
            raise kind(f"Could not {purpose}: {error}") from error


@contextmanager
def _locked(repo: Repository) -> Iterator[None]:
    # The lock lies beside the mirror, which its holder may replace.
    repo.path.parent.mkdir(parents=True, exist_ok=True)
    with repo.path.with_name(f"{repo.path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _is_whole(repo: Repository, sha: str) -> bool:
    return repo.has(sha) and not repo.damaged


def _download(repo: Repository, remote: Remote, sha: str) -> None:
    with _connection(repo, remote, f"fetch commit {sha}") as server:
        # The refs tell the server what we have, so that it sends only what is new.
        slot = int(sha, 16) % _KEPT_TIPS
        server.fetch([f"+{sha}:refs/fetched/{slot}"], callbacks=_Session(remote), proxy=True)


def _start_afresh(repo: Repository, remote: Remote, sha: str) -> None:
    """Replaces the mirror, but only once a new one has the commit."""
    aside = repo.path.with_name(f"{repo.path.name}.new")
    shutil.rmtree(aside, ignore_errors=True)
    try:
        fresh = Repository(aside)
        _download(fresh, remote, sha)
        if not fresh.has(sha):
            raise GitError(f"The server has no commit {sha}.")
        # libgit2 caches packs by path, and the same objects would give the broken pack's name.
        unique = uuid.uuid4().hex
        for file in list(aside.glob("objects/pack/pack-*")):
            file.rename(file.with_stem(f"{file.stem}-{unique}"))
        shutil.rmtree(repo.path, ignore_errors=True)
        aside.rename(repo.path)
    finally:
        shutil.rmtree(aside, ignore_errors=True)
