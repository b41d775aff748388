import asyncio
import json
from dataclasses import replace

import pytest

from bot.domain.diagnosis import Standing
from handlers.cli import main
from tests.memory.lessons import SHOP, lesson


@pytest.fixture
def chronos(redis_url, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REDIS_URL", redis_url)
    monkeypatch.setenv("CHRONOS_DATA_DIR", str(tmp_path))
    monkeypatch.setattr("handlers.process.configure_logging", lambda: None)  # it is process-wide

    async def run(*arguments):
        monkeypatch.setattr("sys.argv", ["chronos", "memory", *arguments])
        status = await asyncio.to_thread(main)
        return status, "".join(capsys.readouterr())

    return run


async def test_an_operator_lists_shows_exports_and_forgets(memory, chronos):
    await memory.record(lesson("abc", cause="Not \x1b[31mred."))
    till = replace(SHOP, id=11, full_name="acme/till")
    await memory.record(lesson("def", Standing.FAILED, repo=till))

    listed = "10-abc  trusted    2027-01-15  acme/shop  KeyError: 'currency'\n"
    assert await chronos("list", "--repo", "Acme/Shop") == (0, listed)

    _, shown = await chronos("show", "10-ABC")
    assert "+item.get('currency')" in shown
    assert "\x1b" not in shown

    assert await chronos("forget", "10-abc") == (0, "Forgot 10-abc (trusted).\n")
    _, exported = await chronos("export")
    assert [json.loads(line)["id"] for line in exported.splitlines()] == ["11-def"]

    status, refusal = await chronos("forget", "10-abc")
    assert status == 2
    assert "there is no lesson '10-abc'" in refusal
