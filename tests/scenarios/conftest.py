import pytest

from tests.scenarios.world import World
from tests.scripted_model import ScriptedModel
from tests.standin import GitHub


@pytest.fixture
def world(tmp_path, redis_url):
    with GitHub(tmp_path / "github") as github:
        model = ScriptedModel()
        world = World(github, model, redis_url, tmp_path / "chronos")
        try:
            yield world
            totals = world.redis.hkeys("chronos:totals")
        finally:
            model.close()
            world.stop()
            world.redis.close()
    # The driver survives any exception, so without this one could pass unseen.
    crashed = [name for name in totals if b"failed" in name]
    assert not crashed or world.expects_failures, "An effect raised: see the captured log."
