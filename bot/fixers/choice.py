"""Chooses the fixer of a red check. Its output selects among commands, and never supplies one."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.domain.command import Fixer
from bot.domain.failure import Category, Failure
from bot.domain.policy import is_named
from bot.fixers.confinement import complained_of
from bot.fixers.files import Files
from bot.fixers.jobs import Job, Step, ci_jobs, failed_steps
from bot.fixers.scripts import Fix, Reading, as_one_command, needed_settings, read_script
from bot.fixers.shell import UNKNOWN, with_unknowns
from bot.signals.workflows.deployments import command_deploys

LONGEST_NAME = 60
_SHOWS_CHANGED_FILES = re.compile(
    r"^diff --git a/|^( M|M |\?\?) \S+$|^\s+modified: +\S|files were modified by this hook", re.M
)
_NOT_THE_CODE = (Category.INFRASTRUCTURE, Category.TIMEOUT)
_NOT_STYLE = (Category.TEST, Category.COMPILE, Category.TYPES)


def fixer_of_check(
    check: str, failure: Failure, output: str, files: Files, configured: Mapping[str, str]
) -> Fixer | None:
    """For a check on GitHub. `output` is what its failing step printed."""
    jobs = [job for job in ci_jobs(files, check) if job.is_called(check)]
    found = ((job, failed_steps(job, failure.step, failure.command)) for job in jobs)
    job, steps = next(((job, steps) for job, steps in found if steps), (None, ()))
    # A setting that only repeats the workflow says less than the step that failed does.
    repeated = setting_for(job, files) if job else ""
    commands = [c for name, c in configured.items() if is_named(check, [name]) and c != repeated]
    if steps and UNKNOWN in steps[-1].folder:
        steps = [*steps[:-1], replace(steps[-1], folder=failure.folder)]
    return fixer_of_steps(steps, failure, output, files, "".join(commands[:1]))


def fixer_of_steps(
    steps: Sequence[Step], failure: Failure, output: str, files: Files, configured: str = ""
) -> Fixer | None:
    """The last of the steps is the one that failed."""
    if failure.unpatchable or failure.category in _NOT_THE_CODE:
        return None
    if configured and (fixer := _configured(configured, failure, output, files)):
        return fixer
    if not steps:
        return None
    step, reading = _responsible(steps, files)
    rewriter = None if failure.failing_tests else _rewriter(step, reading, output)
    reached_the_end = _SHOWS_CHANGED_FILES.search(output) or not _reporting(reading, output)
    if rewriter and reading.before_comparing and reached_the_end:
        return rewriter
    if chosen := _worth_running(reading, failure, output):
        return _fixer(*as_one_command(chosen), chosen, complained_of(failure, output))
    return rewriter


def fixers_of_job(job: Job, files: Files) -> list[tuple[int, Fixer, bool]]:
    """Each step's number and fixer, and whether the step is a check rather than an install."""
    found: dict[Fixer, tuple[int, Fixer, bool]] = {}
    for number, step in enumerate(job.steps):
        if not step.script or UNKNOWN in step.folder or command_deploys(step.script):
            continue
        source, reading = _responsible(job.steps[: number + 1], files, tolerated=False)
        wanted = [fix for fix in reading.fixes if not fix.is_done]
        checks = [fix for fix in wanted if fix.is_check]
        locks = [fix for fix in wanted if _is_locked(fix, files)]
        if rewriter := _rewriter(source, reading, ""):
            found.setdefault(rewriter, (job.steps.index(source), rewriter, True))
        elif chosen := checks or locks:
            fixer = _fixer(*as_one_command(chosen), chosen, ())
            found.setdefault(fixer, (number, fixer, bool(checks)))
    return list(found.values())


def setting_for(job: Job, files: Files) -> str:
    """The one command that mends any of the job's checks, as `fixers:` would hold it."""
    fixers = [fixer for _, fixer, is_check in fixers_of_job(job, files) if is_check]
    return "\n".join(
        f"(cd {shlex.quote(f.folder)} || exit; {f.command})" if f.folder else f.command
        for f in fixers
    )


