"""A slow model, outages, renames and large repositories: nothing is lost, and little is paid."""

import re

from bot.domain.case import Outcome, Phase
from bot.driver import retries
from bot.routing import labels, subjects
from tests.scenarios.calculator import FILES, breaks_division, the_fix
from tests.scenarios.talk import answers_to, green_draft, heard
from tests.scripted_model import Gate, call

ANY_PUSH = "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: exit 1\n"


def counted(world):
    calls = (call for call in world.github.calls if call.status != 304 and call.token)
    return [call.line for call in calls if ".git/" not in call.path]


def test_with_every_model_slot_stuck_a_stop_is_heard_and_ends_the_dialogue(world):
    world.start(worker_slots=2)
    repo, wait_for = world.repo(), world.github.wait_for
    world.model.always(thinking := Gate(call("read", path="calculator/add.py")))
    stuck = repo.open_pull("one", breaks_division)
    wait_for(thinking.reached.is_set)
    waiting = repo.open_pull("two", breaks_division)
    wait_for(lambda: world.cases[-1].subject.number == waiting.number)
    wait_for(lambda: world.cases[-1].phase is Phase.INVESTIGATING)

    for pull, words in ((stuck, "explain"), (waiting, "stop"), (stuck, "stop")):
        reply = pull.comment(f"/chronos {words}")
        wait_for(lambda reply=reply: answers_to(repo, reply))
    thinking.release()
    world.settle()

    assert [case.phase for case in world.cases] == [Phase.STOPPED] * 2
    assert (len(world.model.requests), repo.drafts) == (1, [])


def test_a_stop_that_comes_while_a_push_is_prepared_prevents_it(world):
    repo = world.repo()
    world.model.answers(the_fix)
    world.github.faults.fail("GET .*/info/refs.*receive-pack", times=1000)
    pull = repo.open_pull("one", breaks_division)
    world.github.wait_for(lambda: world.redis.hget("chronos:totals", "work run retried"))
    stop = pull.comment("/chronos stop")
    world.github.wait_for(lambda: answers_to(repo, stop))
    world.github.faults.clear()
    world.settle()

    assert (world.case.phase, set(repo.branches)) == (Phase.STOPPED, {"main", "one"})


def test_one_thread_that_answers_502_holds_up_no_other(world):
    repo = world.repo()
    broken, sound = repo.open_issue("One"), repo.open_issue("Two")
    world.github.faults.fail(rf"/issues/{broken.number}\b", times=1000)
    first, second = broken.comment("/chronos help"), sound.comment("/chronos help")
    world.github.wait_for(lambda: answers_to(repo, second))
    assert not answers_to(repo, first)

    world.github.faults.clear()
    assert "/chronos retry" in heard(world, repo, first)


def test_a_red_commit_is_handled_when_git_returns_after_more_than_an_hour(world, monkeypatch):
    monkeypatch.setattr(retries, "PATIENCE_SECONDS", 0)
    world.start(scan_seconds=1, openai_base_url="")
    repo = world.repo(mode="comment")
    world.github.faults.fail("git-upload-pack", times=10_000)
    red = repo.push("main", breaks_division)
    world.github.wait_for(
        lambda: float(world.redis.hget("chronos:totals", "work notice retried") or 0) > 3
    )
    world.github.faults.clear()

    world.github.wait_for(lambda: repo.commit_comments(red))
    assert world.case.origin == red


def test_a_green_push_costs_nothing_for_each_parked_case_but_new_settings_reach_them(world):
    repo = world.repo()
    for n in range(4):
        repo.open_pull(f"wip-{n}", breaks_division, draft=True, title=f"Change {n}")
    world.settle()
    parked = world.cases
    assert [case.outcome for case in parked] == [Outcome.DIAGNOSED] * 4

    world.github.calls.clear()
    repo.push("main", {"notes.md": "A note.\n"})
    world.settle()
    assert (world.cases, len(counted(world)) <= 2) == (parked, True), counted(world)

    repo.push("main", {".github/chronos.yml": "attempts: 1\n"})
    world.settle()
    assert [case.policy.attempts for case in world.cases] == [1] * 4


