"""What Chronos says back to a reply."""

import re
from dataclasses import replace

from bot.domain.case import Case
from bot.domain.effects import Acknowledge
from bot.domain.steering import Reply, Verb
from bot.explain import attempts, evidence, status, summary
from bot.explain.defusing import clean, clean_line
from bot.explain.document import Block, Code, Items, Listing, Quote, Table, sentence
from bot.explain.markdown import to_markdown

_COMMANDS = (
    ("fix", "Start a case here, or go further. Words after it ask for a change."),
    ("retry", "Go on with a new allowance. Words after it are guidance."),
    ("try N", "Test hypothesis N next."),
    ("approve CODE", "Push the held patch with that code."),
    ("apply", "Add the proven patch to the pull request's own branch."),
    ("run COMMAND", "Run a command in the repository's workflow, and test what it changes."),
    ("stop", "Stop working on this case."),
    ("explain", "Show the evidence and the attempts."),
    ("forget", "Drop what this case added to memory."),
    ("help", "Show this list."),
)
_HELP: list[Block] = [
    Table(("Command", "Effect"), [(Code(f"/chronos {verb}"), what) for verb, what in _COMMANDS]),
    "Plain words work too: `/chronos it's the cache, not the parser`, or `/chronos don't touch "
    "api/`. A question gets an answer and no push. Only people with write access can steer.",
]
_ANSWER_LENGTH = 6000
_ANSWER_BLOCKS = 20
_QUOTE_LENGTH = 200


def acknowledgement(case: Case, effect: Acknowledge, answer: str = "") -> str:
    verb = effect.reply.instruction.verb
    if effect.change:
        # Several replies can be waiting, so an answer to guidance shows which one it is for.
        taken = [r.instruction.text for r in case.guidance if r.id == effect.reply.id]
        is_clear = verb is Verb.APPROVE or effect.reply.path  # On a line, it is in its thread.
        quote = Quote([clean_line(text, _QUOTE_LENGTH) for text in taken if not is_clear])
        return to_markdown([quote, sentence(effect.change)])
    if verb in (Verb.HELP, Verb.UNKNOWN):
        return _help(effect.reply)
    if verb is Verb.EXPLAIN:
        folds = [replace(fold, open=fold.title != "Log") for fold in status.details(case)]
        return to_markdown([*status.overview(case), *folds])
    if verb is Verb.ASK:
        return to_markdown(_from_model(answer) if answer.strip() else _from_facts(case))
    return to_markdown(["Noted."])


def no_case_comment(reply: Reply) -> str:
    if reply.instruction.verb in (Verb.HELP, Verb.UNKNOWN):
        return _help(reply)
    start = (
        "Chronos has no open case here. To start one, reply `/chronos fix` on a pull request or a "
        "commit with a red check, or give an issue the `chronos` label."
    )
    return to_markdown([start])


def _help(reply: Reply) -> str:
    is_unknown = reply.instruction.verb is Verb.UNKNOWN
    return to_markdown(["Chronos does not know that command. It knows these:" * is_unknown, *_HELP])


def _from_model(answer: str) -> list[Block]:
    """Its paragraphs, lists and code keep their shape. Any other markup becomes text."""
    blocks: list[Block] = []
    parts = re.split(r"(?m)^[ \t]*```[^`\n]*$\n?", clean(answer, _ANSWER_LENGTH))
    for position, part in enumerate(parts):
        blocks += [Listing(part)] if position % 2 else _paragraphs(part)
    cut = "The rest is left out. " * (len(blocks) > _ANSWER_BLOCKS)
    note = "This is the model's answer, and no run has checked it. Nothing was pushed."
    return [Quote(blocks[:_ANSWER_BLOCKS]), cut + note]


def _paragraphs(text: str) -> list[Block]:
    blocks: list[Block] = []
    for paragraph in re.split(r"\n\s*\n", text.strip()):
        lead, *items = re.split(r"(?m)^[ \t]*(?:[-*]|\d+[.)]) +", paragraph)
        # Each sentence is a text of its own, so that a long paragraph is not cut short.
        blocks += [tuple(re.split(r"(?<=[a-z]{2}\. )(?=[A-Z])", lead))] if lead.strip() else []
        blocks += [Items(items)] if items else []
    return blocks


def _from_facts(case: Case) -> list[Block]:
    return [
        "No model answered, so here is what the case's record shows. Nothing was pushed.",
        summary.opening(case),
        summary.cause(case),
        summary.proof(case),
        evidence.chain(case),
        attempts.history(case),
    ]
