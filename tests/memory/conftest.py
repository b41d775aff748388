import pytest
from redis.asyncio import Redis

from bot.memory import Memory


@pytest.fixture
async def redis(redis_url):
    async with Redis.from_url(redis_url) as client:
        yield client


@pytest.fixture
def memory(redis):
    return Memory(redis)
