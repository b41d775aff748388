"""OpenAI's Responses API, used without any state on the server."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Literal

from pydantic import BaseModel

from bot.domain.settings import Settings
from bot.reasoning.providers.connection import HttpReply, openai_client, reply_to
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


class _Part(BaseModel):
    text: str = ""
    refusal: str = ""


class _Item(BaseModel):
    type: str
    content: list[_Part] | None = None
    call_id: str = ""
    name: str = ""
    arguments: str = ""


class _Usage(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0


class _Response(BaseModel):
    status: Literal["completed", "incomplete"] = "completed"
    output: list[Json]
    usage: _Usage | None = None


class Responses:
    optional_fields: tuple[str, ...] = ("include",)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def body(self, request: Request, without: Collection[str]) -> Json:
        body: Json = {
            "model": self._settings.model,
            "input": [item for turn in request.turns for item in _items(turn)],
            "max_output_tokens": request.most_tokens,
            "store": False,
        }
        if "include" not in without:  # a model that does not reason may reject it
            body["include"] = ["reasoning.encrypted_content"]
        if request.system:
            body["instructions"] = request.system
        if request.tools:
            # A strict schema may have no optional fields.
            body["tools"] = [
                {"type": "function", "strict": False, **asdict(tool)} for tool in request.tools
            ]
        if self._settings.model_effort:
            body["reasoning"] = {"effort": self._settings.model_effort}
        return body

    async def post(self, body: Json) -> HttpReply:
        client = await openai_client(self._settings, "responses")
        return await reply_to(client, client.responses.with_raw_response.create(**body))

    def parse(self, text: str) -> tuple[Completion, Usage]:
        response = _Response.model_validate_json(text)
        items = [_Item.model_validate(item) for item in response.output]
        parts = [part for item in items if item.type == "message" for part in item.content or ()]
        completion = Completion(
            "\n".join(part.text or part.refusal for part in parts).strip(),
            tuple(Call(i.call_id, i.name, i.arguments) for i in items if i.type == "function_call"),
            truncated=response.status == "incomplete",
            opaque={"responses": response.output},
        )
        usage = response.usage or _Usage()
        return completion, Usage(usage.input_tokens, usage.output_tokens)


def _items(turn: Turn) -> list[Json]:
    match turn:
        case Prompt():
            return [{"role": "user", "content": turn.text}]
        case Result():
            return [{"type": "function_call_output", "call_id": turn.call_id, "output": turn.text}]
        case Completion() if "responses" in turn.opaque:
            return list(turn.opaque["responses"])
        case Completion():
            said = [{"type": "message", "role": "assistant", "content": turn.text}]
            return (said if turn.text else []) + [
                {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
                for c in turn.calls
            ]
