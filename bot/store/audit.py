"""A case's audit log as Redis holds it: an entry for each event, with the effects that followed.

An observation lists every check, and differs little from the one before. So a large entry is
compressed, and older entries are compressed together into blocks. Nothing is left out.
"""

import lzma
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence

from bot.domain.effects import Effect
from bot.domain.events import Event
from bot.store.codec import dumps, loads

LARGEST_PLAIN = 8000
ENTRIES_IN_A_BLOCK = 48
Step = tuple[Event, tuple[Effect, ...]]


def entry(event: Event, effects: Sequence[Effect]) -> bytes:
    plain = b"\n".join(map(dumps, [event, *effects]))
    return plain if len(plain) <= LARGEST_PLAIN else b64encode(zlib.compress(plain))


def block(entries: Iterable[bytes]) -> bytes:
    # Unlike zlib, lzma looks far enough back to find the observation before.
    return b64encode(lzma.compress(b"\n\n".join(map(_plain, entries)), preset=1))


def steps(blocks: Iterable[bytes], entries: Iterable[bytes]) -> list[Step]:
    older = (one for each in blocks for one in lzma.decompress(b64decode(each)).split(b"\n\n"))
    return [
        (loads(Event, event), tuple(loads(Effect, effect) for effect in effects))
        for event, *effects in map(bytes.splitlines, [*older, *map(_plain, entries)])
    ]


def _plain(stored: bytes) -> bytes:
    return stored if stored.startswith(b"{") else zlib.decompress(b64decode(stored))
