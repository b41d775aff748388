"""A case never loses good work."""

from random import Random

from bot.domain.case import Guard, Outcome, Phase
from bot.store import marker
from tests.scenarios.calculator import (
    ADD,
    DIVIDE,
    FILES,
    breaks_addition,
    breaks_division,
    the_fix,
    the_second_fix,
)
from tests.scenarios.talk import answers_to, green_draft, heard
from tests.scenarios.test_labelled_issues import NEW_TEST, REPORT, TITLE, the_test
from tests.scenarios.test_labelled_issues import the_fix as zero_fix
from tests.scenarios.traces import wipe_redis
from tests.scenarios.world import status_of, visible
from tests.scripted_model import abstention, append, create, edit, patch
from tests.standin import workflow

TESTS = "tests/test_calculator.py"


def new_test(assertion, path=TESTS):
    source = f"\n    def test_more(self):\n        {assertion}\n"
    return patch(append(path, source), cause="A test was asked for.", message="Add a test")


def test_a_proven_fix_outlives_a_remark_and_a_failed_follow_up_and_takes_a_good_one(world):
    repo, draft = green_draft(world)
    proved = draft.head_sha
    remark = draft.comment("I ran this locally and the numbers come out right.")
    world.settle()
    assert (answers_to(repo, remark), remark.reactions, len(world.model.requests)) == ([], [], 1)

    world.model.answers(
        new_test("self.assertEqual(divide(1, 4), 1)"), abstention("It is beyond me.")
    )
    heard(world, repo, draft.comment("Nice. Mind adding a test?"))
    assert [run.conclusion for run in draft.runs][:2] == ["success", "failure"]
    assert (draft.head_sha, world.case.outcome, draft.labels) == (proved, Outcome.FIXED, [])
    assert "It is beyond me. The proven patch stays" in draft.bot_comments[-1].body

    world.model.interprets("Ja, mach", "request", "Add a test of a quarter")
    world.model.answers(new_test("self.assertEqual(divide(1, 4), 0.25)"))
    assert "On it: Add a test of a quarter." in heard(
        world, repo, draft.comment("Ja, mach das bitte")
    )
    assert "The proven patch stays" in world.model.requests[-1].text
    assert (draft.changed_files, draft.title) == ([DIVIDE, TESTS], "Keep the fraction")
    assert repo.git.parent(draft.head_sha) == repo.tip("main")
    assert (draft.runs[-1].head_sha, draft.runs[-1].conclusion) == (draft.head_sha, "success")
    assert "It rounds the quotient down." in visible(draft.body).partition("<details")[0]


def test_two_bugs_on_one_commit_are_mended_in_turn_and_each_is_remembered_alone(world):
    repo = world.repo()
    world.model.answers(the_fix, the_second_fix)
    red = repo.push("main", breaks_division | breaks_addition)
    world.settle()

    (draft,) = repo.drafts
    assert [run.conclusion for run in draft.runs] == ["failure", "success"]
    assert draft.changed_files == [ADD, DIVIDE]
    assert "It rounds the quotient down. It subtracts." in status_of(repo, red)

    draft.merge()
    world.settle()
    for name, bug in (("rounding", breaks_division), ("sums", breaks_addition)):
        repo.open_pull(name, bug)
        world.settle()
        assert repo.drafts[-1].changed_files == list(bug)
    assert len(world.model.requests) == 2


def test_a_second_failure_on_main_is_mended_on_top_of_the_green_draft(world):
    repo, draft = green_draft(world)
    world.model.answers(the_second_fix)
    second = repo.push("main", breaks_addition)
    world.settle()

    assert (repo.drafts, draft.changed_files) == ([draft], [ADD, DIVIDE])
    assert (repo.git.parent(draft.head_sha), world.case.phase) == (second, Phase.GREEN)
    assert "test_add" in world.model.requests[-1].text


def test_the_model_hears_of_a_type_error_beside_95_failing_tests(world):
    many = "".join(
        f"\n    def test_{n}(self):\n        self.assertEqual(divide({n}.5, 1), {n}.5)\n"
        for n in range(94)
    )
    error = "calculator/add.py:2: error: Incompatible return value type  [return-value]"
    types = workflow(f"if grep -q ' - ' {ADD}; then echo '{error}'; exit 1; fi", name="Types")
    files = FILES | {TESTS: FILES[TESTS] + many, ".github/workflows/types.yml": types}
    repo = world.repo(files=files)
    world.model.always(abstention("No idea.", question="What is meant?"))
    repo.push("main", breaks_division | {ADD: "def add(a, b):\n    return a - -b\n"})
    world.settle()

    assert "Incompatible return value type" in world.model.requests[0].text


def test_a_forced_push_rebuilds_the_draft_without_the_dropped_file(world):
    repo = world.repo()
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding", breaks_division | {"notes.txt": "private"})
    world.settle()
    head = repo.push("rounding", breaks_division, onto="main", message="Round")
    world.settle()

    (draft,) = repo.drafts
    assert (repo.git.parent(draft.head_sha), draft.base) == (head, "rounding")
    assert (draft.changed_files, draft.runs[-1].conclusion) == ([DIVIDE], "success")
    assert "Review and merge" in status_of(pull)
    assert len(world.model.requests) == 1


def test_an_issues_test_can_get_a_neighbour_and_be_changed_on_request(world):
    repo = world.repo()
    world.model.answers(the_test, zero_fix)
    issue = repo.open_issue(TITLE, REPORT, labels=["chronos"])
    world.settle()
    (draft,) = repo.drafts

    world.model.answers(new_test("self.assertEqual(divide(0, 2), 0)", NEW_TEST))
    heard(world, repo, draft.comment("Please add a test for a zero dividend."))
    assert "test_more" in repo.read(draft.head, NEW_TEST)
    assert visible(draft.body).startswith(f"Fixes #{issue.number}\n")

    world.model.answers(patch(edit(NEW_TEST, "divide(1, 0)", "divide(5, 0)")))
    heard(world, repo, draft.comment("Please use 5 in the first test."))
    alone, with_the_fix = draft.runs[-2:]
    assert (alone.conclusion, with_the_fix.conclusion) == ("failure", "success")
    assert repo.git.changed("main", alone.head_sha) == [NEW_TEST]
    assert "divide(5, 0)" in repo.read(draft.head, NEW_TEST)
    assert visible(draft.body).startswith(f"Fixes #{issue.number}\n")


def test_a_fix_that_is_merged_after_forget_is_still_watched(world):
    repo, draft = green_draft(world)
    heard(world, repo, draft.comment("/chronos forget"))
    heard(world, repo, draft.comment("/chronos retry"))
    draft.merge()
    world.settle()
    repo.push("main", {DIVIDE: "def divide(a, b):\n    return int(a / b)\n"})
    world.settle()

    assert world.cases[-1].escalation.guard is Guard.AFTER_MERGE


def test_a_patch_too_large_for_its_marker_is_built_on_after_a_wipe(world):
    table = " ".join(map(str, Random(1).sample(range(10**6), 9000)))
    repo = world.repo()
    ((_, fix),) = the_fix.calls
    world.model.answers(patch(*fix["edits"], create("table.txt", table)))
    repo.push("main", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    assert not marker.case_in(draft.body).kept_attempt.proposal.patch

    wipe_redis(world)
    world.model.answers(new_test("self.assertEqual(divide(1, 4), 0.25)"))
    heard(world, repo, draft.comment("Please add a test."))
    assert draft.changed_files == [DIVIDE, "table.txt", TESTS]
