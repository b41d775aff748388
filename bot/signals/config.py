"""Reads a repository's `.github/chronos.yml`."""

import difflib
import json
import re
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic import ValidationError

from bot.domain.policy import Policy
from bot.signals import config_lists
from bot.signals.redaction import redact

MAX_BYTES = 64 * 1024
LONGEST_ITEM = 4096
MOST_FIXERS = 200
_NULL = "tag:yaml.org,2002:null"
_DEEPEST = 3  # the settings, a list in them, and a `check: command` in that
_LISTS = {
    "ignore_checks": config_lists.ignored_checks,
    "protected_paths": config_lists.paths,
    "notify": config_lists.logins,
    "reviewers": config_lists.logins,
    "allow_deployments": config_lists.job_names,
}
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_CONTROL_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*\\[0abefnrtvLNP_]")
_SETTINGS = {field.replace("_", ""): field for field in Policy.model_fields}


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
        elif _is_choice(name):  # `approve_every_patch:` alone may well mean "on"
            raise _error(key, f"`{name}` has no value. Write {_choices(name)}.")
    try:
        return Policy.model_validate(values)
    except ValidationError as error:
        raise _bad_value(error, nodes) from error


def looks_like_settings(data: bytes) -> bool:
    """Whether a file is meant for Chronos: it sets something, or half of its keys are settings."""
    try:
        return parse_policy(data) != Policy()
    except ConfigError:
        text = data[:MAX_BYTES].decode("utf-8-sig", errors="replace")
        keys = re.findall(r"(?m)^([\w-]+) *[:=]", text)
        return 0 < len(keys) <= 2 * sum(bool(_known(key)) for key in keys)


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
            if depth > _DEEPEST:
                raise _error(event, "settings are not nested this deeply.")
            if (getattr(event, "tag", None) or "").startswith("!"):
                raise _error(event, "YAML drops a word that starts with `!`. Remove the `!`.")
    except (ValueError, OverflowError) as error:
        raise ConfigError(f"Line {loader.line + 1}: a number or escape is out of range.") from error


def _setting(key: yaml.Node) -> str:
    if not isinstance(key, yaml.ScalarNode):
        raise _error(key, "expected the name of a setting.")
    if known := _known(key.value):
        return known
    name = key.value[:60].lower().replace("-", "_")
    nearest = difflib.get_close_matches(name, Policy.model_fields, n=1, cutoff=0.5)
    hint = f" Did you mean `{nearest[0]}`?" if nearest else ""
    raise _error(key, f"{_shown(key)} is not a setting.{hint}")


def _known(spelling: str) -> str:
    """The setting of that name, whatever its letter case, hyphens and spaces. Else empty."""
    return _SETTINGS.get(re.sub(r"[\s_-]", "", spelling.lower()), "")


def _value(name: str, node: yaml.Node) -> object:
    """Values stay as written for pydantic to convert: YAML would make a check named 3.10 a 3.1."""
    if _is_list(name):
        return _list(name, node)
    if name == "fixers":
        return _fixers(node)
    text, kind = _text(name, node), Policy.model_fields[name].annotation
    if kind is int and re.fullmatch(r"\d+([., ]\d{3})+", text):
        raise _error(node, f"`{name}` cannot be {_shown(node)}: write it with digits alone.")
    return text.lower() if get_origin(kind) is Literal else text


def _list(name: str, node: yaml.Node) -> list[str]:
    found: dict[str, None] = {}
    size = 0
    for _, item in _items(name, node):
        found[item] = None
        if (size := size + len(item)) > MAX_BYTES:
            raise _error(node, f"`{name}` is too long once its aliases are written out.")
    return list(found)


def _items(name: str, node: yaml.Node) -> Iterator[tuple[int, str]]:
    """Each item of a list, however it was typed, with its line number."""
    is_list = isinstance(node, yaml.SequenceNode)
    items: list[Any] = node.value if is_list else [node]
    for item in items:
        if item.tag == _NULL or not _text(name, item):
            continue
        if name == "protected_paths" and item.style == '"' and _CONTROL_ESCAPE.search(_typed(item)):
            raise _error(item, "in double quotes, a backslash starts an escape. Write `/` instead.")
        is_quoted = item.style in ("'", '"')
        for number, line in _lines(item):
            text = line if is_quoted else config_lists.without_bullet(line)
            try:
                if len(line) > LONGEST_ITEM:
                    raise ValueError(f"a line can have {LONGEST_ITEM:,} characters")
                if not is_quoted and ":" in line and _known(line.partition(":")[0]):
                    raise ValueError("if that is a setting, remove the spaces before it")
                yield from (
                    (number, each) for each in _LISTS[name](text, is_list and is_quoted) if each
                )
            except ValueError as error:
                problem = f"`{name}` cannot hold {_quoted(line)}: {error}."
                raise ConfigError(f"Line {number}: {problem}") from None


