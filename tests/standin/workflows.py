"""Reads workflow files, to decide what an event starts and which jobs that makes.

It shares nothing with Chronos's own reading of workflows, which it is there to test.
"""

from __future__ import annotations

import graphlib
import itertools
import re
import textwrap
import zlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import yaml

from tests.standin.expressions import expand, text

if TYPE_CHECKING:
    from tests.standin.git import Git
    from tests.standin.pulls import Pull

FOLDER = ".github/workflows"
_DEFAULT_TYPES = dict.fromkeys(
    ("pull_request", "pull_request_target"), ("opened", "synchronize", "reopened")
)
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


def workflow(command: str, *, name="CI", job="test", on: str | None = None, branch="main") -> str:
    """One command, run for the branch, pull requests and the merge queue unless `on` says else."""
    on = on or f"{{push: {{branches: [{branch}]}}, pull_request: {{}}, merge_group: {{}}}}"
    return (
        f"name: {name}\n"
        f"on: {on}\n"
        f"jobs:\n"
        f"  {job}:\n"
        f"    runs-on: ubuntu-latest\n"
        f"    steps:\n"
        f"      - uses: actions/checkout@v4\n"
        f"      - run: |\n{textwrap.indent(command.strip(), ' ' * 10)}\n"
    )


@dataclass(frozen=True)
class Trigger:
    event: str
    head_sha: str  # where the results attach
    sha: str  # what is checked out: for a pull request, its merge commit
    branch: str
    filtered_branch: str  # what `branches:` filters see
    actor: str
    action: str | None = None
    changed: list[str] | None = None
    pull: Pull | None = None
    payload: dict = field(default_factory=dict)
    days_ago: float = 0

    @property
    def own_branch(self) -> str | None:
        return None if self.pull and self.pull.fork else self.branch


def listed(value) -> list:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _matches(name: str, patterns) -> bool:
    """The last pattern that matches decides."""
    verdict = False
    for pattern in map(str, listed(patterns)):
        parts = re.split(r"(\*\*/|\*\*|\*)", pattern.removeprefix("!"))
        if re.fullmatch("".join(_GLOB.get(part, re.escape(part)) for part in parts), name):
            verdict = not pattern.startswith("!")
    return verdict


def _passes(filters: dict, key: str, names: list[str]) -> bool:
    if key in filters:
        return any(_matches(name, filters[key]) for name in names)
    ignored = filters.get(f"{key}-ignore")
    return not ignored or not all(_matches(name, ignored) for name in names)


@dataclass(frozen=True)
class Workflow:
    path: str
    spec: dict  # empty if the file is broken

    @property
    def id(self) -> int:
        return zlib.crc32(self.path.encode())

    @property
    def name(self) -> str:
        return str(self.spec.get("name", self.path))

    @property
    def events(self) -> dict:
        events = self.spec.get("on", self.spec.get(True))  # YAML reads a bare `on` as true
        return events if isinstance(events, dict) else dict.fromkeys(listed(events))

    def is_called(self, id_or_file: str) -> bool:
        return id_or_file in (str(self.id), self.path.rpartition("/")[2])

    def starts_on(self, trigger: Trigger) -> bool:
        if not self.spec:
            return trigger.event == "push"  # and fails at start-up
        if trigger.event not in (events := self.events):
            return False
        filters = events[trigger.event] if isinstance(events[trigger.event], dict) else {}
        types = listed(filters.get("types")) or _DEFAULT_TYPES.get(trigger.event)
        upstream = trigger.payload.get("workflow_run")
        return (
            (not types or trigger.action in (None, *types))
            and ("tags" not in filters or bool({"branches", "branches-ignore"} & filters.keys()))
            and (not upstream or upstream["name"] in listed(filters.get("workflows")))
            and _passes(filters, "branches", [trigger.filtered_branch])
            and (trigger.changed is None or _passes(filters, "paths", trigger.changed))
        )

    def jobs(self) -> dict[str, dict]:
        """Each after those that it needs."""
        jobs = self.spec["jobs"]
        needs = {key: listed(job.get("needs")) for key, job in jobs.items()}
        return {key: jobs[key] for key in graphlib.TopologicalSorter(needs).static_order()}


def _parse(data: bytes) -> dict:
    try:
        spec = yaml.load(data, yaml.CSafeLoader)
    except yaml.YAMLError:
        return {}
    return spec if isinstance(spec, dict) and isinstance(spec.get("jobs"), dict) else {}


def workflows_at(git: Git, sha: str) -> list[Workflow]:
    entries = git.entry(sha, FOLDER) or ()
    return [
        Workflow(f"{FOLDER}/{entry.name}", _parse(entry.data))
        for entry in entries
        if entry.name.endswith((".yml", ".yaml"))
    ]


def legs(job: dict) -> list[dict]:
    """The job's matrix, one dict of values a leg."""
    axes = dict(job.get("strategy", {}).get("matrix", {}))
    include, exclude = axes.pop("include", []), axes.pop("exclude", [])
    grid = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]
    grid = [leg for leg in grid if leg and not any(no.items() <= leg.items() for no in exclude)]
    added = []
    for extra in include:
        fitting = [leg for leg in grid if all(leg[k] == extra[k] for k in axes if k in extra)]
        for leg in fitting:
            leg.update(extra)
        added += [] if fitting else [extra]
    return grid + added or [{}]


def concurrency(spec: dict, context: dict) -> tuple[str, bool]:
    """The group of a workflow or a job, or "", and whether it cancels what is in progress."""
    setting = spec.get("concurrency")
    setting = setting if isinstance(setting, dict) else {"group": setting}
    group, cancels = (expand(setting.get(key), context) for key in ("group", "cancel-in-progress"))
    return group.lower(), cancels == "true"


def job_name(key: str, job: dict, context: dict) -> str:
    name, leg = str(job.get("name", key)), context["matrix"]
    if leg and "matrix." not in name:
        name += f" ({', '.join(map(text, leg.values()))})"
    return expand(name, context)
