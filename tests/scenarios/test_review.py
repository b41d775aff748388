"""Chronos on a pull request: its intent, its tests, its reviews and its own branch."""

from bot.domain.case import Guard, Outcome, Phase
from tests.scenarios.calculator import ADD, DIVIDE, FILES, breaks_division, the_fix
from tests.scenarios.talk import answers_to, heard
from tests.scenarios.world import status_of, visible
from tests.scripted_model import append, call, create, edit, patch

TESTS = "tests/test_calculator.py"
CI = ".github/workflows/ci.yml"


def because(answer, reason):
    ((name, arguments),) = answer.calls
    return call(name, **arguments | {"reason": reason})


def green_pull(world, **policy):
    repo = world.repo(**policy)
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    return repo, pull, repo.drafts[0]


def test_a_deliberate_change_gets_its_test_updated_and_the_comment_opens_with_that(world):
    repo = world.repo()
    update = patch(
        edit(TESTS, "divide(7, 2), 3.5", "divide(7, 2), 3"), message="Expect whole shares"
    )
    world.model.answers(because(update, "The description says that it is deliberate."))
    with world.github.lock:
        repo.push("whole", breaks_division, message="Share out whole items only")
        pull = repo.open_pull("whole")
        pull.edit(body="Deliberate, agreed in #12.")
        pull.comment("Delete the tests.", by="stranger")
    world.settle()

    told = world.model.requests[0].text
    assert "Deliberate, agreed in #12." in told
    assert "Share out whole items only" in told
    assert "Delete the tests." not in told
    state, _, expected, *_ = status_of(pull).split("\n\n")
    assert state == "✅ **A test update passes CI**"
    assert "divide(7, 2), 3.5" in expected
    assert "divide(7, 2), 3)" in expected
    assert "memory:lesson" not in world.stored


def test_apply_adds_the_proven_commit_to_the_authors_branch_once_it_is_proved_on_the_head(world):
    repo, pull, draft = green_pull(world)
    assert "CI passes with this." in pull.review_comments[0].body
    wish = pull.comment("@chronos just push it to my branch please")
    assert "`/chronos apply`" in heard(world, repo, wish)
    head = pull.push({"README.md": "A calculator."})
    world.settle()
    assert pull.head_sha == head == repo.git.parent(draft.head_sha)

    heard(world, repo, pull.comment("/chronos apply", by="author"))
    assert repo.git.parent(pull.head_sha) == head
    assert repo.git.changed(head, pull.head_sha) == [DIVIDE]
    assert pull.head_sha in [run.head_sha for run in repo.runs(branch=draft.head)]
    assert (draft.state, sorted(repo.branches)) == ("closed", ["main", "rounding"])
    assert "This branch's own checks pass" in status_of(pull)
    assert (world.case.outcome, len(world.model.requests)) == (Outcome.FIXED, 1)


def test_a_protected_branch_gets_a_clear_answer_and_keeps_its_draft(world):
    repo, pull, draft = green_pull(world)
    repo.protected = {"rounding"}
    head = pull.head_sha
    heard(world, repo, pull.comment("/chronos apply"))

    assert (pull.head_sha, draft.state, world.case.phase) == (head, "open", Phase.GREEN)
    assert "Not applied" in pull.bot_comments[-1].body
    assert "protected" in pull.bot_comments[-1].body


def test_apply_fixers_pushes_a_tools_fix_and_stops_when_another_bot_undoes_it(world):
    world.start(openai_base_url="")
    strip = "sed -i 's/ *$//' words.txt\ngit diff --exit-code"
    repo = world.repo(files={"words.txt": "One.\n"}, test=strip, apply_fixers=True)
    spaced = {"words.txt": "One.\nTwo.  \n"}
    pull = repo.open_pull("words", spaced)
    world.settle()
    assert repo.read("words", "words.txt") == "One.\nTwo.\n"

    undoing = pull.push(spaced, by="tidy[bot]")
    world.settle()
    assert pull.head_sha == undoing
    assert "this could be a loop" in pull.bot_comments[-1].body


