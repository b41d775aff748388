"""One installation's trouble, or its leaving, is not another's."""

import threading

from bot.domain.case import Outcome
from tests.faults.stories import cases_of, ends_well
from tests.scenarios.calculator import breaks_division, the_fix
from tests.scripted_model import Gate


def traces(fleet, repo, installation):
    """The keys, the entries of shared indexes and the files that belong to a repository."""
    redis = fleet.redis
    names = [
        *redis.keys("chronos:*"),
        *redis.hkeys("chronos:repos"),
        *redis.hvals("chronos:cases"),
        *redis.zrange("chronos:due", 0, -1),
        *(path.name.encode() for path in fleet.data.glob("mirrors/*")),
    ]
    return [name for name in names if b"%d" % repo.id in name or b"%d" % installation in name]


def test_uninstalling_deletes_that_installations_data_even_in_the_middle_of_a_case(fleet):
    fleet.listen()
    leaving, staying = fleet.repo("leaving/calculator"), fleet.repo("staying/calculator")
    for repo in (leaving, staying):
        repo.push("main", breaks_division)
    for repo in (leaving, staying):
        ends_well(fleet, repo)
    leaving.drafts[0].merge()
    fleet.settle()
    fleet.model.answers(thinking := Gate(the_fix))
    leaving.open_pull("sums", {"calculator/add.py": "def add(a, b):\n    return a - b\n"})
    fleet.wait_for(thinking.reached.is_set)
    fleet.github.settle()
    installation = leaving.installation.id
    had, kept = traces(fleet, leaving, installation), cases_of(fleet, staying)
    assert b"%d" % leaving.id in had
    assert any(b":memory:lesson:" in name for name in had)

    fleet.github.uninstall("leaving")
    fleet.wait_for(lambda: not cases_of(fleet, leaving))
    thinking.release()
    goal = fleet.total("work scan done") + 2
    fleet.wait_for(lambda: fleet.total("work scan done") >= goal)
    fleet.wait_for(lambda: not traces(fleet, leaving, installation), timeout=60)

    assert [case.id for case in fleet.cases] == [case.id for case in kept]
    assert fleet.redis.zcard("chronos:recent") == 1
    assert fleet.redis.keys(f"chronos:r{staying.id}:memory:lesson:*")
    assert (fleet.data / "mirrors" / str(staying.id)).is_dir()


def test_an_installation_whose_fetches_hang_cannot_starve_another(fleet):
    stuck, released = [], threading.Event()

    def hang():
        stuck.append(1)
        released.wait(240)

    fleet.listen(OPENAI_BASE_URL="", CHRONOS_SCAN_SECONDS=300)
    noisy = [fleet.repo(f"noisy/r{n}", {"a": ""}, test="test ! -e b") for n in range(13)]
    quiet = fleet.repo("quiet/calculator")
    fleet.settle()
    fleet.github.faults.before("POST /noisy/.*git-upload-pack", hang, times=100)
    try:
        for repo in noisy:
            repo.push("main", {"b": ""})
        fleet.wait_for(lambda: len(stuck) >= 8)
        quiet.push("main", breaks_division)
        fleet.wait_for(lambda: len(quiet.bot_comments) == 2)

        assert cases_of(fleet, quiet)[0].outcome is Outcome.MITIGATED
        assert (len(quiet.drafts), len(stuck)) == (1, 8)
    finally:
        fleet.started[0].kill()
        released.set()
