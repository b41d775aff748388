"""Trouble on demand, for the next requests that match a pattern."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass

from tests.standin.state import Refusal, now


@dataclass
class Fault:
    pattern: str
    moment: str
    action: Callable[[], object]
    left: int  # 0 once it has struck as often as asked


class Faults:
    def __init__(self):
        self._faults: list[Fault] = []
        self._guard = threading.Lock()

    def before(self, pattern: str, function: Callable[[], object], times: int = 1) -> Fault:
        """Call `function` while a request waits. It may use the stand-in, or kill the caller."""
        return self._add(Fault(pattern, "before", function, times))

    def after(self, pattern: str, function: Callable[[], object], times: int = 1) -> Fault:
        """Call `function` once a request has taken effect, and before its reply is sent."""
        return self._add(Fault(pattern, "after", function, times))

    def fail(self, pattern: str, times: int = 1, status: int = 502, after: bool = False) -> Fault:
        def refuse():
            raise Refusal(status, "Server Error")

        return (self.after if after else self.before)(pattern, refuse, times)

    def rate_limit(
        self, pattern: str, times: int = 1, secondary: bool = False, seconds: int | None = 1
    ) -> Fault:
        """A secondary limit with `seconds=None` comes with no retry-after."""

        def refuse():
            if secondary:
                headers = {} if seconds is None else {"retry-after": str(seconds)}
                message = "You have exceeded a secondary rate limit. Please wait a few minutes."
            else:
                headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(now() + seconds)}
                message = "API rate limit exceeded for installation."
            raise Refusal(403, message, headers=headers)

        return self.before(pattern, refuse, times)

    def clear(self) -> None:
        with self._guard:
            self._faults.clear()

    def strike(self, moment: str, line: str) -> None:
        for fault in list(self._faults):
            with self._guard:
                due = fault.left > 0 and fault.moment == moment and re.search(fault.pattern, line)
                fault.left -= bool(due)
            if due:
                fault.action()

    def _add(self, fault: Fault) -> Fault:
        with self._guard:
            self._faults.append(fault)
        return fault
