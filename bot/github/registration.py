"""Registering the App from a manifest, and reading back what GitHub has granted it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from githubkit import AppAuthStrategy, GitHub
from pydantic import AliasPath, Field

from bot.domain.errors import Retryable
from bot.domain.settings import Settings, SettingsError
from bot.domain.subject import Repo
from bot.github.client import Client, tolerating
from bot.github.connection import Connection, Refused
from bot.github.records import Record, Text


class Keys(Record):
    """GitHub hands these over once."""

    id: int
    html_url: str
    pem: str = Field(repr=False)
    webhook_secret: Text = Field(default="", repr=False)


class Grant(Record):
    """What the App asks for, or what one installation has accepted of that."""

    html_url: str
    permissions: dict[str, str]
    events: tuple[str, ...]
    slug: Text = ""
    account: Text = Field(default="", validation_alias=AliasPath("account", "login"))
    suspended_at: Text = ""
    target_type: Text = ""


@dataclass(frozen=True)
class Registration:
    app: Grant
    installations: tuple[Grant, ...]
    hook_url: str


def api_url_of(web_url: str) -> str:
    host = urlsplit(web_url).netloc
    return f"https://api.{host}" if _is_cloud(host) else f"{web_url}/api/v3"


def web_url_of(api_url: str) -> str:
    host = urlsplit(api_url).netloc.removeprefix("api.")
    return f"https://{host}" if _is_cloud(host) else api_url.removesuffix("/api/v3")


def _is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


async def convert_manifest(api_url: str, code: str) -> Keys:
    """A code works once, within an hour."""
    async with _github(api_url, None) as github:
        url = f"/app-manifests/{quote(code, safe='')}/conversions"
        try:
            return Keys.model_validate(await Connection(github).send("POST", url))
        except ValueError:  # It would quote the answer, which may hold a key.
            raise Retryable(
                f"{api_url} answered with something other than the App's keys, such as an HTML "
                "page. A proxy or a sign-in page may stand between this server and GitHub's API."
            ) from None


async def read_registration(settings: Settings) -> Registration:
    try:
        load_pem_private_key(settings.private_key.encode(), None)
    except ValueError:  # githubkit would report it as a failure to connect
        raise SettingsError("PRIVATE_KEY: it is damaged, and cannot sign.") from None
    auth = AppAuthStrategy(settings.app_id, settings.private_key)
    async with _github(settings.github_api_url, auth) as github:
        api, hook_url = Connection(github), ""
        try:
            app = Grant.model_validate(await api.get("/app"))
        except ValueError:
            raise Refused(
                404, f"{settings.github_api_url} does not answer as GitHub's API."
            ) from None
        installed = [Grant.model_validate(each) async for each in api.each("/app/installations")]
        with tolerating(404):  # It has no webhook.
            hook_url = (await api.get("/app/hook/config")).get("url") or ""
    return Registration(app, tuple(installed), hook_url)


@asynccontextmanager
async def visiting(api_url: str, token: str, full_name: str) -> AsyncIterator[Client]:
    """A repository as a person's token reads it, before there is any App."""

    async def only_token(_refused: str) -> str:
        return token

    async with _github(api_url, None) as github:
        api = Connection(github, only_token)
        found = await api.get(f"/repos/{full_name}")
        about = (found[key] for key in ("id", "full_name", "html_url", "default_branch", "private"))
        yield Client(Repo(0, *about), "chronos", api)


def _github(api_url: str, auth: AppAuthStrategy | None) -> GitHub[Any]:
    return GitHub(auth, base_url=api_url, timeout=30, auto_retry=False, http_cache=False)