def test_a_case_follows_its_default_branch_to_a_new_name(world):
    repo, draft = green_draft(world)
    repo.rename_default_branch("trunk")
    repo.runs(repo.tip("trunk"))[0].rerun()
    heard(world, repo, draft.comment("/chronos explain"))
    assert (repo.drafts, draft.state, world.case.outcome) == ([draft], "open", Outcome.FIXED)

    known = world.case.id
    world.stop()
    world.redis.flushall()
    world.start()
    world.wait_for(lambda: world.cases)
    heard(world, repo, draft.comment("/chronos stop"))
    assert (world.case.id, repo.drafts, draft.state) == (known, [draft], "closed")


def test_a_late_notice_with_a_name_that_has_passed_on_reaches_its_own_repository(world):
    repo, draft = green_draft(world)
    question = draft.comment("/chronos help")
    world.settle()
    late = world.github.webhooks.deliveries[-1]
    repo.rename("acme/private")
    namesake = world.github.create_repo("acme/calculator", FILES, private=False)
    heard(world, repo, draft.comment("/chronos explain"))
    for delivery in world.github.webhooks.deliveries[:]:
        if delivery.event == "issue_comment" or delivery is late:
            world.github.webhooks.repeat(delivery)
    heard(world, repo, question)

    stored = world.with_store(lambda store: store.repo(repo.id))
    assert (stored.full_name, namesake.comments) == ("acme/private", [])


def test_polling_goes_on_with_comments_issues_and_pull_requests_switched_off(world):
    world.start(scan_seconds=0.5, openai_base_url="")
    repo = world.repo(mode="comment")
    world.github.webhook_url = None
    repo.has_commit_comments = repo.has_issues = repo.has_pull_requests = False
    world.redis.set(f"chronos:r{repo.id}:note:outside-ci", "yes")
    world.redis.delete(f"chronos:r{repo.id}:note:cursor")
    red = repo.push("main", breaks_division)

    world.github.wait_for(lambda: world.cases and world.case.outcome)
    assert world.case.origin == red
    assert not world.redis.hexists("chronos:totals", "work scan failed")
    world.expects_failures = True  # With every place switched off, nothing can be said.


def test_a_red_push_reads_few_of_many_open_pull_requests(world, monkeypatch):
    monkeypatch.setattr(subjects, "MOST_PULLS_READ", 50)
    repo = world.repo(mode="comment")
    world.stop()
    repo.installation.events, events = [], repo.installation.events
    repo.ci.pause()
    for n in range(101):
        repo.open_pull(f"idle-{n}", {"note": str(n)}).updated_at -= 86400
    for run in repo.runs()[1:]:
        run.cancel()
        run.backdate(days=1)
    repo.ci.resume()
    repo.installation.events = events
    world.start()
    world.github.calls.clear()
    repo.push("no-pull-request", {".github/workflows/ci.yml": ANY_PUSH})
    world.settle()

    pages = [call.line for call in world.github.calls if re.search(r"/pulls\?", call.line)]
    assert pages
    assert not [line for line in pages if "&page=" in line]


def test_labels_for_many_repositories_are_created_in_turns(world, monkeypatch):
    monkeypatch.setattr(labels, "AT_ONCE", 2)
    monkeypatch.setattr(labels, "SECONDS_APART", 9999)
    world.start(scan_seconds=0.3)
    repos = [world.github.create_repo(f"acme/r{n}", {"a": ""}) for n in range(4)]
    world.github.wait_for(lambda: len(world.redis.keys("*:note:cursor")) == 4)
    assert sum(bool(repo.labels) for repo in repos) == 2

    world.redis.delete(f"chronos:labelling:{repos[0].installation.id}")  # As if time had passed.
    world.github.wait_for(lambda: all(len(repo.labels) == 2 for repo in repos))
