import pytest

from tests.faults.fleet import a_fleet
from tests.scenarios.calculator import the_fix


@pytest.fixture
def fleet(redis_url):
    with a_fleet() as fleet:
        fleet.use_redis(redis_url)
        fleet.environment |= {
            "CHRONOS_LEASE_SECONDS": "6",
            "CHRONOS_SCAN_SECONDS": "2",
        }
        fleet.model.always(the_fix)
        yield fleet
        for running in fleet.started:
            print(f"--- {running.log.name}\n{running.log.read_text()}")
        # The driver survives any exception, so without this one could pass unseen.
        for running in fleet.started:
            assert not running.logged("could not decide") + running.logged("could not advance")
            # Only a repository that has uninstalled the App may refuse the work in hand.
            gone = {repo.id for repo in fleet.github.repos.values() if not repo.installation}
            assert {entry["repo"] for entry in running.logged("gave up")} <= gone
