"""A patch -> its fingerprint: hashes of the statements that it changes, never of their lines."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePosixPath

from bot.domain.fingerprint import Edit, Fingerprint
from bot.lint.files import is_lock_file, is_too_large
from bot.lint.grammar import Scope
from bot.lint.revision import Revision, differences
from bot.lint.source import Source
from bot.lint.statements import Role, Statement
from sandbox.repository import EXECUTABLE, Change

# Together these keep the JSON under 1,500 bytes.
_MOST_HASHES = 84
_MOST_LANDMARKS = 6
_HASH_RANGE = 10**9

_SEPARATORS = {",", "and", "or", "&&", "||"}
_COMMONPLACE = {"return", "break", "continue", "pass", "raise", "else", "try", "finally"}


@dataclass(frozen=True)
class _Step:
    """One thing taken out, put in, or turned into another."""

    removed: int | None
    added: int | None
    scope: Scope
    weight: int = 0
    """The size of the change that it is part of. Small changes are the last to be left out."""


def fingerprint(changes: Sequence[Change]) -> Fingerprint:
    real = [change for change in changes if change.before != change.after or change.mode]
    revisions = [_revision(change) for change in sorted(real, key=lambda change: change.path)]
    content = [(each.path, found) for each in revisions if (found := _content(each))]
    layout = [] if content else [(each.path, _layout(each)) for each in revisions]
    digest = hashlib.sha256(json.dumps([content, layout]).encode()).hexdigest()[:32]
    return Fingerprint(digest, _edits(_with_renames_joined(revisions)))


def _revision(change: Change) -> Revision:
    """A lock file or a huge one is slow to parse, so a sample of its changed lines is used."""
    revision = Revision.of(change)
    if not is_lock_file(change.path) and not is_too_large(revision):
        return revision
    old, new = (Counter(side.data.splitlines()) for side in (revision.before, revision.after))
    before = change.before and _sample(old - new)
    return Revision.of(replace(change, before=before, after=change.after and _sample(new - old)))


def _sample(lines: Counter[bytes]) -> bytes:
    digest = hashlib.sha256(b"\n".join(sorted(lines.elements()))).hexdigest()
    shown = [line[:200] for line in sorted(lines)[:_MOST_HASHES]]
    return b"\n".join([*shown, digest.encode()]) if lines else b""


def _content(revision: Revision) -> list[object]:
    change, old, new = revision.change, revision.before.statements, revision.after.statements
    found: list[object] = []
    marks = [change.before is None, change.after is None, change.mode == EXECUTABLE]
    if any(marks):
        found.append(marks)
    if not revision.language and "\ufffd" in revision.after.text:
        return [*found, hashlib.sha256(revision.after.data).hexdigest()]
    ranks = _ranks(revision.before)
    for olds, news in revision.spans:
        # An insertion is placed by what follows it, which no insertion above can change.
        anchor = olds or range(olds.start, min(olds.start + 1, len(old)))
        where = [(old[i].scope, old[i].tokens, ranks[i]) for i in anchor]
        found.append([len(olds), where, [(new[j].scope, new[j].tokens) for j in news]])
    return found


def _layout(revision: Revision) -> list[object]:
    old, new = revision.before.data.split(b"\n"), revision.after.data.split(b"\n")
    found: list[object] = [revision.change.mode]
    for olds, news in differences(old, new):
        following = [line for line in old[olds.stop :] if line.strip()]
        lines = old[olds.start : olds.stop], new[news.start : news.stop]
        found.append(repr((lines, following[:1], len(following))))
    return found


def _ranks(source: Source) -> list[int]:
    """For each statement, how many equal ones follow it."""
    left = Counter(source.statements)
    ranks = []
    for statement in source.statements:
        left[statement] -= 1
        ranks.append(left[statement])
    return ranks


def _with_renames_joined(revisions: list[Revision]) -> list[Revision]:
    created = [each for each in revisions if each.change.before is None]
    joined = []
    for revision in revisions:
        if revision.change.before is None:
            continue
        if revision.change.after is None:
            had = set(revision.before.statements)
            for heir in created:
                if 2 * len(had.intersection(heir.after.statements)) >= len(had):
                    created.remove(heir)
                    revision = Revision(heir.change, revision.before, heir.after)
                    break
        joined.append(revision)
    return joined + created


def _edits(revisions: list[Revision]) -> tuple[Edit, ...]:
    steps = [step for each in revisions for step in (*_statement_steps(each), *_moves(each))]
    # Code that only went to another file was neither removed nor added.
    kept = {step.removed for step in steps} & {step.added for step in steps} - {None}
    steps = [
        step
        for step in steps
        if (step.removed and step.added) or not {step.removed, step.added} & kept
    ]
    groups: dict[tuple[bool, bool, bool], list[_Step]] = defaultdict(list)
    room = _MOST_HASHES
    # The order is the same for a patch and its revert, so both keep the same sample.
    for step in sorted(steps, key=lambda s: (s.weight, (s.removed or 0) + (s.added or 0))):
        room -= bool(step.removed) + bool(step.added)
        if room >= 0:
            groups[bool(step.removed), bool(step.added), bool(step.scope)].append(step)
    landmarks = _landmarks(revisions)
    return tuple(
        Edit(
            tuple(sorted({step.removed for step in group if step.removed})),
            tuple(sorted({step.added for step in group if step.added})),
            () if in_definition else landmarks,
        )
        for (_, _, in_definition), group in sorted(groups.items())
    )


def _landmarks(revisions: list[Revision]) -> tuple[int, ...]:
    """Hashes by which to know the files again: their names, then a sample of their other code."""
    edited = [r for r in revisions if any(not each.scope for each in (*r.added, *r.removed))]
    names = {_hash(PurePosixPath(each.path).name) for each in edited}
    code = {
        _hash(statement.tokens)
        for each in edited
        for statement in set(each.before.statements).intersection(each.after.statements)
        if statement.role is not Role.IMPORT and not _is_commonplace(statement)
    }
    return tuple([*sorted(names), *sorted(code)][:_MOST_LANDMARKS])


def _statement_steps(revision: Revision) -> Iterator[_Step]:
    old, new = revision.before.statements, revision.after.statements
    old_ids, new_ids = _identities(revision.before), _identities(revision.after)
    old_scopes, new_scopes = {each.scope for each in old}, {each.scope for each in new}
    renamed = {each.tokens for each in revision.removed if each.scope not in new_scopes}
    renamed &= {each.tokens for each in revision.added if each.scope not in old_scopes}
    rewritten = set(revision.rewrites.values())
    for olds, news in revision.spans:
        weight = len(olds) + len(news)
        for i in olds:
            if (j := revision.rewrites.get(i)) is not None:
                yield _Step(old_ids[i], new_ids[j], old[i].scope, weight)
                yield from _token_steps(revision, i, j, weight + 1)
            elif not old[i].is_punctuation and old[i].tokens not in renamed:
                yield _Step(old_ids[i], None, old[i].scope, weight)
        for j in news:
            if j not in rewritten and not new[j].is_punctuation and new[j].tokens not in renamed:
                yield _Step(None, new_ids[j], new[j].scope, weight)


def _identities(source: Source) -> list[int]:
    """A hash for each statement. A `return None` is told from others by the block it is in."""
    keys = [(s.scope, s.tokens, s.header if _is_commonplace(s) else "") for s in source.statements]
    left = Counter(keys)
    identities = []
    for key in keys:
        left[key] -= 1
        identities.append(_hash(key, left[key]))
    return identities


def _is_commonplace(statement: Statement) -> bool:
    is_short = len(statement.tokens) <= 3 and statement.tokens[0] in _COMMONPLACE
    return is_short or statement.is_punctuation


def _token_steps(revision: Revision, i: int, j: int, weight: int) -> Iterator[_Step]:
    """The edits inside a statement, so that one is still seen when the rest of it changes too."""
    old, new = revision.before.statements[i], revision.after.statements[j]
    for olds, news in differences(old.tokens, new.tokens)[:8]:
        gone, come = _items(old.tokens, olds), _items(new.tokens, news)
        if gone and come and gone[0].start == olds.start and come[0].start == news.start:
            removed = _site(revision.before, i, gone.pop(0), lead=2)
            yield _Step(removed, _site(revision.after, j, come.pop(0), lead=2), old.scope, weight)
        for item in gone:
            yield _Step(_site(revision.before, i, item, lead=0), None, old.scope, weight)
        for item in come:
            yield _Step(None, _site(revision.after, j, item, lead=0), old.scope, weight)


def _items(tokens: tuple[str, ...], run: range) -> list[range]:
    """The run, split into arguments or conditions, without the brackets at their ends."""
    cuts = [run.start - 1, *(i for i in run if tokens[i] in _SEPARATORS), run.stop]
    inner = ([i for i in range(a + 1, b) if tokens[i] not in "()"] for a, b in pairwise(cuts))
    return [range(item[0], item[-1] + 1) for item in inner if item][:8]


def _site(source: Source, index: int, run: range, lead: int) -> int:
    """Hashes some tokens with the call that they are in and the `lead` tokens before them."""
    statement = source.statements[index]
    tokens = statement.tokens
    owners = [tokens[0] if run.start else ""]
    for before, token in pairwise(tokens[: run.start]):
        if token == "(":
            owners.append(
                before if before.isidentifier() and before not in _SEPARATORS else owners[-1]
            )
        elif token == ")" and len(owners) > 1:
            owners.pop()
    context = (owners[-1], *tokens[max(run.start - lead, 0) : run.start])
    if not run.start:
        context = tokens[run.stop : run.stop + 3]
    later = source.statements[index + 1 : index + 200]
    rank = sum(s.scope == statement.scope and set(context) <= set(s.tokens) for s in later)
    return _hash(statement.scope, context, tokens[run.start : run.stop], rank)


def _moves(revision: Revision) -> Iterator[_Step]:
    """Statements that changed places with a neighbour, or went into or out of a block."""
    old, new = _unique(revision.before), _unique(revision.after)
    before, after = [s for s in old if s in new], [s for s in new if s in old]
    swapped = {(a, b) for a, b in pairwise(before) if new[a][0] > new[b][0]}
    swapped |= {(b, a) for a, b in pairwise(after) if old[a][0] > old[b][0]}
    for a, b in swapped:
        if a.scope == b.scope:
            was, now = _hash(a.scope, a.tokens, b.tokens), _hash(a.scope, b.tokens, a.tokens)
            yield _Step(was, now, a.scope)
    edited = {each.text for each in (*revision.added, *revision.removed)}
    for statement in before:
        left, entered = old[statement][1], new[statement][1]
        if left != entered and not {left, entered} <= edited:
            key = statement.scope, statement.tokens
            yield _Step(_hash(key, left), _hash(key, entered), statement.scope, len(edited))


def _unique(source: Source) -> dict[Statement, tuple[int, str]]:
    counts = Counter(source.statements)
    return {
        each: (index, each.header)
        for index, each in enumerate(source.statements)
        if counts[each] == 1 and each.role is not Role.IMPORT and not each.is_punctuation
    }


def _hash(*parts: object) -> int:
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest) % (_HASH_RANGE - 1) + 1
