"""Strategies that turn a failure and its context into hypotheses and patches."""

from bot.reasoning.dialogue import answer, propose
from bot.reasoning.idea import Idea
from bot.reasoning.providers.model import Meter, Model
from bot.reasoning.workspace import Workspace

__all__ = ["Idea", "Meter", "Model", "Workspace", "answer", "propose"]
