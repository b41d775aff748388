"""How far Chronos goes on someone's pull request."""

from bot.domain.case import Outcome
from bot.effects import on_github
from bot.github import connection
from bot.routing import polling
from tests.scenarios.calculator import DIVIDE, FILES, TEST, breaks_division, the_fix
from tests.scenarios.talk import scan_again
from tests.scenarios.world import status_of, visible
from tests.scripted_model import Gate
from tests.standin import workflow

CI = ".github/workflows/ci.yml"


def test_an_author_who_mends_it_within_the_quiet_time_gets_only_a_diagnosis(world):
    repo = world.repo(quiet_minutes=10)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    assert "3 != 3.5" in status_of(pull)
    assert "10 minutes" in status_of(pull)

    # Someone deletes the status comment, and the reply to its replacement is lost.
    pull.bot_comments[0].delete()
    world.github.faults.fail("POST .*/issues/1/comments", after=True)

    def finish_behind_its_back():
        repo.ci.resume()
        world.github.settle()
        world.github.wait_for(lambda: not world.redis.keys("chronos:r*:repo:*"))

    # The run ends, and its webhook is routed, while the case is still reading it as unfinished.
    repo.ci.pause()
    with world.github.lock:
        mended = pull.push({DIVIDE: "def divide(a, b):\n    return float(a) / b\n"})
        world.github.faults.after(f"GET .*/{mended}/statuses", finish_behind_its_back)
    world.settle()

    assert world.case.outcome is Outcome.ALREADY_GREEN
    assert len(pull.bot_comments) == 1
    assert "10 minutes" not in status_of(pull)
    assert not (repo.drafts or world.model.requests)


def test_a_scan_finds_a_red_run_that_newer_ones_have_pushed_off_the_first_page(world, monkeypatch):
    for module in (connection, polling):
        monkeypatch.setattr(module, "PAGE", 2)
    repo = world.repo(quiet_minutes=10)
    pull = repo.open_pull("rounding", {"NOTES.md": "To come.\n"})
    world.settle()
    world.github.webhook_url = None
    world.github.faults.before("GET .*/issues\\?.*since", lambda: setattr(pull, "updated_at", 0))
    pull.push(breaks_division)
    for number in range(2):
        repo.push("main", {"NEWS.md": f"{number}\n"})
    world.settle()
    scan_again(world, repo)

    assert "3 != 3.5" in status_of(pull)


def test_a_word_on_a_pull_request_that_has_long_been_red_starts_nothing(world):
    repo = world.repo()
    world.stop()
    pull = repo.open_pull("rounding", breaks_division)
    world.github.settle()
    for thing in (pull, *pull.runs):
        thing.created_at = thing.updated_at = thing.created_at - 30 * 86400
    world.start()
    pull.comment("Is this still wanted?")
    scan_again(world, repo)

    assert world.cases == []


def test_work_in_progress_gets_a_draft_once_it_is_ready_and_quiet(world):
    repo = world.repo(quiet_minutes=0.02)
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding", breaks_division, draft=True)
    world.settle()
    assert "work in progress" in status_of(pull)
    assert not (repo.drafts or world.model.requests)

    pull.ready()
    world.wait_for(lambda: repo.drafts)

    (draft,) = repo.drafts
    assert (draft.base, draft.draft, draft.reviewers) == ("rounding", True, ["author"])
    assert draft.runs[-1].conclusion == "success"
    assert [push.by for push in repo.pushes("rounding")] == ["author"]

    draft.merge()
    world.settle()
    assert world.case.outcome is Outcome.FIXED
    assert sorted(repo.branches) == ["main", "rounding"]


