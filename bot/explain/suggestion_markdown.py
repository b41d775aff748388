"""A patch as review suggestions, which a pull request's author can apply with a click."""

import re
from dataclasses import dataclass

from bot.domain.case import Case, Phase
from bot.explain.defusing import inert, revealed
from bot.explain.markdown import MAX_BODY, fenced
from sandbox.diff_format import Edit, parse
from sandbox.repository import GitError

_MOST = 30
_SUGGESTION = re.compile(r"\A.*\n\n(`{3,})suggestion$", re.MULTILINE)


@dataclass(frozen=True)
class ReviewSuggestion:
    """Replaces lines `start` to `end` of a file, counted from 1, both included."""

    path: str
    start: int
    end: int
    body: str


def review_suggestions(case: Case) -> list[ReviewSuggestion]:
    """The whole patch exactly, or nothing: the status comment shows it as a diff either way."""
    try:
        files = parse(case.last.proposal.patch if case.last else "")
    except GitError:
        return []
    if any(f.source != f.target or f.mode or not f.edits for f in files):
        return []
    edits = [(file.source or "", _narrowed(edit)) for file in files for edit in file.edits]
    if len(edits) > _MOST:
        return []
    suggestions = []
    for part, (path, edit) in enumerate(edits, 1):
        code = b"".join(edit.new).decode().replace("\r\n", "\n")
        # One blank line and no lines at all differ only in this line break.
        block = fenced(code.removesuffix("\n"), "suggestion")
        block = block.replace("\n", "\n\n") if code == "\n" else block
        of = f" Part {part} of {len(edits)}: apply them together." if len(edits) > 1 else ""
        standing = (
            "CI passes with this." if case.proven else "Unverified: no CI run has tested this."
        )
        body = f"{standing}{of}\n\n{block}"
        if not _is_plain(edit) or inert(revealed(code)) != code or len(body) > MAX_BODY:
            return []
        suggestions.append(ReviewSuggestion(path, edit.index + 1, edit.index + len(edit.old), body))
    return suggestions


def withdrawn_suggestion(case: Case, body: str) -> str:
    """The comment with its code as plain text, which nobody can commit. Safe to repeat."""
    why = "its patch is out of date"
    if case.applied:
        why = "Chronos has added its patch to this branch"
    elif case.phase in (Phase.CLOSED, Phase.STOPPED):
        why = "Chronos's work here has ended"
    return _SUGGESTION.sub(rf"No longer offered: {why}.\n\n\1text", body)


def _is_plain(edit: Edit) -> bool:
    """A suggestion replaces lines that exist, and cannot change how they end."""
    endings = {line[len(line.rstrip(b"\r\n")) :] for line in (*edit.old, *edit.new)}
    return bool(edit.old) and len(endings) == 1


def _narrowed(edit: Edit) -> Edit:
    """Without its context, except for the one line that an insertion needs to hang on."""
    old, new = edit.old, edit.new
    lead, trail = edit.context
    if lead + trail == len(old):
        lead, trail = (lead - 1, trail) if lead else (0, max(0, trail - 1))
    return Edit(edit.index + lead, old[lead : len(old) - trail], new[lead : len(new) - trail])
