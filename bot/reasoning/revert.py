"""Which changes since the last green commit are worth reverting, most suspect first."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence

from bot.domain.attempt import Hypothesis, Link, Regression
from bot.domain.case import Case
from bot.domain.context import Piece
from bot.domain.failure import Failure
from bot.domain.paths import is_test
from bot.lint import is_inert, lint
from bot.reasoning.idea import Idea
from bot.reasoning.workspace import Workspace
from bot.signals.redaction import redact
from sandbox import patches
from sandbox.patches import Hunk
from sandbox.repository import Change, Repository

MOST_HUNKS = 1000
MOST_QUOTED = 5
CONTEXT_TOKENS = 30_000
WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")


def find_regression(
    workspace: Workspace, case: Case, last_green: str, fits: Callable[[list[Change]], bool]
) -> Regression:
    """`fits` says whether changes apply beside the kept patch, which no revert may take back."""
    failure = case.open_failure
    assert failure, "a case is diagnosed before any strategy runs"
    repo, base = workspace.repo, case.base
    changed = [hunk for hunk in patches.hunks(repo, last_green, base) if not is_test(hunk.path)]
    if not 0 < len(changed) <= MOST_HUNKS:
        what = f"Over {MOST_HUNKS} hunks have" if changed else "No code outside the tests has"
        return Regression(base, last_green, (), note=f"{what} changed since the last green commit.")

    def undone(*hunks: Hunk) -> list[Change]:
        return patches.reverted(repo, last_green, base, hunks)

    doubtful = {change.path for change in undone(*changed) if not _may_revert(case, change)}
    hunks = [h for h in changed if h.path not in doubtful or _may_revert(case, *undone(h))]
    barred = sorted({hunk.path for hunk in set(changed) - set(hunks)})
    note = f"Chronos may not revert what changed in `{'`, `'.join(barred[:5])}`." if barred else ""
    hunks = [hunk for hunk in hunks if case.kept is None or fits(undone(hunk))]

    suspicion = _suspicion(workspace, failure, hunks)
    hunks.sort(key=lambda hunk: (is_inert(*undone(hunk)), -suspicion[hunk]))
    return Regression(base, last_green, tuple((h.path, h.start) for h in hunks), note=note)


def idea(repo: Repository, case: Case, chosen: Sequence[int]) -> Idea:
    """Takes back these hunks of the case's regression, on that regression's base."""
    regression, failure = case.regression, case.open_failure
    assert regression and failure, "hunks are chosen from a known regression"
    old, new = regression.last_green, regression.base
    places = {regression.hunks[index] for index in chosen}
    hunks = [hunk for hunk in patches.hunks(repo, old, new) if (hunk.path, hunk.start) in places]
    changes, green = patches.reverted(repo, old, new, hunks), old[:7]
    where = changes[0].path if len(changes) == 1 else f"{len(changes)} files"
    chain = [Link("The check fails here.", failure.headline)]
    for path, line in sorted(places)[:MOST_QUOTED]:
        lines = (repo.read(new, path) or b"").splitlines()
        if 0 < line <= len(lines):
            quote = redact(lines[line - 1].decode(errors="replace").strip())[:200]
            chain.append(Link(f"The code here has changed since `{green}`.", quote, path, line))
    message = (
        f"Restore part of {where} as of {green}\n\n"
        "This takes back the change that broke the check. It is a mitigation:\n"
        "whatever that change was for still has to be done."
    )
    cause = f"A change to `{where}` since `{green}`, the last green commit, broke the check."
    return Idea((Hypothesis(cause, tuple(chain)),), tuple(changes), message)


def _may_revert(case: Case, change: Change) -> bool:
    if not case.scope.allows(change.path):
        return False
    findings = lint([change], protected=case.policy.protected_paths, restoring=True)
    return all(finding.rule == "syntax" for finding in findings)  # Another hunk may mend that.


def _suspicion(workspace: Workspace, failure: Failure, hunks: Sequence[Hunk]) -> dict[Hunk, float]:
    """How near each hunk is to the failure in the code graph, and in its words."""
    if len(hunks) < 2:
        return dict.fromkeys(hunks, 0)
    pieces = workspace.graph.retrieve(
        failure.excerpt,
        frames=failure.frames,
        tests=failure.failing_tests,
        changed=sorted({hunk.path for hunk in hunks}),
        tokens=CONTEXT_TOKENS,
        width=2,
    ).pieces
    clues = _words(" ".join((failure.excerpt, *failure.failing_tests)))
    words = {}
    for hunk in hunks:
        around = workspace.graph.enclosing(hunk.path, hunk.start)
        text = (hunk.old + hunk.new).decode(errors="replace")
        words[hunk] = _words(f"{text} {around.symbol if around else ''}")
    spread = Counter(word for found in words.values() for word in found)
    shared = {
        hunk: sum(math.log(1 + len(hunks) / spread[word]) for word in found & clues)
        / math.log(4 + len(found))
        for hunk, found in words.items()
    }
    most = max(shared.values()) or 1
    return {hunk: shared[hunk] / most + _nearness(hunk, failure, pieces) for hunk in hunks}


def _nearness(hunk: Hunk, failure: Failure, pieces: Sequence[Piece]) -> float:
    end = hunk.start + hunk.new.count(b"\n")
    in_trace = any(f.path == hunk.path and hunk.start <= f.line <= end for f in failure.frames)
    code = (piece for piece in pieces if not is_test(piece.path))
    ranks = (
        rank
        for rank, piece in enumerate(code)
        if piece.path == hunk.path and piece.start <= end and hunk.start <= piece.end + 1
    )
    return in_trace + 1 / math.sqrt(1 + next(ranks, math.inf))


def _words(text: str) -> set[str]:
    return {word.lower() for word in WORD.findall(text)}
