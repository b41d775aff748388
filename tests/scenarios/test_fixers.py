"""With no model, the App has a repository's own tools mend its everyday failures."""

import subprocess

import pytest

from bot.domain.case import Outcome
from bot.domain.command import COMMAND_WORKFLOW
from bot.effects import dispatch
from bot.fixers.workflow import workflow_text
from tests.faults.fleet import a_fleet
from tests.fixers import projects
from tests.fixers.finding import files_of
from tests.fixers.programs import path_with
from tests.scenarios.world import status_of
from tests.standin import workflow

CI = ".github/workflows/ci.yml"
DISPATCH = "POST .*/dispatches"


def initialised(files, check):
    """The files with their CI, and the workflow that `chronos init` writes for them."""
    files = files | {CI: workflow(check)}
    return files | {COMMAND_WORKFLOW: workflow_text(files_of(files))}


def dispatched(repo):
    return [run for run in repo.runs() if run.event == "workflow_dispatch"]


def with_a_lock_file(files, folder):
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    subprocess.run(["uv", "lock", "--quiet", "--offline"], cwd=folder, check=True)
    return files | {"uv.lock": (folder / "uv.lock").read_text()}


@pytest.mark.parametrize(
    ("program", "files", "check", "change", "mended"),
    [
        (
            "prettier",
            projects.MONOREPO,
            "npm run format:check --workspace web",
            projects.adds_messy_code,
            "packages/web/src/app.js",
        ),
        ("pre-commit", projects.HOOKED, "pre-commit run -a", projects.skips_the_hook, "app.py"),
        ("uv", projects.LOCKED, "uv lock --check --offline", projects.adds_a_dependency, "uv.lock"),
        ("sh", projects.GENERATED, projects.GENERATE, projects.changes_the_schema, "colours.py"),
    ],
    ids=["prettier", "pre-commit", "uv.lock", "generated"],
)
def test_chronos_serve_ends_in_a_green_draft(
    redis_url, tmp_path, monkeypatch, program, files, check, change, mended
):
    monkeypatch.setenv("PATH", path_with(program))
    files = with_a_lock_file(files, tmp_path) if program == "uv" else files
    with a_fleet() as fleet:
        fleet.use_redis(redis_url)
        fleet.listen(OPENAI_BASE_URL="")
        repo = fleet.repo(files=initialised(files, check), test=None)
        repo.push("main", change)
        (case,) = fleet.wait_for(lambda: [case for case in fleet.cases if case.outcome])
        fleet.settle()

        assert case.outcome is Outcome.FIXED, case.reason
        (draft,) = repo.drafts
        assert list(draft.changed_files) == [mended]
        assert [run.conclusion for run in repo.runs(draft.head_sha)] == ["success"]
        assert (len(dispatched(repo)), len(fleet.cases)) == (1, 1)
        reruns = sum(run.attempt - 1 for run in repo.runs())
        assert case.ci_runs - reruns == 2, "the command and the proof are each a CI run"
        assert set(repo.branches) == {"main", draft.head}


@pytest.fixture
def stale(world):
    """Gives a repository whose generated file the next push leaves stale."""
    world.start(openai_base_url="")

    def repo(edit=lambda text: text, **policy):
        files = initialised(projects.GENERATED, projects.GENERATE)
        files[COMMAND_WORKFLOW] = edit(files[COMMAND_WORKFLOW])
        return world.repo(files=files, test=None, **{"ci_start_minutes": 2} | policy)

    return repo


def all_that_was_said(repo):
    return "\n".join(each.body for each in (*repo.bot_comments, *repo.issues))


