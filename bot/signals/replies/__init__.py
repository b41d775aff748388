"""Reads a maintainer's reply."""

from bot.signals.replies.commands import MAX_TEXT, is_assent, own_words, parse_reply, quoted_lines
from bot.signals.replies.scopes import asks_to_keep

__all__ = ["MAX_TEXT", "asks_to_keep", "is_assent", "own_words", "parse_reply", "quoted_lines"]
