"""How far Chronos goes by itself, by where the red is."""

import pytest

from bot.domain.case import Outcome
from tests.scenarios import weather
from tests.scenarios.calculator import DIVIDE, FILES, TEST, breaks_division, the_fix
from tests.scenarios.traces import escalations, pushed
from tests.scenarios.world import status_of
from tests.scripted_model import edit, patch
from tests.standin import workflow

README = {"README.md": "A calculator.\n"}
BROKEN_DOCS = 'if [ -e README.md ]; then echo "error: README.md has a dead link"; exit 1; fi'


def test_a_dependency_bump_is_diagnosed_then_adapted_to_once_approved_and_never_reverted(world):
    library = "def quotient(a, b, exact=%s):\n    return a / b if exact else a // b\n"
    caller = "from maths import quotient\n\n\ndef divide(a, b):\n    return quotient(a, b)\n"
    pinned = {"requirements.txt": "maths==1.0\n", "maths.py": library % True, DIVIDE: caller}
    repo = world.repo(files=FILES | pinned)
    bump = {"requirements.txt": "maths==2.0\n", "maths.py": library % False}
    pull = repo.open_pull("dependabot/pip/maths-2.0", bump, by="dependabot[bot]")
    world.settle()
    assert "/chronos approve" in status_of(pull)
    assert (world.model.requests, pushed(repo)) == ([], [])

    world.model.answers(
        patch(edit("requirements.txt", "maths==2.0", "maths==1.0"), cause="It is too new."),
        patch(edit(DIVIDE, "return quotient(a, b)", "return quotient(a, b, exact=True)")),
    )
    pull.comment("/chronos approve")
    world.settle()
    (draft,) = repo.drafts
    assert (draft.base, draft.changed_files, len(pushed(repo))) == (pull.head, [DIVIDE], 1)
    assert world.case.outcome is Outcome.FIXED


def test_the_merge_queue_tells_a_clash_from_a_pull_requests_own_fault(world):
    repo = world.repo(quiet_minutes=10, ignore_checks=["coverage"])
    renames = {DIVIDE: "def divide(top, b):\n    return top / b\n"}
    by_name = FILES["tests/test_calculator.py"].replace("divide(7, 2)", "divide(a=7, b=2)")
    repo.ci.external("coverage", "test ! -e tests/test_by_name.py || grep -q top calculator/*.py")
    ahead = repo.open_pull("rename", renames)
    behind = repo.open_pull("by-name", {"tests/test_by_name.py": by_name})
    faulty = repo.open_pull("minus", {"calculator/add.py": "def add(a, b):\n    return a - b\n"})
    world.settle()
    repo.ci.pause()
    ahead.enqueue()
    behind.enqueue()
    repo.ci.resume()
    world.settle()
    faulty.enqueue()
    world.settle()

    assert ahead.merged
    assert f"clashes with an entry ahead of it: {ahead.number}" in behind.bot_comments[-1].body
    assert "own fault" in faulty.bot_comments[-1].body
    assert (world.model.requests, pushed(repo)) == ([], [])


def test_the_merge_queue_names_a_known_flake_and_each_ejection_gets_its_note(world):
    repo = weather.repo(world, ".F.F")
    pull = repo.open_pull("readme", README)
    world.settle()
    pull.enqueue()
    world.settle()
    assert "It looks like a flake" in pull.bot_comments[-1].body

    repo.ci.billing_failure = True
    pull.enqueue()
    world.settle()
    assert "No patch can help" in pull.bot_comments[-1].body
    assert all(case.deadline == 0 for case in world.cases), "a later ejection would go unheard"


def test_a_scheduled_run_gets_a_patch_marked_unverified_and_no_draft(world):
    nightly = workflow(TEST, name="Nightly", on='{schedule: [{cron: "0 3 * * *"}]}')
    repo = world.repo(files=FILES | {".github/workflows/nightly.yml": nightly}, test=None)
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    for _night in range(2):
        repo.ci.schedule()
        world.settle()

    assert "No draft would run this workflow, so this patch is unverified." in status_of(repo, red)
    assert "+    return a / b" in status_of(repo, red)
    assert (len(world.model.requests), len(repo.bot_comments), pushed(repo)) == (1, 1, [])


@pytest.mark.parametrize(
    ("command", "ignored", "why"),
    [(BROKEN_DOCS, ["docs / *"], "`ignore_checks` lists it."), ("", [], "no failure text")],
    ids=["ignored", "wordless"],
)
def test_a_check_that_is_left_alone_is_mentioned_once(world, command, ignored, why):
    docs = {".github/workflows/docs.yml": workflow(command, name="Docs")} if command else {}
    repo = world.repo(files=FILES | docs, ignore_checks=ignored)
    if not command:
        repo.ci.external("docs", "test ! -e README.md")
    first = repo.open_pull("one", README)
    world.settle()
    first.push({"NOTES.md": "More.\n"})
    repo.open_pull("two", README)
    world.settle()

    assert why in status_of(first)
    assert (len(repo.bot_comments), world.model.requests, pushed(repo)) == (1, [], [])


def test_a_long_red_check_is_left_alone_and_does_not_hide_a_new_failure(world):
    docs = {".github/workflows/docs.yml": workflow(BROKEN_DOCS, name="Docs")}
    world.start()
    repo = world.github.create_repo(
        "acme/calculator", FILES | docs | README, test=TEST, installed=False, days_ago=20
    )
    world.settle()
    world.github.install(repo)
    for note in ("One.\n", "Two.\n"):
        repo.push("main", {"NOTES.md": note})
        world.settle()
    (said,) = repo.bot_comments
    assert "red for over 7 days" in said.body
    assert world.model.requests == []

    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    assert (world.cases[-1].outcome, escalations(repo)) == (Outcome.FIXED, [])
    assert "Not counted: `Docs / test`" in repo.drafts[0].body


def test_a_job_that_has_passed_since_is_not_long_red_though_its_workflow_is(world):
    two_jobs = workflow(TEST) + workflow(BROKEN_DOCS, job="docs").partition("jobs:\n")[2]
    both_red = FILES | README | breaks_division | {".github/workflows/ci.yml": two_jobs}
    world.start()
    repo = world.github.create_repo("acme/calculator", both_red, installed=False, days_ago=20)
    world.settle()
    world.github.install(repo)
    for files in ({"NOTES.md": "One.\n"}, {DIVIDE: FILES[DIVIDE]}):
        repo.push("main", files)
        world.settle()
    assert world.model.requests == []

    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    assert (world.cases[-1].outcome, escalations(repo)) == (Outcome.FIXED, [])
    assert "Not counted: `CI / docs`" in repo.drafts[0].body


def test_in_comment_mode_a_patch_is_shown_and_nothing_is_pushed_or_rerun(world):
    repo = world.repo(mode="comment")
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()
    repo.comment_on(red, "/chronos approve")
    world.settle()

    assert "unverified" in status_of(repo, red)
    assert "+    return a / b" in status_of(repo, red)
    assert (pushed(repo), repo.runs(red)[0].attempt, repo.issues) == ([], 1, [])
