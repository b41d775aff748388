"""The table of languages, which the lint shares."""

from bot.domain.languages import Language, language_of, load_grammar

__all__ = ["Language", "language_of", "load_grammar"]
