"""Turns workflow files into Workflows, whatever they hold."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import yaml
from yaml.composer import Composer

from bot.domain.command import COMMAND_WORKFLOW
from bot.signals.workflows import deployments
from bot.signals.workflows.conditions import Facts, filled_in
from bot.signals.workflows.jobs import Concurrency, Job, Step
from bot.signals.workflows.triggers import Trigger
from bot.signals.workflows.workflow import Workflow

_PATH = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_MAX_BYTES = 512_000
_MAX_JOBS = 2000  # with those of the workflows that it calls
_FOLDER = "working-directory"


def parse_workflows(files: Mapping[str, bytes]) -> tuple[Workflow, ...]:
    """The workflows among these files, by path. A broken one has a `problem` and no jobs.

    The workflow that runs commands for Chronos is not CI, and is left out.
    """
    paths = (path for path in sorted(files) if _PATH.fullmatch(path) and path != COMMAND_WORKFLOW)
    return tuple(map(_Reader(files).workflow, paths))


class _Reader:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._read: dict[str, Workflow] = {}

    def workflow(self, path: str) -> Workflow:
        if path not in self._read:
            self._read[path] = Workflow(path, path, problem="it calls itself")
            self._read[path] = self._parse(path)
        return self._read[path]

    def _parse(self, path: str) -> Workflow:
        if len(self._files[path]) > _MAX_BYTES:
            return Workflow(path, path, problem=f"it is over {_MAX_BYTES // 1000} kB")
        try:
            document = _load(self._files[path])
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f" at line {mark.line + 1}" if mark else ""
            return Workflow(path, path, problem=f"it is not valid YAML{place}")
        on, listed = document.get("on"), _mapping(document.get("jobs"))
        if not on or not listed:
            return Workflow(path, path, problem="it needs both `on` and `jobs`")
        events = _mapping(on) or dict.fromkeys(_texts(on))
        parsed = tuple(self._job(key, _mapping(job), document) for key, job in listed.items())
        if _count(parsed) > _MAX_JOBS:
            return Workflow(path, path, problem=f"it has over {_MAX_JOBS} jobs")
        return Workflow(
            path,
            name=_text(document.get("name")) or path,
            triggers=tuple(_trigger(event, _mapping(filters)) for event, filters in events.items()),
            jobs=parsed,
            concurrency=_concurrency(document),
        )

    def _job(self, key: str, job: Mapping[str, object], document: Mapping[str, object]) -> Job:
        name, uses = _text(job.get("name")) or key, _text(job.get("uses"))
        callee = uses.removeprefix("./")
        inner = self.workflow(callee) if callee in self._files else None
        called = inner.jobs if inner else ()
        listed = _mappings(job.get("steps"))
        steps = tuple(_step(step, job, document) for step in listed)
        checkouts = (s for s in listed if _text(s.get("uses")).startswith("actions/checkout@"))
        rows = _mappings(_at(job, "strategy", "matrix", "include"))
        unreadable = inner and inner.problem
        # A name says less than steps do, whose conditions may confine the deployment.
        understood = called or any(step.deploys for step in steps)
        by_name = any(map(deployments.name_deploys, (key, name))) or deployments.action_deploys(
            uses
        )
        return Job(
            id=key,
            name=name,
            condition=_text(job.get("if")),
            needs=_texts(job.get("needs")),
            steps=steps,
            deploys=bool(job.get("environment") or unreadable or (by_name and not understood)),
            called=_given_inputs(called, _prefixed("inputs", job.get("with"))),
            concurrency=tuple(
                filter(None, (_concurrency(job), inner.concurrency if inner else None))
            ),
            checkout_path=_text(_at(next(checkouts, {}), "with", "path")),
            matrix_rows=tuple(tuple(_prefixed("matrix", row).items()) for row in rows),
            outputs=_pairs(_mapping(job.get("outputs"))),
        )


def _count(listed: Sequence[Job]) -> int:
    return sum(1 + _count(job.called) for job in listed)


class _Loader(Composer, yaml.CBaseLoader):
    """libyaml's fast parser under Python's composer, where deep nesting raises and cannot crash."""

    def __init__(self, content: bytes) -> None:
        yaml.CBaseLoader.__init__(self, content)
        Composer.__init__(self)


def _load(content: bytes) -> Mapping[str, object]:
    # Every scalar stays text: other loaders take the key `on` for True, and 3.10 for 3.1.
    return _mapping(yaml.load(content, _Loader))


def _trigger(event: str, filters: Mapping[str, object]) -> Trigger:
    def patterns(key: str) -> tuple[str, ...] | None:
        if ignored := _texts(filters.get(f"{key}-ignore")):
            return ("**", *(p[1:] if p.startswith("!") else f"!{p}" for p in ignored))
        return _texts(filters.get(key)) or None

    return Trigger(
        event,
        branches=patterns("branches") or (() if patterns("tags") else ("**",)),
        paths=patterns("paths"),
        types=_texts(filters.get("types")),
        workflows=_texts(filters.get("workflows")),
    )


def _concurrency(holder: Mapping[str, object]) -> Concurrency | None:
    group = _text(holder.get("concurrency")) or _text(_at(holder, "concurrency", "group"))
    cancels = _text(_at(holder, "concurrency", "cancel-in-progress")) or "false"
    return Concurrency(group, cancels) if group else None


def _given_inputs(called: Sequence[Job], inputs: Facts) -> tuple[Job, ...]:
    """A reusable workflow is often told its folder, or something about the caller's event."""

    def told(step: Step) -> Step:
        return replace(step, folder=filled_in(step.folder, inputs))

    given = _pairs(inputs)
    return tuple(replace(job, steps=tuple(map(told, job.steps)), inputs=given) for job in called)


