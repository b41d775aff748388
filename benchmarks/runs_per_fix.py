"""CI runs that Chronos starts for each fix, over the scenarios. A pytest plugin.

    RUNS=runs.jsonl pytest tests/scenarios -p benchmarks.runs_per_fix
    python benchmarks/runs_per_fix.py runs.jsonl [EARLIER.jsonl]

With two files, only the scenarios that end in a fix in both are compared.
"""

import json
import os
import sys
from pathlib import Path
from statistics import mean

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    world = item.funcargs.get("world")
    is_running = getattr(world, "_thread", None)
    fixed = [case for case in world.cases if case.outcome == "fixed"] if is_running else []
    if fixed:
        row = {"test": item.name, "runs": mean(case.ci_runs for case in fixed)}
        with Path(os.environ["RUNS"]).open("a") as rows:
            print(json.dumps(row), file=rows)
    return result


def main(paths: list[str]) -> None:
    rows = [map(json.loads, Path(path).read_text().splitlines()) for path in paths]
    tables = [{row["test"]: row["runs"] for row in each} for each in rows]
    shared = set.intersection(*map(set, tables))
    for path, table in zip(paths, tables, strict=True):
        print(f"{path}: {mean(table[test] for test in shared):.2f} runs a fix, in {len(shared)}")


if __name__ == "__main__":
    main(sys.argv[1:])
