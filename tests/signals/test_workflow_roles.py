"""What a workflow's structure says of a job: its role, its folder and its concurrency groups."""

import random

import pytest
import yaml

from bot.domain.command import COMMAND_WORKFLOW
from bot.domain.facts import Role
from bot.signals.workflows import (
    Start,
    deployments_started,
    folder_of,
    groups_joined,
    parse_workflows,
    role_of,
)

CHECKOUT = {"uses": "actions/checkout@v4"}
TITLE = {"TITLE": "${{ github.event.pull_request.title }}"}
LABELS = "contains(github.event.pull_request.labels.*.name, 'slow')"
EDITS = {"pull_request": {"types": ["opened", "edited", "synchronize"]}}
LABELLED = {"pull_request": {"types": ["labeled", "opened", "synchronize"]}}
LAST = {"needs": ["test"], "if": "always()"}


def workflow(*steps, on="pull_request", top=None, **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    text = yaml.safe_dump(
        {"name": "CI", "on": on, "jobs": {"it": {"steps": steps, **job}}, **(top or {})},
        sort_keys=False,
    )
    return parse_workflows({".github/workflows/ci.yml": text.encode()})[0]


def role(found, step=""):
    return role_of(found, "it", found.triggers[0].event, step)


@pytest.mark.parametrize(
    "found",
    [
        workflow({"uses": "re-actors/alls-green@release/v1"}, **LAST),
        workflow(CHECKOUT, "jq -e 'all(.result == 1)' <<< '${{ toJSON(needs) }}'", **LAST),
        workflow({"if": "contains(needs.*.result, 'failure')", "run": "exit 1"}, needs="test"),
        workflow('[ "$R" = success ]', env={"R": "${{ needs.test.result }}"}, **LAST),
        workflow("echo 'Some job failed; see above' >&2\nfalse", **LAST | {"if": "failure()"}),
        workflow({"run": "python gate.py", "env": {"NEEDS": "${{ toJson(needs) }}"}}, **LAST),
        workflow({"uses": "upsidr/merge-gatekeeper@v1"}),
    ],
)
def test_a_job_that_only_sums_up_others_is_a_gate(found):
    assert role(found) is Role.GATE


@pytest.mark.parametrize(
    "found",
    [
        workflow({"uses": "amannn/action-semantic-pull-request@v5"}, on="pull_request_target"),
        workflow(CHECKOUT, {"uses": "mheap/github-action-required-labels@v5"}),
        workflow(CHECKOUT, {"run": 'echo "$TITLE" | grep -E "^(fix|feat)"', "env": TITLE}),
        workflow(CHECKOUT, {"run": "python check.py", "env": TITLE}, on=EDITS),
        workflow({"uses": "someone/rules@v1"}, on=EDITS),
        workflow({"if": f"!{LABELS}", "run": "echo No.; exit 1"}),
        workflow({"uses": "actions/github-script@v7"}, on="pull_request_target"),
    ],
)
def test_a_job_that_only_reads_the_pull_request_is_paperwork(found):
    assert role(found) is Role.PAPERWORK


@pytest.mark.parametrize(
    "found",
    [
        workflow(CHECKOUT, "pytest", **LAST),
        workflow(CHECKOUT, {"run": "pytest", "if": "needs.test.result == 'success'"}, **LAST),
        workflow(CHECKOUT, 'echo "$(./check)"; exit 1', **LAST),
        workflow(CHECKOUT, "test -e LICENSE || exit 1", **LAST),
        workflow(CHECKOUT, "echo start && X=1 make check", **LAST),
        workflow(CHECKOUT, "pytest", env={"R": "${{ needs.test.result }}"}, **LAST),
        workflow(CHECKOUT, {"uses": "cypress-io/github-action@v6", "env": TITLE}),
        workflow(CHECKOUT, {"run": "pytest", "env": {"S": f"${{{{ {LABELS} }}}}"}}, on=LABELLED),
        workflow(CHECKOUT, "cargo test", on=LABELLED, **{"if": LABELS}),
        workflow(CHECKOUT, "pytest", on=EDITS),
        workflow(CHECKOUT, "grep '#${{ github.event.number }}' CHANGES.md", on=LABELLED),
        workflow({"uses": "google/oss-fuzz/infra/cifuzz/actions/run_fuzzers@master"}),
        workflow({"uses": "acme/run-the-suite@v1"}, on="pull_request_target"),
        workflow({"uses": "label/test-action@v1"}),
        workflow(CHECKOUT, "make e2e", on={"workflow_run": {"workflows": ["Build"]}}),
    ],
)
def test_a_job_that_may_test_the_code_is_never_anything_else(found):
    assert role(found) is Role.CODE


def test_in_a_job_that_does_several_things_the_failed_step_decides():
    guard = {"if": "needs.test.result != 'success'", "run": "exit 1"}
    title = {"uses": "amannn/action-semantic-pull-request@v5"}
    found = workflow(CHECKOUT, guard, title, {"name": "Cover", "run": "coverage report"}, **LAST)

    failed = ("Run exit 1", f"Run {title['uses']}", "Run coverage report", "")
    assert [role(found, step) for step in failed] == [Role.GATE, Role.PAPERWORK, *[Role.CODE] * 2]


def test_a_chained_job_that_publishes_results_is_a_reporter():
    on = {"workflow_run": {"workflows": ["CI"]}}
    assert role(workflow(CHECKOUT, {"uses": "dorny/test-reporter@v1"}, on=on)) is Role.REPORTER


def test_no_script_is_taken_for_a_gate_once_it_calls_a_program():
    chance = random.Random(1)
    idle = ["echo 'a; b'", 'echo "c && d"', "exit 1", "set -e", "echo ${{ github.sha }} >&2"]
    joins = ["\n", "; ", " && ", " || ", " | ", " \\\n && ", " # note\n"]
    for _ in range(200):
        parts = chance.choices(idle, k=4)
        parts.insert(
            chance.randrange(5), chance.choice(["pytest", "(make)", "A=1 ./t", "! go vet"])
        )
        script = "".join(part + chance.choice(joins) for part in parts) + "exit 1"
        assert role(workflow(script, **LAST)) is Role.CODE, script


def in_folder(folder):
    return {"run": "make", "working-directory": folder}


def by_default(folder):
    return {"defaults": {"run": {"working-directory": folder}}}


ROWS = {"matrix": {"include": [{"n": "Blog", "at": "apps/blog"}, {"n": "Shop", "at": "apps/shop"}]}}


@pytest.mark.parametrize(
    ("found", "shown"),
    [
        (workflow(in_folder("./apps/shop/"), **by_default("apps/blog")), "it"),
        (workflow("make", top=by_default("apps/blog"), **by_default("apps/shop")), "it"),
        (workflow("make", top=by_default("${{ env.AT }}") | {"env": {"AT": "apps/shop"}}), "it"),
        (workflow(in_folder("${{ github.workspace }}/apps/shop")), "it"),
        (workflow(CHECKOUT | {"with": {"path": "src"}}, in_folder("src/apps/shop")), "it"),
        (workflow({"uses": "a/lint@v1", "with": {"working-directory": "apps/shop"}}), "it"),
        (workflow(in_folder("apps/${{ matrix.app }}")), "it (ubuntu, shop)"),
        (
            workflow(in_folder("${{ matrix.at }}"), name="On ${{ matrix.n }}", strategy=ROWS),
            "On Shop",
        ),
    ],
)
def test_a_steps_folder_is_found_however_it_is_set(found, shown):
    (job,) = found.jobs_shown_as(shown)
    assert folder_of(job, job.steps[-1], shown, ["apps/blog/a", "apps/shop/a"]) == "apps/shop"


def test_a_folder_that_cannot_be_told_is_not_guessed():
    (job,) = workflow(in_folder("${{ matrix.app }}")).jobs
    assert folder_of(job, job.steps[0], "it (blog, shop)", ["blog/a", "shop/a"]) == ""


def groups(found, event, branch, number):
    start = Start(event, branch, f"sha{number}", number, 1, "main")
    return {group.name for group in groups_joined(found, start)}


@pytest.mark.parametrize(
    ("group", "two_pushes", "two_pulls"),
    [
        ("CI", True, True),
        ("${{ github.workflow }}-${{ github.ref }}", True, False),
        ("${{ github.head_ref || github.run_id }}", False, False),
        ("${{ github.event.pull_request.number || github.sha }}", False, False),
        ("${{ github.event.number || github.ref }}-${{ matrix.os }}", True, False),
        ("${{ github.ref == 'refs/heads/main' && github.sha || github.ref }}", False, False),
        ("${{ vars.UNKNOWN }}", True, True),
    ],
)
def test_two_runs_share_a_group_unless_its_name_tells_them_apart(group, two_pushes, two_pulls):
    for found in (workflow(top={"concurrency": group}), workflow(concurrency={"group": group})):
        pushes = groups(found, "push", "main", 1) == groups(found, "push", "main", 2)
        pulls = groups(found, "pull_request", "a", 1) == groups(found, "pull_request", "b", 2)
        assert (pushes, pulls) == (two_pushes, two_pulls)


@pytest.mark.parametrize(
    ("step", "deploys"),
    [
        ({"uses": "release-drafter/release-drafter/autolabeler@v7"}, False),
        ({"uses": "release-drafter/release-drafter@v6"}, False),
        ({"uses": "someone/release-label-action@v1"}, False),
        ({"uses": "release-drafter/release-drafter@v6", "with": {"publish": "true"}}, True),
    ],
)
def test_a_labeller_is_no_deployment(step, deploys):
    assert bool(deployments_started([workflow(step)], "chronos/a", "main", ["a"])) == deploys


def test_the_workflow_that_runs_commands_for_chronos_is_not_ci():
    assert parse_workflows({COMMAND_WORKFLOW: b"on: workflow_dispatch\njobs: {run: {}}"}) == ()
