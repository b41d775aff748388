"""The three model APIs as their servers see them: what each accepts, and how it answers.

The rules come from the makers' documents and SDKs. None was tried against a hosted server.
"""

import hashlib
import json
from functools import cache
from importlib import import_module
from typing import Any

Json = dict[str, Any]
Calls = list[tuple[str, str, str]]
"""Each call's id, name and arguments."""


class Rejected(Exception):
    """The real server would answer 400."""


def require(holds: object, message: str) -> None:
    if not holds:
        raise Rejected(message)


def _signature(*signed: object) -> str:
    """Ends like a GitHub token, so that a client which redacts it is found out."""
    digest = hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()
    return f"{digest[:8]}/ghp_{digest[:36]}"


@cache
def _validator(module: str, name: str) -> Any:
    import jsonschema
    from pydantic import TypeAdapter

    schema = TypeAdapter(getattr(import_module(module), name)).json_schema()
    for part in (schema, *schema["$defs"].values()):
        if "properties" in part:
            part.setdefault("additionalProperties", False)
    return jsonschema.Draft202012Validator(schema)


def check_types(api: "Chat | Responses | Messages", request: Json) -> None:
    """Against the SDK's own type for the request, with no unknown field allowed."""
    for error in _validator(*api.sdk_type).iter_errors(request):
        raise Rejected(f"Invalid value at {error.json_path}: {error.message[:200]}")


class Chat:
    name, path = "chat", "/v1/chat/completions"
    sdk_type = "openai.types.chat.completion_create_params", "CompletionCreateParamsNonStreaming"

    def texts(self, request: Json) -> list[str]:
        return [message.get("content") or "" for message in request["messages"]]

    def check(self, request: Json) -> None:
        awaited: list[str] = []
        for message in request["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in awaited, "A 'tool' message answers no call.")
                awaited.remove(message["tool_call_id"])
            else:
                require(not awaited, f"These tool_call_ids have no response: {awaited}")
                awaited = [call["id"] for call in message.get("tool_calls") or ()]
        require(not awaited, f"These tool_call_ids have no response: {awaited}")

    def reply(self, request: Json, text: str | None, calls: Calls, cut: bool) -> Json:
        called = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in calls
        ]
        message = {"role": "assistant", "content": text, "tool_calls": called or None}
        finish = "length" if cut else "tool_calls" if calls else "stop"
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return {"object": "chat.completion", "created": 0, "choices": [choice]}

    def usage(self, read: int, written: int) -> Json:
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


class Responses:
    name, path = "responses", "/v1/responses"
    sdk_type = "openai.types.responses.response_create_params", "ResponseCreateParamsNonStreaming"

    def texts(self, request: Json) -> list[str]:
        said = [item.get("content") or item.get("output") or "" for item in request["input"]]
        flat = [s if isinstance(s, str) else "".join(p["text"] for p in s) for s in said]
        return [request.get("instructions", ""), *flat]

    def check(self, request: Json) -> None:
        items = request["input"]
        require(request.get("max_output_tokens", 16) >= 16, "max_output_tokens is below 16.")
        for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
            if item.get("type") == "reasoning":
                require("encrypted_content" in item, f"Item {item['id']} not found: none is kept.")
                signed = item["encrypted_content"] == _signature(item["id"])
                require(signed, "The encrypted content could not be verified.")
                require("id" in after, "Reasoning was provided without its following item.")
            elif "id" in item:
                require("id" in before, f"Item {item['id']} lacks its required 'reasoning' item.")
        called, answered = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        require(sorted(called) == sorted(answered), "Each call_id needs exactly one output.")

    def reply(self, request: Json, text: str | None, calls: Calls, cut: bool) -> Json:
        key = len(request["input"])
        output: list[Json] = [{"type": "reasoning", "id": f"rs_{key}", "summary": []}]
        if "reasoning.encrypted_content" in request.get("include", ()):
            output[0]["encrypted_content"] = _signature(f"rs_{key}")
        done = {"status": "completed"}
        if text or not calls:
            content = [{"type": "output_text", "text": text or "", "annotations": []}]
            said = {"id": f"msg_{key}", "role": "assistant", "content": content}
            output.append({"type": "message", **said, **done})
        for id, name, arguments in calls:
            called = {"id": f"fc_{id}", "call_id": id, "name": name, "arguments": arguments}
            output.append({"type": "function_call", **called, **done})
        status = "incomplete" if cut else "completed"
        return {"object": "response", "status": status, "output": output}

    def usage(self, read: int, written: int) -> Json:
        return {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}


class Messages:
    name, path = "anthropic", "/v1/messages"
    sdk_type = "anthropic.types.message_create_params", "MessageCreateParamsNonStreaming"

    def texts(self, request: Json) -> list[str]:
        blocks = [block for message in request["messages"] for block in message["content"]]
        return [request.get("system", ""), *(b.get("text", b.get("content", "")) for b in blocks)]

    def check(self, request: Json) -> None:
        messages = request["messages"]
        require(messages[-1]["role"] == "user", "The conversation must end with a user message.")
        marks = sum("cache_control" in block for m in messages for block in m["content"])
        require(marks <= 4, "A maximum of 4 blocks with cache_control may be provided.")
        awaited: list[str] = []
        for number, message in enumerate(messages):
            blocks = message["content"]
            require(blocks, "All messages must have non-empty content.")
            require(all(b.get("text", "x").strip() for b in blocks), "A text block is blank.")
            first = [block.get("tool_use_id") for block in blocks[: len(awaited)]]
            results = sum(block["type"] == "tool_result" for block in blocks)
            paired = first == awaited and results == len(awaited)
            require(paired, "Each `tool_use` needs its `tool_result` immediately after.")
            awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
            require(not awaited or blocks[0]["type"] == "thinking", "Expected `thinking` first.")
            require(blocks[-1]["type"] != "thinking", "The final block cannot be `thinking`.")
            if blocks[0]["type"] == "thinking":
                signed = blocks[0]["signature"] == self._prefix(request, messages[:number])
                require(signed, "Invalid `signature` in `thinking` block.")

    def reply(self, request: Json, text: str | None, calls: Calls, cut: bool) -> Json:
        signature = self._prefix(request, request["messages"])
        content: list[Json] = [{"type": "thinking", "thinking": "", "signature": signature}]
        content += [{"type": "text", "text": text}] if text else []
        for id, name, arguments in calls:
            content.append({"type": "tool_use", "id": id, "name": name, "input": _input(arguments)})
        stop = "max_tokens" if cut else "tool_use" if calls else "end_turn"
        return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}

    def usage(self, read: int, written: int) -> Json:
        cached = {"cache_creation_input_tokens": read // 2, "cache_read_input_tokens": read // 4}
        return {"input_tokens": read - sum(cached.values()), **cached, "output_tokens": written}

    def _prefix(self, request: Json, messages: list[Json]) -> str:
        """Thinking is signed with all that came before it, but for the cache's marks."""
        blocks = [block | {"cache_control": None} for m in messages for block in m["content"]]
        return _signature(request.get("system"), request.get("tools"), blocks)


def _input(arguments: str) -> Json:
    try:
        return json.loads(arguments)
    except ValueError:
        return {}


APIS = {api.path: api for api in (Chat(), Responses(), Messages())}
