"""What a draft's run cannot show: steps that depend on the event, and jobs that miss the patch."""

import pytest
import yaml

from bot.ci.proof import without_namesakes, without_tests_of_the_base
from bot.domain.facts import Check, Role, State, Status
from bot.signals.workflows import Occasion, parse_workflows, what_differs
from tests.signals.test_workflow_roles import CHECKOUT, role, workflow

PUSH, NIGHT = Occasion("push", "main"), Occasion("schedule", "main")
PULL = Occasion("pull_request", "feature", "main")
DRAFT = Occasion("pull_request", "chronos/fix", "main", is_draft=True)
ON_MAIN = "${{ github.ref == 'refs/heads/main' }}"
CHANGED = {"id": "changed", "uses": "tj-actions/changed-files@v45"}


def named(run="pytest", **more):
    return {"name": "Test", "run": run, **more}


def differs(found, red=PUSH, job="it"):
    return what_differs(found, job, "Test", "", red, DRAFT)


def test_the_clause_names_the_occasion_the_step_and_what_it_reads():
    found = workflow(
        named("lint ${{ github.event_name == 'pull_request' && '--exit-zero' || '' }}")
    )
    assert differs(found) == (
        "that it passes on a push, since the step `Test` reads `github.event_name`."
    )
    assert differs(found, PULL) == ""
    assert what_differs(found, "it", "Run lint", "lint", PUSH, DRAFT) == differs(found)


@pytest.mark.parametrize(
    ("found", "red", "read"),
    [
        (workflow(named('if [ "$GITHUB_EVENT_NAME" = push ]; then all; fi')), PUSH, "event_name"),
        (workflow(named(), env={"SLOW": ON_MAIN}), PUSH, "github.ref"),
        (workflow(named(), top={"env": {"SLOW": ON_MAIN}}), NIGHT, "github.ref"),
        (workflow(named('[ -n "${{ github.base_ref }}" ] && few')), PUSH, "base_ref"),
        (workflow(named(env={"D": "${{ github.event.pull_request.draft }}"})), PULL, "draft"),
        (
            workflow(named("case $B in main) all;; esac", env={"B": "${{ github.ref_name }}"})),
            PUSH,
            "ref_name",
        ),
        (workflow({"name": "Test", "uses": "a/b@1", "with": {"all": ON_MAIN}}), PUSH, "ref"),
        (workflow(named("pytest $(git diff --name-only HEAD^ HEAD)")), PUSH, "files changed"),
        (workflow(named("npx nx affected -t test")), PUSH, "files changed"),
        (workflow(CHANGED, named("lint ${{ steps.changed.outputs.all }}")), PUSH, "files changed"),
        (workflow(f'echo "ALL={ON_MAIN}" >> $GITHUB_ENV', named("check $ALL")), PUSH, "github.ref"),
        (
            workflow(named(env={"ALL": "${{ github.event_name == 'schedule' }}"})),
            NIGHT,
            "event_name",
        ),
    ],
)
def test_a_step_that_depends_on_what_started_the_run_is_not_proved(found, red, read):
    assert read in differs(found, red)


@pytest.mark.parametrize(
    ("found", "red"),
    [
        (workflow(named(), env={"SLOW": ON_MAIN}), PULL),
        (workflow(named(env={"ALL": "${{ github.event_name == 'schedule' }}"})), PUSH),
        (workflow(named('if [ "$GITHUB_EVENT_NAME" = schedule ]; then all; fi')), PUSH),
        (workflow(named(env={"BRANCH": "${{ github.head_ref || github.ref_name }}"})), PUSH),
        (workflow(named(env={"PR": "${{ github.event.pull_request.number }}"})), PUSH),
        (workflow(named(env={"T": "${{ github.ref == 'refs/heads/main' && secrets.T }}"})), PUSH),
        (workflow(named(), env={"SAVE_CACHE": ON_MAIN, "UPLOAD_REPORT": ON_MAIN}), PUSH),
        (workflow(named("pytest ${{ github.event_name == 'push' && '--cov' || '' }}")), PUSH),
        (workflow(named('echo "On $GITHUB_EVENT_NAME"\npytest')), PUSH),
        (workflow(named("format && git diff --exit-code HEAD")), PUSH),
        (workflow(named("pytest $(git diff --name-only origin/main)")), PULL),
        (workflow(named("check --base ${{ github.event.pull_request.base.sha }}")), PULL),
        (
            workflow(
                named(env={"S": "${{ contains(github.event.pull_request.labels.*.name, 'x') }}"})
            ),
            PULL,
        ),
        (workflow({"run": "deploy", "env": {"LIVE": ON_MAIN}}, named()), PUSH),
    ],
)
def test_a_step_that_does_the_same_on_a_draft_is_proved(found, red):
    assert differs(found, red) == ""


