"""Anthropic's Messages API, with prompt caching."""

import json
from collections.abc import Collection

from pydantic import BaseModel

from bot.domain.errors import ModelError
from bot.domain.settings import Settings
from bot.reasoning.providers.connection import HttpReply, anthropic_client, reply_to
from bot.reasoning.providers.turns import (
    Call,
    Completion,
    Json,
    Prompt,
    Request,
    Result,
    Turn,
    Usage,
)

_CACHED = {"cache_control": {"type": "ephemeral"}}


class _Block(BaseModel):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: object = None


class _Usage(BaseModel):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class _Response(BaseModel):
    content: list[Json]
    stop_reason: str | None = None
    usage: _Usage | None = None


class Messages:
    optional_fields: tuple[str, ...] = ()

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def body(self, request: Request, without: Collection[str]) -> Json:
        body: Json = {
            "model": self._settings.model,
            "messages": _messages(request),
            "max_tokens": request.most_tokens,
        }
        if request.system:
            body["system"] = request.system
        if request.tools:
            body["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                }
                for tool in request.tools
            ]
        if effort := self._settings.model_effort:
            body["output_config"] = {"effort": "low" if effort in ("none", "minimal") else effort}
        return body

    async def post(self, body: Json) -> HttpReply:
        client = await anthropic_client(self._settings, "messages")
        return await reply_to(client, client.messages.with_raw_response.create(**body))

    def parse(self, text: str) -> tuple[Completion, Usage]:
        response = _Response.model_validate_json(text)
        if response.stop_reason == "refusal":
            raise ModelError("The model's provider declined to answer this request.")
        blocks = [_Block.model_validate(block) for block in response.content]
        completion = Completion(
            "\n".join(block.text for block in blocks if block.type == "text").strip(),
            tuple(Call(b.id, b.name, json.dumps(b.input)) for b in blocks if b.type == "tool_use"),
            truncated=response.stop_reason in ("max_tokens", "model_context_window_exceeded"),
            opaque={"anthropic": response.content},
        )
        usage = response.usage or _Usage()
        read = (
            usage.input_tokens,
            usage.cache_creation_input_tokens,
            usage.cache_read_input_tokens,
        )
        return completion, Usage(sum(filter(None, read)), usage.output_tokens or 0)


def _messages(request: Request) -> list[Json]:
    messages: list[Json] = []
    for turn in request.turns:
        role = "assistant" if isinstance(turn, Completion) else "user"
        for block in _blocks(turn):
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            messages[-1]["content"].append(block)
    if request.tools:
        # The first turn is shared by a case's attempts, and the whole by this attempt's next round.
        messages[0]["content"][0] |= _CACHED
        messages[-1]["content"][-1] |= _CACHED
    return messages


def _blocks(turn: Turn) -> list[Json]:
    match turn:
        case Result():
            return [{"type": "tool_result", "tool_use_id": turn.call_id, "content": turn.text}]
        case Completion() if "anthropic" in turn.opaque:
            blocks: list[Json] = turn.opaque["anthropic"]
        case Prompt() | Completion():
            blocks = [{"type": "text", "text": turn.text}]
    # The server rejects a blank text block, even one that it wrote.
    return [block for block in blocks if block["type"] != "text" or block.get("text", "").strip()]
