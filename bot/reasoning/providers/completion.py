"""What a chat-completions server sends back."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

Message = dict[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Completion:
    text: str
    calls: tuple[Call, ...]
    truncated: bool

    def as_message(self) -> Message:
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in self.calls
        ]
        return {"role": "assistant", "content": self.text} | (
            {"tool_calls": calls} if calls else {}
        )


class _Function(BaseModel):
    name: str
    arguments: str | dict[str, Any] | None = None


class _Call(BaseModel):
    id: str | None = None
    function: _Function


class _Said(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class Choice(BaseModel):
    message: _Said
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class Response(BaseModel):
    """The SDK does not validate replies, and compatible servers leave out almost anything."""

    choices: list[Choice] | None = None
    usage: _Usage | None = None
    error: Any = None

    @property
    def tokens(self) -> int:
        usage = self.usage or _Usage()
        parts = (usage.prompt_tokens or 0) + (usage.completion_tokens or 0)
        return max(usage.total_tokens or 0, parts, 0)


def parse_response(body: str) -> Response:
    try:
        return Response.model_validate_json(body)
    except ValidationError:
        return Response()


def completion_of(choice: Choice) -> Completion:
    text = choice.message.content or choice.message.refusal or ""
    if isinstance(text, list):
        text = "".join(str(part.get("text", "")) for part in text)
    calls = []
    for number, call in enumerate(choice.message.tool_calls or ()):
        arguments = call.function.arguments or {}
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append(Call(call.id or f"call_{number}", call.function.name, arguments))
    spoken = text.rpartition("</think>")[2].strip()
    return Completion(spoken, tuple(calls), choice.finish_reason in ("length", "content_filter"))
