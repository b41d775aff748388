"""What does the patch lint say of the commits that maintainers really make?

    python benchmarks/real_repairs.py ROWS OWNER/NAME=DIR...

ROWS has one JSON object a line: `repo`, `commit`, `mends` and `files`. Only the rows of the
repositories given are scored. A row that mends a `bug` is judged on its `files`, as a fix for a
failing test on the default branch. Any other is a CI repair, and is judged whole, as on a pull
request. Exits with 1 if a target is missed.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from bot.domain.failure import Category
from bot.lint import Result, lint, result_of
from sandbox.commits import commit_changes
from sandbox.repository import GitError

MOST_BUG_FIXES_STOPPED = 0.03
FEWEST_REPAIRS_PUSHED = 0.78
MOST_REPAIRS_REFUSED = 0.06
CATEGORIES = {
    "bug": Category.TEST,
    "test": Category.TEST,
    "format": Category.LINT,
    "lint": Category.LINT,
    "types": Category.TYPES,
    "build": Category.COMPILE,
}


def judge(row: dict[str, Any], folder: Path, *, explain: bool) -> Result:
    is_bug = row["mends"] == "bug"
    _, changes = commit_changes(folder, row["commit"])
    findings = lint(
        [change for change in changes if not is_bug or change.path in row["files"]],
        on_pull_request=not is_bug,
        mends=CATEGORIES.get(row["mends"], Category.OTHER),
    )
    result = result_of(findings)
    if explain and result is not Result.PASSED:
        print(f"{row['repo']} {row['commit'][:10]} ({row['mends']}): {result}")
        for each in findings:
            print(f"  {each.severity} {each.rule} {each.path}: {each.detail}")
    return result


def share(title: str, results: Counter[Result], *wanted: Result) -> float:
    count, total = sum(results[each] for each in wanted), results.total()
    print(f"{title}: {count} of {total} ({count / (total or 1):.1%})")
    return count / (total or 1)


def main() -> int:
    parser = argparse.ArgumentParser(description="What does the lint say of real commits?")
    parser.add_argument("rows", type=Path, metavar="ROWS", help="a JSON Lines file of commits")
    parser.add_argument("clones", nargs="+", metavar="OWNER/NAME=DIR", help="a repository's clone")
    parser.add_argument("--explain", action="store_true", help="print every finding")
    args = parser.parse_args()
    clones = {name: Path(folder) for name, _, folder in (c.partition("=") for c in args.clones)}
    lines = args.rows.read_text(encoding="utf-8-sig").splitlines()
    fixes: Counter[Result] = Counter()
    repairs: Counter[Result] = Counter()
    for row in (json.loads(line) for line in lines if line.strip()):
        if row["repo"] in clones:
            try:
                result = judge(row, clones[row["repo"]], explain=args.explain)
            except GitError as error:
                parser.error(f"{row['repo']}: {error}")
            (fixes if row["mends"] == "bug" else repairs)[result] += 1
    stopped = share("Bug fixes stopped", fixes, Result.HELD, Result.REFUSED)
    pushed = share("CI repairs passed or flagged", repairs, Result.PASSED, Result.FLAGGED)
    share("CI repairs flagged", repairs, Result.FLAGGED)
    refused = share("CI repairs refused", repairs, Result.REFUSED)
    return int(
        stopped > MOST_BUG_FIXES_STOPPED
        or pushed < FEWEST_REPAIRS_PUSHED
        or refused > MOST_REPAIRS_REFUSED
    )


if __name__ == "__main__":
    sys.exit(main())
