"""The steps of a repository's CI jobs, each as the script that it runs."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import yaml

from bot.domain.command import COMMAND_WORKFLOW
from bot.fixers.actions import ACTIONS
from bot.fixers.checkout_path import without_checkout_path
from bot.fixers.files import Files, joined
from bot.fixers.matrix import leg_of
from bot.fixers.shell import UNKNOWN
from bot.signals.workflows.jobs import prints_as, shows_as

EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}", re.DOTALL)
CI_EVENTS = ("push", "pull_request", "pull_request_target", "merge_group")
MOST_STEPS = 200
_WORKSPACE = "$GITHUB_WORKSPACE"
_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")


@dataclass(frozen=True)
class Step:
    script: str
    folder: str = ""
    settings: tuple[str, ...] = ()
    """Its `env`, as shell statements."""
    name: str = ""
    """As it is written. GitHub fills in its expressions."""
    uses: str = ""
    inputs: tuple[tuple[str, str], ...] = ()
    condition: str = ""
    may_fail: bool = False
    echoed: str = ""
    """The script as a log shows it, where that differs."""


@dataclass(frozen=True)
class Job:
    name: str
    """The name of its check, with `*` for what differs between runs."""
    steps: tuple[Step, ...]
    variables: tuple[tuple[str, str], ...] = ()
    runs_on: str = ""
    tests_changes: bool = True
    """A push or a pull request starts it."""
    has_matrix: bool = False

    @property
    def pattern(self) -> str:
        """What names its checks in the settings. GitHub adds a matrix's values to a plain name."""
        return f"{self.name} (*)" if self.has_matrix and "*" not in self.name else self.name

    def is_called(self, check: str) -> bool:
        name = self.name.replace("*", "${{}}")
        return shows_as(name, check) or shows_as(name + " (${{}}", check)


def ci_jobs(files: Files, check: str = "") -> Iterator[Job]:
    """Of a matrix, the leg that `check` names is given, or else the newest on Ubuntu."""
    for path in files.paths:
        if _WORKFLOW.fullmatch(path) and path != COMMAND_WORKFLOW:
            workflow = document(files.text("", path))
            on = workflow.get("on")
            events = [on] if isinstance(on, str) else on or ()
            only_tags = set(mapping(mapping(on).get("push"))) == {"tags"}
            is_ci = any(e in CI_EVENTS and not (e == "push" and only_tags) for e in events)
            title = text_of(workflow.get("name")) or path
            yield from _jobs(workflow, title, {}, is_ci, check, files)


