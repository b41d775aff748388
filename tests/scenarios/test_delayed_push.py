"""A push that had to wait is made only if it is still wanted."""

import pytest
import yaml

from bot.domain.case import Outcome
from bot.effects import on_github
from tests.scenarios.calculator import breaks_division, the_fix, wrong_guess
from tests.scenarios.world import IMPATIENT

PUSH = "GET .*git-receive-pack"


@pytest.fixture(autouse=True)
def every_push_is_delayed(monkeypatch):
    monkeypatch.setattr(on_github, "FRESH_SECONDS", 0)


def close_the_draft(repo):
    repo.drafts[0].close()


def forbid_pushes(repo):
    repo.push("main", {".github/chronos.yml": yaml.safe_dump(IMPATIENT | {"mode": "comment"})})


@pytest.mark.parametrize(
    ("meanwhile", "outcome"),
    [(close_the_draft, Outcome.DECLINED), (forbid_pushes, Outcome.SUGGESTED)],
)
def test_nothing_is_pushed_if_people_say_no_while_git_is_down(world, meanwhile, outcome):
    repo = world.repo()

    def git_goes_down(_):
        world.github.faults.before(PUSH, lambda: meanwhile(repo))
        world.github.faults.fail(PUSH, times=2)
        return the_fix

    world.model.answers(wrong_guess, git_goes_down)
    repo.push("main", breaks_division)
    world.settle()

    assert len([push for push in repo.pushes() if push.by == world.github.bot and push.after]) == 1
    assert world.case.outcome is outcome


def test_a_branch_that_moves_before_every_look_does_not_keep_the_push_back(world):
    repo = world.repo()

    def main_keeps_moving(_):
        def move():
            if not repo.drafts:
                repo.push("main", {"NEWS": repo.tip("main")})

        repo.ci.pause()
        world.github.faults.before("GET .*/git/ref/heads/main", move, times=20)
        world.github.faults.after("POST .*/pulls$", lambda: tips.append(len(repo.pushes("main"))))
        return the_fix

    tips = []
    world.model.answers(main_keeps_moving)
    repo.push("main", breaks_division)
    world.github.wait_for(lambda: tips, 120)
    repo.ci.resume()
    world.settle()

    assert 2 < tips[0] < 20
    assert world.case.outcome is Outcome.FIXED
