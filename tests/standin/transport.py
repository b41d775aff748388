"""Git over HTTP: `git http-backend`, behind the App's token and GitHub's rules for a push."""

import base64
import os
import subprocess

from starlette.responses import Response

from tests.standin.auth import check_token
from tests.standin.git import NO_COMMIT
from tests.standin.repo import Repo
from tests.standin.rules import objection
from tests.standin.serving import Call
from tests.standin.state import Refusal

_CHALLENGE = {"WWW-Authenticate": 'Basic realm="GitHub"'}
_GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


def serve_git(call: Call) -> Response:
    github = call.github
    repo = github.repo_at(call)
    pushing = "git-receive-pack" in (call["service"], call.query.get("service"))
    if pushing or repo.private or "authorization" in call.request.headers:
        _authorise(call, repo, "contents:write" if pushing else "contents:read")
    elif repo.throttles_strangers:
        raise Refusal(403, "You have exceeded a rate limit for unauthenticated requests.")
    if call["service"] != "git-receive-pack":
        return _backend(call, repo)
    with github.lock:
        if refusal := _refuse_push(call, repo):
            return refusal
        before = repo.branches
        response = _backend(call, repo)
        for branch in sorted(before.keys() | repo.branches.keys()):
            repo.notice_push(branch, before.get(branch), github.bot)
        return response


def _authorise(call: Call, repo: Repo, need: str) -> None:
    basic = call.request.headers.get("authorization", "").partition(" ")[2]
    try:
        call.token = check_token(call.github, base64.b64decode(basic).decode().partition(":")[2])
    except Refusal:
        raise Refusal(401, "Invalid username or token.", headers=_CHALLENGE) from None
    if not call.token.reaches(repo):
        if repo.private:
            raise Refusal(404, "Repository not found.")
        if need.endswith("write"):
            raise Refusal(403, f"Permission to {repo.full_name}.git denied.")
    if not call.token.allows(need):
        raise Refusal(403, "Write access to repository not granted.")


def _backend(call: Call, repo: Repo) -> Response:
    headers = call.request.headers
    env = _GIT_ENV | {
        "GIT_PROJECT_ROOT": str(repo.git.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_INFO": f"/{call['service']}",
        "REQUEST_METHOD": call.method,
        "QUERY_STRING": str(call.query),
        "CONTENT_TYPE": headers.get("content-type", ""),
        "CONTENT_LENGTH": str(len(call.content)),
        "HTTP_CONTENT_ENCODING": headers.get("content-encoding", ""),
        "GIT_PROTOCOL": headers.get("git-protocol", ""),
    }
    done = subprocess.run(["git", "http-backend"], input=call.content, env=env, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(body, int(fields.pop("Status", "200")[:3]), fields)


def _packet(data: bytes) -> bytes:
    return b"%04x" % (len(data) + 4) + data


def _refuse_push(call: Call, repo: Repo) -> Response | None:
    """A hook could only say "hook declined", where GitHub gives its reason as the ref's status."""
    rest, lines = call.content, []
    while length := int(rest[:4], 16):
        lines.append(rest[4:length].decode())
        rest = rest[length:]
    if pack := rest[4:]:
        unpack = ["git", "--git-dir", str(repo.git.path), "unpack-objects", "-q"]
        subprocess.run(unpack, input=pack, env=_GIT_ENV, check=True)
    updates = [line.partition("\0")[0].split() for line in lines if not line.startswith("shallow")]
    objections = (
        objection(repo, call.token, ref.removeprefix("refs/heads/"), new)
        for _, new, ref in updates
        if new != NO_COMMIT
    )
    if not (refused := next(filter(None, objections), None)):
        return None
    statuses = ["unpack ok\n", *(f"ng {ref} {refused.status}\n" for _, _, ref in updates)]
    report = b"".join(_packet(status.encode()) for status in statuses) + b"0000"
    if "side-band" in "".join(lines):
        aside = _packet(b"\x02" + refused.aside.encode()) if refused.aside else b""
        report = aside + _packet(b"\x01" + report) + b"0000"
    return Response(report, media_type="application/x-git-receive-pack-result")
