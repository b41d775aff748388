"""Makes a function an API route: authentication, permissions, schemas, pages and ETags."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
from starlette.responses import Response
from starlette.routing import Route

from tests.standin.auth import check_jwt, check_token
from tests.standin.schemas import Violation, check_request, conform
from tests.standin.serving import Call, endpoint
from tests.standin.state import Refusal, found

REPO = "/repos/{owner}/{repo}"
APP = "the App's JWT"
ANYONE = "no credentials"


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    need: str  # APP, ANYONE, or an installation's permission
    schema: str | Callable[[dict], str] | None  # of the reply, or of each item of a list
    status: int
    under: str | None  # the key of a list that comes wrapped with its total_count
    handler: Callable

    def __call__(self, call: Call) -> Response:
        with call.github.lock:
            self._authenticate(call)
            if not call.token or self.path == "/graphql":  # which has a limit of its own
                return self._serve(call)
            installation = call.token.installation
            installation.admit(call.method)
            try:
                response = self._serve(call)
            except Refusal as refusal:
                installation.count()
                refusal.headers |= installation.rate_headers()
                raise
            if response.status_code != 304:
                installation.count()
            response.headers.update(installation.rate_headers())
            return response

    def _serve(self, call: Call) -> Response:
        self._authorise(call)
        self._refuse_what_is_off(call.repo)
        self._read_body(call)
        result = self.handler(call)
        if isinstance(result, Response):
            return result
        headers = {}
        if isinstance(result, list):
            result, headers = self._paged(call, result)
        elif self.schema:
            result = self._conform(call, result)
        return _reply(call, msgspec.json.encode(result), self.status, headers)

    def _authenticate(self, call: Call) -> None:
        credential = call.request.headers.get("authorization", "").partition(" ")[2]
        if self.need == APP:
            check_jwt(call.github, credential)
        elif self.need != ANYONE:
            call.token = check_token(call.github, credential)

    def _authorise(self, call: Call) -> None:
        if self.path.startswith(REPO):
            call.repo = call.github.repo_at(call)
        if call.token and call.repo and not call.token.reaches(call.repo):
            if call.repo.private:
                raise Refusal(404, "Not Found")
            if call.method != "GET":  # Any token can read a public repository.
                raise Refusal(403, "Resource not accessible by integration")
        if call.token and not call.token.allows(self.need):
            raise Refusal(403, "Resource not accessible by integration")

    def _refuse_what_is_off(self, repo) -> None:
        """With issues off, their API still serves pull requests."""
        path = self.path.removeprefix(REPO)
        if "pulls" in path.split("/") and not repo.has_pull_requests:
            raise Refusal(404, "Not Found")
        if path.startswith("/issues") and not repo.has_issues:
            opens_one = (self.method, path) == ("POST", "/issues")
            if opens_one or not repo.has_pull_requests:
                raise Refusal(410, "Issues has been disabled in this repository.")
        comments_on_commit = (self.method, path) == ("POST", "/commits/{commit_sha}/comments")
        if comments_on_commit and not repo.has_commit_comments:
            raise Refusal(403, "Resource not accessible by integration")

    def _read_body(self, call: Call) -> None:
        if self.method not in ("POST", "PATCH", "PUT"):
            return
        call.body = msgspec.json.decode(call.content or b"{}") or {}
        try:
            if self.path != "/graphql":
                check_request(self.method, self.path, call.body)
        except Violation as violation:
            call.github.violations.append(f"{call.line}: {violation}")
            raise Refusal(422, f"Invalid request.\n\n{violation}") from None

    def _conform(self, call: Call, payload: dict) -> dict:
        shaped = conform(self.schema(payload) if callable(self.schema) else self.schema, payload)
        # The schemas are of 2026-03-10, which dropped a field that GitHub's default version has.
        version = call.request.headers.get("x-github-api-version", "2022-11-28")
        if version == "2022-11-28" and "merge_commit_sha" in payload:
            shaped["merge_commit_sha"] = payload["merge_commit_sha"]
        return shaped

    def _paged(self, call: Call, items: list) -> tuple[list | dict, dict]:
        size, page = min(int(call.query.get("per_page", 30)), 100), int(call.query.get("page", 1))
        last = max(1, -(-len(items) // size))
        links = {"prev": page - 1, "first": 1} if page > 1 else {}
        links |= {"next": page + 1, "last": last} if page < last else {}
        link = ", ".join(
            f'<{call.request.url.include_query_params(page=number)}>; rel="{relation}"'
            for relation, number in links.items()
        )
        shown = [self._conform(call, item) for item in items[(page - 1) * size : page * size]]
        body = {"total_count": len(items), self.under: shown} if self.under else shown
        return body, {"link": link} if link else {}


def _reply(call: Call, content: bytes, status: int, headers: dict) -> Response:
    if call.method == "GET":
        token = call.token.text.encode() if call.token else b""
        headers["etag"] = f'W/"{hashlib.sha256(token + content).hexdigest()}"'
        headers["cache-control"] = "private, max-age=60, s-maxage=60"
        headers["vary"] = "Accept, Authorization"
        if call.request.headers.get("if-none-match") == headers["etag"]:
            return Response(None, 304, headers)
    return Response(content, status, headers, "application/json; charset=utf-8")


class Api:
    def __init__(self):
        self.routes: list[Route] = []

    def __call__(self, line: str, need: str, schema=None, *, status=None, under=None):
        """`line` is like "GET R/pulls", where R stands for a repository."""
        method, spelled = line.replace(" R", f" {REPO}", 1).split()
        path = re.sub(r":\w+}", "}", spelled)
        status = status or (201 if method == "POST" else 200)
        prefix = "/api" if path == "/graphql" else "/api/v3"

        def add(handler):
            operation = Operation(method, path, need, schema, status, under, handler)
            self.routes.append(Route(prefix + spelled, endpoint(operation), methods=[method]))
            return handler

        return add


def moment(text: str) -> float:
    parsed = datetime.fromisoformat(text)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def in_order(call: Call, things, direction: str) -> list:
    """Apply `since`, `sort` and `direction` to things that are created and updated."""
    since = moment(call.query["since"]) if "since" in call.query else 0
    key = "updated_at" if call.query.get("sort") == "updated" else "created_at"
    return sorted(
        (thing for thing in things if thing.updated_at >= since),
        key=lambda thing: (getattr(thing, key), thing.id),
        reverse=call.query.get("direction", direction) == "desc",
    )


def commit_of(call: Call, ref: str) -> str:
    if sha := call.repo.git.resolve(ref):
        return sha
    raise Refusal(422, f"No commit found for SHA: {ref}")


def numbered(call: Call, name: str = "issue_number"):
    matching = (each for each in call.repo.numbered if each.number == call[name])
    return found(next((each for each in matching if each.is_pull or name != "pull_number"), None))