def test_a_patch_for_a_commit_that_the_author_has_replaced_is_never_pushed(world):
    repo = world.repo()
    thinking = Gate(the_fix)
    world.model.answers(thinking, the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    assert thinking.reached.wait(60)
    newer = pull.push({"NOTES.md": "Division now rounds.\n"})
    world.github.settle()
    thinking.release()
    world.settle()

    (draft,) = repo.drafts
    assert [repo.git.parent(push.after) for push in repo.pushes(draft.head)] == [newer]
    assert world.case.outcome is Outcome.FIXED

    pull.close()
    world.settle()
    assert (draft.state, sorted(repo.branches)) == ("closed", ["main", "rounding"])


def test_where_ci_runs_only_for_the_default_branch_the_draft_is_proved_there_and_retargeted(world):
    only_main = workflow(TEST, on="{push: {branches: [main]}, pull_request: {branches: [main]}}")
    repo = world.repo(files=FILES | {CI: only_main}, test=None)
    world.model.answers(the_fix)
    world.github.faults.before("POST .*/pulls$", repo.ci.pause)
    repo.open_pull("rounding", breaks_division | {"NOTES.md": "Division now rounds.\n"})
    world.settle()

    (draft,) = repo.drafts
    assert draft.base == "main"
    assert "do not merge" in draft.title.lower()
    assert "do not merge" in visible(draft.body).lower()

    repo.ci.resume()
    world.settle()
    assert (draft.base, draft.changed_files) == ("rounding", [DIVIDE])
    assert "do not merge" not in (draft.title + visible(draft.body)).lower()
    assert world.case.outcome is Outcome.FIXED


def test_nothing_is_pushed_for_a_pull_request_that_closes_while_the_model_thinks(world):
    repo = world.repo()
    thinking = Gate(the_fix)
    world.model.answers(thinking)
    pull = repo.open_pull("rounding", breaks_division)
    assert thinking.reached.wait(60)
    world.github.webhook_url = None  # so that only a fresh read can tell
    pull.close()
    thinking.release()
    world.settle()

    assert world.case.outcome is Outcome.WITHDRAWN
    assert (repo.drafts, sorted(repo.branches)) == ([], ["main", "rounding"])


def test_nothing_is_pushed_for_a_pull_request_that_closes_while_git_is_down(world, monkeypatch):
    monkeypatch.setattr(on_github, "FRESH_SECONDS", 0)
    repo = world.repo(files=FILES | {CI: workflow(TEST, on="push")}, test=None)
    world.model.always(the_fix)
    repo.push("rounding", breaks_division)
    world.settle()
    world.github.faults.before("GET .*git-receive-pack", lambda: repo.pulls[0].close())
    world.github.faults.fail("GET .*git-receive-pack", times=2)
    pull = repo.open_pull("rounding")
    world.settle()

    assert world.case.outcome is Outcome.WITHDRAWN
    assert (repo.drafts, sorted(repo.branches)) == ([], ["main", "rounding"])

    pull.reopen()  # No new run starts, so the red is the one that the first case knew.
    world.settle()
    assert [case.outcome for case in world.cases] == [Outcome.WITHDRAWN, Outcome.FIXED]


def test_a_fork_is_read_by_its_commit_and_gets_a_model_only_when_a_maintainer_asks(world):
    repo = world.repo()
    ours = repo.push("rounding", {"NOTES.md": "Not the fork's branch.\n"})
    pull = repo.open_pull("rounding", breaks_division, fork=True)
    world.settle()
    assert "3 != 3.5" in status_of(pull)
    assert not world.model.requests
    assert [run.attempt for run in pull.runs] == [1]

    world.model.answers(the_fix)
    pull.comment("/chronos fix")
    world.settle()

    (suggestion,) = pull.review_comments
    assert (suggestion.place["path"], suggestion.place["line"]) == (DIVIDE, 2)
    assert "```suggestion\n    return a / b\n```" in suggestion.body
    assert "unverified" in status_of(pull).lower()
    assert (repo.drafts, repo.branches) == ([], {"main": repo.tip("main"), "rounding": ours})


def test_a_diagnosis_names_the_changed_line_first(world):
    world.start(openai_base_url="")
    repo = world.repo()
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    assert "Look first at [`calculator/divide.py:2`]" in status_of(pull)
