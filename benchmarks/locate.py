"""Issue-to-file accuracy, with weights cross-validated by project, and what each signal earns.

    python benchmarks/locate.py BUGS

BUGS is a folder with `locate.jsonl` and the `cases.py` that builds its trees.
"""

import argparse
import heapq
import json
import math
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from bot.retrieval.clues import read_clues
from bot.retrieval.edges import Edges
from bot.retrieval.index import Index
from bot.retrieval.inquiry import WEIGHTS, Inquiry
from bot.signals.logs import read_text
from sandbox.worktree import snapshot

LEXICAL = ("text", "title", "path", "symbol", "mentioned")
GRAPH = ("tested", "walk", "callee")
CANDIDATES = 40


@dataclass(frozen=True)
class Case:
    project: str
    signals: dict[str, list[float]]
    """Each signal's value for each candidate file."""
    guilty: list[int]
    """The candidates that the real fix changed."""
    complete: bool
    """Whether every file of the fix is a candidate."""

    def scores(self, weights: Mapping[str, float]) -> list[float]:
        columns = [[weight * v for v in self.signals[name]] for name, weight in weights.items()]
        return [sum(row) for row in zip(*columns, strict=True)]

    def rank(self, weights: Mapping[str, float]) -> float:
        """Of the worst-placed guilty file. A tie counts against it."""
        scores = self.scores(weights)
        ranks = (sum(score >= scores[file] for score in scores) for file in self.guilty)
        return max(ranks) if self.complete else math.inf


def read_cases(bugs: Path, scratch: Path) -> Iterator[Case]:
    rows = [json.loads(line) for line in (bugs / "locate.jsonl").read_text().splitlines()]
    rows.sort(key=lambda row: (row["package"], row["version"]))
    for release, group in groupby(rows, key=lambda row: (row["package"], row["version"])):
        command = [sys.executable, "-B", bugs / "cases.py", "tree", *release]
        tree = Path(subprocess.check_output(command, text=True).strip())
        index = Index(*snapshot(tree, scratch), platformdirs.user_cache_path("chronos"))
        edges = Edges(index)
        for row in group:
            failure = read_text(row["issue"], index.blobs)
            clues = read_clues(index, row["issue"], failure.frames, failure.failing_tests)
            inquiry = Inquiry(index, edges, clues, changed=(), budget=20_000, width=0)
            scores = inquiry.scores()
            files = heapq.nlargest(CANDIDATES, scores, key=scores.__getitem__)
            signals = {
                name: [values.get(path, 0) for path in files]
                for name, values in inquiry.signals.items()
            }
            guilty = [files.index(path) for path in row["gold_files"] if path in files]
            yield Case(row["package"], signals, guilty, len(guilty) == len(row["gold_files"]))


def fit(cases: Sequence[Case], names: Sequence[str]) -> dict[str, float]:
    """A softmax over each case's files: ridge penalty, no negative weights, Newton's steps."""
    cases = [case for case in cases if case.guilty]
    weights = dict.fromkeys(names, 1.0)
    odds = [[math.exp(score) for score in case.scores(weights)] for case in cases]
    for name in [*names] * 15:
        slope, curvature = weights[name], 1.0
        for case, row in zip(cases, odds, strict=True):
            values, total = case.signals[name], sum(row)
            mean = sum(o * v for o, v in zip(row, values, strict=True)) / total
            slope += mean - sum(values[file] for file in case.guilty) / len(case.guilty)
            curvature += sum(o * v * v for o, v in zip(row, values, strict=True)) / total - mean**2
        step = max(-slope / curvature, -weights[name], -1)
        weights[name] += step
        odds = [
            [o * math.exp(step * v) for o, v in zip(row, case.signals[name], strict=True)]
            for case, row in zip(cases, odds, strict=True)
        ]
    return weights


def cross_validate(cases: Sequence[Case], names: Sequence[str]) -> list[float]:
    """Ranks each project's cases with weights fitted on the other projects."""
    ranks = []
    for project in sorted({case.project for case in cases}):
        weights = fit([case for case in cases if case.project != project], names)
        ranks += [case.rank(weights) for case in cases if case.project == project]
    return ranks


def report(label: str, ranks: Sequence[float]) -> None:
    shares = [sum(rank <= k for rank in ranks) / len(ranks) for k in (1, 5, 10)]
    reciprocal = sum(1 / rank for rank in ranks) / len(ranks)
    print(f"{label:28}", *(f"{share:7.1%}" for share in shares), f"{reciprocal:7.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", type=Path)
    with TemporaryDirectory() as scratch:
        cases = list(read_cases(parser.parse_args().bugs, Path(scratch)))
    everything = LEXICAL + GRAPH
    print(f"{f'{len(cases)} cases':28}   Acc@1   Acc@5  Acc@10     MRR")
    report("shipped weights", [case.rank(WEIGHTS) for case in cases])
    report("cross-validated", cross_validate(cases, everything))
    report("  lexical signals alone", cross_validate(cases, LEXICAL))
    for name in everything:
        report(f"  without {name}", cross_validate(cases, [n for n in everything if n != name]))
    print("fitted on all:", {name: round(w, 1) for name, w in fit(cases, everything).items()})


if __name__ == "__main__":
    main()
