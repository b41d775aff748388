"""A patch -> findings, for the controller to judge."""

from bot.lint.fingerprints import fingerprint
from bot.lint.rules import lint, only_adds_tests
from bot.lint.shapes import is_inert, only_logs

__all__ = ["fingerprint", "is_inert", "lint", "only_adds_tests", "only_logs"]
