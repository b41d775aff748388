"""Reads a log, or any text about a failure, into a Failure."""

from bot.signals.logs.matrix import combine
from bot.signals.logs.proof import unproven_tests
from bot.signals.logs.reading import read_log, read_stream, read_text

__all__ = ["combine", "read_log", "read_stream", "read_text", "unproven_tests"]
