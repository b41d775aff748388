"""Signs and delivers webhooks, one at a time. As on GitHub, a failed one is never sent again."""

from __future__ import annotations

import contextlib
import hashlib
import heapq
import hmac
import http.client
import random
import threading
import time
import uuid
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import msgspec

from tests.standin import payloads
from tests.standin.schemas import camel, conform
from tests.standin.state import new_id

if TYPE_CHECKING:
    from tests.standin.github import GitHub


@dataclass
class Delivery:
    event: str
    action: str | None
    payload: dict = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    dropped: bool = False
    statuses: list[int | None] = field(default_factory=list)  # of each send; None: no answer


class Webhooks:
    def __init__(self, github: GitHub):
        self._github = github
        self.deliveries: list[Delivery] = []
        self._due: list[tuple[float, int, Delivery]] = []
        self._unsent = 0
        self._changed = threading.Condition()
        self._stopped = False
        self.disturb()
        self._thread = threading.Thread(target=self._deliver_all, daemon=True)
        self._thread.start()

    @property
    def idle(self) -> bool:
        return self._unsent == 0

    def disturb(self, drop: float = 0, double: float = 0, delay: float = 0, seed: int = 0) -> None:
        """Drop and double these shares, and delay each by up to `delay` seconds, which reorders."""
        self._drop, self._double, self._delay = drop, double, delay
        self._dice = random.Random(seed)

    def send(self, event: str, action: str | None, by: str, payload: dict) -> None:
        if not self._github.webhook_url:
            return
        payload = payload | {"action": action, "sender": payloads.user(by)}
        with self._github.watching(f"webhook {event} {action}"):
            shaped = conform("Webhook" + camel(f"{event} {action or ''}"), payload)
            delivery = Delivery(event, action, shaped, dropped=self._dice.random() < self._drop)
            self.deliveries.append(delivery)
            if not delivery.dropped:
                self.repeat(delivery, 2 if self._dice.random() < self._double else 1)

    def repeat(self, delivery: Delivery, times: int = 1) -> None:
        """Send it, under the same delivery id each time."""
        with self._changed:
            for _ in range(times):
                moment = time.monotonic() + self._dice.uniform(0, self._delay)
                heapq.heappush(self._due, (moment, new_id(), delivery))
            self._unsent += times
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._thread.join(1)

    def _deliver_all(self) -> None:
        while delivery := self._next():
            delivery.statuses.append(self._post(delivery))
            with self._changed:
                self._unsent -= 1

    def _next(self) -> Delivery | None:
        with self._changed:
            while not self._stopped:
                wait = self._due[0][0] - time.monotonic() if self._due else None
                if wait is not None and wait <= 0:
                    return heapq.heappop(self._due)[2]
                self._changed.wait(wait)
        return None

    def _post(self, delivery: Delivery) -> int | None:
        if not (address := self._github.webhook_url):
            return None
        url, body = urlsplit(address), msgspec.json.encode(delivery.payload)
        digest = hmac.new(self._github.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/stand-in",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
            "X-Hub-Signature-256": f"sha256={digest}",
        }
        try:
            with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=10)) as peer:
                peer.request("POST", url.path, body, headers)
                return peer.getresponse().status
        except (OSError, http.client.HTTPException):
            return None
