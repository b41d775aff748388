"""Matrix legs that share a name, a log that comes late, and a deployment that waits."""

from bot.domain.case import Outcome
from tests.scenarios.calculator import FILES, TEST, breaks_division, the_fix
from tests.scenarios.test_check_roles import CI, OTHER, flow, job
from tests.scripted_model import edit, patch
from tests.standin.runs import Check

FLAG = "calculator/__init__.py"


def with_a_guarded_test(condition):
    guarded = f"    @unittest.skipUnless({condition}, 'off')\n    def test_divide"
    tests = FILES["tests/test_calculator.py"].replace("    def test_divide", guarded)
    return FILES | {FLAG: "ON = 1\n", "tests/test_calculator.py": f"import calculator, os\n{tests}"}


def test_a_leg_that_skips_the_test_does_not_spoil_the_proof_of_its_namesake(world, monkeypatch):
    # The stand-in tells legs apart by their names, so only its answers give them the same one.
    payload = Check.payload
    monkeypatch.setattr(Check, "payload", lambda check: payload(check) | {"name": "test linux"})
    legs = job(
        "NEW=${{ matrix.new }} " + f"{TEST} -v",
        name="test ${{ matrix.new }}",
        strategy={"fail-fast": False, "matrix": {"new": ["0", "1", "2"]}},
    )
    files = with_a_guarded_test("os.environ['NEW'] == '1'") | {CI: flow({"test": legs})}
    repo = world.repo(files=files, test=None)
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()

    assert (world.case.outcome, len(world.case.attempts)) == (Outcome.FIXED, 1)


def test_a_passing_log_that_comes_late_is_still_read(world):
    repo = world.repo(files=with_a_guarded_test("calculator.ON"), test=f"{TEST} -v")
    faults = world.github.faults
    faults.before("POST .*/pulls$", lambda: faults.fail("GET .*/logs", times=2, status=404))
    world.model.answers(patch(edit(FLAG, "ON = 1", "ON = 0")), the_fix)
    repo.push("main", breaks_division)
    world.expects_failures = True
    world.settle()

    assert "skipped, dropped" in world.case.attempts[0].lesson
    assert (world.case.outcome, len(world.case.attempts)) == (Outcome.FIXED, 2)


def test_polling_sees_another_systems_red_check_while_a_deployment_waits(world):
    world.start(scan_seconds=0.5, openai_base_url="")
    deploy = job("true", environment="live", **{"if": "github.event.head_commit.message == 'Go'"})
    repo = world.repo(files=FILES | {OTHER: flow({"live": deploy})}, test=None, mode="comment")
    world.github.webhook_url = None
    repo.ci.protected_environments = {"live"}
    repo.ci.external("tests", TEST, "check")
    red = repo.push("main", breaks_division, message="Go")

    world.github.wait_for(lambda: world.cases and world.case.outcome)
    assert (world.case.origin, repo.runs(red)[0].status) == (red, "waiting")
