"""Gathers from the repository what the model is shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.domain.attempt import Purpose, Verdict
from bot.domain.case import Case
from bot.domain.context import Context, Piece
from bot.domain.failure import Failure
from bot.domain.paths import is_test
from bot.domain.steering import Reply
from bot.reasoning.selection import select
from bot.reasoning.templates import clip, own_part
from bot.reasoning.workspace import Workspace
from bot.signals.redaction import redact
from sandbox.patches import to_diff
from sandbox.repository import Change

_MORE_CHARACTERS = 12_000
_MOST_DIFFS, _MOST_PATHS = 8, 24
_LARGEST_EDITED = 500_000
_GUIDES = re.compile(r"(?i)((\.github|docs)/)?(agents|contributing)(\.(md|rst|txt))?")
_TEST_NAME = re.compile(r"(?i:^test|[._-](test|spec)s?[._-])|[a-z]Tests?\.")


@dataclass(frozen=True)
class Material:
    files: tuple[str, ...]
    pieces: tuple[Piece, ...]
    """All that was retrieved, which is the same for every attempt on one base."""
    code: tuple[Piece, ...]
    """What a request with tools shows of that."""
    more: tuple[Piece, ...]
    """What failed attempts and maintainers have led to since."""
    recent_diff: str
    whole_diff: str
    """A pull request's, where that is more than what changed since CI passed."""
    conventions: str
    nearby_test: tuple[str, str] | None
    """For a reproduction, a test file's path and text."""


def gather(
    workspace: Workspace, case: Case, purpose: Purpose, asked: Reply | None = None
) -> Material:
    replies = (*case.guidance, asked) if asked else case.guidance
    remains = case.kept_attempt.failure if case.kept_attempt else None
    report = "" if remains else case.report
    context = _retrieve(workspace, case, report, case.open_failure, width=0)
    paths = list(workspace.repo.files(workspace.sha))
    files = tuple(dict.fromkeys([*(piece.path for piece in context.pieces), *context.files]))
    code = select(workspace, context, None if report else case.open_failure)
    reproducing = purpose is Purpose.REPRODUCTION
    green = case.diagnosis.last_green if case.diagnosis else ""
    began = case.diagnosis.intent.began_at if case.diagnosis and case.diagnosis.intent else ""
    return Material(
        files=files,
        pieces=workspace.redacted(context.pieces),
        code=workspace.redacted(code),
        more=workspace.redacted(_more(workspace, case, replies, code)),
        recent_diff=_diff(workspace, green, case.base, files),
        whole_diff="" if began == green else _diff(workspace, began, case.base, files),
        conventions=_conventions(workspace, case, paths),
        nearby_test=_nearby_test(workspace, files, paths) if reproducing else None,
    )


def _retrieve(
    workspace: Workspace, case: Case, text: str, failure: Failure | None, width: int
) -> Context:
    changed = case.diagnosis.changed if case.diagnosis else ()
    kept = [path for step in case.proposals(case.kept) for path in step.paths]
    return workspace.graph.retrieve(
        text or (failure.excerpt or failure.headline if failure else ""),
        frames=failure.frames if failure else (),
        tests=failure.failing_tests if failure else (),
        changed=list(dict.fromkeys([*changed, *kept])),
        width=width,
    )


def _more(
    workspace: Workspace, case: Case, replies: Sequence[Reply], shown: Sequence[Piece]
) -> list[Piece]:
    found = [
        piece
        for reply in reversed(replies)
        if reply.path and (piece := _around(workspace, reply.path, *reply.lines))
    ]
    since_kept = case.attempts if case.kept is None else case.attempts[case.kept + 1 :]
    red = [a for a in since_kept if a.verdict is Verdict.RED]
    red = [a for a in red if not a.is_revert]
    hints = [reply.instruction.text for reply in replies if reply.instruction.text]
    hints += [reply.context for reply in replies[-1:] if reply.context]  # "Yes" names no code.
    if case.reproduction and (failure := case.reproduction.failure):
        found += workspace.graph.failing_tests(failure.failing_tests, failure.frames)
    if red or hints:
        # A failure that is mended leads to no more code.
        unmended = case.kept_attempt.failure if case.kept_attempt else case.failure
        failure = (red[-1].failure if red else None) or unmended
        text = "\n".join([*hints, failure.excerpt if failure else case.report])
        found += _retrieve(workspace, case, text, failure, width=len(red)).pieces

    more: list[Piece] = []
    for piece in found:
        known = any(other.holds(piece) for other in (*shown, *more))
        if not known and sum(len(p.text) for p in (*more, piece)) <= _MORE_CHARACTERS:
            more.append(piece)
    return more


