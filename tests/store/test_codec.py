import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.case import Case, Phase
from bot.domain.effects import Acknowledge, Diagnose, Effect, Observe, Report, Tidy
from bot.domain.events import Event, Woken
from bot.domain.facts import Check, Facts, State, Status
from bot.domain.policy import Policy
from bot.domain.subject import Place
from bot.store.codec import FormatError, dumps, loads
from tests.store.samples import a_case, a_reply


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text('a é"\\\n\r\x00\u2028😀'))
def test_a_case_comes_back_equal_whatever_its_text(text):
    facts = Facts(Place.FORK, Status("abc", (Check(text, State.FAILED),)), Policy(attempts=2))
    case = a_case(reason=f"{text} caf\udce9.py", phase=Phase.HELD, facts=facts)

    assert loads(Case, dumps(case)) == case
    assert len(dumps(case).splitlines()) == 1


def test_members_of_a_union_with_the_same_fields_stay_apart():
    effects = [Observe(turn=1), Diagnose(turn=1), Report(), Tidy(), Acknowledge(a_reply().reply)]

    assert [loads(Effect, dumps(effect)) for effect in effects] == effects


def test_defaults_are_left_out():
    assert dumps(Observe()) == b'{"v":1,"type":"Observe","data":{}}'


@pytest.mark.parametrize(
    "junk",
    [b"", b"\x80\x04K\x01.", b"[]", b"{}", b'{"v":1,"type":"Woken","data":{}}', dumps(Tidy())],
)
def test_junk_is_a_format_error(junk):
    with pytest.raises(FormatError):
        loads(Event, junk)


def test_a_newer_format_is_refused_as_such():
    with pytest.raises(FormatError, match="newer"):
        loads(Event, dumps(Woken(1)).replace(b'"v":1', b'"v":2'))