def _step(step: Mapping[str, object], job: object, document: object) -> Step:
    run, uses = _text(step.get("run")), _text(step.get("uses"))
    # Image builders and release drafters ship only when this input holds.
    push = _text(_at(step, "with", "publish" if "release-drafter" in uses else "push"))
    title = "Run " + (run or uses).partition("\n")[0]
    shared = {**_mapping(_at(document, "env")), **_mapping(_at(job, "env"))}
    own = _mapping(step.get("env"))
    given = (run, *_mapping(step.get("with")).values(), *own.values())
    given += tuple(value for name, value in shared.items() if name in run)
    if run:
        defaults = (_at(holder, "defaults", "run", _FOLDER) for holder in (job, document))
        folder = next(filter(None, map(_text, (step.get(_FOLDER), *defaults))), "")
    else:
        folder = _text(_at(step, "with", _FOLDER))
    return Step(
        name=_text(step.get("name")) or title,
        run=run,
        conditions=(_text(step.get("if")), push),
        deploys=bool(push) or deployments.command_deploys(run) or deployments.action_deploys(uses),
        action=uses.partition("@")[0],
        title=title,
        given="\n".join(map(_text, given)),
        folder=filled_in(folder, {"github.workspace": ".", **_prefixed("env", {**shared, **own})}),
        id=_text(step.get("id")),
        settings=_pairs({**shared, **own, **_mapping(step.get("with"))}),
    )


def _pairs(values: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    return tuple((name, _text(value)) for name, value in values.items())


def _prefixed(context: str, values: object) -> dict[str, str]:
    return {f"{context}.{name}".lower(): _text(value) for name, value in _mapping(values).items()}


def _at(value: object, *keys: str) -> object:
    return functools.reduce(lambda found, key: _mapping(found).get(key), keys, value)


def _mappings(value: object) -> list[Mapping[str, object]]:
    return list(map(_mapping, value)) if isinstance(value, list) else []


def _mapping(value: object) -> Mapping[str, object]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def _texts(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(_text, value if isinstance(value, list) else [value])))
