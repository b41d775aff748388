"""The server's log: JSON lines, or colours in a terminal, and never a secret."""

import logging
import sys
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import structlog
from structlog.typing import EventDict, Processor

from bot.domain.settings import Settings
from bot.signals.redaction import redact, register_secret

_PLAIN = ("level", "topic", "_record", "_from_structlog")


def register_secrets(settings: Settings) -> None:
    redis_password = urlsplit(settings.redis_url).password or ""
    keys = (settings.private_key, settings.webhook_secret, settings.admin_token)
    for secret in (*keys, *settings.model_keys, redis_password, unquote(redis_password)):
        register_secret(secret)


def configure_logging() -> None:
    """Libraries' warnings take the same path as our own lines."""
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.format_exc_info,
        _redacted,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*processors, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: _Stderr(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=processors)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


class _Stderr:
    def write(self, line: str) -> None:
        with suppress(OSError):  # a log on a full disk must not stop the work
            sys.stderr.write(f"{line}\n")

    info = warning = error = critical = write


def _redacted(_logger: object, _level: str, entry: EventDict) -> EventDict:
    """Each value by itself, before escaping can disguise a secret."""
    return {
        key: value if key in _PLAIN or isinstance(value, int | float) else redact(str(value))
        for key, value in entry.items()
        if value is not None
    }
