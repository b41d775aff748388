"""A model leaves a note where there was code."""

from bot.domain.case import Outcome
from tests.scenarios.calculator import DIVIDE, FILES, the_fix
from tests.scripted_model import edit, patch

GUARDED = """\
def divide(a, b):
    if b == 0:
        raise ValueError("cannot share among nobody")
    return a {} b
"""
LAZY = "def divide(a, b):\n    # ... existing checks stay as they are ...\n    return a / b\n"


def test_a_placeholder_goes_back_to_the_model_and_is_never_pushed(world):
    repo = world.repo(files=FILES | {DIVIDE: GUARDED.format("/")})
    world.model.answers(patch(edit(DIVIDE, GUARDED.format("//"), LAZY)), the_fix)
    repo.push("main", {DIVIDE: GUARDED.format("//")})
    world.settle()

    assert world.case.outcome is Outcome.FIXED
    assert "is a placeholder" in str(world.model.requests[-1])
    assert all("nobody" in repo.read(push.after, DIVIDE) for push in repo.pushes() if push.after)
