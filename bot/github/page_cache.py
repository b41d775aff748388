"""The latest reply to each read, kept for its ETag: a 304 does not count against the rate limit."""

import random
import time
import zlib
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

CACHE_BYTES = 64 << 20
USEFUL_SECONDS = 3600
"""An ETag changes with the token, and a token lasts an hour."""
_BYTES_AROUND_A_PAGE = 1000


@dataclass(frozen=True)
class Page:
    content: bytes
    """Compressed JSON."""
    etag: str
    links: Mapping[str | None, Mapping[str, str]]

    def json(self) -> Any:
        return msgspec.json.decode(zlib.decompress(self.content))

    @property
    def size(self) -> int:
        return len(self.content) + _BYTES_AROUND_A_PAGE


class PageCache:
    def __init__(self) -> None:
        self._pages: OrderedDict[str, tuple[Page, float]] = OrderedDict()
        self._size = 0

    def get(self, key: str) -> Page | None:
        return self._pages[key][0] if key in self._pages else None

    def put(self, key: str, page: Page) -> None:
        now = time.monotonic()
        if key in self._pages:
            self._drop(key)
        self._pages[key] = page, now
        self._size += page.size
        while next(iter(self._pages.values()))[1] < now - USEFUL_SECONDS:
            self._drop(next(iter(self._pages)))
        if self._size > CACHE_BYTES:
            # Polling reads in a circle, so the page read longest ago is the next one needed.
            for unlucky in random.sample(list(self._pages), len(self._pages)):
                self._drop(unlucky)
                if self._size <= CACHE_BYTES * 0.98:
                    break

    def _drop(self, key: str) -> None:
        self._size -= self._pages.pop(key)[0].size
