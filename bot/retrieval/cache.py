"""What was worked out from each blob, kept on disk so that a new commit costs only what changed.

Nothing here is the only copy of anything. So a damaged entry is a miss, a damaged file is
replaced, and a cache that is locked, full or read-only merely makes retrieval slower.
"""

import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

_FORMAT = 3
"""Raise this when terms, bags or outlines change."""
_BATCH = 500
_SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS entries (key TEXT UNIQUE, checksum INTEGER, value BLOB);
"""


class Cache:
    """Bytes by key, shared by threads and processes. Past `limit` bytes, the oldest half goes."""

    def __init__(self, folder: Path, limit: int = 512 << 20) -> None:
        self._file = folder / f"code-graph-{_FORMAT}.sqlite"
        self._limit = limit

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        with self._forgiving(), closing(self._connect()) as database:
            for start in range(0, len(keys), _BATCH):
                batch = keys[start : start + _BATCH]
                marks = ",".join("?" * len(batch))
                rows = database.execute(f"SELECT * FROM entries WHERE key IN ({marks})", batch)
                for key, checksum, value in rows:
                    if isinstance(value, bytes) and checksum == zlib.crc32(value):
                        found[key] = value
        return found

    def put(self, entries: Mapping[str, bytes]) -> None:
        if not entries:
            return
        rows = ((key, zlib.crc32(value), value) for key, value in entries.items())
        with self._forgiving(), closing(self._connect()) as database, database:
            database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
            (used,) = database.execute(
                "SELECT (page_count - freelist_count) * page_size"
                " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            ).fetchone()
            if used > self._limit:
                database.execute(
                    "DELETE FROM entries WHERE rowid <= (SELECT avg(rowid) FROM entries)"
                )

    def _connect(self) -> sqlite3.Connection:
        # The entries hold the words of private code.
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = sqlite3.connect(self._file, timeout=10)
        try:
            database.executescript(_SCHEMA)
        except sqlite3.Error:
            database.close()
            raise
        return database

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            pass
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                with suppress(OSError):
                    self._file.unlink()
