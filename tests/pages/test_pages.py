"""Who gets to see the pages, and what they make of odd cases and odd requests."""

import re
import subprocess
import sys
import time
from dataclasses import replace

import httpx
import pytest

from bot.domain.settings import Settings
from bot.store import Store
from handlers.pages import access
from handlers.pages.plots import HEIGHT, WIDTH, plot
from handlers.shell_commands import chronos_command
from handlers.web import create_app
from tests.explain.cases import CASES, cases
from tests.pages.samples import TOKEN, a_month
from tests.store.conftest import settings, store

__all__ = ["settings", "store"]
PRIVATE = ("/", "/cases", "/cases/c0", "/status")


def client(settings, store, url="http://127.0.0.1", **changes):
    app = create_app(settings.model_copy(update={"admin_token": TOKEN} | changes), store)
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=url)


@pytest.fixture
async def operator(settings, store):
    web = client(settings, store)
    await web.post("/sign-in", data={"token": f" {TOKEN}\r\n"})
    return web


async def test_with_no_token_set_nothing_opens_the_pages(settings, store):
    web = client(settings, store, admin_token="")
    answers = [await web.post("/sign-in", data={"token": ""}), *[await web.get(p) for p in PRIVATE]]
    assert all(a.status_code == 403 and "CHRONOS_ADMIN_TOKEN" in a.text for a in answers)
    assert not web.cookies


async def test_a_session_is_good_on_any_replica_until_it_lapses_or_the_token_changes(
    settings, store, operator, monkeypatch
):
    await a_month(store)
    session = operator.cookies[access.COOKIE]
    expiry, _, signature = session.partition(".")

    async def statuses(cookie, **changes):
        web, headers = client(settings, store, **changes), {"cookie": f"{access.COOKIE}={cookie}"}
        return {(await web.get(path, headers=headers)).status_code for path in PRIVATE}

    assert await statuses(session) == {200}
    assert await statuses(session, admin_token="another token") == {303}
    for forged in ("", TOKEN, f"{int(expiry) + 1}.{signature}", f"{'9' * 5000}.{signature}"):
        assert await statuses(forged) == {303}
    monkeypatch.setattr(access, "SESSION_SECONDS", -1)
    lapsed = (await operator.post("/sign-in", data={"token": TOKEN})).headers["set-cookie"]
    assert await statuses(re.search(r"=([^;]+)", lapsed)[1]) == {303}


async def test_signing_out_ends_that_session_and_no_other(settings, store, operator):
    other = client(settings, store)
    await other.post("/sign-in", data={"token": TOKEN})
    old = dict(operator.cookies)
    await operator.post("/sign-out")
    operator.cookies = old
    assert [(await web.get("/cases")).status_code for web in (operator, other)] == [303, 200]


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"", 403), (b"token=%C3%A9", 403), (b"token=\xff", 403), (b"token=" + b"x" * 5000, 413)],
    ids=["empty", "accented", "not text", "long"],
)
async def test_a_wrong_token_sets_no_cookie(settings, store, body, status):
    answer = await client(settings, store).post("/sign-in", content=body)
    assert (answer.status_code, answer.headers.get("set-cookie")) == (status, None)


async def test_signing_in_leads_only_to_one_of_our_pages(operator):
    for wanted in ("/cases?repo=2", "//other.test", "/\\other.test", "https://other.test"):
        answer = await operator.post("/sign-in", params={"next": wanted}, data={"token": TOKEN})
        assert answer.headers["location"] == (wanted if "cases" in wanted else "/")


async def test_the_cookie_is_secure_at_the_public_address_but_not_through_a_port_forward(
    settings, store
):
    for host, is_secure in (("chronos.test", True), ("127.0.0.1:3000", False)):
        web = client(settings, store, f"http://{host}", public_url="https://chronos.test")
        answer = await web.post("/sign-in", data={"token": TOKEN})
        assert ("Secure" in answer.headers["set-cookie"]) is is_secure


async def test_outside_text_stays_text_in_a_case_in_any_state(store, operator):
    secret = "ghp_" + "a1" * 18
    hostile = cases(lambda text: f"{text}\n\"'><zz onx=1>`<zz>`{{{{ 7 }}}}\u202e {secret}")
    for number, case in enumerate(hostile.values()):
        targets = tuple(replace(check, url="javascript:go()") for check in case.targets)
        await store.open(replace(case, id=f"c{number}", targets=targets))
    for path in ("/cases", *(f"/cases/c{number}" for number in range(len(hostile)))):
        answer = await operator.get(path)
        assert "&lt;zz" in answer.text
        assert not re.search(f"<zz|javascript:|\u202e|{secret}", answer.text)
        assert answer.headers["content-security-policy"].startswith("default-src 'none'")
        assert answer.headers["cache-control"] == "no-store"


async def test_a_long_list_is_paged_and_all_of_it_is_counted(store, operator):
    for number in range(53):
        await store.open(replace(CASES["new"], id=f"c{number}", opened_at=time.time() - number))
    first, second = [(await operator.get(f"/cases?page={n}")).text for n in (1, 2)]
    assert re.findall(r"/cases/c(\d+)", first + second) == [str(n) for n in range(53)]
    assert ">Older<" in first and ">Older<" not in second
    assert "53 cases" in (await operator.get("/?days=90")).text


async def test_odd_addresses_get_a_page_and_no_crash(operator):
    for value in ("", "x", "-1", "0", "²", "9" * 15, "9" * 5000):
        for path in ("/", "/cases"):
            query = dict.fromkeys(("days", "page", "repo"), value)
            assert (await operator.get(path, params=query)).status_code == 200
    assert (await operator.get("/cases/nothing")).status_code == 404


async def test_the_overview_says_when_an_app_has_no_worker(settings, store):
    web = client(settings, store, app_id="1")
    answer = await web.post("/sign-in", data={"token": TOKEN}, follow_redirects=True)
    assert "No worker is running" in answer.text and "See the next step" in answer.text
    assert "No fix has passed CI yet" in answer.text and "<svg" not in answer.text


async def test_without_redis_a_page_says_so(tmp_path):
    settings = Settings(redis_url=f"unix://{tmp_path}/none.sock")
    async with Store.connect(settings) as store:
        web = client(settings, store)
        answer = await web.post("/sign-in", data={"token": TOKEN}, follow_redirects=True)
    assert answer.status_code == 503 and "chronos doctor" in answer.text


@pytest.mark.parametrize("highest", [0, 1, 9, 10, 11, 999, 1001, 87_654_321])
def test_columns_fit_their_plot_under_three_different_ticks(highest):
    drawn = plot([("a", highest // 3), ("b", highest)], most_labels=2)
    assert all(c.x + c.width <= WIDTH and c.height <= HEIGHT for c in drawn.columns)
    assert drawn.columns[1].height >= HEIGHT / 2 or not highest
    assert len({label for _, label in drawn.ticks}) == 3


def test_a_command_works_where_only_the_requirements_are_installed(tmp_path, monkeypatch):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    shown = subprocess.check_output(chronos_command("--help"), shell=True, cwd="/", env={})
    assert shown.startswith(b"usage: chronos")
