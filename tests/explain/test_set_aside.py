from bot import explain
from bot.domain.case import Excuse, Outcome
from tests.store.samples import a_case


def test_a_job_that_is_red_on_two_events_is_listed_once():
    excuse = Excuse("CI / test", Outcome.INHERITED, "It fails on the base too.")
    case = a_case(outcome=Outcome.INHERITED, excused=(excuse, excuse))

    assert explain.status_comment(case).count("It fails on the base too.") == 1