def _responsible(
    steps: Sequence[Step], files: Files, tolerated: bool = True
) -> tuple[Step, Reading]:
    """The step that did the work: some steps only fail over what an earlier one did."""
    last = read_script(steps[-1].script, steps[-1].folder, files, steps[-1].settings)
    if last.fixes or last.does_more or not steps[-1].script:
        return steps[-1], last
    compares = last.before_comparing is not None
    for step in reversed(steps[:-1]):
        if step.script and (compares or (tolerated and step.may_fail)):
            earlier = read_script(step.script, step.folder, files, step.settings)
            if earlier.fixes or earlier.does_more:
                return step, replace(earlier, before_comparing=step.script if compares else None)
    return steps[-1], last


def _rewriter(step: Step, reading: Reading, output: str) -> Fixer | None:
    """The step itself, where it changes files and then fails because of that."""
    shown = reading.does_more and not step.uses and _SHOWS_CHANGED_FILES.search(output)
    script = reading.before_comparing or (step.script if shown else "")
    if not script or UNKNOWN in with_unknowns(script) or command_deploys(script):
        return None
    needs_network = any(fix.tool.locks and fix.is_check for fix in reading.fixes)
    command = "; ".join([*needed_settings(step.settings, script), script])
    return Fixer(command, step.folder, _name(script), needs_network=needs_network)


def _reporting(reading: Reading, output: str) -> list[Fix]:
    return [fix for fix in reading.fixes if re.search(fix.tool.complaint, output, re.M)]


def _worth_running(reading: Reading, failure: Failure, output: str) -> list[Fix]:
    reporting = _reporting(reading, output)
    if stopped := [fix for fix in reporting if fix.tool.locks or not fix.is_check]:
        return stopped
    checks = [fix for fix in reading.fixes if fix.is_check]
    if failure.failing_tests or (
        reading.does_more and not reporting and failure.category is not Category.LINT
    ):
        return []

    def has_hope(fix: Fix) -> bool:
        return not (fix.tool.hopeless and re.search(fix.tool.hopeless, output, re.M))

    # The step stops at its first complaint, so its later checks are mended in the same run.
    if not any(map(has_hope, reporting or checks)):
        return []
    return [fix for fix in checks if has_hope(fix) and not (reporting and fix.tool.locks)]


def _configured(command: str, failure: Failure, output: str, files: Files) -> Fixer | None:
    reading = read_script(command, "", files)
    if reading.fixes and not reading.does_more:
        # It runs known tools alone, so it is no use against what they do not report.
        chosen = _worth_running(replace(reading, does_more=True), failure, output)
        if not chosen and (failure.failing_tests or failure.category in _NOT_STYLE):
            return None
        return _fixer(command, "", chosen or reading.fixes, complained_of(failure, output))
    allowed: tuple[str, ...] = ()
    if failure.category is Category.LINT and not _SHOWS_CHANGED_FILES.search(output):
        allowed = complained_of(failure, output)
    needs_network = any(fix.tool.locks for fix in reading.fixes)
    return Fixer(command, "", _name(command), allowed, needs_network)


def _fixer(command: str, folder: str, fixes: Sequence[Fix], named: Sequence[str]) -> Fixer:
    tools = list(dict.fromkeys(fix.tool for fix in fixes))
    allowed = locks = tuple(f"**/{name}" for tool in tools for name in tool.locks.split())
    if not all(tool.locks for tool in tools):
        # Hooks do not all name the files that they change, and the check is those very changes.
        is_complete = named and not any(tool.rewrites for tool in tools)
        allowed = (*named, *locks) if is_complete else ()
    name = " and ".join(tool.name for tool in tools)
    return Fixer(command, folder, name, allowed, needs_network=bool(locks))


def _is_locked(fix: Fix, files: Files) -> bool:
    """Whether the repository has the lock file that this tool, in this version, writes."""
    names = fix.tool.locks.split()
    lock = next((path for path in files.paths if posixpath.basename(path) in names), None)
    is_classic = lock and b"yarn lockfile v1" in (files.read(lock) or b"")[:200]
    return bool(lock) and bool(is_classic) == fix.tool.name.startswith("Yarn 1")


def _name(script: str) -> str:
    line = script.strip().splitlines()[-1]
    return line if len(line) <= LONGEST_NAME else line[: LONGEST_NAME - 1] + "…"
