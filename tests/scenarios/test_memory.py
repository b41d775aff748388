import json
import os
import subprocess
import sys
from pathlib import Path

from bot.domain.attempt import Strategy
from bot.domain.case import Outcome
from bot.domain.diagnosis import Standing
from tests.scenarios.calculator import DIVIDE, FILES, TEST, breaks_division, the_fix, wrong_guess
from tests.scenarios.traces import escalations, lessons, pushed, standings
from tests.scripted_model import edit, patch
from tests.standin import workflow


def fixed_and_merged(world, repo, days_ago=0):
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    return repo.drafts[0].merge("squash", days_ago=days_ago)


def chronos(world, folder, *arguments):
    main = "from handlers.cli import main; raise SystemExit(main())"
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "REDIS_URL": world.settings.redis_url,
    }
    command = [sys.executable, "-c", main, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment)


def test_a_recurring_failure_is_fixed_with_no_model_call_after_the_code_moved(world):
    repo = world.repo()
    fixed_and_merged(world, repo, days_ago=2)
    world.settle()
    assert standings(world) == [Standing.TRUSTED]

    tests = "tests/test_calculator.py"
    moved = '"""Ratios."""\n\nONE = 1\n\n\ndef divide(a, b):\n    return a // b\n'
    imports = "\n\n" + FILES[tests].replace("calculator.divide", "calculator.ratio")
    repo.push("main", {DIVIDE: None, "calculator/ratio.py": moved, tests: imports})
    world.settle()

    again = world.cases[-1]
    assert (again.outcome, again.proven.proposal.strategy) == (Outcome.FIXED, Strategy.MEMORY)
    assert repo.drafts[1].changed_files == ["calculator/ratio.py"]

    # The very same bug, days later and with no word of undoing, is no revert.
    repo.drafts[1].merge("squash", days_ago=2)
    world.settle()
    repo.push("main", {"calculator/ratio.py": moved}, "Tidy the ratios")
    world.settle()
    assert (len(repo.drafts), world.cases[-1].proven.proposal.strategy) == (3, Strategy.MEMORY)
    assert len(world.model.requests) == 1


def test_a_similar_failure_shows_the_model_the_earlier_fix_and_dead_ends(world):
    repo = world.repo()
    world.model.answers(wrong_guess)
    fixed_and_merged(world, repo, days_ago=2)
    world.settle()
    assert standings(world) == [Standing.FAILED, Standing.TRUSTED]

    world.model.answers(patch(edit(DIVIDE, "return round(a / b)", "return a / b")))
    repo.push("main", {DIVIDE: "def divide(a, b):\n    return round(a / b)\n"})
    world.settle()

    told = world.model.requests[2].text
    assert "It rounds the quotient down." in told
    assert "+    return a / b" in told
    assert "The operands are swapped." in told
    assert world.cases[-1].outcome is Outcome.FIXED


def test_a_fix_merged_into_a_pull_request_is_trusted_and_watched_once_that_is_merged(world):
    repo = world.repo()
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding", breaks_division | {"README.md": "A calculator.\n"})
    world.settle()
    assert standings(world) == [Standing.CANDIDATE]

    repo.drafts[0].merge(days_ago=3)
    world.settle()
    assert standings(world) == [Standing.CANDIDATE]

    pull.merge("squash")
    world.settle()
    assert standings(world) == [Standing.TRUSTED]

    repo.push("main", breaks_division)
    world.settle()
    assert "the failure that the change was meant to mend" in escalations(repo)[0]
    assert (standings(world), len(pushed(repo))) == ([Standing.REJECTED], 1)


def test_a_check_that_the_merge_breaks_demotes_the_fix_and_nothing_is_reverted(world):
    whole = f"{sys.executable} -BSc 'import calculator.divide as d; assert d.divide(3, 2) == 1'"
    release = workflow(whole, name="Release", on="workflow_dispatch")
    repo = world.repo(files=FILES | {".github/workflows/release.yml": release})
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    repo.ci.schedule("workflow_dispatch")
    world.settle()
    repo.drafts[0].merge()
    world.settle()
    repo.ci.schedule("workflow_dispatch")
    world.settle()

    (hand_over,) = escalations(repo)
    assert "Only the files that it edited have changed" in hand_over
    (lesson,) = lessons(world)
    assert lesson.standing is Standing.REJECTED
    assert "AssertionError" in lesson.note
    assert len(pushed(repo)) == len(world.model.requests) == 1


def test_neither_a_flake_nor_a_persons_later_mistake_counts_against_a_merged_fix(world, tmp_path):
    hiccup = tmp_path / "hiccup"
    flake = f'if rm {hiccup} 2>/dev/null; then echo "FAILED tests/test_io.py::test_io"; exit 1; fi'
    repo = world.repo(test=f"{flake}\n{TEST}")
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    hiccup.touch()
    repo.drafts[0].merge()
    world.settle()
    assert world.cases[-1].outcome is Outcome.FLAKY

    world.model.answers(patch(edit(DIVIDE, "import nowhere\n", "")))
    repo.push("main", {DIVIDE: f"import nowhere\n{FILES[DIVIDE]}"})
    world.settle()
    assert (world.cases[-1].outcome, escalations(repo)) == (Outcome.FIXED, [])
    assert standings(world) == [Standing.CANDIDATE, Standing.TRUSTED]


def test_a_case_replays_and_its_fix_reverted_by_hand_stays_rejected_until_forgotten(
    world, tmp_path
):
    repo = world.repo()
    world.model.answers(wrong_guess)
    fixed_and_merged(world, repo)
    world.settle()

    report = json.loads(chronos(world, tmp_path, "case", world.case.id, "--json"))

    assert (report["same_decisions"], report["outcome"]) == (True, "fixed")
    timeline = "\n".join(report["timeline"])
    assert timeline.index("The operands are swapped") < timeline.index("It rounds the quotient")

    world.model.always(the_fix)
    by_hand = {DIVIDE: "def divide(a, b):\n    return a // b  # whole\n", "NEWS.md": "Whole.\n"}
    red = repo.push("main", by_hand, "Go back to whole numbers")
    world.settle()
    assert "rejected in an earlier case" in escalations(repo)[0]
    (lesson,) = (each for each in lessons(world) if each.standing is Standing.REJECTED)
    assert "took it back" in lesson.note

    chronos(world, tmp_path, "memory", "forget", lesson.id)
    repo.comment_on(red, "/chronos retry")
    world.settle()
    assert world.cases[-1].outcome is Outcome.FIXED
    assert standings(world) == [Standing.CANDIDATE, Standing.FAILED]
