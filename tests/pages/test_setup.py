"""Set-up's choices and refusals. test_browser.py walks through it as a person does."""

import asyncio
import json
import re
from html import unescape

import httpx
import pytest

from bot.github.registration import api_url_of, web_url_of
from handlers.doctor.app import check_app
from handlers.doctor.signs import Health
from handlers.invitation import Invitation
from handlers.manifest import address_warnings
from handlers.web import create_app
from tests.standin import payloads
from tests.store.conftest import settings, store

__all__ = ["settings", "store"]


class Visitor:
    def __init__(self, settings, store, **changes):
        app = create_app(settings.model_copy(update=changes), store)
        app.state.invitation = Invitation()
        self.invitation = app.state.invitation
        self.link = app.state.invitation.link("")
        self.web = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://laptop")
        self.saved = app.state.settings.data_dir / "app.json"

    async def form(self, **choices):
        """Where the last page would post, and its manifest."""
        html = (await self.web.get(f"{self.link}/review", params=choices)).text
        action, manifest = re.search(r'action="(.*?)">\s*<input.*value="(.*?)"', html).groups()
        return unescape(action), json.loads(unescape(manifest))

    async def register(self, github):
        """The address that GitHub sends the browser back to."""
        action, manifest = await self.form(server=github.web_url)
        fields = {"manifest": json.dumps(manifest), "name": manifest["name"]}
        async with httpx.AsyncClient(trust_env=False, verify=False) as browser:
            assert (await browser.post(action, data=fields)).status_code == 200
            created = await browser.post(action.replace("/new?", "?"), data=fields)
        return httpx.URL(created.headers["location"])


@pytest.mark.parametrize(
    ("organisation", "server", "action"),
    [
        ("", "", "https://github.com/settings/apps/new"),
        (
            " @Acme ",
            "www.GitHub.com/acme",
            "https://github.com/organizations/Acme/settings/apps/new",
        ),
        ("https://github.com/acme/", "", "https://github.com/organizations/acme/settings/apps/new"),
        (
            "github.com/orgs/acme/people?q=",
            "",
            "https://github.com/organizations/acme/settings/apps/new",
        ),
        ("https://git.test/acme/shop", "", "https://git.test/organizations/acme/settings/apps/new"),
        ("", "https://api.github.com", "https://github.com/settings/apps/new"),
        ("", "git.acme.test:8443/api/v3/", "https://git.acme.test:8443/settings/apps/new"),
        ("a" * 39, "", f"https://github.com/organizations/{'a' * 39}/settings/apps/new"),
    ],
)
async def test_the_form_goes_to_the_account_as_it_was_typed(
    settings, store, organisation, server, action
):
    found, manifest = await Visitor(settings, store).form(organisation=organisation, server=server)
    assert found.partition("?state=")[0] == action
    assert len(manifest["name"]) <= 34 and manifest["public"] is False


@pytest.mark.parametrize(
    ("web", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://api.acme.test", "https://api.acme.test/api/v3"),
    ],
)
def test_each_kind_of_github_has_its_api(web, api):
    assert (api_url_of(web), web_url_of(api)) == (api, web)


@pytest.mark.parametrize(
    "public_url", ["", "http://localhost:3000", "http://[::1]", "https://c.test"]
)
async def test_the_hook_is_active_only_at_an_address_that_github_can_reach(
    settings, store, public_url
):
    _, manifest = await Visitor(settings, store, public_url=public_url).form()
    hook = manifest["hook_attributes"]
    assert hook["active"] is (public_url == "https://c.test")
    assert hook["active"] is (hook["url"] == f"{public_url}/webhook")
    assert manifest["redirect_url"] == "http://laptop/setup/callback"


@pytest.mark.parametrize(
    ("public_url", "warning"),
    [
        ("https://c.test/webhook", "It is read as <code>https://c.test</code>"),
        ("https://c.test/Webhook", "It is read as <code>https://c.test</code>"),
        ("https://c.test/bots/chronos", "has the path <code>/bots/chronos</code>"),
        ("http://192.168.1.9:3000", "a private address"),
        ("http://[fd00::1]", "a private address"),
        ("http://buildbox", "a private address"),
        ("https://chronos.acme.internal", "a private address"),
    ],
)
async def test_a_doubtful_public_address_gets_a_warning(settings, store, public_url, warning):
    visitor = Visitor(settings, store, public_url=public_url)
    assert warning in (await visitor.web.get(f"{visitor.link}/review")).text
    assert (await visitor.form())[1]["hook_attributes"]["url"].count("/webhook") == 1
    assert address_warnings("https://c.test") == address_warnings("") == []


async def test_a_github_that_the_environment_would_override_is_refused(settings, store):
    visitor = Visitor(settings, store, github_api_url="https://api.github.com")
    answer = await visitor.web.get(f"{visitor.link}/review", params={"server": "git.test"})
    assert answer.status_code == 400 and "GITHUB_API_URL" in answer.text