def _around(workspace: Workspace, path: str, first: int, last: int) -> Piece | None:
    start, text = max((first or last) - 10, 1), (workspace.text(path) or "").rstrip("\n")
    lines = text.split("\n")[start - 1 : min(last + 10, start + 60)] if text else []
    trail = ("a maintainer pointed here",)
    return (
        Piece(path, start, start + len(lines) - 1, "", "\n".join(lines), trail) if lines else None
    )


def _diff(workspace: Workspace, old: str, new: str, suspects: Sequence[str]) -> str:
    """The edits to a few files, the most suspect first, after the names of the other files."""
    repo = workspace.repo
    if not old or not repo.has(old):
        return ""
    changed = dict.fromkeys(repo.changed_paths(old, new))
    paths = list(dict.fromkeys([*(p for p in suspects if p in changed), *changed]))
    diffs: list[str] = []
    names = []
    for path in paths[:_MOST_PATHS]:
        change = Change(path, repo.read(old, path), repo.read(new, path))
        if len(diffs) < _MOST_DIFFS and (diff := _text_edit(change)):
            diffs.append(diff)
        elif (change.before is None) != (change.after is None):
            names.append(f"{path} ({'added' if change.before is None else 'deleted'})")
        else:
            names.append(path)
    names += [f"and {len(paths) - _MOST_PATHS} more"] if len(paths) > _MOST_PATHS else []
    return "".join([f"Changed, but not shown: {', '.join(names)}\n" if names else "", *diffs])


def _text_edit(change: Change) -> str:
    """A new file is shown as code if it matters, and a huge one is no one's edit."""
    if change.before is None or change.after is None or len(change.after) > _LARGEST_EDITED:
        return ""
    diff = to_diff([change])
    return "" if "\nGIT binary patch\n" in diff else own_part(diff)


def _conventions(workspace: Workspace, case: Case, paths: Sequence[str]) -> str:
    commits = workspace.repo.history(case.base, 12)
    subjects = [c.message.partition("\n")[0] for c in commits if len(c.parents) < 2][:4]
    parts = ["Recent commit subjects:", *(redact(subject)[:80] for subject in subjects)]
    for path in sorted(filter(_GUIDES.fullmatch, paths), key=lambda p: "agents" not in p.lower()):
        sections = re.split(r"(?m)^(?=#)|\n\n(?=.+\n[-=~]{3})", workspace.text(path) or "")
        titled = [s for s in sections if "commit" in s.partition("\n")[0].lower()]
        rest = [p for s in sections if s not in titled for p in re.split(r"\n\n|\n(?=[-*] )", s)]
        rest.sort(key=lambda paragraph: "commit" not in paragraph.lower())
        if "agents" not in path.lower():
            rest = [p for p in rest if re.search(r"(?i)commit (message|subject)|al commits", p)]
        if advice := "\n".join(filter(None, map(str.strip, titled + rest))):
            parts += [f"From {path}:", clip(advice, 600)]
    return "\n".join(parts)


def _nearby_test(
    workspace: Workspace, suspects: Sequence[str], paths: Sequence[str]
) -> tuple[str, str] | None:
    sources = [PurePosixPath(path) for path in suspects if not is_test(path)][:3]

    def distance(path: str) -> tuple[object, ...]:
        test = PurePosixPath(path)
        return (
            [test.suffix != source.suffix for source in sources[:1]],
            not _TEST_NAME.search(test.name),
            [source.stem.strip("_").lower() not in test.stem.lower() for source in sources[:1]],
            suspects.index(path) if path in suspects else len(suspects),
            [source.stem.strip("_").lower() not in path.lower() for source in sources],
            len(path),
        )

    for path in sorted(filter(is_test, paths), key=distance)[:10]:
        if text := workspace.text(path):
            return path, text
    return None
