"""`chronos lint`: what the patch lint would say if a commit were Chronos's own patch."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from bot.domain.failure import Category
from bot.domain.patch import Finding
from bot.lint import Result, lint, result_of
from handlers.commands import BadInput
from sandbox.commits import commit_changes
from sandbox.repository import GitError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "commits", nargs="+", metavar="COMMIT", help="a commit, to be judged against its parent"
    )
    parser.add_argument(
        "--repo", type=Path, default=Path(), metavar="DIR", help="the code (default: this folder)"
    )
    parser.add_argument(
        "--mends",
        type=str.lower,
        choices=[category.value for category in Category],
        metavar="CATEGORY",
        help=f"the kind of failure that the commit is for: {', '.join(Category)}",
    )
    parser.add_argument(
        "--pull-request",
        action="store_true",
        help="judge as on a pull request, where a test update is flagged rather than held",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def run(args: argparse.Namespace) -> int:
    """A commit that cannot be read does not keep the others from being judged."""
    mends = Category(args.mends) if args.mends else None
    problems, is_stopped = [], False
    for name in args.commits:
        try:
            sha, changes = commit_changes(args.repo, name)
        except GitError as error:
            problems.append(str(error))
            continue
        findings = lint(changes, on_pull_request=args.pull_request, mends=mends)
        print(_as_json(sha, findings) if args.json else _as_text(sha, findings))
        is_stopped |= result_of(findings) in (Result.HELD, Result.REFUSED)
    if problems:
        raise BadInput("; ".join(dict.fromkeys(problems)))
    return int(is_stopped)


def _as_json(sha: str, findings: Sequence[Finding]) -> str:
    listed = list(map(asdict, findings))
    return json.dumps({"commit": sha, "result": result_of(findings), "findings": listed})


def _as_text(sha: str, findings: Sequence[Finding]) -> str:
    lines = [f"{sha[:7]} {result_of(findings)}"]
    for each in findings:
        line = (
            f"  {result_of([each]):<8}{each.rule} {each.path}".rstrip()
            + f": {' '.join(each.detail.splitlines())}"
        )
        lines.append("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))
    return "\n".join(lines)
