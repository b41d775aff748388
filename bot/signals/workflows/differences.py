"""Whether a step is given something else on a draft than in the run where it failed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from bot.signals.workflows.conditions import EXPRESSION, Facts, value_of
from bot.signals.workflows.jobs import Job, Step, prints_as
from bot.signals.workflows.triggers import PULL_EVENTS, draft_facts, push_facts
from bot.signals.workflows.workflow import Workflow

_PULL = "github.event.pull_request"
_CONTEXT = re.compile(
    r"\bgithub\.(?:event_name|(?:head_|base_)?ref(?:_name)?|event\.(?:before|schedule|inputs))\b"
    r"|\bgithub\.event\.pull_request\b(?:\.\w++)*+",
    re.IGNORECASE,
)
_SELECTS_WORK = re.compile(r"event_name|base|before|draft|schedule|inputs")
"""The other values are names and numbers, which matter only where they are compared."""
_COMPARISON = re.compile(r"[=!]=|&&|!|\b(?:contains|startswith|endswith)\(", re.IGNORECASE)
_SHELL_TEST = re.compile(r"(?<![\w-])(?:if|elif|case)\s|(?<!\S)\[\[?\s|(?:^|[;&|])\s*+test\s")
_SHELL_EQUALITY = re.compile(
    r"""["']?\$\{\{([^{}]*+)\}\}["']? [=!]?= ["']?([\w/.-]++)["']?(?=[\s;])"""
)
_ONLY_PRINTS = re.compile(r"\s*+(?:#|(?:echo|printf)\b(?!.*(?:[|;&]|GITHUB_(?:OUTPUT|ENV))))")
_VARIABLE = re.compile(r"\$(?:env:|\{)?(\w++)\}?|\$\{\{ *+env\.(\w++) *+\}\}")
_RUNNER_VARIABLE = re.compile(r"GITHUB_(EVENT_NAME|(?:HEAD_|BASE_)?REF(?:_NAME)?)")
_INPUT = re.compile(r"(?<![\w.])inputs\.[\w-]++")
_OUTPUT = re.compile(r"\b(steps|needs)\.([\w-]++)\.outputs\.([\w-]++)")
_BOOKKEEPING = re.compile(
    r"(?<![a-z])(?:token|secret|password|key|cache|save|report(?:er)?|upload|artifacts?|publish"
    r"|deploy|record|comment|annotations?|summary|title|retention|cov|coverage|junit(?:xml)?"
    r"|codecov|coveralls|sonar|percy|chromatic|buildkite|datadog|dd|sentry|slack)(?![a-z])"
    r"|^(?:name|push|tags?)$|(?:build|run|job|group|branch)[_-]name",
    re.IGNORECASE,
)
"""Settings that say where results go, and not what is checked."""
_CHANGED_FILES = re.compile(
    r"\bgit (?:diff|diff-tree|log)\b[^|;&\n]{0,200}?(?:HEAD[~^]|origin/|\w\.\.\.?[\w$]|merge-base)"
    r"|\bnx affected\b|\b(?:turbo|pnpm)\b.{0,200}?--filter[= ]\S{0,50}?\["
    r"|\bdiff-(?:cover|quality)\b"
    r"|--(?:affected|changed|(?:only|last)-?(?:changed|commit)|changed-?since|since|from-ref"
    r"|new-from-(?:rev|merge-base))\b",
    re.IGNORECASE,
)
_CHANGED_FILES_ACTION = re.compile(r"changed-files|paths-filter|nx-set-shas", re.IGNORECASE)
_CHANGED_FILES_INPUTS = {("only-new-issues", "true"), ("validate_all_codebase", "false")}
_DEEPEST = 4


@dataclass(frozen=True)
class Occasion:
    """What started a run."""

    event: str
    branch: str
    base: str = ""
    is_draft: bool = False
    labels: tuple[str, ...] = ()

    @property
    def facts(self) -> Facts:
        if self.event in PULL_EVENTS:
            return {
                **draft_facts(self.branch, self.base, self.event, "synchronize"),
                f"{_PULL}.draft": self.is_draft,
                f"{_PULL}.labels.": " ".join(self.labels),
                "github.event.before": "",
                "github.event.schedule": "",
            }
        facts = dict(push_facts(self.branch, self.event))
        if self.event == "workflow_dispatch":
            del facts["github.event.inputs."]
        return facts if self.event == "schedule" else {**facts, "github.event.schedule": ""}


def what_differs(
    workflow: Workflow, job_name: str, step_name: str, command: str, red: Occasion, green: Occasion
) -> str:
    """A clause to follow "Not proved: ", or "". The step is named as its log shows it."""
    steps = [
        (job, step)
        for job in workflow.jobs_shown_as(job_name)
        for step in job.steps_shown_as(step_name)
    ]
    comparison = _Comparison(workflow.jobs, red, green)
    for job, step in [each for each in steps if prints_as(each[1].run, command)] or steps:
        if read := next(comparison.in_step(job, step), ""):
            name = re.sub(r"[`\s]+", " ", step.name)[:100]
            which = "the step that failed" if step.name == step.title else f"the step `{name}`"
            return f"that it passes {_where(red, green)}, since {which} reads {read}."
    return ""


