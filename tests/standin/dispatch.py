"""Starting a workflow by hand or by the API, with GitHub's limits on its inputs."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from tests.standin.expressions import text
from tests.standin.state import Refusal, found
from tests.standin.workflows import Trigger, Workflow, workflows_at

if TYPE_CHECKING:
    from tests.standin.repo import Repo
    from tests.standin.runs import Run

EVENT = "workflow_dispatch"
MOST_CHARACTERS = 65_535


def dispatch(repo: Repo, file: str, ref: str, inputs: dict, by: str) -> Run:
    """The file must be on the default branch, but it is the copy on `ref` that runs."""
    found(_workflow(repo, repo.tip(repo.default_branch), file))
    if repo.ci.dispatch_barred:
        raise Refusal(403, "This actor or event is not allowed to trigger the workflow")
    branch = ref.removeprefix("refs/heads/")
    if not (sha := repo.branches.get(branch)):
        raise Refusal(422, f"No ref found for: {ref}")
    workflow = _workflow(repo, sha, file)
    if not workflow or EVENT not in workflow.events:
        raise Refusal(422, f"Workflow does not have '{EVENT}' trigger")
    declared = (workflow.events[EVENT] or {}).get("inputs") or {}
    payload = {"ref": f"refs/heads/{branch}", "inputs": _checked(repo, declared, inputs)}
    return repo.ci.begin(workflow, Trigger(EVENT, sha, sha, branch, branch, by, payload=payload))


def _workflow(repo: Repo, sha: str, file: str) -> Workflow | None:
    return next((each for each in workflows_at(repo.git, sha) if each.is_called(file)), None)


def _checked(repo: Repo, declared: dict, given: dict) -> dict[str, str]:
    most = 10 if repo.ci.enterprise_server else 25
    if max(len(declared), len(given)) > most:
        raise Refusal(422, f"No more than {most} inputs are allowed")
    if unknown := sorted(given.keys() - declared.keys()):
        raise Refusal(422, f"Unexpected inputs provided: {json.dumps(unknown)}")
    if len(json.dumps(given, separators=(",", ":"), ensure_ascii=False)) > MOST_CHARACTERS:
        raise Refusal(422, "inputs are too large.")
    values = {}
    for name, spec in declared.items():
        values[name] = text(given.get(name, (spec or {}).get("default")))
        if (spec or {}).get("required") and not values[name]:
            raise Refusal(422, f"Required input '{name}' not provided")
    return values
