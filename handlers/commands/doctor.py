"""`chronos doctor`."""

import argparse
import asyncio
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from redis import RedisError

from bot.domain.errors import ModelError, Retryable
from bot.domain.settings import SAVED_APP, Settings, SettingsError, server_settings
from bot.explain.defusing import clean_line
from bot.explain.document import count
from bot.github import Refused
from bot.github.registration import Grant, Registration, read_registration
from bot.reasoning.model_check import check_model
from bot.store import Store
from handlers.logs import register_secrets
from handlers.manifest import hook_url, manifest
from handlers.private_redis import with_redis
from sandbox.isolation import isolation_problem

OLDEST_REDIS = (6, 2)
SHORTEST_TOKEN = 16
LEAST_FREE_MB = 1000
MODEL_SECONDS = 60
_LEVELS = ("none", "read", "write", "admin")
_REFUSALS = {
    401: "Check that the private key is this App's and not revoked, and this machine's clock.",
    404: "Check APP_ID, and GITHUB_API_URL: for Enterprise Server it is https://HOST/api/v3.",
}


class Health(StrEnum):
    OK = "ok"
    NOTE = "note"
    """Chronos works, but does less, or less safely."""
    FAULT = "FAULT"


@dataclass(frozen=True)
class Sign:
    health: Health
    text: str
    cure: str = ""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 1 if it finds a fault. If a model is set, it is sent one tiny request."


def run(args: argparse.Namespace) -> int:
    faults = asyncio.run(_examine())
    print(f"\n{count(faults, 'fault')} to mend." if faults else "\nNo faults.")
    return 1 if faults else 0


async def _examine() -> int:
    try:
        settings = server_settings()
    except SettingsError as error:
        cure = "Correct it in the environment or ./.env. The other checks wait for that."
        return _show("Settings", [Sign(Health.FAULT, str(error), cure)])
    register_secrets(settings)
    return (
        _show("Settings", list(_settings(settings)))
        + _show("Data", list(_data_folder(settings)))
        + _show("App", await _app(settings))
        + _show("Redis", await _redis(settings))
        + _show("Model", [await _model(settings)])
        + _show("Sandbox", [_sandbox(settings)])
    )


def _show(part: str, signs: list[Sign]) -> int:
    for sign in signs:
        print(f"{sign.health:6} {part:9} {clean_line(sign.text, 600)}", flush=True)
        if sign.cure:
            print(f"{'':16} -> {clean_line(sign.cure, 600)}")
    return sum(sign.health is Health.FAULT for sign in signs)


def _settings(settings: Settings) -> Iterator[Sign]:
    yield Sign(Health.OK, "Every value is valid.")
    cure = "Set CHRONOS_ADMIN_TOKEN to what `openssl rand -hex 32` prints."
    if not settings.admin_token:
        yield Sign(Health.NOTE, "The pages of cases are closed.", cure)
    elif len(settings.admin_token) < SHORTEST_TOKEN:
        yield Sign(Health.FAULT, "The token that opens the pages is short enough to guess.", cure)


def _data_folder(settings: Settings) -> Iterator[Sign]:
    folder, saved = settings.data_dir, settings.data_dir / SAVED_APP
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"x")
    except OSError as error:
        cure = "Set CHRONOS_DATA_DIR to a folder that this user can write to."
        yield Sign(Health.FAULT, f"{folder} cannot be written to: {error.strerror}.", cure)
        return
    free = shutil.disk_usage(folder).free // 10**6
    if free < LEAST_FREE_MB:
        cure = "Make room for a mirror of each repository, or move CHRONOS_DATA_DIR."
        yield Sign(Health.NOTE, f"{folder} has only {free} MB free.", cure)
    else:
        yield Sign(Health.OK, f"{folder} is writable, with {free / 1000:.1f} GB free.")
    if saved.exists() and saved.stat().st_mode & 0o077:
        yield Sign(Health.FAULT, "Other users can read the App's keys.", f"chmod 600 {saved}")


async def _app(settings: Settings) -> list[Sign]:
    if not settings.has_app:
        cure = (
            "Run `chronos serve` and open the link that it prints, or set APP_ID and PRIVATE_KEY."
        )
        return [Sign(Health.FAULT, "There is none. `fix`, `triage` and `locate` need none.", cure)]
    try:
        registration = await read_registration(settings)
    except SettingsError as error:
        return [Sign(Health.FAULT, str(error), "Generate a key on the App's settings page.")]
    except Refused as refusal:
        return [Sign(Health.FAULT, str(refusal), _REFUSALS.get(refusal.status, _REFUSALS[404]))]
    except Retryable as error:
        cure = f"Check GITHUB_API_URL ({settings.github_api_url}) and the network, or try later."
        return [Sign(Health.FAULT, str(error), cure)]
    return [*_grants(registration), _webhook(settings, registration)]


