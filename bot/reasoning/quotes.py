"""Checks the model's quotes against the code and the logs."""

import re

from bot.domain.attempt import Link
from bot.domain.case import Case
from bot.reasoning.workspace import Workspace, normal_path
from bot.signals.redaction import redact

_SHORTEST_QUOTE = 3
_LONGEST_QUOTE = 600


def verified(link: Link, workspace: Workspace, case: Case) -> Link | None:
    """The link with its quote's real text and place, or None if the quote is nowhere."""
    words = link.quote[:_LONGEST_QUOTE].split()
    if len("".join(words)) < _SHORTEST_QUOTE:
        return None
    pattern = re.compile(r"\s+".join(map(re.escape, words)))
    if found := _in_file(link, pattern, workspace, normal_path(link.path)):
        return found
    if match := pattern.search(_logs(case)):
        return Link(redact(link.claim), redact(match[0]))
    paths = {piece.path for piece in workspace.graph.search(link.quote.strip(), limit=5)}
    return _in_file(link, pattern, workspace, paths.pop()) if len(paths) == 1 else None


def _in_file(link: Link, pattern: re.Pattern[str], workspace: Workspace, path: str) -> Link | None:
    text = workspace.text(path) or ""
    quotes = {text.count("\n", 0, m.start()) + 1: m[0] for m in pattern.finditer(text)}
    if not quotes:
        return None
    line = min(quotes, key=lambda number: abs(number - link.line))
    return Link(redact(link.claim), redact(quotes[line]), path, line)


def _logs(case: Case) -> str:
    failures = [case.failure, *(attempt.failure for attempt in case.attempts)]
    texts = [
        text for failure in failures if failure for text in (failure.headline, failure.excerpt)
    ]
    texts += [run.result.output for run in case.commands if run.result]
    if intent := case.diagnosis and case.diagnosis.intent:
        texts += [intent.title, intent.description, *intent.commits]
    return "\0".join([*texts, redact(case.report)])
