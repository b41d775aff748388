"""The pages' links and figures, for cases that really ran."""

import re
from html import unescape

import httpx
import pytest

from bot.domain.subject import ESCALATION_LABEL
from tests.pages.samples import TOKEN
from tests.scenarios import calculator
from tests.scenarios.talk import green_draft, heard
from tests.scenarios.world import status_of
from tests.scripted_model import text

pytestmark = pytest.mark.slow


def read(world, path):
    with httpx.Client(base_url=world.url, trust_env=False) as web:
        web.post("/sign-in", data={"token": TOKEN})
        return web.get(path).raise_for_status().text


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def reply_links(html):
    return re.findall(r'<a class="[^"]*reply" href="([^"]+)"', html)


def test_the_link_leads_to_the_hand_over_and_its_reason_outlives_the_case(world):
    world.start(admin_token=TOKEN, openai_base_url="")
    broken = calculator.FILES | calculator.breaks_division
    repo = world.repo(files=broken)
    (issue,) = repo.issues

    home = world.case.subject.repo.url
    world.redis.flushall()
    world.start()
    world.wait_for(lambda: world.cases)
    for path in ("/", "/cases", f"/cases/{world.case.id}"):
        assert reply_links(read(world, path)) == [f"{home}/issues/{issue.number}"]

    repo.push("main", calculator.FILES)
    world.settle()
    overview = words(read(world, "/"))
    assert "No case is waiting" in overview and "1 No model is set" in overview
    assert issue.state == "closed" and ESCALATION_LABEL not in issue.labels


def test_the_figures_count_a_closed_draft_a_question_and_a_merge_with_an_added_commit(world):
    world.start(admin_token=TOKEN)
    _, refused = green_draft(world)
    refused.close()
    repo, draft = green_draft(world, name="acme/abacus")
    world.model.interprets("Why did it fail?", "question")
    world.model.answers(text("Floor division drops the half."))
    heard(world, repo, draft.comment("Why did it fail?"))
    case = world.cases[-1]
    tokens = f"{world.with_store(lambda store: store.spend(case)).tokens:,} tokens"
    assert tokens in status_of(repo, case.origin) and tokens in read(world, "/cases")

    repo.push(draft.head, {"README.md": "It divides."})
    world.settle()
    draft.merge()
    world.settle()

    assert "1 of 2 offered, with 1 turned down" in words(read(world, "/"))
    merged = words(read(world, "/cases?state=merged"))
    assert "acme/abacus · main" in merged and "Withdrawn" not in merged