def test_a_difference_is_followed_through_another_job_and_a_reusable_workflow():
    plan = {"outputs": {"all": ON_MAIN}, "steps": [{"run": "true"}]}
    call = {"uses": "./.github/workflows/b.yml", "with": {"all": "${{ needs.plan.outputs.all }}"}}
    inner = {"it": {"steps": [named("check --all=${{ inputs.all }}")]}}
    files = {
        ".github/workflows/a.yml": {"on": "push", "jobs": {"plan": plan, "call": call}},
        ".github/workflows/b.yml": {"on": "workflow_call", "jobs": inner},
    }
    found, _ = parse_workflows({path: yaml.dump(each).encode() for path, each in files.items()})
    assert "github.ref" in differs(found, job="call / it")
    assert differs(found, PULL, job="call / it") == ""


@pytest.mark.parametrize(
    ("steps", "only_the_base"),
    [
        ([CHECKOUT], True),
        ([CHECKOUT | {"with": {"ref": "${{ github.event.pull_request.base.sha }}"}}], True),
        ([CHECKOUT | {"with": {"ref": "${{ github.event.pull_request.head.sha }}"}}], False),
        ([CHECKOUT | {"with": {"ref": "${{ github.head_ref }}"}}], False),
        ([CHECKOUT | {"with": {"ref": "${{ needs.plan.outputs.sha }}"}}], False),
        ([CHECKOUT, "gh pr checkout $NUMBER"], False),
        ([], False),
    ],
)
def test_a_checkout_takes_the_base_unless_it_is_given_the_head(steps, only_the_base):
    found = workflow(*steps, "pytest", on="pull_request_target")
    assert found.checks_out_only_the_base("it") is only_the_base


def test_a_job_that_tested_the_base_says_nothing_of_a_patch():
    blind = {"run_id": 1, "event": "pull_request_target", "runs_on_drafts": False}
    title = Check("title", State.FAILED, role=Role.PAPERWORK, **blind)
    gate = Check("all", State.FAILED, run_id=1, role=Role.GATE)
    checks = (Check("a", State.FAILED, **blind), Check("b", State.PASSED, **blind), gate, title)
    assert without_tests_of_the_base(Status("", checks)).checks == (title,)


@pytest.mark.parametrize(
    ("failed_in", "counts"), [("ci.yml", False), ("skip.yml", True), ("", True)]
)
def test_a_pass_counts_only_in_the_workflow_file_that_failed(failed_in, counts):
    target = Check("CI / test", State.FAILED, workflow=failed_in)
    status = Status("", (Check("CI / test", State.PASSED, workflow="skip.yml"),))
    assert without_namesakes([target], status).passed(("CI / test",)) is counts


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (
            'case "${{ github.head_ref }}" in feat/*|fix/*) ;;\n*) echo no; exit 1;;\nesac',
            Role.PAPERWORK,
        ),
        ('[[ "$GITHUB_HEAD_REF" =~ ^(feat|fix)/ ]] || exit 1', Role.PAPERWORK),
        (
            {"run": 'echo "$B" | grep -E "^fix/"', "env": {"B": "${{ github.head_ref }}"}},
            Role.PAPERWORK,
        ),
        ({"uses": "deepakputhraya/action-branch-name@master"}, Role.PAPERWORK),
        ('case "$GITHUB_HEAD_REF" in docs/*) ;;\n*) pytest;;\nesac', Role.CODE),
        ('grep -q "$GITHUB_REF_NAME" CHANGES.md', Role.CODE),
        ('[ -f "notes/$GITHUB_HEAD_REF.md" ]', Role.CODE),
    ],
)
def test_a_check_on_the_branchs_name_is_paperwork(step, expected):
    assert role(workflow(CHECKOUT, step)) is expected
