"""Adds fixers to the text of `chronos.yml`, and leaves every other byte as it is."""

import json
import re
from collections.abc import Mapping

from bot.signals.config import ConfigError, parse_policy

_BLOCK = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?fixers: *(?:#.*)?\r?\n(?:[ \t]*(?:#.*)?\r?\n)*( *)")


def with_fixers(settings: bytes, fixers: Mapping[str, str]) -> bytes | None:
    """None if the file is laid out in a way that leaves no safe place for them."""
    ended = settings if settings.endswith(b"\n") or not settings else settings + b"\n"
    if block := _BLOCK.search(ended):
        place, lines = block.start(1), entries(fixers, block[1].decode() or "  ")
    else:
        place, lines = len(ended), "fixers:\n" + entries(fixers)
    added = lines.replace("\n", "\r\n" if b"\r\n" in settings else "\n").encode()
    text, before = ended[:place] + added + ended[place:], parse_policy(settings)
    try:
        wanted = before.model_dump() | {"fixers": {**fixers, **before.fixers}}
        return text if parse_policy(text).model_dump() == wanted else None
    except ConfigError:
        return None


def entries(fixers: Mapping[str, str], indent: str = "  ") -> str:
    """The lines below `fixers:`."""
    return "".join(
        f"{indent}{json.dumps(check, ensure_ascii=False)}: |-\n"
        + "".join(f"{indent}  {line}\n" for line in command.splitlines())
        for check, command in fixers.items()
    )
