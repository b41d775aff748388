"""Stands between a tool and the endpoint: counts calls and tokens, and holds all to one budget."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

import httpx

from bot.domain.policy import Policy

Json = dict[str, Any]
REPLY_SECONDS = 1900
"""Long enough for a model on a CPU, or an endpoint that is answered by hand."""


class Proxy(ThreadingHTTPServer):
    """Only the proxy has the key. The budget is Chronos's default for a case."""

    def __init__(self, endpoint: str, key: str, budget: Policy | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.exchanges: list[Json] = []
        self.tokens_in = self.tokens_out = self.errors = 0
        self.budget_spent = False
        self._endpoint, self._key, self._budget = endpoint.rstrip("/"), key, budget or Policy()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def replies(self) -> list[str]:
        """What the model said in each call, with the arguments of its tool calls."""
        return [_said(exchange["reply"]) for exchange in self.exchanges]

    def forward(self, body: bytes) -> tuple[int, bytes]:
        request = json.loads(body)
        if request.get("stream"):
            return _error(400, "Streamed replies are not counted.")
        tokens = self.tokens_in + self.tokens_out
        if len(self.exchanges) >= self._budget.model_calls or tokens >= self._budget.tokens:
            self.budget_spent = True
            return _error(401, "The case's budget is spent.")  # a status that no client retries
        try:
            response = httpx.post(
                f"{self._endpoint}/chat/completions",
                content=body,
                headers={
                    "Authorization": f"Bearer {self._key}",
                    "Content-Type": "application/json",
                },
                timeout=REPLY_SECONDS,
            )
        except httpx.HTTPError as error:
            self.errors += 1
            return _error(502, f"The endpoint did not answer: {error}")
        if response.is_success:
            self._count(request, len(body), response.json())
        else:
            self.errors += 1
        return response.status_code, response.content

    def _count(self, request: Json, size: int, completion: Json) -> None:
        """Where the endpoint reports no usage, four characters are a token."""
        reply, usage = completion["choices"][0]["message"], completion.get("usage") or {}
        with self._lock:
            self.exchanges.append({"request": request, "reply": reply})
            self.tokens_in += usage.get("prompt_tokens", size // 4)
            self.tokens_out += usage.get("completion_tokens", len(_said(reply)) // 4)


def _said(reply: Json) -> str:
    arguments = (call["function"]["arguments"] for call in reply.get("tool_calls") or ())
    return "\n".join([reply.get("content") or "", *arguments])


def _error(status: int, message: str) -> tuple[int, bytes]:
    return status, json.dumps({"error": {"message": message}}).encode()


class _Handler(BaseHTTPRequestHandler):
    server: Proxy

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_chat = self.path.endswith("/chat/completions")
        status, answer = self.server.forward(body) if is_chat else _error(404, "No such route.")
        with suppress(ConnectionError):  # the tool ran out of time
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    def log_message(self, *_: object) -> None:
        pass
