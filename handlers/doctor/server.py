"""Checks Redis, and from what it holds whether Chronos runs and keeps up."""

import time
from collections.abc import Iterator
from typing import Any

from redis import RedisError

from bot.domain.settings import Settings, SettingsError
from bot.explain.document import count
from bot.store import Store
from handlers.doctor.signs import Health, Sign
from handlers.manifest import hook_url
from handlers.private_redis import with_redis

OLDEST_REDIS = (6, 2)


async def check_server(given: Settings) -> dict[str, list[Sign]]:
    """The signs of each part."""
    try:
        async with with_redis(given) as settings, Store.connect(settings) as store:
            info = await store.redis.info()
            running = await _running(given, store) if settings.has_app else []
    except SettingsError as error:
        cure = "Mend that, or set REDIS_URL to a Redis of yours."
        return {"Redis": [Sign(Health.FAULT, str(error), cure)]}
    except RedisError as error:
        cure = "Start it or correct REDIS_URL. With that unset, Chronos runs its own."
        return {"Redis": [Sign(Health.FAULT, f"It cannot be used: {error}", cure)]}
    name = "The Redis at REDIS_URL" if given.redis_url else "The private Redis"
    answers = Sign(Health.OK, f"{name} answers, and is version {info['redis_version']}.")
    return {"Redis": [answers, *_redis_faults(info)], "Server": running}


async def _running(settings: Settings, store: Store) -> list[Sign]:
    if not await store.has_worker():
        same = "REDIS_URL" if settings.redis_url else "CHRONOS_DATA_DIR"
        cure = f"Start `chronos serve` or `chronos worker`, with the same {same} as here."
        return [Sign(Health.FAULT, "No worker is running, so nothing is handled.", cure)]
    scanned = await store.last_scan()
    ago = count(max(0, round(time.time() - scanned)), "second")
    scan = f"The last scan ended {ago} ago." if scanned else "No scan has ended yet."
    # With webhooks, polling only finds the deliveries that were lost.
    health = Health.NOTE if hook_url(settings.public_url) else Health.FAULT
    delays = [
        Sign(
            health, f"Polling cannot keep up with installation {delay.installation}.", delay.reason
        )
        for delay in await store.polling_delays()
    ]
    return [Sign(Health.OK, f"A worker is running. {scan}"), *delays]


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
