"""Patches and statements of a plain kind: only logging, or nothing that runs at all."""

import re
from collections.abc import Sequence

from bot.domain.paths import is_test
from bot.lint.revision import Revision, surplus
from bot.lint.statements import Role, Statement
from sandbox.repository import Change

CONSTANT = (
    r'(?:-?\d[\w.]*|b?"[^"]*"|[Tt]rue|[Ff]alse|None|null|nil|undefined|\[\]|\{\}|\(\)|Ok\(\(\)\))'
)
"""A pattern for a literal value."""

_LOG = re.compile(
    r"(?:p?print|println|pprint\.pp\w*|traceback\.print_\w+|warnings\.warn"
    r"|(?:\w+\.)*(?i:_?(?:log|logger|logging|slog|getLogger\(\w*\"?\"?\)))"
    r"(?:\.getLogger\([\w\"]*\))?"
    r"\.(?i:debug|info|warn|warning|error|exception|critical|trace|print|log|fine|severe)(?:f|ln)?"
    r"|console\.(?:log|info|warn|error|debug|trace|dir|table)|(?:sys|process)\.std(?:out|err)\.write"
    r"|fmt\.(?:Print(?:f|ln)?|Fprint(?:f|ln)?(?=\(os\.Std))|[tb]\.Logf?"
    r"|System\.(?:out|err)\.print(?:f|ln)?|\w+\.printStackTrace"
    r"|(?:\w+::)?(?:e?print(?:ln)?|dbg|debug|info|warn|error|trace)!)"
    r"\((.*)\);?"
)
_LOG_SETUP = re.compile(
    r"(?i:_?log(?:ger)?)=logging\.getLogger\([\w\"]*\)|logging\.basicConfig\(.*\)"
)
_MUTATION = re.compile(
    r":=|\+\+|--|[-+*/]=|\b(?:await|yield|exec|eval|setattr|next|open|system|exit)\b"
    r"|\.(?i:pop\w*|push\w*|append|add|insert|remove\w*|clear|update|set\w*|put|delete|write\w*"
    r"|read\w*|sort|reverse|shift|splice|take|close|send|run|extend|poll)\("
)
_DIRECTIVE = re.compile(
    r"#!|#.*coding[:=]|//(?:go:|export |/ <reference| \+build)|(?s:/[/*].*(?:#include|#cgo|@jsx))"
    r"|(?s:/[/*].*@(?:jest-|vitest-|ts-))|(?:#|//|/\*)\s*(?:noqa|type:|pragma|\w*lint\b|nosec|fmt:"
    r"|ruff:|mypy:|pyright:|flake8:|isort:|\w+[ -]ignore|frozen_string)"
)


def is_log(statement: Statement) -> bool:
    match = _LOG.fullmatch(statement.code)
    if not match:
        return False
    depth = 0
    for character in match[1]:  # `print(a) or f(b)` also starts and ends as a call does
        depth += (character == "(") - (character == ")")
        if depth < 0:
            return False
    return True


def only_logs(changes: Sequence[Change]) -> bool:
    """Whether the patch adds logging or printing, their imports, and nothing else."""
    revisions = [Revision.of(change) for change in changes]
    for revision in revisions:
        if not revision.language or None in (revision.change.before, revision.change.after):
            return False
        old = [each for each in revision.before.statements if each.role is not Role.IMPORT]
        new = [each for each in revision.after.statements if each.role is not Role.IMPORT]
        added = set(surplus(new, old))
        imported = {t for s in revision.added if s.role is Role.IMPORT for t in s.tokens}
        dropped = {t for s in revision.removed if s.role is Role.IMPORT for t in s.tokens}
        rest = [each for each in old if each not in added]
        if not all(map(_only_reports, added)) or not dropped <= imported:
            return False
        if rest != [each for each in new if each not in added]:
            return False
    return any(is_log(each) for revision in revisions for each in revision.added)


def _only_reports(statement: Statement) -> bool:
    interpolated = " ".join(re.findall(r"\{[^{}]*\}", statement.text))
    is_pure = not _MUTATION.search(f"{statement.code.partition('(')[2]} {interpolated}")
    return (is_log(statement) and is_pure) or bool(_LOG_SETUP.fullmatch(statement.code))


def is_inert(change: Change) -> bool:
    """Whether only comments, layout or prose differ, so that nothing runs differently."""
    revision = Revision.of(change)
    before, after = revision.before, revision.after
    if before.doctests != after.doctests:
        return False
    if after.is_prose:
        return True
    if change.before is None or change.after is None or change.before == change.after:
        return change.before == change.after and not change.mode
    if not revision.language and after.settings is None:
        is_text = "\ufffd" not in after.text and not is_test(change.path)
        return is_text and [s for _, s in before.lines()] == [s for _, s in after.lines()]
    if not revision.language:
        # Parsed values alone would take the string "1" for the number 1.
        words = ["".join("".join(s.split()) for _, s in side.lines()) for side in (before, after)]
        return before.settings == after.settings and words[0] == words[1]
    old, new = before.outline.comments, after.outline.comments
    changed = [*surplus(old, new), *surplus(new, old)]
    examples = {each.scope for each in old if "Output:" in each.text}
    if any(_DIRECTIVE.match(each.text) or each.scope in examples for each in changed):
        return False
    return before.statements == after.statements
