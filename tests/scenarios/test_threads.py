"""What the model is shown of the thread that a reply is in."""

from tests.scenarios.calculator import DIVIDE, breaks_division, the_fix
from tests.scripted_model import abstention, text


def test_a_reply_is_read_with_its_place_and_with_each_earlier_message_once(world):
    repo = world.repo()
    world.model.answers(abstention("It may be meant.", question="Keep the fraction?"), the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    pull.comment("@chronos Fractions matter to us.")
    world.settle()
    for request in (world.model.interpreted[-1], world.model.requests[-1]):
        assert request.text.count("Keep the fraction?") == 1

    world.model.answers(text("It keeps the fraction."))
    repo.drafts[0].review("", comments=[{"path": DIVIDE, "line": 2, "body": "Why this operator?"}])
    world.settle()
    for request in (world.model.interpreted[-1], world.model.requests[-1]):
        assert f"on {DIVIDE}:2-2" in request.text
