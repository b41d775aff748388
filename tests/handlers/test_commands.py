"""The server's commands, as real processes."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from redis import RedisError

from bot.control import decide
from bot.domain.effects import Tidy
from bot.domain.events import Woken
from bot.domain.settings import Settings, SettingsError
from bot.store import Store
from handlers.private_redis import with_redis
from tests.handlers.test_webhook import RED, SECRET, check, queued, signed
from tests.store.samples import REPO, a_case, eventually

pytestmark = pytest.mark.slow

CHRONOS = "from handlers.cli import main; raise SystemExit(main())"


@asynccontextmanager
async def python(folder, code, *args, **variables):
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "CHRONOS_DATA_DIR": str(folder),
        "PORT": "0",
    }
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", code, *args, cwd=folder, env=environment | variables, **pipes
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def chronos(folder, *args, **variables):
    async with python(folder, CHRONOS, *args, **variables) as process:
        out, err = await process.communicate()
    return process.returncode, out.decode(), err.decode()


async def logged(process, event):
    async for line in process.stderr:
        if (entry := json.loads(line))["event"] == event:
            return entry
    raise AssertionError(f"never logged {event}")


async def is_up(store):
    with suppress(RedisError):
        return await store.redis.ping()


async def test_serve_starts_with_nothing_and_adopts_an_app_that_is_saved_later(tmp_path):
    key = rsa.generate_private_key(65537, 1024).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    async with (
        python(tmp_path, CHRONOS, "serve") as serve,
        httpx.AsyncClient(trust_env=False) as web,
    ):
        url = (await logged(serve, "listening"))["url"]
        assert (await web.get(f"{url}/readyz")).status_code == 200

        # Its own address, which has no GitHub API: the worker must stay up all the same.
        app = {"app_id": 1, "private_key": key.decode(), "webhook_secret": SECRET}
        (tmp_path / "app.json").write_text(json.dumps({**app, "github_api_url": url}))
        await logged(serve, "could not list the installed repositories")
        assert (await web.post(f"{url}/webhook", **signed("ping", {}))).status_code == 200

        serve.terminate()
        assert await serve.wait() == 0
    assert not (tmp_path / "redis" / "redis.sock").exists()


async def test_a_delivery_outlives_kill_9_and_its_redis_does_not(tmp_path):
    folder = tmp_path / ("too long for a socket " * 6).strip()
    folder.mkdir()
    unset = Settings(data_dir=folder, redis_url="")
    async with python(folder, CHRONOS, "web", WEBHOOK_SECRET=SECRET) as server:
        url = (await logged(server, "listening"))["url"]
        delivery = signed("check_run", check("failure"))
        delivery["headers"]["X-GitHub-Delivery"] = "d-1"
        async with httpx.AsyncClient(trust_env=False) as client:
            await client.post(f"{url}/webhook", **delivery)
        assert (await logged(server, "queued"))["delivery"] == "d-1"
        async with with_redis(unset) as borrowed:
            pass
        async with Store.connect(borrowed) as store:
            assert await is_up(store)
            server.kill()

            async def is_down():
                return not await is_up(store)

            await eventually(is_down)

    async with with_redis(unset) as again, Store.connect(again) as store:
        assert await queued(store) == [RED]
        assert await store.redis.config_get("port") == {"port": "0"}


async def test_a_missing_redis_program_is_named_with_its_cure(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SettingsError, match="install redis-server"):
        async with with_redis(Settings(data_dir=tmp_path, redis_url="")):
            pass


async def test_a_taken_port_is_bad_input(tmp_path, redis_url):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        code, _, err = await chronos(tmp_path, "web", PORT=port, REDIS_URL=redis_url)

    assert code == 2
    assert err.startswith(f"chronos web: HOST and PORT: cannot listen on 127.0.0.1:{port}")


async def test_case_replays_the_audit_log_and_says_where_it_differs(tmp_path, store, redis_url):
    await store.open(a_case())
    queues = store.queues(await store.schedule.take(REPO.installation))
    case, effects = decide(a_case(), Woken(2))
    await queues.decided(Woken(2), case, effects)
    code, out, _ = await chronos(tmp_path, "case", case.branch, REDIS_URL=redis_url)
    assert (code, out.splitlines()[-1]) == (0, "Replay of 1 event: the same decisions.")

    await queues.decided(Woken(3), replace(case, reason="tampered"), (Tidy(),))
    await store.charge(case, 1_111)
    code, out, _ = await chronos(tmp_path, "case", "c1", "--json", REDIS_URL=redis_url)
    report = json.loads(out)
    assert report["case"]["spend"] == {"tokens": 1_111, "calls": 1}
    assert (code, report["same_decisions"]) == (1, False)
    assert report["difference"].startswith("Event 2 (Woken) led to [Tidy()]")


async def test_an_unknown_case_is_bad_input_even_with_no_server_running(tmp_path):
    code, _, err = await chronos(tmp_path, "case", "nope")

    assert (code, err) == (2, "chronos case: there is no case 'nope'. The newest cases: none.\n")


async def test_no_line_of_the_log_holds_a_secret(tmp_path):
    code = """
import logging, structlog
from bot.domain.settings import server_settings
from handlers.logs import configure_logging, register_secrets
configure_logging()
register_secrets(settings := server_settings())
try:
    raise ValueError(settings.webhook_secret)
except ValueError:
    structlog.get_logger().exception("ours", detail=[settings.webhook_secret])
    logging.getLogger("library").exception("theirs %s", settings.webhook_secret)
"""
    async with python(tmp_path, code, WEBHOOK_SECRET='sésame "ouvre" toi') as process:
        _, err = await process.communicate()

    ours, theirs = map(json.loads, err.splitlines())
    assert (ours["detail"], theirs["event"]) == ("['[redacted]']", "theirs [redacted]")
    assert ours["exception"].endswith("ValueError: [redacted]")
    assert b"ouvre" not in err


def test_a_reader_that_stops_early_gets_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        command = [sys.executable, "-c", CHRONOS, "triage", "-"]
        done = subprocess.run(command, input=b"error: x\n", stdout=pipe, stderr=subprocess.PIPE)

    assert (done.returncode, done.stderr) == (141, b"")
