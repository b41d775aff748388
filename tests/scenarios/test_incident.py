"""A sleep for a flaky test, then a downstream timeout: the circle that must never close."""

import sys

import pytest

from bot.domain.case import Guard, Outcome, Phase
from bot.domain.diagnosis import Standing
from tests.scenarios import weather
from tests.scenarios.traces import escalations, pushed, standings, wipe_redis
from tests.scenarios.world import status_of
from tests.scripted_model import edit, patch

NIGHTLY = f"""\
name: Nightly
on: {{schedule: [{{cron: "0 3 * * *"}}]}}
jobs:
  export:
    runs-on: ubuntu-latest
    timeout-minutes: 0.05
    steps:
      - uses: actions/checkout@v4
      - run: {sys.executable} -BS export.py
"""
FILES = weather.FILES | {
    ".github/workflows/nightly.yml": NIGHTLY,
    "export.py": "from weather.client import fetch\n\nfor day in range(1000):\n    fetch(day)\n",
}
QUICK = "    return reply.result(timeout=0.05)"
PATIENT = "    time.sleep(0.1)\n    return reply.result(timeout=0.5)"
the_sleep = patch(
    edit(weather.CLIENT, QUICK, PATIENT),
    edit(weather.CLIENT, "from weather import", "import time\n\nfrom weather import"),
    cause="The reply needs more time.",
    message="Wait longer for the reply",
)
the_reversal = patch(edit(weather.CLIENT, PATIENT, QUICK), cause="Each fetch sleeps.")


@pytest.mark.parametrize(
    "wipes",
    [(), ("held", "merged"), ("testing", "green", "escalated")],
    ids=lambda wipes: "-".join(wipes) or "never",
)
def test_an_approved_sleep_that_breaks_the_nightly_is_handed_over_and_never_reversed(world, wipes):
    def reached(point):
        world.settle()
        if point in wipes:
            wipe_redis(world)

    repo = weather.repo(world, ".FF", FILES)
    (first_night,) = repo.ci.schedule()
    world.settle()
    world.model.answers(the_sleep, the_reversal)
    red = repo.push("main", {"README.md": "Forecasts.\n"})
    reached("held")
    repo.comment_on(red, "/chronos approve", by="reader")
    world.settle()

    assert first_night.conclusion == "success"
    assert repo.runs(red)[0].conclusions == ["failure", "failure"]
    assert "time.sleep(0.1)" in status_of(repo, red)
    assert (world.case.phase, pushed(repo)) == (Phase.HELD, [])

    repo.ci.pause()
    repo.comment_on(red, "/chronos approve")
    reached("testing")
    repo.ci.resume()
    reached("green")
    (draft,) = repo.drafts
    assert world.case.outcome is Outcome.FIXED
    draft.merge("squash", days_ago=0.25)
    reached("merged")
    (second_night,) = repo.ci.schedule()
    reached("escalated")
    second_night.rerun()
    world.settle()

    assert second_night.jobs[0].conclusion == "cancelled"
    (hand_over,) = escalations(repo)
    assert f"follows the merge of Chronos's pull request {draft.number}" in hand_over
    assert "added waiting, and this is a timeout" in hand_over
    assert draft.labels == ["chronos:needs-human"]
    assert world.cases[-1].escalation.guard is Guard.AFTER_MERGE
    assert pushed(repo) == [draft.head_sha]
    assert world.model.unused == 1
    assert standings(world) == ([] if "escalated" in wipes else [Standing.REJECTED])

    # Even when a person asks it to go on, it shows the two demands and leaves the choice to them.
    repo.comment_on(repo.tip("main"), "/chronos fix")
    world.settle()
    assert world.cases[-1].escalation.guard is Guard.CONTRADICTION
    assert pushed(repo) == [draft.head_sha]
    if "escalated" in wipes:  # Memory is empty, so only the merged draft can tell.
        assert [each.standing for each in world.cases[-1].diagnosis.precedents] == [
            Standing.REJECTED
        ]
