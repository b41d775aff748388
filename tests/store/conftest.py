import pytest

from bot.domain.settings import Settings
from bot.store import Store


@pytest.fixture
def settings(redis_url, tmp_path):
    return Settings(redis_url=redis_url, data_dir=tmp_path, poll_seconds=0.01, scan_seconds=300)


@pytest.fixture
async def store(settings):
    async with Store.connect(settings) as store:
        yield store