def _grants(registration: Registration) -> Iterator[Sign]:
    app = registration.app
    if lacking := _lacking(app):
        cure = "Add that in the App's settings, under Permissions & events."
        yield Sign(Health.FAULT, f"{app.slug} lacks {', '.join(lacking)}.", cure)
    else:
        yield Sign(Health.OK, f"{app.slug} has the permissions and events that it needs.")
    if extra := sorted(app.permissions.keys() - manifest()["default_permissions"].keys()):
        cure = "Remove that in the App's settings, under Permissions & events."
        yield Sign(Health.NOTE, f"It has no use for its access to {', '.join(extra)}.", cure)
    if not registration.installations:
        cure = f"Install it at {app.html_url}/installations/new"
        yield Sign(Health.FAULT, "It is not installed anywhere.", cure)
    for installed in registration.installations:
        where, page = (
            f"The installation on {installed.account or 'an enterprise'}",
            installed.html_url,
        )
        if installed.suspended_at:
            yield Sign(Health.FAULT, f"{where} is suspended.", f"Unsuspend it at {page}")
        elif lacking := _lacking(installed):
            cure = f"An owner must accept the App's new permissions at {page}"
            yield Sign(Health.FAULT, f"{where} lacks {', '.join(lacking)}.", cure)
        else:
            yield Sign(Health.OK, f"{where} has accepted them.")


def _lacking(grant: Grant) -> list[str]:
    needed = manifest()
    permissions = [
        f"the permission `{name}: {level}`"
        for name, level in needed["default_permissions"].items()
        if grant.permissions.get(name) not in _LEVELS[_LEVELS.index(level) :]
    ]
    events = [name for name in needed["default_events"] if name not in grant.events]
    return permissions + [f"the event `{name}`" for name in events]


def _webhook(settings: Settings, registration: Registration) -> Sign:
    wanted = hook_url(settings.public_url)
    polling = f"Chronos polls every {settings.scan_seconds:g} seconds"
    if not wanted:
        cure = "For quicker answers, set CHRONOS_PUBLIC_URL and switch on the App's webhook."
        return Sign(Health.NOTE, f"There is no public address, so {polling}.", cure)
    if registration.hook_url != wanted:
        text = f"GitHub delivers to {registration.hook_url or 'no address'}, not to {wanted}."
        cure = "Set that as the Webhook URL in the App's settings, and tick Active."
        return Sign(Health.FAULT, text, cure)
    if not settings.webhook_secret:
        cure = "Set WEBHOOK_SECRET to the webhook's secret in the App's settings."
        return Sign(Health.FAULT, "With no secret, every delivery is refused.", cure)
    return Sign(Health.OK, f"Its webhook's address is {wanted}.")


async def _redis(given: Settings) -> list[Sign]:
    try:
        async with with_redis(given) as settings, Store.connect(settings) as store:
            info = await store.redis.info()
    except SettingsError as error:
        return [Sign(Health.FAULT, str(error), "Mend that, or set REDIS_URL to a Redis of yours.")]
    except RedisError as error:
        cure = "Start it or correct REDIS_URL. With that unset, Chronos runs its own."
        return [Sign(Health.FAULT, f"It cannot be used: {error}", cure)]
    name = "The Redis at REDIS_URL" if given.redis_url else "The private Redis"
    answers = Sign(Health.OK, f"{name} answers, and is version {info['redis_version']}.")
    return [answers, *_redis_faults(info)]


def _redis_faults(info: dict[str, Any]) -> Iterator[Sign]:
    if tuple(map(int, str(info["redis_version"]).split(".")[:2])) < OLDEST_REDIS:
        yield Sign(Health.FAULT, "It is too old.", "Use Redis 6.2 or later, or Valkey.")
    if info.get("cluster_enabled"):
        yield Sign(Health.FAULT, "It is a cluster.", "Use one primary, with or without replicas.")
    if info.get("role") == "slave":
        yield Sign(Health.FAULT, "It is a replica.", "Point REDIS_URL at the primary.")
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        cure = "Set `maxmemory-policy noeviction`."
        yield Sign(Health.FAULT, "When it is full, it drops keys.", cure)
    if not info.get("aof_enabled"):
        yield Sign(Health.NOTE, "A restart can lose cases and memory.", "Set `appendonly yes`.")


async def _model(settings: Settings) -> Sign:
    if not settings.has_model:
        text = "There is none, so Chronos diagnoses, applies a log's own fix and reverts."
        cure = "For new patches, set OPENAI_API_KEY, ANTHROPIC_API_KEY or OPENAI_BASE_URL."
        return Sign(Health.NOTE, text, cure)
    cure = "Check the model's address (OPENAI_BASE_URL usually ends in /v1), key and CHRONOS_MODEL."
    try:
        async with asyncio.timeout(MODEL_SECONDS):
            check = await check_model(settings)
    except ModelError as error:
        return Sign(Health.FAULT, str(error), "" if " Check " in str(error) else cure)
    except TimeoutError:
        return Sign(Health.FAULT, f"It gave no answer in {MODEL_SECONDS} seconds.", cure)
    return Sign(Health.OK if check.uses_tools else Health.NOTE, check.text)


def _sandbox(settings: Settings) -> Sign:
    if not (problem := isolation_problem()):
        return Sign(Health.OK, "bubblewrap isolates the tests of `chronos fix`.")
    # A server runs no repository's code, so it needs no sandbox.
    health = Health.NOTE if settings.has_app else Health.FAULT
    return Sign(health, "`chronos fix` would run tests with no isolation.", problem)
