"""Cuts a log into the CI's steps, and keeps those that failed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

ERROR_MARK = "##[error]"
_MOST_STEPS = 6
_STEP_START = re.compile(r"##\[group\]Run (.*)|\[[^\]]{1,100}+\] ⭐ +Run (?:Main )?(.*)")
_CLEANUP = re.compile(r"Post job cleanup\.|Cleaning up orphan processes")
_STEP_FAILED = re.compile(
    r"##\[error\](?:Process completed with exit code|The process |The operation was canceled)"
    r"|\[[^\]]{1,100}+\] ++❌ ++Failure - "
)
_TRAVIS_RESULT = re.compile(r'" (?:failed and )?exited with (\d++)(?: during [\w ]*+)?\.$')
_TRAVIS_START = 'The command "'
_JOB_END = re.compile(
    r"Build step '[^']*+' (?:marked build as|changed build result)|store build cache"
    r"|Done\. Your build exited|Uploading artifacts for failed job|Cleaning up project directory"
)


@dataclass(frozen=True)
class Step:
    lines: list[str]
    """What the step printed, without the runner's echo of its script and environment."""
    name: str = ""
    number: int = 0
    command: str = ""


def failed_steps(lines: list[str]) -> list[Step]:
    """In the order they ran. A log that shows no failed step counts as one step."""
    steps = list(_actions_steps(lines))
    if steps:
        failed = [step for step in steps if _ended_in_error(step)]
        failed = failed or [step for step in steps if _has_error(step)][-1:]
        whole = Step([line for step in steps for line in step.lines])
        return failed[:_MOST_STEPS] or [whole]
    failed = list(_travis_failures(lines))
    if failed:
        return failed[:_MOST_STEPS]
    end = next((i for i, line in enumerate(lines) if i and _JOB_END.match(line)), len(lines))
    return [Step(lines[:end])]


def _actions_steps(lines: list[str]) -> Iterator[Step]:
    starts = [i for i, line in enumerate(lines) if _STEP_START.match(line) or _CLEANUP.match(line)]
    if not starts:
        return
    yield Step(lines[: starts[0]])
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(lines)], strict=True), 1):
        body = lines[start + 1 : end]
        title = _STEP_START.match(lines[start])
        if title is None:
            if any(line.startswith(ERROR_MARK) for line in body):
                yield Step(body, "Post job cleanup", number)
        elif title[1] is None:
            yield Step(body, title[2].strip(), number)
        else:
            echoed = body.index("##[endgroup]") if "##[endgroup]" in body else -1
            script = _script(body[: max(echoed, 0)])
            yield Step(body[echoed + 1 :], f"Run {title[1].strip()}", number, script)


def _script(header: list[str]) -> str:
    """Actions echoes a `run:` step's script, and then the shell that runs it."""
    shell = next((i for i, line in enumerate(header) if line.startswith("shell: ")), 0)
    return "\n".join(header[:shell]).strip()


def _has_error(step: Step) -> bool:
    return any(line.startswith(ERROR_MARK) for line in step.lines)


def _ended_in_error(step: Step) -> bool:
    """A script ends with its exit code, and an action with its own message."""
    if any(_STEP_FAILED.match(line) for line in step.lines):
        return True
    return not step.command and _has_error(step)


def _travis_failures(lines: list[str]) -> Iterator[Step]:
    start = prompt = echo = number = 0
    for i, line in enumerate(lines):
        if line.startswith("$ "):
            prompt = i
        elif line.startswith(_TRAVIS_START):
            echo = i
        result = _TRAVIS_RESULT.search(line[-80:].rstrip()) if "exited with" in line else None
        if result is None or echo < start or not lines[echo].startswith(_TRAVIS_START):
            continue
        number += 1
        if result[1] != "0":
            command = "\n".join(lines[echo : i + 1])[len(_TRAVIS_START) :].rpartition('" ')[0]
            # Tools such as yarn print prompts of their own, so look for this command's.
            opening = "$ " + command.partition("\n")[0][:30].strip()
            begins = (j for j in range(prompt, start - 1, -1) if lines[j].startswith(opening))
            begin = next(begins, start - 1) + 1
            yield Step(lines[begin:echo] or [line], command.partition("\n")[0], number, command)
        start = i + 1
