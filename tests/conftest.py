"""Fixtures that the tests of several parts share."""

import gc
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from redis import ConnectionError, Redis

# GitHub's schemas and the model's SDK are millions of objects, which each collection would walk.
gc.set_threshold(50_000, 20, 100)

# A developer's own keys would switch a hosted model on.
for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
    del os.environ[name]

SLOW_FOLDERS = tuple(Path(__file__).with_name(name) for name in ("scenarios", "faults"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(map(item.path.is_relative_to, SLOW_FOLDERS)):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skip((yield))


def _without_skip(report):
    """`.ci/run` installs every program, so a skip there means that a test was lost."""
    if report.skipped and os.environ.get("CHRONOS_TESTS_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def redis_server() -> Iterator[str]:
    """One real Redis for each test process."""
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    assert program, "Install redis-server or valkey-server, or run script/test."
    # Not under tmp_path, which can pass the length limit of a socket's path.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        socket = f"{folder}/redis.sock"
        command = [program, "--port", "0", "--unixsocket", socket, "--save", "", "--dir", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                with Redis(unix_socket_path=socket) as client:
                    while not _answers(client):
                        assert server.poll() is None, f"{program} did not start"
                        time.sleep(0.01)
                yield f"unix://{socket}"
            finally:
                server.kill()


@pytest.fixture
def redis_url(redis_server: str) -> str:
    """The address of an empty Redis."""
    with Redis.from_url(redis_server) as client:
        client.flushall()
    return redis_server


def _answers(client: Redis) -> bool:
    try:
        return bool(client.ping())
    except ConnectionError:
        return False
