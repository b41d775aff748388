"""Reads a repository's `.github/chronos.yml`."""

import difflib
import json
import re
from typing import Any, Literal, get_origin

import yaml
from pydantic import ValidationError

from bot.domain.policy import Policy
from bot.signals.redaction import redact

MAX_BYTES = 64 * 1024
_NULL = "tag:yaml.org,2002:null"
_DEEPEST = 2  # the settings, and a list in them


class ConfigError(Exception):
    """The settings cannot be used. The message names the line."""


def parse_policy(data: bytes | None) -> Policy:
    if data and len(data) > MAX_BYTES:
        raise ConfigError(f"The file has {len(data):,} bytes, and the limit is {MAX_BYTES:,}.")
    values: dict[str, object] = {}
    nodes: dict[str, yaml.Node] = {}
    lines: dict[str, int] = {}
    for key, node in _entries(data or b""):
        name = _setting(key)
        if name in lines:
            raise _error(key, f"`{name}` is already set on line {lines[name]}.")
        nodes[name], lines[name] = node, key.start_mark.line + 1
        if node.tag != _NULL:
            values[name] = _value(name, node)
    try:
        return Policy.model_validate(values)
    except ValidationError as error:
        raise _bad_value(error, nodes) from error


def policy_schema() -> str:
    """The text of docs/chronos.schema.json, for editors to check the file against."""
    schema: dict[str, Any] = Policy.model_json_schema()
    for name, setting in schema["properties"].items():
        del setting["title"]
        if _is_list(name):
            setting["anyOf"] = [
                {"type": setting.pop("type"), "items": setting["items"]},
                setting.pop("items"),
            ]
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(header | schema | {"title": ".github/chronos.yml"}, indent=2) + "\n"


def _entries(data: bytes) -> list[tuple[yaml.Node, yaml.Node]]:
    """Nodes know their lines. No object is built from them, so an alias expands nothing."""
    try:
        _check_events(data)
        documents = [d for d in yaml.compose_all(data, yaml.SafeLoader) if d.tag != _NULL]
    except yaml.MarkedYAMLError as error:
        raise _bad_syntax(error, data) from error
    except yaml.reader.ReaderError as error:
        line = data[: error.position].count(b"\n") + 1
        raise ConfigError(f"Line {line}: this is not UTF-8 text ({error.reason}).") from error
    if not documents:
        return []
    if len(documents) > 1:
        raise _error(documents[1], "a second document starts here. Remove the `---` above it.")
    if not isinstance(documents[0], yaml.MappingNode):
        raise _error(documents[0], "expected settings such as `attempts: 5`, one on each line.")
    return list(documents[0].value)


def _check_events(data: bytes) -> None:
    """Finds what would crash the composer: deep nesting, and escapes that are no character."""
    depth, loader = 0, yaml.SafeLoader(data)
    try:
        for event in iter(loader.get_event, None):
            getattr(event, "value", "").encode()
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST + 1:
                raise _error(event, "settings are not nested this deeply.")
    except (ValueError, OverflowError) as error:
        raise ConfigError(f"Line {loader.line + 1}: a number or escape is out of range.") from error


def _setting(key: yaml.Node) -> str:
    if not isinstance(key, yaml.ScalarNode):
        raise _error(key, "expected the name of a setting.")
    name = "_".join(key.value.lower().replace("-", " ").split())
    spellings = {field.replace("_", ""): field for field in Policy.model_fields}
    if known := spellings.get(name.replace("_", "")):
        return known
    nearest = difflib.get_close_matches(name[:60], Policy.model_fields, n=1, cutoff=0.5)
    hint = f" Did you mean `{nearest[0]}`?" if nearest else ""
    raise _error(key, f"{_shown(key)} is not a setting.{hint}")


def _value(name: str, node: yaml.Node) -> object:
    """Values stay as written for pydantic to convert: YAML would make a check named 3.10 a 3.1."""
    if _is_list(name):
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        texts = [text for item in items if item.tag != _NULL and (text := _text(name, item))]
        if sum(map(len, texts)) > MAX_BYTES:
            raise _error(node, f"`{name}` is too long once its aliases are written out.")
        return texts
    text, kind = _text(name, node), Policy.model_fields[name].annotation
    if kind is int and re.fullmatch(r"\d+([., ]\d{3})+", text):
        raise _error(node, f"`{name}` cannot be {_shown(node)}: write it with digits alone.")
    return text.lower() if get_origin(kind) is Literal else text


def _is_list(name: str) -> bool:
    return get_origin(Policy.model_fields[name].annotation) is tuple


def _text(name: str, node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        wanted = "a list of names. Quote one that holds a colon" if _is_list(name) else "one value"
        raise _error(node, f"`{name}` takes {wanted}.")
    return str(node.value).strip()


def _bad_syntax(error: yaml.MarkedYAMLError, data: bytes) -> ConfigError:
    problem = redact(f"{error.problem} {error.context or ''}".strip())[:200]
    # An unclosed quote or bracket is noticed far below the line that needs mending.
    unclosed = any(word in (error.context or "") for word in ("quoted", "flow", "simple key"))
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    hint = ""
    if "'\\t'" in problem:
        hint = " Use spaces, not tabs."
    elif data.lstrip().startswith(b"```"):
        hint = " Remove the Markdown code fence around the settings."
    elif (space := data.find("\xa0".encode())) >= 0:
        line = data[:space].count(b"\n") + 1
        hint = f" Line {line} has a no-break space: type an ordinary one."
    elif "alias" in problem or "cannot start any token" in problem:
        hint = " Put quotes around a value that starts with `@` or `*`."
    return ConfigError(f"Line {mark.line + 1 if mark else 1}: this is not YAML: {problem}.{hint}")


def _bad_value(error: ValidationError, nodes: dict[str, yaml.Node]) -> ConfigError:
    first = error.errors()[0]
    name = str(first["loc"][0])
    node, problem = nodes[name], first["msg"].partition(", unable")[0].replace("Input", "it")
    if isinstance(node, yaml.SequenceNode):
        node = next(item for item in node.value if item.value.strip() == first["input"])
    if first["type"] == "string_pattern_mismatch":
        problem = "it should be one login or `org/team`. Write several as `[ann, bob]`"
    return _error(node, f"`{name}` cannot be {_shown(node)}: {problem}.")


def _shown(node: yaml.Node) -> str:
    return f"`{' '.join(redact(str(node.value)).replace('`', ' ').split())[:60]}`"


def _error(place: yaml.Node | yaml.Event, message: str) -> ConfigError:
    return ConfigError(f"Line {place.start_mark.line + 1 if place.start_mark else 1}: {message}")
