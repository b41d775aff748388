"""A workflow's `on:` filters, and what its conditions can know about the event."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.signals.workflows.conditions import Facts

PULL_EVENTS = ("pull_request", "pull_request_target")
_PATTERN_PART = re.compile(r"(\\.|\*\*/?|\[[\w-]+\]|.)([?+]?)")
_NO_RELEASE: Facts = {"github.event.release.": "", "github.event.inputs.": ""}


@dataclass(frozen=True)
class Trigger:
    """One event under `on:`. An `-ignore` list is held as "**" followed by its negations."""

    event: str
    branches: tuple[str, ...] = ("**",)
    paths: tuple[str, ...] | None = None
    types: tuple[str, ...] = ()
    workflows: tuple[str, ...] = ()

    def takes_branch(self, branch: str) -> bool:
        return selects(self.branches, branch)

    def takes_paths(self, changed: Collection[str]) -> bool:
        return self.paths is None or any(selects(self.paths, path) for path in changed)

    def takes_workflow(self, name: str) -> bool:
        return name in self.workflows or selects(self.workflows, name)

    def takes_drafts(self) -> bool:
        return not self.types or not {"opened", "synchronize"}.isdisjoint(self.types)


def selects(patterns: Sequence[str], name: str) -> bool:
    """GitHub's filter patterns: the last one that matches decides, and "!" negates."""
    for pattern in reversed(patterns):
        if _matches(pattern.removeprefix("!"), name):
            return not pattern.startswith("!")
    return False


def _matches(pattern: str, name: str) -> bool:
    # Tracks every place that the pattern can have reached: one big regex could backtrack for ever.
    places = {0}
    for part, repeat in _PATTERN_PART.findall(pattern):
        steps = {end for start in places for end in _ends(part, name, start)}
        while repeat == "+" and (more := {e for s in steps for e in _ends(part, name, s)} - steps):
            steps |= more
        places = steps | places if repeat == "?" else steps
        if not places:
            return False
    return len(name) in places


def _ends(part: str, name: str, start: int) -> Iterable[int]:
    if part == "*":
        return range(start, f"{name}/".index("/", start) + 1)
    if part == "**":
        return range(start, len(name) + 1)
    if part == "**/":
        return [start, *(at + 1 for at in range(start, len(name)) if name[at] == "/")]
    letter = name[start : start + 1]
    fits = fnmatchcase(letter, part) if len(part) > 2 else letter == part[-1]
    return [start + 1] if fits else []


def push_facts(branch: str, event: str = "push") -> Facts:
    return {
        **_NO_RELEASE,
        "github.event_name": event,
        "github.ref": f"refs/heads/{branch}",
        "github.ref_name": branch,
        "github.ref_type": "branch",
        "github.head_ref": "",
        "github.base_ref": "",
        "github.event.ref": f"refs/heads/{branch}" if event == "push" else branch,
        "github.event.ref_type": "branch" if event == "create" else "",
        "github.event.action": "",
        "github.event.pull_request.": "",
    }


def pull_facts(branch: str) -> Facts:
    """What holds for any open pull request from the branch."""
    return {
        **_NO_RELEASE,
        "github.event_name": "pull_request",
        "github.ref": "refs/pull/0/merge",
        "github.ref_name": "0/merge",
        "github.ref_type": "branch",
        "github.head_ref": branch,
        "github.event.ref": "",
        "github.event.pull_request.head.ref": branch,
        "github.event.pull_request.merged": False,
    }


def draft_facts(branch: str, base: str, event: str, action: str) -> Facts:
    facts = {
        **pull_facts(branch),
        "github.event_name": event,
        "github.base_ref": base,
        "github.event.action": action,
        "github.event.pull_request.base.ref": base,
        "github.event.pull_request.head.repo.fork": False,
    }
    if event == "pull_request_target":  # it runs on the base or the default branch
        del facts["github.ref"], facts["github.ref_name"]
    return facts


def chained_facts(branch: str, cause: str) -> Facts:
    return {
        **_NO_RELEASE,
        "github.event_name": "workflow_run",
        "github.ref_type": "branch",
        "github.event.pull_request.": "",
        "github.event.workflow_run.head_branch": branch,
        "github.event.workflow_run.event": cause,
    }
