"""What a server's error reply means. Servers agree on little but the words that they use."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from pydantic import BaseModel, ValidationError

from bot.reasoning.providers.connection import HttpReply
from bot.signals.redaction import redact


class Cause(Enum):
    GARBLED_CALL = auto()
    QUOTA = auto()
    USE_RESPONSES = auto()
    UNKNOWN_MODEL = auto()
    KEY = auto()
    REPLY_LIMIT_SPENT = auto()
    OVERFLOW = auto()
    EFFORT = auto()
    TOOLS = auto()
    PASSING = auto()
    OTHER = auto()


# The first cause that fits is taken: one of its statuses, or its words.
_CAUSES: tuple[tuple[Cause, tuple[int, ...], str], ...] = (
    # This one quotes the model, so it may hold any other's words.
    (Cause.GARBLED_CALL, (), r"pars(e|ing) tool.call|tool_use_failed"),
    (Cause.QUOTA, (), r"insufficient_quota|credit balance is too low"),
    (Cause.USE_RESPONSES, (), r"\b(use|only)\b.{0,40}(v1/responses|responses api)"),
    (
        Cause.UNKNOWN_MODEL,
        (),
        r"model_not_found|(unknown|no such|not a valid) model|invalid model\b(?! ?output)"
        r"|model( \S+)? (is |was |does )?not (found|exist)",
    ),
    (Cause.KEY, (401, 403), ""),
    (Cause.REPLY_LIMIT_SPENT, (), r"output limit was reached|higher max_\w*tokens"),
    (Cause.OVERFLOW, (413,), r"request too large"),
    (Cause.PASSING, (429,), ""),  # A limit on the rate of tokens is worded like an overflow.
    (
        Cause.OVERFLOW,
        (),
        r"context.?(length|size|window|limit)|too many tokens|(prompt|input) is too long"
        r"|(max_\w*tokens)\W.{0,20}(too large|must be|range|less than|> ?\d)",
    ),
    (Cause.TOOLS, (), r"\btools?\b|tool.choice|function.call"),
    (Cause.EFFORT, (), r"effort\b"),
    (Cause.UNKNOWN_MODEL, (404,), ""),
    (Cause.PASSING, (200, 408, 409, *range(500, 600)), ""),
)


class _Body(BaseModel):
    error: Any = None


@dataclass(frozen=True)
class Refusal:
    status: int
    said: str
    """The server's own message, redacted and short."""
    clues: str
    """The whole error in lower case, with its code and the parameter that it names."""
    wait: float | None
    """Seconds, if the server named a time to try again."""

    @property
    def message(self) -> str:
        answer = "with no completion" if self.status == 200 else self.status
        return f"The model's server answered {answer}: {self.said.removesuffix('.') or 'nothing'}."

    def cause(self, *impossible: Cause) -> Cause:
        for cause, statuses, words in _CAUSES:
            fits = self.status in statuses or (words and re.search(words, self.clues))
            if fits and cause not in impossible:
                return cause
        return Cause.OTHER

    def names(self, field: str) -> bool:
        return self.status in (400, 422) and bool(re.search(rf"\b{field}\b", self.clues))


def read_refusal(reply: HttpReply) -> Refusal:
    try:
        error = _Body.model_validate_json(reply.text).error or reply.text
    except ValidationError:
        error = reply.text
    details = error if isinstance(error, dict) else {}
    status = reply.status
    if status == 200 and str(details.get("code")).isdecimal():
        status = int(details["code"])  # gateways put the real status in the body
    said = " ".join(redact(str(details.get("message") or error)).split())[:300]
    wait = re.fullmatch(r"\d+(\.\d+)?", reply.headers.get("retry-after", ""))
    return Refusal(status, said, str(error).lower(), float(wait[0]) if wait else None)
