"""How often `chronos triage` finds the labelled cause, on each half of a labelled set of logs.

    python benchmarks/triage_accuracy.py SET SCORER

SET holds `labels.jsonl` and its logs, and SCORER is the set's own `score.py`. Projects alternate
between the halves by name. The second half checks the rules only while its logs stay unread.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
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
    text = (args.set / "labels.jsonl").read_text(encoding="utf-8")
    labels = [json.loads(line) for line in text.split("\n") if line]
    projects = sorted({label["project"] for label in labels})
    print("half    reader  logs  in 1,500  in 4,000  tests F1  category")
    for half, members in (("tuning", projects[::2]), ("check", projects[1::2])):
        chosen = [label for label in labels if label["project"] in members]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "labels.jsonl").write_text("\n".join(map(json.dumps, chosen)))
            for label in chosen:
                (folder / label["file"]).symlink_to((args.set / label["file"]).resolve())
            readers = {"triage": ["--command", TRIAGE], "grep": ["--baseline", "grep"]}
            for reader, subject in readers.items():
                short, full = (score(args.scorer, folder, subject, n) for n in (1500, 4000))
                print(
                    f"{half:8}{reader:8}{len(chosen):4}{short['hit_rate']:10.1%}"
                    f"{full['hit_rate']:10.1%}{full['failing_test_f1']:10.3f}"
                    f"{full['category_accuracy']:10.1%}"
                )


if __name__ == "__main__":
    main()
