"""A patch -> findings, for the controller to judge."""

from bot.lint.deletions import deleted_functions
from bot.lint.fingerprints import fingerprint
from bot.lint.inert import is_inert, only_logs
from bot.lint.probes import only_adds_tests
from bot.lint.result import Result, result_of
from bot.lint.rules import lint

__all__ = [
    "Result",
    "deleted_functions",
    "fingerprint",
    "is_inert",
    "lint",
    "only_adds_tests",
    "only_logs",
    "result_of",
]
