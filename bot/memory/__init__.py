"""What earlier cases taught: fixes, dead ends and flaky tests."""

from bot.memory.flakes import Flake, FlakeLedger
from bot.memory.lesson import Lesson
from bot.memory.recall import Memory

__all__ = ["Flake", "FlakeLedger", "Lesson", "Memory"]
