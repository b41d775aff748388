"""One real bug, the whole way through `chronos serve` and the GitHub stand-in.

    python -m benchmarks.conversation BUGS WORK ID [--squash | --issue]

By default the bug is pushed with its history. With --issue it is squashed, its failing tests are
removed, and its report in reports.toml is labelled; the removed tests then judge the draft.
The model is whatever the environment sets (docs/models.md). Prints Chronos's status comment.
"""

import argparse
import ast
import subprocess
import tempfile
import tomllib
from pathlib import Path

from benchmarks.bugs import Bug, build, git
from bot.domain.case import Case
from bot.store.marker import case_in, key_of
from tests.standin import GitHub, Repo, importing
from tests.standin.playground import chronos

PATIENCE_SECONDS = 3600


def remove_failing_tests(bug: Bug, folder: Path) -> None:
    for path, name in {
        (t.split("::")[0], t.split("[")[0].split("::")[-1]) for t in bug.failing_tests
    }:
        lines = (folder / path).read_bytes().splitlines(keepends=True)
        tree = ast.parse(b"".join(lines))
        (test,) = (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef) and n.name == name)
        del lines[min(node.lineno for node in (test, *test.decorator_list)) - 1 : test.end_lineno]
        (folder / path).write_bytes(b"".join(lines))
    git(folder, "commit", "--quiet", "--all", "--amend", "--no-edit")


def passes_original_tests(bug: Bug, repo: Repo, folder: Path) -> bool:
    git(folder, "fetch", "--quiet", str(repo.git.path), repo.drafts[0].head_sha)
    git(folder, "checkout", "--quiet", "FETCH_HEAD")
    for path in {test.split("::")[0] for test in bug.failing_tests}:
        (folder / path).write_bytes((bug.repo / path).read_bytes())
    return subprocess.run(bug.command, shell=True, cwd=folder, capture_output=True).returncode == 0


def ending(repo: Repo) -> tuple[Case, str] | None:
    for comment in repo.bot_comments:
        case = case_in(comment.body)
        if (
            key_of(comment.body).startswith("status-")
            and case
            and (case.outcome or case.phase == "held")
        ):
            return case, comment.body.partition("\n")[2]
    return None


def converse(bug: Bug, report: str, scratch: Path) -> None:
    folder = scratch / bug.id.partition("-")[0]
    git(bug.repo, "clone", "--quiet", ".", str(folder))
    if report:
        remove_failing_tests(bug, folder)
    with GitHub(scratch) as github:
        repo, (head, *ancestors) = importing.copy(
            github, folder, "python" + bug.command.partition("/bin/python")[2]
        )
        repo.ci.env = {"PATH": f"{Path(bug.command.split()[0]).parent}:/usr/bin:/bin"}
        list(importing.run_ancestors(repo, ancestors))
        with chronos(github, scratch):
            with github.lock:
                github.install(repo)
                repo.move(repo.default_branch, head)
            if report:
                github.settle(PATIENCE_SECONDS)
                title, _, body = report.partition("\n\n")
                repo.open_issue(title, body).label("chronos")
            case, comment = github.wait_for(lambda: ending(repo), PATIENCE_SECONDS)
        runs = [run.conclusion for draft in repo.drafts for run in draft.runs]
        print(comment)
        print(f"\n{bug.id}: {case.outcome or case.phase}; the draft's runs: {runs}; {case.spend}")
        if case.proven:
            print(f"Passes the original tests: {passes_original_tests(bug, repo, folder)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("bugs", type=Path)
    parser.add_argument("work", type=Path, help="where the bugs are built, and kept for next time")
    parser.add_argument("id")
    parser.add_argument("--squash", action="store_true", help="no history, so no revert")
    parser.add_argument("--issue", action="store_true", help="start from a labelled issue")
    args = parser.parse_args()
    reports = tomllib.loads(Path(__file__).with_name("reports.toml").read_text())
    bug = build(args.bugs, args.id, args.work, squash=args.squash or args.issue)
    with tempfile.TemporaryDirectory() as scratch:
        converse(bug, reports[args.id] if args.issue else "", Path(scratch))


if __name__ == "__main__":
    main()
