"""A model's server on loopback that says what a test tells it to, on each of the three APIs.

    with ScriptedModel() as model:                      # OPENAI_BASE_URL is model.url
        model.answers(patch(edit("calc.py", "a * b", "a / b"), cause="It multiplies."))

Each request takes the next answer, and one past the script gets a 400. Within an attempt Chronos
asks again after a truncated reply, text with no code, a bad edit, a syntax error, a 429 or a 5xx:
give those to `always` to make a whole attempt fail.

A call that sorts a maintainer's reply is answered apart from the script: see `interprets`.
"""

import json
import re
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tests.model_apis import APIS, Json, Rejected, check_types, require

HOSTED_MODELS = ("gpt-6.2-sol", "gpt-6-luna", "claude-opus-5-6", "claude-haiku-5-5")
_INTERPRETING = "You sort a maintainer's reply"
_KINDS = {
    "remark": r"(?i)^(thanks|thank you|lgtm|looks good|nice\W*$|tested|waiting|i ran)",
    "question": r"(?is)^(wh|how|is|are|does|did|was|warum|wie)\w*\b.*\?\s*$",
    "apply": r"(?i)\b(push|put|apply|commit) (it|this|that) (on|to|onto) my branch",
    "request": "",
}


@dataclass(frozen=True)
class Answer:
    content: str | None = None
    calls: tuple[tuple[str, Json | str], ...] = ()
    finish_reason: str = ""
    status: int = 200
    body: Json | str | None = None
    """Sent in place of a completion."""
    headers: dict[str, str] = field(default_factory=dict)


class Request(dict[str, Any]):
    """A request's JSON body."""

    size: int
    api: str
    texts: list[str]
    """The system prompt, then each turn or result."""

    @property
    def text(self) -> str:
        """All that the model was told."""
        return "\n".join(self.texts)


Script = Answer | Callable[[Request], "Script"]


def edit(path: str, search: str, replace: str) -> Json:
    return {"path": path, "search": search, "replace": replace}


def create(path: str, content: str) -> Json:
    return {"path": path, "action": "create", "replace": content}


def append(path: str, content: str) -> Json:
    return {"path": path, "action": "append", "replace": content}


def delete(path: str) -> Json:
    return {"path": path, "action": "delete"}


def rename(path: str, new_path: str) -> Json:
    return {"path": path, "action": "rename", "new_path": new_path}


def hypothesis(
    cause: str,
    *,
    nature: str = "logic",
    prediction: str = "",
    quotes: Sequence[str | tuple[str, str]] = (),
) -> Json:
    """A quote is a line of the log, or a path and a line of that file."""
    pairs = [("", quote) if isinstance(quote, str) else quote for quote in quotes]
    chain = [{"claim": "This leads to it.", "path": path, "quote": quote} for path, quote in pairs]
    return {"cause": cause, "chain": chain, "prediction": prediction, "nature": nature}


def call(name: str, **arguments: Any) -> Answer:
    return Answer(calls=((name, arguments),))


def patch(
    *edits: Json,
    cause: str = "The code computes the wrong value.",
    nature: str = "logic",
    prediction: str = "",
    quotes: Sequence[str | tuple[str, str]] | None = None,
    others: Sequence[str | Json] = (),
    message: str = "Fix the failing test",
    test: str = "",
) -> Answer:
    """Unless `quotes` says otherwise, the evidence is the first line of each edit's search text."""
    if quotes is None:
        quotes = [(e["path"], e["search"].strip().split("\n")[0]) for e in edits if e.get("search")]
    best = hypothesis(cause, nature=nature, prediction=prediction, quotes=quotes)
    return call(
        "submit", hypotheses=[best, *_ranked(others)], edits=edits, message=message, test=test
    )


def logging_patch(
    path: str, after: str, value: str, *, prediction: str = "chronos-probe", **details: Any
) -> Answer:
    """Prints a Python expression after a line, indented as the line's body or as the line is."""
    depth = after[: len(after) - len(after.lstrip())] + ("    " if after.endswith(":") else "")
    probe = edit(path, after, f'{after}\n{depth}print("chronos-probe", {value})')
    return patch(probe, prediction=prediction, **{"message": "Log a value", **details})


def reproducing_test(path: str, content: str, *, name: str, prints: str, **details: Any) -> Answer:
    """Creates the file, or adds to its end."""
    details = {"message": "Reproduce the reported bug", **details}
    return patch(append(path, content), test=name, prediction=prints, **details)


def abstention(reason: str, *, question: str = "", hypotheses: Sequence[str | Json] = ()) -> Answer:
    return call("abstain", reason=reason, question=question, hypotheses=_ranked(hypotheses))


def text(content: str) -> Answer:
    return Answer(content=content)


def truncated(answer: Answer) -> Answer:
    """Looks whole, but the server says that it hit the token limit."""
    return replace(answer, finish_reason="length")


def http_error(status: int, message: str = "Something went wrong.", code: str = "") -> Answer:
    """Asks for no pause before a retry, so that tests stay quick."""
    body = {"error": {"message": message, "code": code or None}}
    return Answer(status=status, body=body, headers={"Retry-After": "0"})


