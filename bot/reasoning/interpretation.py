"""Whether a maintainer's reply asks for work, asks a question, or only remarks."""

from bot.domain.steering import Meaning
from bot.reasoning.idea import Unusable
from bot.reasoning.providers.model import Meter, Model
from bot.reasoning.providers.turns import Prompt, Request
from bot.reasoning.submission import Arguments, parse_arguments
from bot.reasoning.templates import render
from bot.signals.redaction import redact

_REPLY_TOKENS = 2000
"""The answer is a line, but a model's reasoning counts toward the limit."""
_LONGEST_SUMMARY = 200
_MEANINGS = {"request": Meaning.REQUEST, "remark": Meaning.REMARK, "apply": Meaning.APPLY}


class _Answer(Arguments):
    kind: str
    summary: str = ""


async def interpret(
    model: Model,
    meter: Meter,
    text: str,
    context: str = "",
    path: str = "",
    lines: tuple[int, int] = (0, 0),
) -> tuple[Meaning, str]:
    """The meaning and, for a request, what will be done. Raises ModelError or BudgetSpent.

    `context` is what was said just before, and `path` and `lines` are where a review comment is.
    Doubt, or an answer that cannot be used, counts as a question, so nothing is pushed.
    """
    prompt = Prompt(render("interpret_reply", text=text, context=context, path=path, lines=lines))
    reply = await model.complete(meter, Request([prompt], _REPLY_TOKENS, render("interpret")))
    braced = reply.text[reply.text.find("{") : reply.text.rfind("}") + 1]
    try:
        answer = parse_arguments(_Answer, "" if reply.truncated else braced)
    except Unusable:
        return Meaning.QUESTION, ""
    meaning = _MEANINGS.get(answer.kind.strip().lower(), Meaning.QUESTION)
    if meaning is not Meaning.REQUEST:
        return meaning, ""
    summary = " ".join(redact(answer.summary).split())[:_LONGEST_SUMMARY]
    return (meaning, summary) if summary else (Meaning.QUESTION, "")
