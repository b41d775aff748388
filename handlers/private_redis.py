"""The Redis that Chronos runs for itself when REDIS_URL is unset.

It lives in the data folder, listens on a unix socket alone, and syncs each write to disk. Every
command that needs it starts it if it is not running, and it ends with the process that started it.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import stat
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import structlog
from redis import RedisError

from bot.domain.settings import Settings, SettingsError
from bot.store.connection import connect
from handlers.background import background, repeat

LONGEST_SOCKET_PATH = 100
"""The limit is 107 bytes on Linux and 103 on macOS."""
START_SECONDS = 120

# Redis stops when our end of its standard input closes, which even `kill -9` of Chronos does.
_ON_A_LIFELINE = 'exec 3<&0; (read _ <&3; kill 0) >/dev/null 2>&1 & exec "$@"'

log = structlog.get_logger()


@asynccontextmanager
async def with_redis(settings: Settings) -> AsyncIterator[Settings]:
    """Settings with a `redis_url`: the operator's, or else the private Redis, kept running."""
    if settings.redis_url:
        yield settings
        return
    try:
        server = _PrivateRedis(settings.data_dir / "redis")
    except OSError as error:
        raise SettingsError(f"CHRONOS_DATA_DIR: {error}") from None
    try:
        await server.start()
        async with background(repeat(server.supervise, 0.5)):
            yield settings.model_copy(update={"redis_url": server.url})
    finally:
        await asyncio.to_thread(server.stop)


class _PrivateRedis:
    def __init__(self, folder: Path) -> None:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder, self._log = folder, folder / "redis.log"
        self._socket = _socket_path(folder)
        self._process: subprocess.Popen[bytes] | None = None
        self.url = f"unix://{quote(str(self._socket))}"

    async def start(self) -> None:
        """Returns once it answers, whoever started it."""
        deadline = time.monotonic() + START_SECONDS
        async with connect(self.url) as client:
            while time.monotonic() < deadline:
                with suppress(RedisError):
                    await client.ping()
                    return
                if not self._process:
                    self._spawn()
                elif self._process.poll() is not None:
                    break
                await asyncio.sleep(0.02)
        last_words = " ".join(self._log.read_text(errors="replace").splitlines()[-2:])
        raise SettingsError(f"the private Redis did not start ({self._log}): {last_words}")

    async def supervise(self) -> None:
        if self._process and self._process.poll() is not None:
            log.warning("the private Redis ended", status=self._process.returncode)
            self.stop()
        if not self._process:
            self._spawn()

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            try:
                process.communicate(timeout=10)  # closes the lifeline
            except subprocess.TimeoutExpired:
                process.kill()  # it refuses to stop on a full disk; every write is synced anyway
                process.wait()

    def _spawn(self) -> None:
        """Does nothing if one runs already: Redis inherits the lock on its log, as its output."""
        with self._log.open("ab") as output:
            try:
                fcntl.flock(output, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            output.truncate(0)
            options = {
                "port": "0",
                "unixsocket": str(self._socket),
                "unixsocketperm": "700",
                "appendonly": "yes",
                "appendfsync": "always",
                "save": "",
                "loglevel": "warning",
            }
            arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _ON_A_LIFELINE, "sh", _program(), *arguments],
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C must leave it up until the leases are released
            )


def _program() -> str:
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return found
    raise SettingsError(
        "REDIS_URL is unset, and neither redis-server nor valkey-server is on PATH. Install one "
        "(`apt install redis-server`, `brew install redis`), or set REDIS_URL."
    )


def _socket_path(folder: Path) -> Path:
    beside_the_data = folder / "redis.sock"
    if len(bytes(beside_the_data)) <= LONGEST_SOCKET_PATH:
        return beside_the_data
    # Not $TMPDIR, which can be long too, and can differ between a service and its operator.
    shared = Path(f"/tmp/chronos-{os.getuid()}")
    shared.mkdir(mode=0o700, exist_ok=True)
    found = shared.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise PermissionError(f"{shared} must be a folder that only this user can open")
    return shared / f"{hashlib.sha256(bytes(folder)).hexdigest()[:16]}.sock"
