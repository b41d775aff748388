"""Reads a log, or any text about a failure, into a Failure."""

from bot.signals.logs.matrix import combine
from bot.signals.logs.proof import Proof, read_proof, unproven_tests
from bot.signals.logs.reading import read_log, read_stream, read_text

__all__ = [
    "Proof",
    "combine",
    "read_log",
    "read_proof",
    "read_stream",
    "read_text",
    "unproven_tests",
]
