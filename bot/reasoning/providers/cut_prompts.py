"""Notices a prompt that the server cut in silence. Only its count of tokens shows that."""

import re

from bot.reasoning.providers.turns import Request

WARNING = (
    "The model's server seems to have cut the prompt short, so the model saw only part of the "
    "case. Give it a context of 32,000 tokens or more (for Ollama, `OLLAMA_CONTEXT_LENGTH`)."
)

_CONTEXT_SIZES = tuple(2**power for power in range(9, 18))
_MOST_CHARACTERS_PER_TOKEN = 5
_SLACK = 4


def was_cut(request: Request, estimate: int, counted: int) -> bool:
    """The count stops at a usual context size, or is less than any tokenizer would make it."""
    if any(abs(counted - size) <= _SLACK for size in _CONTEXT_SIZES) and estimate > counted * 1.1:
        return True
    sent = "".join([request.system, *(turn.text for turn in request.turns)])
    # A run of one character, such as an indent or a rule, can be a single token.
    fewest = len(re.sub(r"(?s)(.)\1{2,}", r"\1", sent)) // _MOST_CHARACTERS_PER_TOKEN
    return 0 < counted < fewest and fewest > _CONTEXT_SIZES[1]