async def test_a_choice_that_is_no_name_or_address_is_asked_for_again(settings, store):
    visitor = Visitor(settings, store)
    servers = ("javascript:go()", "ftp://host", "https://a; script-src *", "http://[", "u:p@host")
    owners = ('"><zz>/..', "https://github.com/settings/organizations")
    for choice in [{"organisation": each} for each in owners] + [{"server": s} for s in servers]:
        answer = await visitor.web.get(f"{visitor.link}/review", params=choice)
        assert answer.status_code == 400 and 'role="alert"' in answer.text
        assert "<zz>" not in answer.text


async def test_only_the_link_and_its_state_register_an_app_and_only_once(settings, store, github):
    visitor = Visitor(settings, store)
    for path in ("/setup/guess", "/setup/é/review"):
        assert (await visitor.web.get(path)).status_code == 403
    callback, second = await visitor.register(github), await visitor.register(github)
    for forged in (callback.copy_remove_param("state"), callback.copy_set_param("state", "guess")):
        assert (await visitor.web.get(forged)).status_code == 403
    assert len(github.manifest_codes) == 2 and not visitor.saved.exists()

    answer = await visitor.web.get(callback)
    assert answer.headers["location"].endswith(f"/{github.slug}/installations/new")
    assert (
        json.loads(visitor.saved.read_text()).items()
        >= {
            "app_id": github.app_id,
            "private_key": github.private_key,
            "webhook_secret": github.webhook_secret,
            "github_api_url": github.api_url,
        }.items()
    )
    assert (await visitor.web.get("/cases")).status_code == 200

    visitor.web.cookies.clear()
    for address in (second, callback):
        assert (await visitor.web.get(address)).status_code == 410
    assert "/installations/new" in (await visitor.web.get(visitor.link)).text
    assert github.slug not in (await visitor.web.get("/installed")).text
    assert (await visitor.web.get("/cases")).status_code == 303
    github.create_repo("acme/shop", {"README.md": ""})
    assert (await visitor.web.get(visitor.link)).status_code == 410

    token = json.loads(visitor.saved.read_text())["admin_token"]
    await visitor.web.post("/sign-in", data={"token": token})
    status = (await visitor.web.get("/status")).text
    assert "<h1>No worker is running" in status and "chronos worker" in status


async def test_a_suspended_app_is_not_called_installed(settings, store, github, monkeypatch):
    github.create_repo("acme/shop")
    usual, suspended = payloads.installation, {"suspended_at": "2026-01-01T00:00:00Z"}
    monkeypatch.setattr(payloads, "installation", lambda each: usual(each) | suspended)
    keys = {name.lower(): value for name, value in github.environment.items()}
    web = Visitor(settings, store, admin_token="token", **keys).web

    await web.post("/sign-in", data={"token": "token"})
    assert "<h1>The App is suspended" in (await web.get("/status")).text
    signs = await check_app(settings.model_copy(update=keys))
    faults = [sign.text for sign in signs if sign.health is Health.FAULT]
    assert faults == ["The installation on acme is suspended."]


async def test_a_browser_that_never_got_the_answer_is_signed_in_when_it_reloads(
    settings, store, github
):
    visitor = Visitor(settings, store, admin_token="the operator's own")
    callback = await visitor.register(github)
    before = dict(visitor.web.cookies)
    await visitor.web.get(callback)
    visitor.web.cookies = before

    answer = await visitor.web.get(callback, follow_redirects=True)
    assert "The App is not installed yet" in answer.text and "/installations/new" in answer.text
    saved_token = json.loads(visitor.saved.read_text())["admin_token"]
    for token, status in ((saved_token, 403), ("the operator's own", 303)):
        assert (await visitor.web.post("/sign-in", data={"token": token})).status_code == status


async def test_with_no_app_nothing_is_called_installed(settings, store):
    web = Visitor(settings, store, admin_token="").web
    answer = await web.get("/installed")
    assert "There is no App yet" in answer.text and "installed" not in answer.text
    answer = await web.get("/")
    assert "Set-up is not finished" in answer.text and "ADMIN_TOKEN" not in answer.text


async def test_a_web_page_in_place_of_the_keys_is_named_as_the_cause(settings, store, github):
    visitor = Visitor(settings, store)
    callback = await visitor.register(github)

    async def proxy(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 16\r\n\r\n<h1>Sign in</h1>")
        writer.close()

    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        state = visitor.invitation.state_for(f"http://127.0.0.1:{port}")
        answer = await visitor.web.get(callback.copy_set_param("state", state))
    assert answer.status_code == 503 and "such as an HTML page" in answer.text


async def test_neither_an_outage_nor_an_unwritable_folder_loses_the_keys(settings, store, github):
    obstacle = settings.data_dir / "data"
    obstacle.touch()
    visitor = Visitor(settings, store, data_dir=obstacle)
    callback = await visitor.register(github)
    github.faults.fail("POST .*conversions")

    expired = callback.copy_set_param("code", "expired")
    statuses = [(await visitor.web.get(url)).status_code for url in (callback, expired, callback)]
    assert statuses == [503, 502, 500]
    obstacle.unlink()
    assert (await visitor.web.get(callback)).status_code == 303
    assert [path.name for path in obstacle.iterdir()] == ["app.json"]
