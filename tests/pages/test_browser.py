"""Set-up and the pages in Chromium. They share this file so that they share one browser."""

import asyncio
import json
import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from bot.domain.settings import Settings
from bot.domain.subject import Kind, Subject
from handlers.web import running_web
from tests.explain.cases import CASES, cases
from tests.pages.samples import SHOP, TOKEN, a_busy_week, a_month
from tests.scenarios import calculator

pytestmark = pytest.mark.slow

CHRONOS = "from handlers.cli import main; raise SystemExit(main())"


def sign_in(page, token=TOKEN):
    page.get_by_label("Operator's token").fill(token)
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()


def follow(page, role, name):
    with page.expect_navigation():
        page.get_by_role(role, name=name).click()


@contextmanager
def serving(folder, **variables):
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "CHRONOS_DATA_DIR": str(folder / "data"),
        "PORT": "0",
    }
    command = [sys.executable, "-c", CHRONOS, "serve"]
    with subprocess.Popen(
        command, cwd=folder, env=environment | variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()


def pasted(command, **variables):
    """What a command prints in a new shell, which has no `chronos` on its PATH."""
    environment = {"PATH": os.defpath, **variables}
    return subprocess.check_output(command, shell=True, cwd="/", env=environment, text=True)


@pytest.fixture
def site(redis_url, tmp_path):
    """The web half alone, in a thread. It takes what fills its store, and gives its address."""
    settings = Settings(redis_url=redis_url, data_dir=tmp_path, port=0, admin_token=TOKEN)
    loop, web = asyncio.new_event_loop(), running_web(settings)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(loop.run_forever)

        def run(work):
            return asyncio.run_coroutine_threadsafe(work, loop).result(120)

        def filled(fill):
            run(fill(state.store))
            return state.url

        try:
            state = run(web.__aenter__()).state
            yield filled
            run(web.__aexit__(None, None, None))
        finally:
            loop.call_soon_threadsafe(loop.stop)
    loop.close()


def test_set_up_outlives_restarts_and_ends_signed_in_to_an_app_that_polls(
    page, look, github, tmp_path, redis_url
):
    repo = github.create_repo(
        "acme/calculator", calculator.FILES, test=calculator.TEST, installed=False
    )
    with serving(tmp_path, REDIS_URL=redis_url) as terminal:
        link = terminal.readline().split()[-1]
        page.goto(link)
        look("setup")
        page.get_by_label("Organisation").fill(f"{github.web_url}/orgs/acme/people")
        follow(page, "button", "Continue")
        look("setup-review")
        follow(page, "link", "Change")
        assert page.get_by_label("Organisation").input_value() == "acme"
        assert page.get_by_label("GitHub").input_value() == github.web_url
        follow(page, "button", "Continue")
        follow(page, "button", "Register on GitHub")
        assert page.url.startswith(f"{github.web_url}/organizations/acme/settings/apps/new")

    again = {"REDIS_URL": redis_url, "PORT": str(urlsplit(link).port)}
    with serving(tmp_path, **again) as terminal:
        assert terminal.readline().split()[-1] == link
        follow(page, "button", "Create GitHub App")
        assert "The App is registered" in terminal.readline()

    with serving(tmp_path, CHRONOS_SCAN_SECONDS="0.5", **again) as terminal:
        assert terminal.readline().split()[-1] == link
        page.goto(link)
        look("install")
        follow(page, "link", "Install it on GitHub")
        follow(page, "button", "Install")
        page.get_by_role("heading", name="Chronos is installed").wait_for()
        look("installed")
        assert "chronos-acme" in page.inner_text("#app")
        assert "acme/calculator" in page.inner_text("#repositories")
        assert "OPENAI_API_KEY" in page.inner_text("#model")
        assert "ago" in page.inner_text("#scan")
        backtest, doctor = page.locator(".command").all_inner_texts()
        assert "acme/calculator" in pasted(backtest, REDIS_URL=redis_url)
        assert doctor == backtest.replace("backtest acme/calculator", "doctor")
        assert terminal.readline().startswith("Chronos is running. Sign in with")

        assert github.manifest["public"] is github.manifest["hook_attributes"]["active"] is False
        saved = tmp_path / "data" / "app.json"
        assert stat.S_IMODE(saved.stat().st_mode) == 0o600
        page.context.clear_cookies()
        assert page.goto(link).status == 410
        follow(page, "link", "See how Chronos is doing")
        sign_in(page, json.loads(saved.read_text())["admin_token"])
        assert page.inner_text("h1") == "Chronos is installed"

        github.wait_for(lambda: {"chronos", "chronos:needs-human"} <= set(repo.labels))
        red = repo.push("main", calculator.breaks_division)
        (status,) = github.wait_for(lambda: repo.commit_comments(red))
        assert status.user == github.bot == "chronos-acme[bot]"


def test_the_operator_signs_in_and_reads_a_case_that_really_ran(page, look, world):
    world.start(admin_token=TOKEN)
    repo = world.repo()
    world.model.answers(calculator.wrong_guess, calculator.the_fix)
    repo.push("main", calculator.breaks_division)
    world.settle()
    repo.drafts[0].merge("squash")
    world.settle()

    page.goto(f"{world.url}/cases")
    sign_in(page, "a guess")
    assert page.get_by_role("alert").inner_text() == "That is not the token."
    look("sign-in")
    sign_in(page)
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    follow(page, "link", "acme/calculator · main")

    look("case")
    assert "It rounds the quotient down." in page.inner_text("#state")
    assert "3 != 3.5" in page.inner_text("#evidence")
    assert page.locator(".verdict").all_inner_texts() == ["Red", "Green"]
    added = page.locator("#attempts .added").all_inner_texts()
    assert added == ["+    return b // a", "+    return a / b"]
    assert "Confidence before its run" in page.inner_text("#attempts")
    assert f"{world.case.spend.tokens:,}" in page.inner_text("#cost")
    assert f"Draft #{repo.drafts[0].number} was merged" in page.inner_text("#timeline")
    assert "withdrew" not in page.inner_text("#timeline")

    follow(page, "link", "Overview")
    assert page.inner_text("#merged .figure") == "1"
    assert page.inner_text("#runs .figure") == str(world.case.ci_runs)
    follow(page, "button", "Sign out")
    page.context.add_cookies([cookie])
    page.goto(f"{world.url}/cases/{world.case.id}")
    assert page.inner_text("h1") == "Sign in"


def test_the_overview_plots_a_period_of_one_repository_or_all(page, look, site):
    page.goto(site(a_month))
    sign_in(page)
    look("overview")
    assert page.locator(".figure").all_inner_texts() == ["57%", "3", "2", "3", "470k"]
    older, newer = (bar.bounding_box() for bar in page.locator("#merged rect").all())
    assert older["x"] < newer["x"] and newer["height"] == pytest.approx(2 * older["height"], 0.01)
    assert page.locator("#flakes code").all_inner_texts()[0] == "TestFeed"

    page.get_by_label("Repository").select_option(label="acme/shop")
    page.get_by_label("Period").select_option("7")
    follow(page, "button", "Show")
    assert page.locator(".figure").all_inner_texts() == ["67%", "1", "1", "2.5", "170k"]
    assert page.locator("#flakes code").all_inner_texts() == ["test_cart.py::test_timeout"]
    page.get_by_role("link", name="Cases", exact=True).click()
    page.wait_for_selector(".cases")
    look("cases")
    assert page.locator(".cases tbody tr").count() == 8


def test_among_500_cases_what_waits_comes_first_and_one_is_easy_to_find(page, look, site):
    def subjects():
        return page.locator(".cases td:first-child a").all_inner_texts()

    url = site(a_busy_week)
    page.goto(url)
    sign_in(page)
    look("busy-overview")
    assert page.locator("main section").first.get_attribute("id") == "needs-you"
    assert [a.get_attribute("href") for a in page.locator("#needs-you .reply").all()] == [
        f"{SHOP.url}/pull/440",
        f"{SHOP.url}/issues/77",
        f"{SHOP.url}/commit/a#commitcomment-5",
        f"{SHOP.url}/pull/12",
    ]
    delay, left_out = page.get_by_role("alert").all_inner_texts()
    assert delay == "Polling cannot keep up." and left_out.endswith(": 1 case.")
    assert "of 329 offered, with 1 turned down" in page.inner_text("#merged")
    assert "Tests 328 of 499" in page.inner_text("#mended")
    assert "Correct .github/chronos.yml" in page.inner_text("#handed-back")

    page.goto(f"{url}/cases")
    assert len(subjects()) == 49
    page.get_by_label("State").select_option(label="Needs you")
    follow(page, "button", "Show")
    look("waiting")
    assert len(subjects()) == 4
    page.get_by_label("State").select_option(label="Flaky")
    follow(page, "button", "Show")
    follow(page, "link", "Older")
    assert subjects()[0] == "acme/shop · pull request #1150"

    page.get_by_label("State").select_option(label="Any state")
    for search in ("#1499", "feature/499-", "c499"):
        page.get_by_label("Search").fill(search)
        follow(page, "button", "Show")
        assert subjects() == ["acme/shop · pull request #1499"]

    page.goto(f"{url}/cases/c380")
    look("escalated")
    assert page.locator("main a").first.get_attribute("href") == f"{SHOP.url}/issues/77"


def test_an_issue_has_its_title_and_what_is_not_there_is_said(page, look, site):
    report = f"Totals lose cents\n\n{'A long line of the body. ' * 30}"
    issue = replace(CASES["mitigated"], subject=Subject(SHOP, Kind.ISSUE, "7"), report=report)
    url = site(lambda store: store.open(issue))
    page.goto(f"{url}/cases")
    sign_in(page)
    assert "Totals lose cents" in page.inner_text(".cases")
    follow(page, "link", "issue #7")
    look("issue")
    assert page.inner_text("#title") == "Totals lose cents"
    assert page.locator("#evidence pre").evaluate("pre => pre.scrollWidth <= pre.clientWidth")
    assert page.locator("#cost dd").first.inner_text() == "4"
    assert page.locator("#attempts article").count() == 4

    for path, words in {
        "/?repo=9": "no such repository",
        "/cases?repo=9": "no such repository",
        "/cases?page=9": "no page 9",
        "/cases?q=nothing": "No case matches",
        "/cases?state=x": "no such state",
        "/cases/x": "no such case",
        "/case": "no page at this address",
    }.items():
        page.goto(url + path)
        assert words in page.inner_text("main")
    look("unknown")


def test_tokens_that_the_case_has_not_heard_of_are_counted_on_every_page(page, site):
    async def fill(store):
        case = replace(CASES["stopped"], opened_at=time.time())
        await store.open(case)
        await store.charge(case, 1_111)

    url = site(fill)
    page.goto(url)
    sign_in(page)
    for path in ("/", "/cases", "/cases/c1"):
        page.goto(url + path)
        assert "19,511" in page.inner_text("main")


def test_markup_and_long_words_stay_text_within_the_page(page, look, site):
    markup = "</pre></title><img src=x><script>document.title='ran'</script>"
    case = cases(lambda text: f"{text} {markup} {'W' * 200}")["held"]
    url = site(lambda store: store.open(replace(case, id="c1")))
    page.goto(f"{url}/cases/c1")
    sign_in(page)

    assert page.locator("img, script").count() == 0
    for part in ("h1", "#state", "#evidence", "#attempts", "#guidance", "#timeline"):
        assert markup in page.inner_text(part)
    look("hostile")
