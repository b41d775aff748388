"""A failure and a commit -> ranked code, each piece with the path that led to it."""

from bot.retrieval.code_graph import CodeGraph

__all__ = ["CodeGraph"]
