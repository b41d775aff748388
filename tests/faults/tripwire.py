"""A relay in front of Redis, which sees a worker begin and finish each effect.

Some effects touch nothing but Redis, so the stand-in cannot see them. But a worker reads a case's
queues just before an effect, and pops the effect just after it.
"""

import re
import select
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from redis import Redis

from bot.domain.effects import Effect
from bot.store.codec import loads

_READS = re.compile(rb"LRANGE\r\n\$\d+\r\n(chronos:[\w:]+):effects")
_POPS = re.compile(rb'"LPOP", "(chronos:[\w:]+):effects"')


class Tripwire(socketserver.ThreadingUnixStreamServer):
    """If `tripped(side, effect)` is true, the worker's command never reaches Redis."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, path: Path, redis_url: str, tripped: Callable[[str, Effect], bool]) -> None:
        super().__init__(str(path), socketserver.BaseRequestHandler)
        self.url = f"unix://{path}"
        self._upstream = redis_url.removeprefix("unix://")
        self._redis, self._tripped = Redis.from_url(redis_url), tripped
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()
        self._redis.close()

    def finish_request(self, worker: socket.socket, _address) -> None:
        with socket.socket(socket.AF_UNIX) as redis, suppress(ConnectionError):
            redis.connect(self._upstream)
            while True:
                source = select.select([worker, redis], [], [])[0][0]
                data = source.recv(1 << 20)
                if not data or (source is worker and self._trips(data)):
                    return
                (redis if source is worker else worker).sendall(data)

    def _trips(self, command: bytes) -> bool:
        if found := _POPS.search(command):
            side = "after"
        elif (found := _READS.search(command)) and not self._redis.exists(found[1] + b":inbox"):
            side = "before"
        else:
            return False
        effect = self._redis.lindex(found[1] + b":effects", 0)
        return bool(effect) and self._tripped(side, loads(Effect, effect))
