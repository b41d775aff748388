"""`chronos init [DIR]`: add the workflow and the settings that let the App run fixers."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pygit2

from bot.domain.command import COMMAND_WORKFLOW, CommandError
from bot.domain.policy import CONFIG_PATH, Policy, is_named
from bot.domain.subject import BRANCH_PREFIX
from bot.fixers import settings_text
from bot.fixers.choice import fixers_of_job, setting_for
from bot.fixers.dispatching import check_workflow
from bot.fixers.files import Files
from bot.fixers.jobs import Job, ci_jobs
from bot.fixers.workflow import workflow_text
from bot.signals.config import ConfigError
from bot.signals.config_file import read_policy
from bot.signals.workflows import deployments_started, parse_workflows
from handlers.commands import BadInput
from sandbox import worktree
from sandbox.repository import GitError, Repository

MOST_LISTED = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dir", type=Path, nargs="?", default=Path(), metavar="DIR", help="a git work tree"
    )


def run(args: argparse.Namespace) -> int:
    try:
        if (root := worktree.toplevel(args.dir.expanduser())) is None:
            raise BadInput(f"{args.dir} is not in a git repository")
        with tempfile.TemporaryDirectory(prefix="chronos-") as scratch:
            paragraphs = list(_init(root, *worktree.snapshot(root, Path(scratch))))
    except ConfigError as error:
        raise BadInput(f"{CONFIG_PATH}: {error}") from error
    except GitError as error:
        raise BadInput(str(error)) from error
    except OSError as error:
        raise BadInput(f"cannot write {error.filename}: {error.strerror}") from error
    text = "\n\n".join(filter(None, paragraphs))
    print("".join(each if each.isprintable() or each == "\n" else " " for each in text))
    return 0


def _init(root: Path, repo: Repository, head: str) -> Iterator[str]:
    policy, files = read_policy(repo, head), Files.of(repo, head)
    if not (root / COMMAND_WORKFLOW).parent.resolve().is_relative_to(root):
        raise BadInput(f"{Path(COMMAND_WORKFLOW).parent} leads out of the repository")
    jobs = [job for job in ci_jobs(files) if job.tests_changes]
    yield _write_workflow(root / COMMAND_WORKFLOW, files)
    yield _write_settings(root, _new_settings(jobs, files, policy))
    yield _what_it_mends(jobs, files, policy)
    yield _what_holds_patches(repo, head, _default_branch(root), policy)
    yield (
        "Read these files, and run your formatter on them if CI checks YAML. "
        "Then commit them to the default branch."
    )


def _write_workflow(file: Path, files: Files) -> str:
    if not (file.exists() or file.is_symlink()):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(workflow_text(files), encoding="utf-8")
        return f"Wrote {COMMAND_WORKFLOW}."
    try:
        check_workflow(files.text("", COMMAND_WORKFLOW))
    except CommandError as error:
        return f"Left {COMMAND_WORKFLOW} as it is. {error}"
    return f"Left {COMMAND_WORKFLOW} as it is."


def _new_settings(jobs: list[Job], files: Files, policy: Policy) -> dict[str, str]:
    wanted = (job for job in jobs if not policy.ignores(job.pattern))
    return {
        job.pattern: command
        for job in wanted
        if not is_named(job.pattern, policy.fixers) and (command := setting_for(job, files))
    }


def _write_settings(root: Path, fixers: dict[str, str]) -> str:
    if not fixers:
        return ""
    default = root / CONFIG_PATH
    saved = default.parent.glob("*")
    file = next((f for f in saved if f.name.lower() in ("chronos.yml", "chronos.yaml")), default)
    before, name = file.read_bytes() if file.exists() else b"", file.relative_to(root)
    if file.is_symlink() or (text := settings_text.with_fixers(before, fixers)) is None:
        lines = settings_text.entries(fixers).rstrip()
        return f"Left {name} as it is. Add these under its `fixers:` yourself:\n{lines}"
    file.write_bytes(text)
    return f"Added {len(fixers)} fixer{'s' * (len(fixers) > 1)} to {name}."


def _what_it_mends(jobs: list[Job], files: Files, policy: Policy) -> str:
    checks: dict[str, list[str]] = {}
    locks: dict[str, list[str]] = {}
    for job in (job for job in jobs if not policy.ignores(job.pattern)):
        own = [command for name, command in policy.fixers.items() if is_named(job.pattern, [name])]
        for _, fixer, is_check in fixers_of_job(job, files):
            command = fixer.command + (f"  (in {fixer.folder})" if fixer.folder else "")
            if not is_check:
                locks.setdefault(fixer.tool, []).append(job.name)
            elif not own:
                checks.setdefault(job.name, []).append(command)
        if own:
            checks[job.name] = own[:1]
    lines = ["Chronos can mend these checks:"] if checks else []
    for name, commands in checks.items():
        lines += [f"  {name}", *(f"    {line}" for c in commands for line in c.splitlines())]
    for tool, names in locks.items():
        distinct = list(dict.fromkeys(names))
        lines += [f"It can mend a stale lock file, with {tool}, in:"]
        lines += [f"  {name}" for name in distinct[:MOST_LISTED]]
        lines += [f"  and {len(distinct) - MOST_LISTED} more"] * (len(distinct) > MOST_LISTED)
    return "\n".join(lines) or (
        f"No check here has a fixer that Chronos knows. Name any under `fixers:` in {CONFIG_PATH}."
    )


def _what_holds_patches(repo: Repository, head: str, default_branch: str, policy: Policy) -> str:
    workflows = parse_workflows(repo.files_in(head, ".github/workflows"))
    started = deployments_started(
        workflows, f"{BRANCH_PREFIX}fix", default_branch, repo.files(head)
    )
    if not (holding := [job for job in started if not is_named(job, policy.allow_deployments)]):
        return "No job deploys from a draft, so none would hold its patches."
    return "\n  ".join(
        [
            "A draft could start these jobs, which seem to deploy, so a patch would wait for "
            "`/chronos approve`. List any that is harmless under `allow_deployments:`.",
            *holding,
        ]
    )


def _default_branch(root: Path) -> str:
    references = pygit2.Repository(root).references
    head = references.get("refs/remotes/origin/HEAD") or references["HEAD"]
    name = head.target if isinstance(head.target, str) else "main"
    return name.removeprefix("refs/remotes/origin/").removeprefix("refs/heads/")
