"""`chronos fix DIR --test CMD`: debug a local repository."""

import argparse
import asyncio
import json
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from bot.domain.case import Case, Outcome
from bot.domain.policy import CONFIG_PATH
from bot.domain.settings import Settings, SettingsError, local_settings
from bot.effects.local_ci import LocalCI
from bot.effects.local_commands import LocalCommands, configured_fixer
from bot.effects.locally import Locally
from bot.explain import terminal_report
from bot.signals.config import ConfigError
from bot.signals.config_file import read_policy
from bot.signals.redaction import redact, register_secret
from handlers.commands import BadInput
from handlers.progress import Progress
from sandbox import worktree
from sandbox.isolation import Sandbox, syntax_problem
from sandbox.repository import GitError

LARGEST_ISSUE = 1 << 20
CANNOT_RUN = (126, 127)
"""What a shell exits with when it cannot find or start a command."""
SUCCESSES = (Outcome.FIXED, Outcome.MITIGATED, Outcome.ALREADY_GREEN)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", type=Path, metavar="DIR", help="a git work tree, or a folder in one")
    parser.add_argument("--test", required=True, metavar="CMD", help="exits 0 when all is well")
    parser.add_argument("--issue", type=Path, metavar="FILE", help="a bug to reproduce and fix")
    parser.add_argument(
        "--network", action="store_true", help="let CMD and fixers reach the network"
    )
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def run(args: argparse.Namespace) -> int:
    folder = args.dir.expanduser()
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder")
    if not args.test.strip():
        raise BadInput("--test is empty")
    if problem := syntax_problem(args.test):
        raise BadInput(f"--test is not a command that sh can read: {redact(problem)}")
    report = _read_issue(args.issue) if args.issue else ""
    try:
        if worktree.toplevel(folder) is None:
            raise BadInput(
                f"{folder} is not in a git repository, or git ignores it, "
                "and the result goes on a branch"
            )
        settings = local_settings()
        for key in settings.model_keys:
            register_secret(key)
        with (
            _exiting_on_signals(),
            tempfile.TemporaryDirectory(prefix="chronos-") as scratch,
            Progress() as progress,
        ):
            result = _fix(folder, args, report, settings, Path(scratch), progress)
    except ConfigError as error:
        raise BadInput(f"{CONFIG_PATH}: {error}") from error
    except (GitError, SettingsError) as error:
        raise BadInput(str(error)) from error
    print(json.dumps(result) if args.json else result["explanation"])
    return 0 if result["outcome"] in SUCCESSES else 1


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """A signal unwinds the stack at once, which ends the test run and removes the scratch files.

    Left to itself, asyncio would hold Ctrl-C back until the run had finished.
    """
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = {n: was for n in numbers if (was := signal.getsignal(n)) != signal.SIG_IGN}
    for number in before:
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _read_issue(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            text = opened.read(LARGEST_ISSUE + 1)
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}") from error
    if len(text) > LARGEST_ISSUE:
        raise BadInput(f"{file} is over the limit of {LARGEST_ISSUE:,} characters")
    if "\0" in text:
        raise BadInput(f"{file} is not UTF-8 text")
    if not text.strip():
        raise BadInput(f"{file} is empty")
    return redact(text.strip())


def _fix(
    folder: Path,
    args: argparse.Namespace,
    report: str,
    settings: Settings,
    scratch: Path,
    progress: Progress,
) -> dict[str, object]:
    repo, head = worktree.snapshot(folder, scratch / "objects")
    policy = read_policy(repo, head)
    is_committed = worktree.is_committed(folder, head)
    sandbox = Sandbox(
        folder,
        repo,
        head,
        args.test,
        scratch / "runs",
        settings.test_timeout,
        network=args.network,
        also=configured_fixer(policy),
    )
    if sandbox.limitation:
        progress.warn(sandbox.limitation)
    ci = LocalCI(repo, sandbox, progress.test_run)
    if (first := ci.result(head)).exit_code in CANNOT_RUN:
        said = redact(first.log.read_text(errors="replace")[-300:]).strip()
        raise BadInput(f"the test command could not be started in the sandbox: {said}")
    commands = LocalCommands(repo, sandbox, policy, ci.count_run)
    runner = Locally(repo, ci, commands, settings, policy, user_cache_path("chronos"))
    case = asyncio.run(runner.debug(head, report, progress.show))

    branch, paragraphs = None, [terminal_report(case), sandbox.limitation]
    if proven := case.proven:
        branch = worktree.publish(repo, proven.proposal.sha, folder, f"chronos/fix-{head[:7]}")
        paragraphs.append(f"The patch is the last commit of the branch {branch}.")
        if not is_committed:
            paragraphs.append(
                f"The commit before it, {head[:7]}, holds your uncommitted and untracked files. "
                f"For the patch alone, run at the root: git show {branch} | git apply"
            )
    return {
        "outcome": _outcome(case),
        "branch": branch,
        "strategy": proven.proposal.strategy if proven else None,
        "attempts": case.attempt_count,
        "test_runs": ci.runs,
        "tokens": case.spend.tokens,
        "explanation": "\n\n".join(text.strip() for text in paragraphs if text),
    }


def _outcome(case: Case) -> Outcome:
    if case.outcome and case.outcome in (*SUCCESSES, Outcome.FLAKY):
        return case.outcome
    return Outcome.ESCALATED
