"""A token, and the latest reply to each read made with it.

A reply is kept for its ETag, since a 304 does not count against the rate limit. An ETag changes
with the token, so the replies are dropped when the token is replaced.
"""

import hmac
import os
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from bot.store.keys import cache_key

T = TypeVar("T")
TOKEN_SECONDS = 3600
NONCE_BYTES = 12


@dataclass(frozen=True)
class Scope:
    """What a token reaches: one repository, or with none the whole installation."""

    installation: int = 0
    repo_id: int = 0


@dataclass(frozen=True)
class Token:
    value: str
    expires: float


@dataclass(frozen=True)
class Page:
    content: bytes
    """Compressed JSON."""
    etag: str
    links: dict[str, str]
    """Addresses by relation, such as `next` and `last`."""

    def json(self) -> Any:
        return msgspec.json.decode(zlib.decompress(self.content))


class Cache:
    """In memory, for a command that soon ends, or for the few reads that the App makes itself."""

    def __init__(self) -> None:
        self._scopes: dict[Scope, dict[str, Any]] = defaultdict(dict)

    async def get(self, scope: Scope, name: str, kind: type[T]) -> T | None:
        return self._scopes[scope].get(name)

    async def put(self, scope: Scope, name: str, value: object) -> None:
        self._scopes[scope][name] = value

    async def clear(self, scope: Scope) -> None:
        self._scopes.pop(scope, None)


class SharedCache(Cache):
    """In Redis, so that another worker, or one that has restarted, pays for no read again.

    It holds tokens and text that is not redacted, so it is encrypted with the App's key.
    """

    def __init__(self, redis: Any, private_key: str) -> None:
        self._redis, self._secret = redis, private_key.encode()
        self._cipher = AESGCM(self._digest("key"))

    async def get(self, scope: Scope, name: str, kind: type[T]) -> T | None:
        field = self._field(scope, name)
        if sealed := await self._redis.hget(self._key(scope), field):
            with suppress(InvalidTag):
                data = self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], field)
                return msgspec.msgpack.decode(data, type=kind)
        return None

    async def put(self, scope: Scope, name: str, value: object) -> None:
        key, field, nonce = self._key(scope), self._field(scope, name), os.urandom(NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(nonce, msgspec.msgpack.encode(value), field)
        async with self._redis.pipeline() as pipe:
            await pipe.hset(key, field, sealed).expire(key, TOKEN_SECONDS).execute()

    async def clear(self, scope: Scope) -> None:
        await self._redis.unlink(self._key(scope))

    def _key(self, scope: Scope) -> str:
        """A worker with another of the App's keys has a cache of its own."""
        return cache_key(scope.installation, scope.repo_id, self._digest("name")[:4].hex())

    def _field(self, scope: Scope, name: str) -> bytes:
        return self._digest(f"{scope.installation} {scope.repo_id} {name}")[:16]

    def _digest(self, text: str) -> bytes:
        return hmac.digest(self._secret, f"chronos cache {text}".encode(), "sha256")
