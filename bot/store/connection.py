"""The Redis client, and the one way that several commands become one write."""

import json
from collections.abc import Sequence
from typing import Any

from redis.asyncio import Redis

Command = Sequence[str | bytes | float]

RUN_COMMANDS = """
local function run(commands)
  for _, command in ipairs(cjson.decode(commands)) do redis.call(unpack(command)) end
end
"""
"""Lua that runs what `packed` made, so that a script can put a condition in front."""


def connect(url: str) -> Any:
    """A client that connects when it is first used, and again after Redis restarts.

    It is untyped because redis-py declares each reply as "a value or an awaitable".
    """
    return Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5)


def packed(commands: Sequence[Command]) -> str:
    return json.dumps(
        [[a.decode() if isinstance(a, bytes) else str(a) for a in command] for command in commands]
    )
