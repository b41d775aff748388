"""How often `chronos triage` finds the labelled cause, against a tuned grep.

    python benchmarks/triage_accuracy.py SET SCORER

SET holds `labels.jsonl` and its logs, and SCORER is the set's own `score.py`.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

TRIAGE = shlex.join([str(Path(sys.executable).with_name("chronos")), "triage", "--json"])


def score(scorer: Path, folder: Path, subject: list[str], limit: int) -> dict[str, float]:
    command = [sys.executable, str(scorer), str(folder), *subject, "--limit", str(limit), "--json"]
    report: dict[str, float] = json.loads(subprocess.check_output(command))
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("scorer", type=Path)
    args = parser.parse_args()
    print("reader  logs  in 1,500  in 4,000  tests F1  category")
    for reader, subject in (("triage", ["--command", TRIAGE]), ("grep", ["--baseline", "grep"])):
        short, full = (score(args.scorer, args.set, subject, limit) for limit in (1500, 4000))
        print(
            f"{reader:8}{full['logs']:4}{short['hit_rate']:10.1%}{full['hit_rate']:10.1%}"
            f"{full['failing_test_f1']:10.3f}{full['category_accuracy']:10.1%}"
        )


if __name__ == "__main__":
    main()
