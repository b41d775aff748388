"""What every part of the stand-in's state shares: ids, the clock, the lock, and saying no."""

import functools
import itertools
import time
from datetime import UTC, datetime

DAY = 86_400
MAINTAINER = "maintainer"

# Past 2**32, as GitHub's ids are.
_ids = itertools.count(5_000_000_001)


def new_id() -> int:
    return next(_ids)


def now() -> int:
    """Whole seconds, as on GitHub: a client's cursors have to cope with ties."""
    return int(time.time())


def iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def locked(method):
    """Run a method under the one lock, which its object holds as `lock`."""

    @functools.wraps(method)
    def run(self, *args, **kwargs):
        with self.lock:
            return method(self, *args, **kwargs)

    return run


class Refusal(Exception):
    """An error reply, as GitHub words it."""

    def __init__(self, status: int, message: str, errors: list | None = None, headers=None):
        super().__init__(f"{status} {message} {errors or ''}")
        self.status = status
        self.headers = headers or {}
        self.reply = {
            "message": message,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(status),
            **({"errors": errors} if errors else {}),
        }


def invalid(resource: str, message: str, field: str | None = None, code="custom") -> Refusal:
    error = {"resource": resource, "code": code, "message": message}
    return Refusal(422, "Validation Failed", [error | ({"field": field} if field else {})])


def found(thing):
    if thing is None:
        raise Refusal(404, "Not Found")
    return thing


def by_id(things, wanted):
    return found(next((thing for thing in things if str(thing.id) == str(wanted)), None))


def check_length(resource: str, body: str | None) -> None:
    if len(body or "") > 65_536:
        raise invalid(resource, "Body is too long (maximum is 65536 characters)", "body")
