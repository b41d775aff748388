"""Whether a model is offered tools, and if not, why."""

import logging
import re
import time

from bot.domain.settings import Settings

PAUSE_SECONDS = 900
_MISSES_BEFORE_PAUSE = 2
_STATED_SIZE = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z\d])")
_SMALL_BILLIONS = 4

log = logging.getLogger(__name__)


class ToolSupport:
    def __init__(self, settings: Settings) -> None:
        self._setting = settings.model_tools
        self.is_small = _is_small(settings.model)
        self.is_certain = self._setting == "on"
        """The model has called a tool, or the operator says that it can."""
        self._misses = 0
        self._paused_until = 0.0
        self._paused_for = ""

    @property
    def why_not(self) -> str:
        """A sentence on why tools are not offered now. Empty if they are."""
        if self._setting == "off":
            return "`CHRONOS_MODEL_TOOLS` is off."
        if self.is_certain:
            return ""
        if self.is_small:
            return "Its name states a size under 4B; `CHRONOS_MODEL_TOOLS=on` offers them anyway."
        return self._paused_for if time.monotonic() < self._paused_until else ""

    def failed(self, why: str, rejected: bool) -> None:
        """Records that an attempt at a patch had to do without tools."""
        self._misses += 1
        pauses = not self.is_certain and (rejected or self._misses >= _MISSES_BEFORE_PAUSE)
        if pauses:
            self._misses, self._paused_for = 0, why
            self._paused_until = time.monotonic() + PAUSE_SECONDS
        until = f"for {PAUSE_SECONDS // 60} minutes" if pauses else "in this attempt"
        log.warning("The model is asked without tools %s. %s", until, why)


def _is_small(name: str) -> bool:
    """Whether a name such as "SmolLM2-1.7B" states a size too small for tools and long prompts."""
    sizes = [(float(count), unit) for count, unit in _STATED_SIZE.findall(name.lower())]
    # "1m" is a context length, not a size.
    billions = [n if unit == "b" else n / 1000 for n, unit in sizes if unit == "b" or n >= 50]
    return bool(billions) and max(billions) < _SMALL_BILLIONS
