"""What may be sent to a repository's workflow for commands, and whether that workflow is safe."""

import base64
import gzip
import re
from collections.abc import Iterator

from bot.domain.command import COMMAND_WORKFLOW, CommandError, Fixer
from bot.fixers.jobs import EXPRESSION, document, mapping, text_of

LONGEST_INPUTS = 65_000
"""GitHub's limit is 65,535 characters, names included."""
INPUTS = ("commit", "patch", "folder", "command")
_MOST_VALUES = 20_000


def inputs_for(commit: str, diff: str, fixer: Fixer) -> dict[str, str]:
    patch = base64.b64encode(gzip.compress(diff.encode(), mtime=0)).decode() if diff else ""
    values = (commit, patch, fixer.folder, fixer.command)
    if (size := sum(map(len, values))) > LONGEST_INPUTS:
        raise CommandError(
            f"The command and the patch so far take {size:,} characters, and GitHub lets a "
            f"workflow be given {LONGEST_INPUTS:,}. Run the command yourself on the draft."
        )
    return {name: value for name, value in zip(INPUTS, values, strict=True) if value}


def check_workflow(text: str) -> None:
    """Raises CommandError unless a stranger's code can run in it and gain nothing."""
    if faults := list(dict.fromkeys(_faults(text))):
        raise CommandError(
            f"Chronos will not start `{COMMAND_WORKFLOW}`, because it {' and '.join(faults)}. "
            "Mend it, or delete it and run `chronos init` for a new one."
        )


def _faults(text: str) -> Iterator[str]:
    workflow = document(text)
    jobs = list(map(mapping, mapping(workflow.get("jobs")).values()))
    texts = _texts(workflow)
    if not jobs or texts is None:
        yield "cannot be read as a workflow"
        return
    declared = mapping(mapping(mapping(workflow.get("on")).get("workflow_dispatch")).get("inputs"))
    if missing := [f"`{name}`" for name in INPUTS if name not in declared]:
        yield f"lacks the `workflow_dispatch` inputs {', '.join(missing)}"
    # A string within an expression may hold "}}", so all that follows an opening counts.
    if any(re.search(r"(?is)\$\{\{.*\bsecrets\b", each) for each in texts):
        yield "names a secret"
    for job in jobs:
        yield from _job_faults(job, workflow.get("permissions"))


def _job_faults(job: dict[str, object], inherited: object) -> Iterator[str]:
    if "environment" in job:
        yield "names an environment"
    if "uses" in job or "secrets" in job:
        yield "calls another workflow, which could name a secret"
    permissions = job.get("permissions", inherited)
    if permissions in (None, ""):
        yield "sets no `permissions`, so that its token may be able to write"
    for scope in (inherited, permissions):
        levels = scope.values() if isinstance(scope, dict) else [scope or "none"]
        if any(level not in ("read", "none", "read-all") for level in levels):
            yield "has a write permission"
    steps = job.get("steps")
    for step in map(mapping, steps if isinstance(steps, list) else ()):
        kept = text_of(mapping(step.get("with")).get("persist-credentials")).lower() != "false"
        if text_of(step.get("uses")).lower().startswith("actions/checkout@") and kept:
            yield "checks out without `persist-credentials: false`"
        if any("inputs" in each.lower() for each in EXPRESSION.findall(text_of(step.get("run")))):
            yield "writes an input into a script instead of passing it through `env`"


def _texts(workflow: object) -> list[str] | None:
    """Every string in it. None if its aliases make it endless."""
    texts: list[str] = []
    ahead = [workflow]
    for _ in range(_MOST_VALUES):
        if not ahead:
            return texts
        value = ahead.pop()
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, dict):
            ahead += [*value, *value.values()]
        elif isinstance(value, list):
            ahead += value
    return None
