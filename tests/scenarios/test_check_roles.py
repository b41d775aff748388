"""Red checks that are no failure of the code, and runs that GitHub lists oddly."""

import pytest
import yaml

from bot.ci import sampling
from bot.domain.case import Outcome
from bot.domain.facts import Role, State
from bot.domain.failure import Failure
from bot.store import codec
from tests.scenarios.calculator import FILES, TEST, breaks_division, the_fix
from tests.scenarios.world import status_of

CI, OTHER = ".github/workflows/ci.yml", ".github/workflows/other.yml"
ON = {"push": {"branches": ["main"]}, "pull_request": {}}
HARMLESS = {"NOTES.md": "Nothing much.\n"}
GATE = {
    "needs": ["test"],
    "if": "always()",
    "steps": [{"run": "[ ${{ needs.test.result }} = success ] || { echo Error: no; exit 1; }"}],
}


def flow(jobs, name="CI", on=ON, **more):
    return yaml.safe_dump({"name": name, "on": on, "jobs": jobs, **more}, sort_keys=False)


def job(*steps, **more):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {"steps": [{"uses": "actions/checkout@v4"}, *steps], **more}


def fixed_main(world, repo):
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()
    return red


def test_a_gate_that_fails_in_a_cancelled_run_opens_no_case(world):
    jobs = {"test": job("test ! -e NOTES.md || sleep 600"), "all": GATE}
    repo = world.repo(files=FILES | {CI: flow(jobs)}, test=None)
    [run] = repo.runs(repo.push("main", HARMLESS))
    world.github.wait_for(lambda: run.jobs)
    run.cancel()
    world.settle()

    assert [each.conclusion for each in run.jobs] == ["cancelled", "failure"]
    assert (world.cases, run.attempt) == ([], 1)


def test_a_gate_is_not_a_target_beside_the_job_that_it_sums_up(world):
    repo = world.repo(files=FILES | {CI: flow({"test": job(TEST), "all": GATE})}, test=None)
    fixed_main(world, repo)

    roles = {check.name: check.role for check in world.case.facts.base.red}
    assert roles == {"CI / all": Role.GATE, "CI / test": Role.CODE}
    assert [check.name for check in world.case.targets] == ["CI / test"]
    assert world.case.outcome is Outcome.FIXED


def test_a_chained_run_counts_only_where_a_push_to_the_branch_set_it_off(world):
    step = {"if": "github.event.workflow_run.head_commit.message != 'Start the project'"}
    after = job(step | {"run": "echo 'Error: the report is bad'; exit 1"})
    chained = flow({"after": after}, "After", {"workflow_run": {"workflows": ["CI"]}})
    repo = world.repo(files=FILES | {OTHER: chained}, mode="comment")
    repo.open_pull("theirs", HARMLESS, fork=True, by="stranger")
    repo.open_pull("ours", HARMLESS, by="maintainer")
    world.settle()
    assert [run.conclusion for run in repo.runs() if run.name == "After"].count("failure") == 2
    assert world.cases == []

    pushed = repo.push("main", HARMLESS)
    world.settle()
    assert "the report is bad" in status_of(repo, pushed)


def test_paperwork_is_known_by_its_shape_whatever_it_prints(world):
    step = {"env": {"T": "${{ github.event.pull_request.title }}"}, "run": "echo Error: 7; exit 1"}
    rules = flow({"house-rules": {"steps": [step]}}, "Rules", "pull_request_target")
    repo = world.repo(files=FILES | {OTHER: rules})
    fixed_main(world, repo)

    assert [run.conclusion for run in repo.drafts[0].runs] == ["success", "failure"]
    assert (world.case.outcome, len(world.model.requests)) == (Outcome.FIXED, 1)


def test_an_environment_that_awaits_a_person_blocks_no_proof(world):
    preview = job("true", environment="preview", **{"if": "github.event_name != 'push'"})
    files = FILES | {OTHER: flow({"preview": preview}, "Preview")}
    repo = world.repo(files=files, allow_deployments=["preview"])
    repo.ci.protected_environments = {"preview"}
    red = fixed_main(world, repo)

    assert [run.status for run in repo.drafts[0].runs] == ["completed", "waiting"]
    assert world.case.outcome is Outcome.FIXED
    assert "preview" in status_of(repo, red)


def test_a_cancelled_twin_with_the_higher_id_does_not_hide_the_proof(world, monkeypatch):
    repo = world.repo()
    queue = repo.ci.queue

    def with_a_twin(run):
        queue(run)
        if run.event == "pull_request" and len(repo.runs(run.head_sha)) == 1:
            repo.ci.begin(run.workflow, run.trigger).cancel()

    monkeypatch.setattr(repo.ci, "queue", with_a_twin)
    fixed_main(world, repo)

    assert [run.conclusion for run in repo.drafts[0].runs] == ["success", "cancelled"]
    assert world.case.outcome is Outcome.FIXED


def test_a_run_that_the_list_lacks_is_found_through_its_jobs(world):
    repo = world.repo()
    repo.ci.lagging = lambda run: run.head_branch != "main"
    fixed_main(world, repo)

    assert world.case.outcome is Outcome.FIXED


def test_a_check_that_an_action_posts_is_the_same_in_whichever_suite(world, monkeypatch):
    first = flow({"label": job("true")}, "Another", "pull_request")
    repo = world.repo(files=FILES | {".github/workflows/a.yml": first}, test="true")
    run_job = repo.ci._run_job

    def posting(check, spec, context):
        if check.run.name == "CI":
            is_red = "//" in repo.read(check.head_sha, "calculator/divide.py")
            said = "calculator/divide.py:2: error: it rounds down" if is_red else "All is well."
            repo.ci.post_check(check.head_sha, "review", "failure" if is_red else "success", said)
        return run_job(check, spec, context)

    monkeypatch.setattr(repo.ci, "_run_job", posting)
    fixed_main(world, repo)

    assert [run.name for run in repo.drafts[0].runs] == ["Another", "CI"]
    assert [check.name for check in world.case.targets] == ["review"]
    assert world.case.outcome is Outcome.FIXED