def _where(red: Occasion, green: Occasion) -> str:
    if red.event in PULL_EVENTS:
        return "on this pull request"
    if red.event == "push":
        return "on a push to this branch" if green.event == "push" else "on a push"
    return "in a scheduled run" if red.event == "schedule" else f"in a `{red.event}` run"


class _Comparison:
    """Each method yields what is read, of the things that differ between the two runs."""

    def __init__(self, jobs: Sequence[Job], red: Occasion, green: Occasion) -> None:
        self._jobs = {job.id: job for job in jobs}
        self._facts = red.facts, green.facts
        # A draft aims at a pull request's base, so it shows the same changed files and more.
        self._both_pulls = red.event in PULL_EVENTS and green.event in PULL_EVENTS
        self._same_event = red.event == green.event
        self._seen: set[Step] = set()

    def in_step(self, job: Job, step: Step, depth: int = 0) -> Iterator[str]:
        if step in self._seen or depth > _DEEPEST:
            return
        self._seen.add(step)
        lines = [line[:1000] for line in step.run.splitlines() if not _ONLY_PRINTS.match(line)]
        settings = dict(step.settings)
        for line in lines:
            is_tested = bool(_SHELL_TEST.search(line))
            filled = _VARIABLE.sub(partial(_expression_for, settings, is_tested), line)
            filled = _SHELL_EQUALITY.sub(r"${{ (\1) == '\2' }}", filled)
            yield from self._in_text(job, filled, depth, is_tested)
        named = {found[1] or found[2] for found in _VARIABLE.finditer(step.run)}
        for name, value in step.settings:
            if name not in named and not _BOOKKEEPING.search(name):
                yield from self._in_text(job, value, depth)
        if not self._both_pulls and _picks_changed_files(step, lines):
            yield "which files changed"
        for earlier in job.steps[: job.steps.index(step)]:
            exported = re.findall(r"\b(\w++)(?:=|<<).{0,300}GITHUB_ENV", earlier.run[:5000])
            if any(name in named or f"env.{name}" in step.given for name in exported):
                yield from self.in_step(job, earlier, depth + 1)

    def _in_text(self, job: Job, text: str, depth: int, is_tested: bool = False) -> Iterator[str]:
        for found in EXPRESSION.findall(text):
            expression = _INPUT.sub(lambda name: _as_given(name[0], job), found[3:-2])
            before, after = (value_of(expression, facts) for facts in self._facts)
            if "secrets." in expression or (before is not None and before == after):
                continue
            if isinstance(before, str) and isinstance(after, str):
                flags = set(before.split()) ^ set(after.split())
                if all(flag[0] == "-" and _BOOKKEEPING.search(flag) for flag in flags):
                    continue
            is_compared = is_tested or _COMPARISON.search(expression)
            for name in map(str.lower, _CONTEXT.findall(expression)):
                if self._differs(name) and (is_compared or _SELECTS_WORK.search(name)):
                    yield f"`{name[:100]}`"
            for kind, source, output in _OUTPUT.findall(expression):
                if not _BOOKKEEPING.search(output):
                    yield from self._in_output(job, kind, source, output, depth + 1)

    def _in_output(
        self, job: Job, kind: str, source: str, output: str, depth: int
    ) -> Iterator[str]:
        if kind == "steps":
            for step in job.steps:
                yield from self.in_step(job, step, depth) if step.id == source else ()
        elif (other := self._jobs.get(source)) and depth <= _DEEPEST:
            yield from self._in_text(other, dict(other.outputs).get(output, ""), depth)

    def _differs(self, name: str) -> bool:
        before, after = (value_of(name, facts) for facts in self._facts)
        if before is None and after is None:
            return not self._same_event or name == "github.event.before"
        return (before or "") != (after or "") or None in (before, after)


def _as_given(name: str, job: Job) -> str:
    """A reusable workflow's input, as the expression that its caller gave for it."""
    given = EXPRESSION.findall(dict(job.inputs).get(name.lower(), ""))
    return f"({given[0][3:-2]})" if len(given) == 1 else name


def _expression_for(settings: dict[str, str], is_tested: bool, variable: re.Match[str]) -> str:
    name = variable[1] or variable[2]
    if name in settings:
        return "" if _BOOKKEEPING.search(name) and not is_tested else settings[name]
    if own := _RUNNER_VARIABLE.fullmatch(name):
        return f"${{{{ github.{own[1].lower()} }}}}"
    return variable[0]


def _picks_changed_files(step: Step, lines: Sequence[str]) -> bool:
    settings = {(name.lower(), value.lower()) for name, value in step.settings}
    return bool(
        _CHANGED_FILES_ACTION.search(step.action)
        or settings & _CHANGED_FILES_INPUTS
        or any(map(_CHANGED_FILES.search, (*lines, dict(settings).get("args", "")[:1000])))
    )
