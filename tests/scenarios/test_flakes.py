import sys
import time

from bot.domain.attempt import Purpose
from bot.domain.case import Outcome
from bot.domain.subject import Kind
from bot.memory import FlakeLedger
from tests.scenarios import weather
from tests.scenarios.calculator import FILES, TEST
from tests.scenarios.traces import pushed
from tests.scenarios.world import status_of, visible
from tests.scripted_model import edit, logging_patch, patch

MATRIX = f"""\
name: CI
on: {{push: {{branches: [main]}}, pull_request: {{}}}}
jobs:
  test:
    runs-on: ubuntu-latest
    strategy: {{matrix: {{os: [linux, windows]}}}}
    steps:
      - uses: actions/checkout@v4
      - run: {sys.executable} -BS download.py ${{{{ matrix.os }}}}
      - run: {TEST}
"""
DOWNLOAD = """\
import os
import sys

run = (sys.argv[1], os.environ["GITHUB_EVENT_NAME"], os.environ["GITHUB_RUN_ATTEMPT"])
if run == ("windows", "pull_request", "1"):
    sys.exit("curl: (56) Recv failure: Connection reset by peer")
"""


def ledger(world):
    repo = world.cases[0].subject.repo
    found = world.with_store(lambda store: FlakeLedger(store.redis).flakes(repo, time.time() - 600))
    return {flake.test: flake.commits for flake in found}


def test_a_download_that_fails_on_one_leg_costs_one_rerun_and_one_line(world):
    files = FILES | {".github/workflows/ci.yml": MATRIX, "download.py": DOWNLOAD}
    repo = world.repo(files=files, test=None, flakes_before_case=1)
    pull = repo.open_pull("readme", {"README.md": "A calculator.\n"})
    world.settle()

    assert pull.runs[0].conclusions == ["failure", "success"]
    (comment,) = pull.bot_comments
    (line,) = visible(comment.body).strip().splitlines()
    assert "Flaky" in line
    assert ledger(world) == {"CI / test (windows)": 1}
    assert (world.case.outcome, world.model.requests, pushed(repo)) == (Outcome.FLAKY, [], [])


def test_a_repeat_offender_gets_a_case_that_probes_first_and_needs_several_passes(world):
    repo = weather.repo(world, ".F.F..F", flakes_before_case=2, flaky_passes=3)
    request = "    reply = network.request(day)"
    world.model.answers(
        logging_patch(weather.CLIENT, request, "reply.latency", prediction="chronos-probe 0.06"),
        patch(edit(weather.CLIENT, "request(day)", "request(day, cached=True)"), nature="race"),
    )
    repo.push("main", {"README.md": "Forecasts.\n"})
    world.settle()
    ((test, commits),) = ledger(world).items()
    assert "test_today" in test
    assert (commits, world.case.outcome, world.model.requests) == (1, Outcome.FLAKY, [])

    tip = repo.push("main", {"README.md": "Daily forecasts.\n"})
    world.settle()
    (draft,), own = repo.drafts, world.cases[-1]
    assert (own.subject.kind, own.subject.name) == (Kind.FLAKE, test)
    assert [attempt.proposal.purpose for attempt in own.attempts] == [Purpose.LOGGING, Purpose.FIX]
    assert [run.conclusions for run in draft.runs] == [["success", "failure"], ["success"] * 3]
    assert "chronos-probe 0.06" in world.model.requests[1].text
    assert "The chance of 3 green runs in a row with nothing mended is" in visible(draft.body)

    draft.merge()
    world.settle()
    assert (world.cases[-1].outcome, ledger(world)) == (Outcome.FIXED, {})
    assert len(repo.commit_comments(tip)) == 2


def test_a_flaky_tests_case_never_starts_with_a_sleep(world):
    repo = weather.repo(world, ".F.", flakes_before_case=1)
    wait = "    return reply.result"
    world.model.always(
        patch(
            edit(weather.CLIENT, wait, f"    time.sleep(1)\n{wait}"),
            edit(weather.CLIENT, "from weather import", "import time\n\nfrom weather import"),
        )
    )
    pull = repo.open_pull("readme", {"README.md": "Forecasts.\n"})
    world.settle()

    assert "Flaky" in status_of(pull)
    assert "not-only-logging" in world.cases[-1].attempts[0].lesson
    assert pushed(repo) == []


def test_a_test_that_flakes_only_in_a_pull_request_gets_no_case_on_the_default_branch(world):
    test = "tests/test_client.py"
    without = {path: text for path, text in weather.FILES.items() if path != test}
    repo = weather.repo(world, "F.", without, flakes_before_case=1)
    repo.open_pull("test-the-client", {test: weather.FILES[test]})
    world.settle()

    assert (world.case.outcome, world.model.requests) == (Outcome.FLAKY, [])