def _lines(node: yaml.ScalarNode) -> list[tuple[int, str]]:
    """A value's lines as they were typed, with their numbers. YAML would join them with spaces."""
    start, end = node.start_mark, node.end_mark
    if node.style in ("'", '"') or start.line == end.line:
        lines = [(start.line + 1, line) for line in node.value.splitlines()]
    else:
        typed = re.sub(r"\A([&!]\S+[ \t]*)*([|>]\S*)?", "", _typed(node))
        uncommented = (re.split(r"(?:^|\s)#", line)[0] for line in typed.splitlines())
        lines = list(enumerate(uncommented, start.line + 1))
    return [(number, _tidied(line)) for number, line in lines if line.strip()]


def _typed(node: yaml.ScalarNode) -> str:
    return (node.start_mark.buffer or "")[node.start_mark.pointer : node.end_mark.pointer]


def _fixers(node: yaml.Node) -> dict[str, str]:
    """`check: command` on each line, with or without a dash. Names keep their spelling."""
    shape = "`fixers` takes a check's name and its command on each line, as `lint: make format`."
    fixers: dict[str, str] = {}
    for group in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        if not isinstance(group, yaml.MappingNode):
            raise _error(group, shape)
        for key, value in group.value:
            if not (isinstance(key, yaml.ScalarNode) and isinstance(value, yaml.ScalarNode)):
                raise _error(key, f"{shape} Join several commands with `&&`.")
            check = _tidied(key.value)
            if not check or (not key.style and check.lower() in ("command", "cmd", "run")):
                raise _error(key, shape)
            if not key.style and _known(check):
                cure = "Remove the spaces before it, or put quotes around a check of that name."
                raise _error(key, f"{_shown(key)} is a setting, but stands under `fixers`. {cure}")
            if check.lower() in map(str.lower, fixers):
                raise _error(key, f"{_shown(key)} already has a fixer.")
            fixers[check] = _command(key, value)
            if len(fixers) > MOST_FIXERS or sum(map(len, fixers.values())) > MAX_BYTES:
                raise _error(key, f"`fixers` can hold {MOST_FIXERS} commands, and 64 KiB in all.")
    return fixers


def _command(check: yaml.Node, node: yaml.ScalarNode) -> str:
    if node.tag == _NULL or not node.value.strip():
        raise _error(check, f"the fixer for {_shown(check)} has no command.")
    if not node.style and node.start_mark.line != node.end_mark.line:
        cure = "Put `|` after the colon for several commands, or `>` for one long command."
        raise _error(node, f"YAML would join the lines of this command. {cure}")
    return _tidied(node.value)


def _tidied(text: str) -> str:
    """Text that was copied from a web page can hold no-break spaces and invisible marks."""
    return _INVISIBLE.sub("", text).replace("\xa0", " ").strip()


def _is_choice(name: str) -> bool:
    kind = Policy.model_fields[name].annotation
    return kind is bool or get_origin(kind) is Literal


def _choices(name: str) -> str:
    choices = get_args(Policy.model_fields[name].annotation) or ("true", "false")
    return " or ".join(f"`{choice}`" for choice in choices)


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
    if first["type"] == "string_pattern_mismatch":
        line = next(number for number, item in _items(name, node) if item == first["input"])
        problem = "it should be one login or `org/team`. Write several as `[ann, bob]`"
        return ConfigError(
            f"Line {line}: `{name}` cannot hold {_quoted(first['input'])}: {problem}."
        )
    return _error(node, f"`{name}` cannot be {_shown(node)}: {problem}.")


def _shown(node: yaml.Node) -> str:
    return _quoted(str(node.value))


def _quoted(text: str) -> str:
    return f"`{' '.join(redact(text).replace('`', ' ').split())[:60]}`"


def _error(place: yaml.Node | yaml.Event, message: str) -> ConfigError:
    return ConfigError(f"Line {place.start_mark.line + 1 if place.start_mark else 1}: {message}")
