"""Strategies that turn a failure and its context into hypotheses and patches."""

from bot.reasoning.dialogue import propose
from bot.reasoning.idea import Idea
from bot.reasoning.interpretation import interpret
from bot.reasoning.providers.model import Meter, Model
from bot.reasoning.questions import answer
from bot.reasoning.run_tool import Ran, Runner
from bot.reasoning.workspace import Workspace

__all__ = ["Idea", "Meter", "Model", "Ran", "Runner", "Workspace", "answer", "interpret", "propose"]
