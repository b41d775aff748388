"""Judges what a command left behind. Its output and its diff are a stranger's text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.command import Asker, CommandError, CommandResult, CommandRun
from bot.fixers.confinement import is_allowed
from bot.lint import lint
from bot.signals.logs.text import clean
from bot.signals.redaction import redact
from sandbox import diff_format, patches
from sandbox.capture import LARGEST_DIFF
from sandbox.process import TIMED_OUT
from sandbox.repository import Change, GitError, Repository

OUTPUT_LENGTH = 6000
_KILLED = 137
_MISSING = re.compile(
    r"(?P<a>[\w.+/-]+): (command )?not found|Failed to spawn: `(?P<b>[^`]+)`"
    r"|No module named (?P<c>[\w.]+)$|Command \"(?P<d>[^\"]+)\" not found"
    r"|no such (sub)?command: `(?P<e>[^`]+)`|'(?P<f>[\w-]+)' is not installed",
    re.MULTILINE,
)
_SPECIAL_FILE = re.compile(
    r"^(new file mode|new mode|deleted file mode|index \S+) 1[26]0000$", re.M
)


@dataclass(frozen=True)
class Leftovers:
    exit_code: int
    output: str
    diff: bytes
    """Cut off just past LARGEST_DIFF."""


def judge(
    run: CommandRun, left: Leftovers, protected: Sequence[str], to_install: str
) -> CommandResult:
    """`to_install` is the sentence that says where a missing program belongs."""
    output, problem, changed = shortened(left.output), "", False
    try:
        if left.exit_code in (TIMED_OUT, _KILLED):
            raise CommandError("The command did not finish in time, and was stopped.")
        if run.asker is not Asker.MODEL:
            if not left.diff.strip():
                raise CommandError(_why_nothing(left.exit_code, output, to_install))
            changed = bool(_usable(left.diff, run.fixer.paths, protected))
    except CommandError as error:
        problem = str(error)
    return CommandResult(
        run.id, exit_code=left.exit_code, output=output, changed=changed, problem=problem
    )


def changes_of(
    repo: Repository, sha: str, diff: bytes, allowed: Sequence[str] = ()
) -> list[Change]:
    """The diff's changes to the commit that the command ran on. Raises CommandError."""
    try:
        _parsed(diff)
        made = patches.from_diff(repo, sha, diff.decode())
        return [change for change in made if is_allowed(change.path, allowed)]
    except GitError as error:
        raise CommandError(f"The command's diff cannot be used. {error}") from error


def shortened(output: str) -> str:
    text = redact("\n".join(clean(output).lines)).strip()
    if len(text) <= OUTPUT_LENGTH:
        return text
    return f"{text[: OUTPUT_LENGTH // 3]}\n[…]\n{text[-OUTPUT_LENGTH * 2 // 3 :]}"


def _why_nothing(exit_code: int, output: str, to_install: str) -> str:
    if (missing := _MISSING.search(output)) and exit_code:
        name = next(filter(None, missing.groupdict().values()))
        return f"The program {_shown(name)} is not installed. {to_install}"
    if exit_code == 127:
        return f"A program that the command needs is not installed. {to_install}"
    if exit_code:
        return f"The command failed with exit code {exit_code}, and changed nothing."
    return "The command ran, and changed nothing."


def _usable(
    diff: bytes, allowed: Sequence[str], protected: Sequence[str]
) -> list[diff_format.FileDiff]:
    every = _parsed(diff)
    if not (kept := _confined(every, allowed)):
        raise CommandError(
            "The command changed only files that the check did not complain of, "
            f"such as {_shown(_paths(every[0])[0])}."
        )
    for path in (path for file in kept for path in _paths(file)):
        findings = lint([Change(path, None, b"\n")], protected=protected)
        if any(finding.rule in ("protected-path", "workflow") for finding in findings):
            raise CommandError(
                f"The command changes {_shown(path)}, which is protected. Run it yourself."
            )
    return kept


def _parsed(diff: bytes) -> list[diff_format.FileDiff]:
    if len(diff) > LARGEST_DIFF:
        raise CommandError(
            f"The command's diff is over the limit of {LARGEST_DIFF >> 20} MB. Run it yourself."
        )
    try:
        files = diff_format.parse(text := diff.decode())
    except UnicodeDecodeError as error:
        raise CommandError("The command changed a file that is not UTF-8 text.") from error
    except GitError as error:
        reason = str(error).removeprefix("The patch is malformed: ")
        raise CommandError(f"The command's diff is malformed: {_shown(reason)}.") from error
    if _SPECIAL_FILE.search(text):
        raise CommandError("The command changed a symlink or a submodule, which no patch may do.")
    for file in files:
        if not _paths(file):
            raise CommandError("The command's diff is malformed: a part of it names no file.")
        for path in _paths(file):
            if {"", ".", "..", ".git"}.intersection(path.lower().split("/")):
                raise CommandError(f"The diff changes {_shown(path)}, outside the checkout.")
    return files


def _confined(
    files: Sequence[diff_format.FileDiff], allowed: Sequence[str]
) -> list[diff_format.FileDiff]:
    return [file for file in files if all(is_allowed(path, allowed) for path in _paths(file))]


def _paths(file: diff_format.FileDiff) -> list[str]:
    return list(filter(None, (file.source, file.target)))


def _shown(text: str) -> str:
    return f"`{' '.join(redact(text[:1000]).replace('`', ' ').split())[:200]}`"