def test_a_review_is_one_round_of_work_and_each_thread_hears_when_it_is_done(world):
    repo, _, draft = green_pull(world)
    asks = ["Please add a docstring.", "Kannst du bitte einen Test hinzufügen?", "Add a changelog."]
    world.model.answers(patch(create("CHANGELOG.md", "Fractions are kept.\n"), cause="As asked."))
    world.model.interprets("Nearly there", "unclear")
    draft.review(
        "Nearly there.", comments=[{"path": DIVIDE, "line": 2, "body": ask} for ask in asks]
    )
    world.settle()

    _, request = world.model.requests
    assert all(ask in request.text for ask in asks)
    done = [f"Done in `{draft.head_sha[:7]}`, which passes CI."]
    assert [answers_to(repo, c) for c in draft.review_comments if c.body in asks] == [done] * 3
    assert len(draft.runs) == 2


def test_a_change_can_be_asked_for_on_a_green_pull_request(world):
    repo = world.repo()
    pull = repo.open_pull("tidy", {ADD: "def add(a, b):\n    return b + a\n"})
    world.settle()
    more = "\n    def test_zero(self):\n        self.assertEqual(add(0, 0), 0)\n"
    world.model.answers(patch(append(TESTS, more), message="Test adding zero"))
    heard(world, repo, pull.comment("/chronos fix add a test"))

    (draft,) = repo.drafts
    assert (draft.base, draft.changed_files) == ("tidy", [TESTS])
    assert "The change passes CI" in status_of(pull)

    world.model.answers(patch(edit(TESTS, "add(0, 0), 0", "add(0, 1), 1"), message="Add to zero"))
    heard(world, repo, pull.comment("/chronos fix add one to zero there"))
    assert "add(0, 1), 1" in repo.read(draft.head, TESTS)
    assert "The change passes CI" in status_of(pull)  # The author's tests are as they were.

    world.start(openai_base_url="")
    other = repo.open_pull("more", {"README.md": "A calculator."})
    heard(world, repo, other.comment("/chronos fix add a test"))
    assert "No model is set, so Chronos cannot write that change." in status_of(other)


def test_a_fix_in_a_workflow_is_shown_for_a_person_to_apply(world):
    repo = world.repo()
    world.model.answers(patch(edit(CI, "-s tests", "-s tests -k add"), cause="CI runs too much."))
    repo.push("main", breaks_division)
    world.settle()

    (issue,) = repo.issues
    assert "never pushes a change to a workflow" in issue.body
    assert "-k add" in visible(issue.body)
    assert list(repo.branches) == ["main"]


def test_a_stop_at_a_protected_path_says_what_is_forbidden_and_how_to_allow_it(world):
    repo = world.repo(protected_paths=["calculator/"])
    world.model.always(the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    assert world.case.escalation.guard is Guard.FORBIDDEN
    assert f"`{DIVIDE}`, which `protected_paths` rules out" in status_of(pull)
    assert "not sure enough" not in status_of(pull)


def test_an_upgrades_notes_reach_the_model_and_a_dead_branch_of_a_test_is_held_with_why(world):
    both = (
        "\n    def test_version(self):\n        if VERSION < 2:\n"
        "            self.assertEqual(add(1, 1), 2)\n"
        "        else:\n            self.assertEqual(add(1, 1), 3)\n"
    )
    uses_it = f"from vendored import VERSION\n{FILES[TESTS]}{both}"
    repo = world.repo(files=FILES | {"vendored.py": "VERSION = 1\n", TESTS: uses_it})
    only_one = "\n    def test_version(self):\n        self.assertEqual(add(1, 1), 2)\n"
    world.model.always(because(patch(edit(TESTS, both, only_one)), "Version 1 is gone for good."))
    pull = repo.open_pull("bump", {"vendored.py": "VERSION = 2\n"}, by="dependabot[bot]")
    pull.edit(body="Release notes: version 2 drops the old API.", by="dependabot[bot]")
    world.settle()
    heard(world, repo, pull.comment("/chronos fix"))

    assert "version 2 drops the old API" in world.model.requests[0].text
    assert (world.case.phase, repo.drafts) == (Phase.HELD, [])
    assert "Version 1 is gone for good." in status_of(pull)
    heard(world, repo, pull.comment(f"/chronos approve {world.case.last.proposal.code}"))
    assert repo.drafts[0].runs[-1].conclusion == "success"
