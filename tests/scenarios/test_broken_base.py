from bot.domain.case import Outcome
from bot.domain.subject import Kind
from tests.scenarios.calculator import DIVIDE, FILES, TEST, breaks_division, the_fix
from tests.scenarios.world import status_of, visible
from tests.standin import workflow


def test_thirty_pull_requests_on_a_broken_base_cost_one_draft_and_hear_when_it_is_mended(world):
    repo = world.repo()
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()
    pulls = [repo.open_pull(f"note-{n}", {f"notes/{n}.md": "A note.\n"}) for n in range(30)]
    world.settle(200)

    (draft,) = repo.drafts
    assert (draft.base, len(world.model.requests)) == ("main", 1)
    assert [case.subject.kind for case in world.cases if case.ci_runs] == [Kind.BRANCH]
    for pull in pulls:
        assert len(pull.bot_comments) == 1
        assert "Not caused by this change" in status_of(pull)
        assert f"/commit/{red})" in status_of(pull).partition("Follow")[2]

    draft.merge()
    world.settle(200)
    for pull in pulls:
        _, news = pull.bot_comments
        assert "The base branch is mended." in news.body
    assert all(case.deadline == 0 for case in world.cases)


def test_a_pull_request_into_a_release_branch_hears_when_that_is_mended(world):
    ci = {".github/workflows/ci.yml": workflow(TEST, branch="release")}
    repo = world.repo(files=FILES | ci, test=None)
    repo.push("release", breaks_division)
    world.settle()
    pull = repo.open_pull("note", {"notes.md": "A note.\n"}, base="release")
    world.settle()
    assert "Not caused by this change" in status_of(pull)

    repo.push("release", {DIVIDE: FILES[DIVIDE]})
    world.settle()
    assert "The base branch is mended." in pull.bot_comments[-1].body


def test_a_pull_request_that_is_red_before_its_base_waits_for_the_base(world, tmp_path):
    gate = tmp_path / "go"
    wait = f'while [ "$GITHUB_EVENT_NAME" = push -a -e {gate} ]; do sleep 0.05; done'
    repo = world.repo(test=f"{wait}\n{TEST}")
    world.model.answers(the_fix)
    gate.touch()
    repo.push("main", breaks_division)
    pull = repo.open_pull("note", {"notes.md": "A note.\n"})
    world.github.wait_for(lambda: any("Waiting for the base" in c.body for c in pull.bot_comments))
    gate.unlink()
    world.settle()

    assert "Not caused by this change" in status_of(pull)
    assert ([draft.base for draft in repo.drafts], pull.runs[0].attempt) == (["main"], 1)


def test_a_fix_is_green_beside_an_inherited_red_check_which_the_comment_names(world):
    docs = workflow(
        'test -e manual.md || { echo "error: manual.md is missing"; exit 1; }', name="Docs"
    )
    world.start(openai_base_url="")
    repo = world.repo(files=FILES | {".github/workflows/docs.yml": docs})
    world.start(openai_base_url=world.model.url)
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    (draft,) = repo.drafts
    assert {run.name: run.conclusion for run in draft.runs} == {"CI": "success", "Docs": "failure"}
    assert world.cases[-1].outcome is Outcome.FIXED
    assert "Not counted: `Docs / test`" in status_of(pull)
    assert "The base branch fails in the same way." in visible(draft.body)
