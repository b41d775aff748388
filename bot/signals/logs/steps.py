"""Cuts a log into the CI's steps, and keeps those that failed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

ERROR_MARK = "##[error]"
_MOST_STEPS = 12
_AROUND = 600
_ACTIONS_START = "##[group]Run "
_ACTIONS_CLEANUP = ("Post job cleanup.", "Cleaning up orphan processes")
_ACT_START = re.compile(r"\[[^\]]{1,100}+\] ⭐ ++Run (?:Main )?(.*)")
_STEP_FAILED = re.compile(
    r"##\[error\](?:Process completed with exit code|The process |The operation was canceled)"
    r"|\[[^\]]{1,100}+\] ++❌ ++Failure - "
)
_TRAVIS_RESULT = re.compile(r'" (?:failed and )?exited with (\d++)(?: during [\w ]*+)?\.$')
_TRAVIS_START = 'The command "'
_JOB_END = re.compile(
    r"Build step '[^']*+' (?:marked build as|changed build result)"
    r"|Uploading artifacts for failed job|Cleaning up project directory"
)


@dataclass(frozen=True)
class Step:
    lines: list[str]
    """What the step printed, without the runner's echo of its script and environment."""
    name: str = ""
    number: int = 0
    command: str = ""
    failed: bool = False


def all_steps(lines: list[str]) -> list[Step]:
    """Empty for a log that shows no steps."""
    return list(_actions_steps(lines)) or list(_travis_steps(lines))


def failed_steps(lines: list[str]) -> tuple[list[Step], list[str]]:
    """The failed steps in order, and what was printed around them.

    A quiet step may fail over what the one before it found, and later steps may dump the reports.
    A log that shows no failed step counts as one step.
    """
    steps = all_steps(lines)
    failed = [i for i, step in enumerate(steps) if step.failed]
    failed = failed or [i for i, step in enumerate(steps) if _has_error(step.lines)][-1:]
    if not failed:
        lines = [line for step in steps for line in step.lines] or lines
        end = next((i for i, line in enumerate(lines) if i and _JOB_END.match(line)), len(lines))
        return [Step(lines[:end])], []
    nearby = (step for i, step in enumerate(steps) if i >= failed[0] - 1 and i not in failed)
    around = [line for step in nearby for line in step.lines[-_AROUND:]]
    # The log of a whole run repeats a step for each leg of a matrix, so new names go first.
    names = [steps[i].name for i in failed]
    order = sorted(range(len(failed)), key=lambda n: names[n] in names[: min(n, 100)])
    return [steps[failed[n]] for n in order[:_MOST_STEPS]], around[: 2 * _AROUND]


def _actions_steps(lines: list[str]) -> Iterator[Step]:
    starts = [i for i, line in enumerate(lines) if _starts_step(lines, i, line)]
    if not starts:
        return
    yield Step(lines[: starts[0]])
    for number, (start, end) in enumerate(pairwise([*starts, len(lines)]), 1):
        title, body, script = lines[start], lines[start + 1 : end], ""
        if act := _ACT_START.match(title):
            title = act[1]
        elif title.startswith(_ACTIONS_START):
            echoed = body.index("##[endgroup]") if "##[endgroup]" in body else -1
            shell = next((i for i in range(echoed) if body[i].startswith("shell: ")), 0)
            script, body = "\n".join(body[:shell]).strip(), body[echoed + 1 :]
        elif not _has_error(body):
            continue
        # A script ends with its exit code, and an action with its own message.
        failed = any(map(_STEP_FAILED.match, body)) or (not script and _has_error(body))
        yield Step(body, title.removeprefix("##[group]").strip(), number, script, failed)


def _starts_step(lines: list[str], i: int, line: str) -> bool:
    if not line.startswith(_ACTIONS_START):
        return line.startswith(_ACTIONS_CLEANUP) or ("⭐" in line and bool(_ACT_START.match(line)))
    # A tool may open a group called "Run ..." too, but only the runner lists a step's settings.
    for j in range(i + 1, min(len(lines), i + 1000)):
        if lines[j].startswith("shell: ") or (j == i + 1 and lines[j] in ("with:", "env:")):
            return True
        if lines[j].startswith(("##[endgroup]", "##[group]")):
            return j <= i + 2
    return False


def _has_error(lines: list[str]) -> bool:
    return any(line.startswith(ERROR_MARK) for line in lines)


def _travis_steps(lines: list[str]) -> Iterator[Step]:
    start = number = 0
    echo = -1
    for i, line in enumerate(lines):
        if line.startswith(_TRAVIS_START):
            echo = i
        if echo >= start and (result := _TRAVIS_RESULT.search(line[-80:].rstrip())):
            command = "\n".join(lines[echo : i + 1])[len(_TRAVIS_START) :].rpartition('" ')[0]
            name = command.partition("\n")[0]
            # Tools such as yarn print prompts of their own, so look for this command's.
            prompt = "$ " + name.removeprefix("eval ")[:30].strip()
            echoed = 1 + i - echo
            prompts = (j + echoed for j in range(start, echo) if lines[j].startswith(prompt))
            begin = max(prompts, default=start)
            number += 1
            if begin > start + echoed:
                yield Step(lines[start : begin - echoed])
            yield Step(lines[begin:echo] or [line], name, number, command, result[1] != "0")
            start = i + 1
    if number:
        yield Step(lines[start:])
