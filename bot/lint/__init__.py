"""A patch -> findings, for the controller to judge."""

from bot.lint.fingerprints import fingerprint
from bot.lint.inert import is_inert, only_logs
from bot.lint.rules import lint, only_adds_tests

__all__ = ["fingerprint", "is_inert", "lint", "only_adds_tests", "only_logs"]
