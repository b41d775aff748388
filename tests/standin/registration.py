"""The pages that a browser passes through to register an App from a manifest, and install it."""

import json
import secrets
from html import escape
from urllib.parse import parse_qsl, urlencode, urlsplit

from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from tests.standin.serving import Call, endpoint

_KEYS = {
    *("name", "url", "description", "public", "default_permissions", "default_events"),
    *("hook_attributes", "redirect_url", "callback_urls", "setup_url", "setup_on_update"),
    "request_oauth_on_install",
}


def _page(title: str, body: str, status: int = 200) -> Response:
    return HTMLResponse(f"<!doctype html><title>{title}</title><h1>{title}</h1>{body}", status)


def _form(call: Call) -> dict[str, str]:
    return dict(parse_qsl(call.content.decode()))


def _problem(manifest: dict) -> str | None:
    hook = manifest.get("hook_attributes")
    if unknown := manifest.keys() - _KEYS:
        return f"{min(unknown)} is not a permitted key."
    if "url" not in manifest or (hook is not None and "url" not in hook):
        return '"url" wasn\'t supplied.'
    if len(manifest.get("name", "")) > 34:
        return "Name cannot be longer than 34 characters."
    if hook and urlsplit(hook["url"]).hostname in ("localhost", "127.0.0.1", "::1"):
        return "Hook url is not supported because it isn't reachable over the public Internet."
    return None


def _ask_to_create(call: Call) -> Response:
    text = _form(call).get("manifest", "{}")
    manifest = json.loads(text)
    if problem := _problem(manifest):
        return _page("Invalid GitHub App configuration", f"<p>{escape(problem)}</p>", 422)
    return _page(
        "Create GitHub App",
        f'<form method="post" action="/settings/apps?{escape(str(call.query))}">'
        f'<input type="hidden" name="manifest" value="{escape(text)}">'
        f'<label>GitHub App name <input name="name" value="{escape(manifest.get("name", ""))}">'
        "</label><button>Create GitHub App</button></form>",
    )


def _create(call: Call) -> Response:
    form, code = _form(call), secrets.token_hex(20)
    manifest = json.loads(form["manifest"]) | {"name": form["name"]}
    call.github.manifest_codes[code] = manifest
    return RedirectResponse(
        f"{manifest['redirect_url']}?{urlencode({'code': code, **call.query})}", 302
    )


def _install(call: Call) -> Response:
    github = call.github
    if call["slug"] != github.slug:
        return _page("Not Found", "", 404)
    if call.method == "GET":
        return _page("Install the App", '<form method="post"><button>Install</button></form>')
    for repo in github.repos.values():
        if not repo.installation:
            github.install(repo)
    if github.installations and (setup_url := github.manifest.get("setup_url")):
        query = {"installation_id": github.installations[-1].id, "setup_action": "install"}
        return RedirectResponse(f"{setup_url}?{urlencode(query)}", 302)
    return _page("Installed", "")


ROUTES = [
    Route("/settings/apps/new", endpoint(_ask_to_create), methods=["POST"]),
    Route("/organizations/{org}/settings/apps/new", endpoint(_ask_to_create), methods=["POST"]),
    Route("/settings/apps", endpoint(_create), methods=["POST"]),
    Route("/github-apps/{slug}/installations/new", endpoint(_install), methods=["GET", "POST"]),
]
