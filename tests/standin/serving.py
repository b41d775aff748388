"""What happens around every request, to the API or to git: the call log, faults and errors."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from tests.standin.state import Refusal

if TYPE_CHECKING:
    from tests.standin.auth import Token
    from tests.standin.github import GitHub
    from tests.standin.repo import Repo


@dataclass
class Call:
    github: GitHub = field(repr=False)
    request: Request = field(repr=False)
    content: bytes = field(repr=False)
    method: str
    path: str  # without the API's prefix
    body: Any = None  # the JSON that was sent
    status: int | None = None
    at: float = field(default_factory=time.time, repr=False)
    token: Token | None = field(default=None, repr=False)
    repo: Repo | None = field(default=None, repr=False)

    @property
    def query(self):
        return self.request.query_params

    @property
    def line(self) -> str:
        return f"{self.method} {self.path}?{self.query}".removesuffix("?")

    def __getitem__(self, name: str) -> str:
        return self.request.path_params[name]


def endpoint(answer: Callable[[Call], Response]):
    async def serve(request: Request) -> Response:
        try:
            content = await request.body()
        except ClientDisconnect:
            return Response(status_code=400)
        path = request.scope["path"].removeprefix("/api/v3")
        call = Call(request.app.state.github, request, content, request.method, path)
        return await run_in_threadpool(_answer, call, answer)

    return serve


def _answer(call: Call, answer: Callable[[Call], Response]) -> Response:
    github, response = call.github, Response(status_code=500)
    with github.watching(call.line):
        try:
            github.faults.strike("before", call.line)
            reply = answer(call)
            github.faults.strike("after", call.line)
            response = reply
        except Refusal as refusal:
            response = JSONResponse(refusal.reply, refusal.status, refusal.headers)
    call.status = response.status_code
    github.calls.append(call)
    return response