@lru_cache(maxsize=64)
def document(text: str) -> dict[str, Any]:
    """Every scalar stays text. A file that is not a YAML mapping is empty."""
    try:
        return mapping(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text_of(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def _jobs(
    workflow: Mapping[str, Any],
    title: str,
    inputs: Mapping[str, str],
    is_ci: bool,
    check: str,
    files: Files,
) -> Iterator[Job]:
    for key, job in ((key, mapping(job)) for key, job in mapping(workflow.get("jobs")).items()):
        written = text_of(job.get("name")) or key
        name = f"{title} / {EXPRESSION.sub('*', written)}"
        matrix = mapping(job.get("strategy")).get("matrix")
        known = {**inputs, **leg_of(mapping(matrix), written, check.removeprefix(f"{title} / "))}
        variables = _filled(workflow.get("env"), known) | _filled(job.get("env"), known)
        known |= {f"env.{variable}": text for variable, text in variables.items()}
        if (callee := text_of(job.get("uses"))).startswith("./") and not inputs:
            passed = {f"inputs.{k}": v for k, v in _filled(job.get("with"), known).items()}
            called = document(files.text("", callee))
            yield from _jobs(called, name, {"inputs": "", **passed}, is_ci, check, files)
            continue
        defaults = (mapping(mapping(scope.get("defaults")).get("run")) for scope in (job, workflow))
        folder = next(filter(None, (text_of(d.get("working-directory")) for d in defaults)), "")
        steps = list(_steps(job.get("steps"), folder, variables, known, files))
        runs_on = _fill(text_of(job.get("runs-on")), known)
        inside = tuple(_within_checkout(steps, files))
        yield Job(name, inside, tuple(variables.items()), runs_on, is_ci, bool(matrix))


def _within_checkout(steps: Sequence[Step], files: Files) -> Iterator[Step]:
    checkouts = (dict(step.inputs) for step in steps if step.uses.startswith("actions/checkout@"))
    top = joined("", next((c.get("path", "") for c in checkouts if "repository" not in c), ""))
    for step in steps:
        if top:
            script, folder = without_checkout_path(step.script, step.folder, top, files)
            step = replace(step, script=script, folder=folder, echoed=step.script)
        yield step


def _steps(
    listed: object,
    folder: str,
    variables: Mapping[str, str],
    known: Mapping[str, str],
    files: Files,
    is_nested: bool = False,
) -> Iterator[Step]:
    for step in map(mapping, listed[:MOST_STEPS] if isinstance(listed, list) else ()):
        run, uses = text_of(step.get("run")), text_of(step.get("uses"))
        inputs, own = _filled(step.get("with"), known), _filled(step.get("env"), known)
        name = text_of(step.get("name")) or "Run " + (run or uses).partition("\n")[0]
        if uses.startswith("./") and not is_nested:
            action = document(files.text(uses, "action.yml") or files.text(uses, "action.yaml"))
            declared = mapping(action.get("inputs")).items()
            passed = {key: text_of(mapping(each).get("default")) for key, each in declared} | inputs
            inner = {**known, **{f"inputs.{key}": text for key, text in passed.items()}}
            parts = mapping(action.get("runs")).get("steps")
            yield from _steps(parts, "", variables, inner, files, is_nested=True)
            continue
        known_action = ACTIONS.get(uses.partition("@")[0].lower())
        written = _fill(run, {**known, "github.workspace": _WORKSPACE})
        script = known_action.command(inputs) if known_action else written
        # The command's own workflow has the variables of the job, but not those of the step.
        settings = [f"{k}={shlex.quote(v)}" for k, v in variables.items() if k not in own]
        settings += [f"export {key}={shlex.quote(text)}" for key, text in own.items()]
        start = text_of(step.get("working-directory")) or (folder if run else "")
        yield Step(
            script,
            joined("", _fill(start, {**known, "github.workspace": "."})),
            tuple(each for each in settings if re.match(r"(export )?\w+=", each)),
            name,
            uses,
            tuple(inputs.items()),
            text_of(step.get("if")),
            text_of(step.get("continue-on-error")) == "true",
        )


def _filled(values: object, known: Mapping[str, str]) -> dict[str, str]:
    return {key: _fill(text_of(text), known) for key, text in mapping(values).items()}


def _fill(text: str, known: Mapping[str, str]) -> str:
    return EXPRESSION.sub(lambda found: known.get(found[1], UNKNOWN), text)


def failed_steps(job: Job, title: str, script: str) -> Sequence[Step]:
    """The steps up to the one that a log names. The log only points at it. Empty if none fits."""
    first = script.strip().partition("\n")[0]

    def fit(step: Step) -> tuple[bool, bool, bool]:
        written = step.echoed or step.script
        written = written.replace(UNKNOWN, "${{}}").replace(_WORKSPACE, "${{}}")
        heading = "Run " + (step.uses or written.partition("\n")[0])
        is_heading = prints_as(heading, title) or prints_as(heading, f"Run {first}")
        return (
            prints_as(written, script.strip()) and bool(script),
            is_heading,
            shows_as(step.name, title),
        )

    best = max(job.steps, key=fit, default=None)
    return job.steps[: job.steps.index(best) + 1] if best and any(fit(best)) else ()