@pytest.mark.parametrize("cancels", [True, False])
def test_no_rerun_cancels_or_evicts_the_run_of_a_newer_commit(world, cancels):
    group = {"group": "ci-${{ github.ref }}", "cancel-in-progress": cancels}
    repo = world.repo(files=FILES | {CI: flow({"test": job(TEST)}, concurrency=group)}, test=None)
    world.stop()
    world.github.webhook_url = ""
    [old] = repo.runs(repo.push("main", breaks_division))
    world.github.settle()
    repo.ci.pause()
    newer = [repo.runs(repo.push("main", {"NOTES.md": word}))[0] for word in "ab"][-1]
    world.start()
    repo.ci._announce(old, "completed")
    world.settle()

    assert [check.rerun_cancels for check in world.case.targets] == [True]
    assert (old.attempt, newer.conclusion) == (1, None)


@pytest.mark.parametrize("nightly_file", [CI, OTHER])
def test_a_commit_that_passed_is_not_blamed_for_a_new_release(world, nightly_file):
    world.start(openai_base_url="")
    steps = job('echo "Successfully installed decimals-${V:-3.0}"', f"{TEST} && python -BS uses.py")
    files = {"uses.py": "import os\nassert 'V' not in os.environ, 'round() is gone'\n"}
    nightly = {"schedule": [{"cron": "0 0 * * *"}]}
    files[OTHER] = flow({"test": steps}, "Nightly", nightly if nightly_file == OTHER else "release")
    files[CI] = flow({"test": steps}, on=ON | (nightly if nightly_file == CI else {}))
    repo = world.repo(files=FILES | files, test=None)
    repo.ci.env["V"] = "4.0"
    repo.ci.schedule()
    world.settle()

    said = status_of(repo, repo.tip("main"))
    assert "This commit passed before" in said
    assert "decimals from 3.0 to 4.0" in said
    assert (world.case.diagnosis.suspects, repo.drafts) == ((), [])


def test_a_test_that_failed_on_the_commit_before_is_known_to_be_steady(world):
    repo = world.repo(mode="comment")
    repo.push("main", breaks_division)
    world.settle()
    assert world.case.diagnosis.failed_before == ()
    repo.push("main", HARMLESS)
    world.settle()

    assert world.case.diagnosis.failed_before == world.case.failing_tests != ()


def test_every_failed_job_has_its_command_and_folder(world):
    def steps(folder):
        return [{"run": "sh check.sh", "working-directory": each} for each in ("good", folder)]

    matrix = {"matrix": {"package": ["blog", "shop"]}}
    jobs = {"check": job(*steps("packages/${{ matrix.package }}"), strategy=matrix)}
    files = {f"packages/{p}/check.sh": f"echo Error: {p}; exit 1" for p in ("blog", "shop")}
    repo = world.repo(
        files=files | {"good/check.sh": "", CI: flow(jobs)}, test=None, mode="comment"
    )

    stored = [
        world.with_store(lambda store, check=check: store.note(repo.id, f"failure:{check.id}"))
        for check in world.case.targets
    ]
    assert [(each.command, each.folder) for each in (codec.loads(Failure, s) for s in stored)] == [
        ("sh check.sh", "packages/blog"),
        ("sh check.sh", "packages/shop"),
    ]


def test_a_job_that_passes_with_its_failed_step_skipped_proves_nothing(world):
    on_push_only = {"name": "Tests", "run": TEST, "if": "github.event_name == 'push'"}
    repo = world.repo(files=FILES | {CI: flow({"test": job(on_push_only)})}, test=None)
    red = fixed_main(world, repo)

    assert world.case.outcome is not Outcome.FIXED
    assert "passed without running" in status_of(repo, red)


def test_three_hundred_red_jobs_cost_a_bounded_number_of_calls(world, monkeypatch):
    legs = {"strategy": {"matrix": {"shard": list(range(299))}}}
    jobs = {"test": legs, "types": {}}
    repo = world.repo(files=FILES | {CI: flow(jobs, on="pull_request")}, test=None, mode="comment")

    def fail(check, spec, context):
        check.log = f"calculator/divide.py:2: error: wrong for {check.key}\n"
        return "failure"

    monkeypatch.setattr(repo.ci, "_run_job", fail)
    world.github.webhook_url = ""
    pull = repo.open_pull("rounding", breaks_division)
    world.github.settle()
    world.github.webhook_url = f"{world.url}/webhook"
    repo.ci._announce(pull.runs[0], "completed")
    world.settle()

    logs = [call for call in world.github.calls if call.path.endswith("/logs")]
    assert len(logs) <= sampling.MOST_READ
    assert [check.state for check in world.case.targets] == [State.FAILED] * 300
    assert "wrong for types" in world.case.failure.excerpt


def test_no_push_cancels_a_run_whose_group_is_a_constant(world):
    one_at_a_time = {"group": "docs", "cancel-in-progress": True}
    docs = flow({"docs": job("test ! -e NOTES.md || sleep 600")}, "Docs", "pull_request")
    repo = world.repo(files=FILES | {OTHER: docs + yaml.safe_dump({"concurrency": one_at_a_time})})
    theirs = repo.open_pull("notes", HARMLESS).runs[-1]
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.github.wait_for(lambda: any(c.facts and c.facts.push_cancels for c in world.cases))
    assert (theirs.status, repo.drafts) == ("in_progress", [])