def _ranked(hypotheses: Sequence[str | Json]) -> list[Json]:
    return [hypothesis(each) if isinstance(each, str) else each for each in hypotheses]


class Gate:
    """Holds an answer back until `release()`. `reached` is set once the request has come."""

    def __init__(self, answer: Script) -> None:
        self.reached = threading.Event()
        self._released = threading.Event()
        self._answer = answer

    def release(self) -> None:
        self._released.set()

    def __call__(self, request: Request) -> Script:
        self.reached.set()
        self._released.wait(timeout=240)
        return self._answer


class ScriptedModel:
    """Serves from its creation until `close()`, or the end of a `with` block.

    It rejects a dialogue that breaks its API's rules. With `hosted` it also checks requests against
    the SDKs' types, knows only HOSTED_MODELS, and gives gpt-6.2-sol no tools on chat completions.
    """

    def __init__(self, *, reports_usage: bool = True, hosted: bool = False) -> None:
        self.requests: list[Request] = []
        self.interpreted: list[Request] = []
        self.rejections: list[str] = []
        self.hosted = hosted
        self._meanings: dict[str, Script] = {}
        self.reports_usage = reports_usage
        self._script: deque[Script] = deque()
        self._otherwise: Script = http_error(400, "The scripted model has no answer left.")
        self._gates: list[Gate] = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for gate in self._gates:
            gate.release()
        self._server.shutdown()
        self._server.server_close()

    def answers(self, *answers: Script) -> None:
        """Add to the script. A callable gets the request and returns the answer."""
        self._script.extend(answers)
        self._gates += [answer for answer in answers if isinstance(answer, Gate)]

    def always(self, answer: Script) -> None:
        """What to say once the script has run out."""
        self._otherwise = answer
        self._gates += [answer] if isinstance(answer, Gate) else []

    @property
    def unused(self) -> int:
        return len(self._script)

    def interprets(self, words: str, kind: str | Script, summary: str = "Do as asked") -> None:
        """A reply that holds `words` is a "request", "question", "remark" or "apply"."""
        self._meanings[words] = _meaning(kind, summary) if isinstance(kind, str) else kind

    def respond(self, path: str, body: bytes) -> Answer:
        api = APIS[path]
        request = Request(json.loads(body))
        request.size, request.api, request.texts = len(body), api.name, api.texts(request)
        if self.hosted and request["model"] not in HOSTED_MODELS:
            return http_error(404, f"model: {request['model']}")
        try:
            self._check(path, request)
        except Rejected as error:
            self.rejections.append(str(error))
            return http_error(400, str(error))
        answer = self._next(request)
        while callable(answer):
            answer = answer(request)
        if answer.body is not None:
            return answer
        calls = [
            (f"call_{len(self.requests)}_{number}", name, _encoded(arguments))
            for number, (name, arguments) in enumerate(answer.calls)
        ]
        reply = api.reply(request, answer.content, calls, cut=answer.finish_reason == "length")
        usage = api.usage(request.size // 4, len(json.dumps([answer.content, calls])) // 4)
        known = {"id": "scripted", "model": request["model"]}
        return replace(
            answer, body=known | reply | {"usage": usage if self.reports_usage else None}
        )

    def _check(self, path: str, request: Request) -> None:
        APIS[path].check(request)
        if self.hosted:
            check_types(APIS[path], request)
            require(
                (request.api, request["model"]) != ("chat", "gpt-6.2-sol")
                or "tools" not in request,
                "Function tools with reasoning_effort are not supported for gpt-6.2-sol in "
                "/v1/chat/completions. Please use /v1/responses instead.",
            )

    def _next(self, request: Request) -> Script:
        with self._lock:
            if not request.texts[0].startswith(_INTERPRETING):
                self.requests.append(request)
                return self._script.popleft() if self._script else self._otherwise
            self.interpreted.append(request)
        reply = request.text.rpartition("# The reply\n")[2].strip("`\n")
        told = [meaning for words, meaning in self._meanings.items() if words in reply]
        kind = next(kind for kind, pattern in _KINDS.items() if re.search(pattern, reply))
        return told[-1] if told else _meaning(kind, "Do as asked")


def _meaning(kind: str, summary: str) -> Answer:
    return text(json.dumps({"kind": kind, "summary": summary}))


def _encoded(value: Json | str | None) -> str:
    return value if isinstance(value, str) else json.dumps(value)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path.partition("?")[0] == "/v1/models":
            self._send(Answer(body={"data": [{"id": name} for name in HOSTED_MODELS]}))
        else:
            self._send(http_error(404, "No such route."))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path in APIS:
            self._send(self.server.model.respond(self.path, body))
        else:
            self._send(http_error(404, "No such route."))

    def _send(self, answer: Answer) -> None:
        body = _encoded(answer.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # the client gave up, or was killed
            self.send_response(answer.status)
            for name, value in (headers | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass
