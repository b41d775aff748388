"""Chronos's own branch: what goes on it, who else writes to it, and when it goes."""

from bot.domain.case import Guard, Outcome
from tests.scenarios.calculator import DIVIDE, FILES, breaks_division, the_fix, wrong_guess
from tests.scenarios.world import status_of, visible
from tests.scripted_model import Gate, delete, edit, patch, rename


def test_a_storm_of_webhooks_and_a_second_red_commit_make_one_case_and_one_draft(world):
    repo = world.repo()
    thinking = Gate(the_fix)
    world.model.answers(wrong_guess, thinking, the_fix)
    red = repo.push("main", breaks_division)
    assert thinking.reached.wait(60)
    webhooks = world.github.webhooks
    for delivery in [d for d in webhooks.deliveries if d.event == "workflow_run"]:
        webhooks.repeat(delivery, times=5)
    still_red = repo.push("main", {"NOTES.md": "Unrelated.\n"})
    world.github.settle()
    thinking.release()
    world.settle()

    (draft,) = repo.drafts
    assert world.case.outcome is Outcome.FIXED
    assert repo.git.parent(draft.head_sha) in (red, still_red)
    assert draft.changed_files == [DIVIDE]
    assert (len(repo.commit_comments(red)), repo.commit_comments(still_red)) == (1, [])


def test_a_green_commit_ends_the_case_and_tidies_a_draft_that_could_not_be_a_draft(world):
    repo = world.repo()
    repo.allow_drafts = False
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    assert (draft.draft, world.case.outcome) == (False, Outcome.FIXED)

    repo.revert(red)
    world.settle()

    assert (world.case.outcome, world.case.deadline) == (Outcome.ALREADY_GREEN, 0)
    assert (draft.state, draft.merged, list(repo.branches)) == ("closed", False, ["main"])
    assert repo.tip("main")[:7] in status_of(repo, red)
    assert repo.tip("main")[:7] in visible(draft.body)


def test_a_red_branch_with_chronoss_prefix_starts_nothing(world):
    repo = world.repo()
    pull = repo.open_pull("chronos/left-over", breaks_division)
    world.settle()

    assert pull.runs[0].conclusion == "failure"
    assert (world.cases, repo.bot_comments) == ([], [])


def test_a_commit_that_lands_between_chronoss_read_and_its_push_stays(world):
    repo = world.repo()
    theirs = []

    def push_first():
        theirs.append(repo.drafts[0].push({DIVIDE: "def divide(a, b):\n    return a * b\n"}))

    def second_answer(_):
        world.github.faults.before("GET .*service=git-receive-pack", push_first)
        return the_fix

    world.model.answers(wrong_guess, second_answer)
    repo.push("main", breaks_division)
    world.settle()

    (draft,) = repo.drafts
    assert [draft.head_sha] == theirs
    assert world.case.escalation.guard is Guard.TAKEN_OVER
    assert "Their work stays" in draft.bot_comments[-1].body

    repo.push("main", FILES)
    world.settle()
    assert (draft.state, [repo.tip(draft.head)]) == ("open", theirs)


def test_a_rename_an_edit_and_a_deletion_arrive_as_exactly_that_tree(world):
    extra = {"calculator/old.py": "UNUSED = 1\n", "calculator/notes.py": "NOTE = 'kept'\n"}
    repo = world.repo(files=FILES | extra)
    world.model.answers(
        patch(
            rename("calculator/notes.py", "calculator/remarks.py"),
            edit(DIVIDE, "return a // b", "return a / b"),
            delete("calculator/old.py"),
        )
    )
    red = repo.push("main", breaks_division)
    world.settle()

    wanted = {DIVIDE: FILES[DIVIDE], "calculator/remarks.py": extra["calculator/notes.py"]}
    wanted |= dict.fromkeys(extra)
    assert repo.git.commit(repo.drafts[0].head_sha).tree_id == repo.git.tree_with(red, wanted)


def test_a_draft_that_github_refuses_is_explained_and_a_retry_finds_the_branch_its_own(world):
    repo = world.repo()
    world.expects_failures = True
    world.github.faults.fail("POST .*/pulls$", times=100, status=403)
    world.model.answers(wrong_guess, the_fix)
    red = repo.push("main", breaks_division)
    world.settle()
    assert "GitHub answered 403" in status_of(repo, red)

    world.github.faults.clear()
    world.github.faults.fail("POST .*/pulls$", after=True)
    repo.issues[0].comment("/chronos retry")
    world.settle()
    assert (world.case.outcome, len(repo.drafts)) == (Outcome.FIXED, 1)
