import os
import sys

import pytest
from redis import Redis

from bot.domain.settings import Settings, variable
from bot.store.keys import HEALTH
from handlers.cli import main
from tests.standin import GitHub


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
def chronos(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, with only the given settings: (status, output, errors)."""

    def run(*args, **variables):
        with monkeypatch.context() as patch:
            for name in {*map(variable, Settings.model_fields), "GITHUB_TOKEN"} & set(os.environ):
                patch.delenv(name)
            for name, value in ({"CHRONOS_DATA_DIR": str(tmp_path / "data")} | variables).items():
                patch.setenv(name, value)
            patch.chdir(tmp_path)
            patch.setattr(sys, "argv", ["chronos", *args])
            return main(), *capsys.readouterr()

    return run


@pytest.fixture
def worker(redis_url):
    """The record that a running worker keeps in Redis."""
    with Redis.from_url(redis_url) as redis:
        redis.set(HEALTH, "running")
