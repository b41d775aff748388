"""Chat completions, which most servers other than OpenAI's and Anthropic's speak."""

import json
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from bot.domain.settings import Settings
from bot.reasoning.providers.connection import HttpReply, openai_client, reply_to
from bot.reasoning.providers.turns import Call, Completion, Json, Prompt, Request, Result, Usage

REPLY_LIMIT = "max_completion_tokens"


# The SDK does not validate replies, and compatible servers leave out almost anything.
class _Function(BaseModel):
    name: str
    arguments: str | Json | None = None


class _Call(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str | None = None
    type: Any = None
    index: Any = None
    function: _Function


class _Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    role: Any = None
    annotations: Any = None
    content: str | list[Json] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Response(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Chat:
    optional_fields: tuple[str, ...] = (REPLY_LIMIT, "store")

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def body(self, request: Request, without: Collection[str]) -> Json:
        body: Json = {"model": self._settings.model, "messages": _messages(request)}
        body["max_tokens" if REPLY_LIMIT in without else REPLY_LIMIT] = request.most_tokens
        if "store" not in without:
            body["store"] = False
        if request.tools:
            body["tools"] = [{"type": "function", "function": asdict(t)} for t in request.tools]
        if self._settings.model_effort:
            body["reasoning_effort"] = self._settings.model_effort
        return body

    async def post(self, body: Json) -> HttpReply:
        client = await openai_client(self._settings, "chat")
        return await reply_to(client, client.chat.completions.with_raw_response.create(**body))

    def parse(self, text: str) -> tuple[Completion, Usage]:
        response = _Response.model_validate_json(text)
        choice, usage = response.choices[0], response.usage or _Usage()
        said = choice.message.content or choice.message.refusal or ""
        if isinstance(said, list):
            said = "".join(str(part.get("text", "")) for part in said)
        given = choice.message.tool_calls or []
        completion = Completion(
            said.rpartition("</think>")[2].strip(),
            tuple(_call(call, number) for number, call in enumerate(given)),
            truncated=choice.finish_reason in ("length", "content_filter"),
            opaque={"chat": [_own_fields(part) for part in (choice.message, *given)]},
        )
        read = usage.prompt_tokens or 0
        # Some servers count reasoning in the total alone.
        written = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - read)
        return completion, Usage(read, written)


def _call(call: _Call, number: int) -> Call:
    arguments = call.function.arguments or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Call(call.id or f"call_{number}", call.function.name, text)


def _own_fields(part: BaseModel) -> Json:
    """Each maker keeps reasoning in a field of its own, on the message or on a call."""
    return {name: value for name, value in (part.model_extra or {}).items() if value is not None}


def _messages(request: Request) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    for turn in request.turns:
        match turn:
            case Prompt() if messages and messages[-1]["role"] == "user":
                messages[-1]["content"] += f"\n\n{turn.text}"  # some templates want roles in turn
            case Prompt():
                messages.append({"role": "user", "content": turn.text})
            case Result():
                messages.append(
                    {"role": "tool", "tool_call_id": turn.call_id, "content": turn.text}
                )
            case Completion():
                messages.append(_assistant(turn))
    return messages


def _assistant(turn: Completion) -> Json:
    on_message, *on_calls = turn.opaque.get("chat") or [{}] * (len(turn.calls) + 1)
    calls = [
        {
            **own,
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": _parsable(call.arguments)},
        }
        for call, own in zip(turn.calls, on_calls, strict=True)
    ]
    message = {**on_message, "role": "assistant", "content": turn.text}
    return message | {"tool_calls": calls} if calls else message


def _parsable(arguments: str) -> str:
    """Local servers parse earlier calls for their template, and fail on a malformed one."""
    try:
        json.loads(arguments)
    except (ValueError, RecursionError):
        return "{}"
    return arguments