def test_the_generated_workflow_runs_under_act_on_top_of_a_patch(world, monkeypatch):
    monkeypatch.setenv("PATH", path_with("act"))
    world.start(openai_base_url="")
    check = f"ruff format --diff app.py\n{projects.GENERATE}"
    repo = world.repo(files=initialised(projects.GENERATED | projects.HOOKED, check), test=None)

    def only_for_this_run():
        repo.ci.use_act = True

    def not_for_the_proof():
        repo.ci.use_act = False

    world.github.faults.before(DISPATCH, only_for_this_run)
    world.github.faults.before("GET .*/artifacts", not_for_the_proof, times=9)
    repo.push("main", projects.changes_the_schema | projects.skips_the_hook)
    world.wait_for(lambda: world.cases and world.case.outcome, 180)

    assert world.case.outcome is Outcome.FIXED, world.case.reason
    assert sorted(repo.drafts[0].changed_files) == ["app.py", "colours.py"]
    assert [run.builds_on for run in world.case.commands] == [0]


def test_without_the_workflow_one_comment_offers_it(world):
    world.start(openai_base_url="")
    repo = world.repo(files=projects.GENERATED, test=projects.GENERATE)
    pulls = [repo.open_pull(name, files={"colours.txt": f"{name}\n"}) for name in "ab"]
    world.settle()
    offers = ["$CHRONOS_COMMAND" in status_of(pull) for pull in pulls]
    assert (sorted(offers), dispatched(repo)) == ([False, True], [])


@pytest.mark.parametrize(
    ("edit", "cause", "runs"),
    [
        (("contents: read", "contents: write"), "has a write permission", 0),
        (("git reset --quiet --hard", "exit 1"), "failed. Its run shows why", 1),
        (("git reset --quiet --hard", "CHRONOS_COMMAND=protoc-gen"), "is not installed", 1),
        (('echo "$status" >', 'echo junk > "$out/diff"; echo 0 >'), "diff is malformed", 1),
        (("timeout -k 10 15m", "timeout 0.1 sleep 9 &&"), "did not finish in time", 1),
        (("name: chronos\n", "name: other\n"), "no artifact named", 1),
    ],
)
def test_a_bad_result_is_explained_and_changes_nothing(world, stale, edit, cause, runs):
    repo = stale(lambda text: text.replace(*edit))
    repo.push("main", projects.changes_the_schema)
    world.settle()
    assert cause in all_that_was_said(repo)
    assert (len(dispatched(repo)), repo.drafts, list(repo.branches)) == (runs, [], ["main"])


def test_a_run_that_never_starts_is_given_up(world, stale):
    repo = stale(ci_start_minutes=0.03)
    world.github.faults.before(DISPATCH, repo.ci.pause)
    repo.push("main", projects.changes_the_schema)
    world.github.wait_for(lambda: "did not start" in all_that_was_said(repo))
    world.github.wait_for(lambda: list(repo.branches) == ["main"])
    assert not repo.drafts


def test_a_policy_that_bars_the_app_is_named(world, stale):
    repo = stale()
    repo.ci.dispatch_barred = True
    repo.push("main", projects.changes_the_schema)
    world.settle()
    assert "lets Apps start workflows" in all_that_was_said(repo)


def test_a_dispatch_that_never_arrived_is_sent_again(world, stale, monkeypatch):
    monkeypatch.setattr(dispatch, "LISTING_SECONDS", 1)
    repo = stale()
    world.github.faults.fail(DISPATCH)
    repo.push("main", projects.changes_the_schema)
    world.wait_for(lambda: world.cases and world.case.outcome)
    assert (world.case.outcome, len(dispatched(repo))) == (Outcome.FIXED, 1)


def test_a_worker_that_is_killed_as_it_dispatches_does_not_double_the_run(redis_url):
    with a_fleet() as fleet:
        fleet.use_redis(redis_url)
        fleet.environment["OPENAI_BASE_URL"] = ""
        fleet.listen("web")
        worker = fleet.start("worker")

        def replace_the_worker():
            worker.kill()
            fleet.skip_the_leases()
            fleet.start("worker")

        repo = fleet.repo(files=initialised(projects.GENERATED, projects.GENERATE), test=None)
        fleet.github.faults.after(DISPATCH, replace_the_worker)
        repo.push("main", projects.changes_the_schema)
        (case,) = fleet.wait_for(lambda: [case for case in fleet.cases if case.outcome])
        assert (case.outcome, len(dispatched(repo)), len(fleet.started)) == (Outcome.FIXED, 1, 3)
