"""Which runs count, which logs are read, and which step was skipped."""

import pytest

from bot.ci import runs, sampling
from bot.ci.checks import AWAITS_A_PERSON
from bot.ci.proof import skipped_step
from bot.domain.command import COMMAND_WORKFLOW
from bot.domain.facts import Symptom
from bot.domain.failure import Category
from bot.github.records import CheckRun, JobStep, WorkflowRun
from bot.signals.workflows import parse_workflows


def run(number, event="push", at=0, **more):
    fields = {"path": event, "status": "completed", "conclusion": "success", "head_sha": "a"} | more
    return WorkflowRun.model_construct(
        id=number, event=event, created_at=at, updated_at=at + 10, **fields
    )


def ids(found):
    return [each.id for each in found]


@pytest.mark.parametrize(
    ("listed", "kept"),
    [
        ([run(1), run(2, "workflow_run", 11), run(3, "workflow_run", 12)], [1, 2]),
        ([run(1), run(2, "workflow_run", 5), run(3, "workflow_run", 12)], [1, 3]),
        ([run(1), run(2, "workflow_run", 11, actor="stranger")], [1]),
        ([run(1), run(2, "workflow_run", 3600)], [1]),
        ([run(1, "schedule"), run(2, "workflow_run", 11)], [1]),
        ([run(1, "workflow_dispatch", path=COMMAND_WORKFLOW), run(2, "issue_comment")], []),
    ],
)
def test_only_runs_that_test_their_commit_count(listed, kept):
    assert ids(runs.testing(listed, {})) == kept


def test_a_run_is_outdated_only_by_one_that_says_something():
    listed = [run(1), run(2), run(3, conclusion="cancelled"), run(4, conclusion="skipped")]
    assert ids(runs.current(listed)) == [2, 3, 4]


def test_a_check_with_text_was_posted_unless_the_workflow_has_such_a_job():
    path, in_run = ".github/workflows/ci.yml", "https://github.com/a/b/actions/runs/1/job/2"
    (workflow,) = parse_workflows({path: b"on: push\njobs: {test: {}}"})
    kinds = [("test", in_run, "2 failed"), ("report", in_run, "2 failed"), ("lint", "/runs/3", "")]
    checks = [
        CheckRun.model_construct(id=number, name=name, html_url=url, title=title, app=runs.ACTIONS)
        for number, (name, url, title) in enumerate(kinds)
    ]
    assert runs.posted(checks, [run(1, path=path)], {path: workflow}) == {1, 2}


def test_logs_stay_bounded_as_jobs_turn_red_one_by_one_and_every_kind_is_read():
    names, read = {}, set()
    for number, name in enumerate([*(f"test ({n})" for n in range(298)), "types", "lint"]):
        names[number] = name
        read |= set(sampling.to_read(names, read))
    assert len(read) == sampling.READ_FREELY + 2
    assert read >= {298, 299}

    unlike = {n: f"{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(300)}
    assert len(sampling.to_read(unlike, ())) == sampling.MOST_READ


def test_an_unread_job_is_presumed_to_fail_as_its_matrix_does_but_names_no_test():
    read = {
        "test (1)": Symptom("a", Category.TEST, "Wrong", ("test_it",)),
        **dict.fromkeys(("lint", "types"), Symptom("b", Category.LINT, "Unused")),
    }
    assert sampling.presumed("test (2)", read) == Symptom("a", Category.TEST, "Wrong")


def steps(text):
    words = {"+": "success", "!": "failure", "-": "skipped"}
    return [JobStep(name=each[1:], conclusion=words[each[0]]) for each in text.split()]


@pytest.mark.parametrize(
    ("before", "after", "skipped"),
    [
        ("+setup !test -upload", "+setup +test +upload", ""),
        ("+setup !test -upload", "+setup -test +upload", "test"),
        ("+setup !test -upload", "+setup +upload", "test"),
        ("+test !test", "+test -test", "test"),
        ("+setup !test@main", "+setup +test@draft", ""),
        ("+setup !test", "+cache +setup +test", ""),
    ],
)
def test_the_step_that_failed_must_run_on_the_patch(before, after, skipped):
    assert skipped_step(steps(before), steps(after)) == skipped


@pytest.mark.parametrize(
    ("words", "waits"),
    [
        ("license/cla\nContributor License Agreement is not signed yet.", True),
        ("ci/circleci: ship/hold\nYour job is on hold on CircleCI!", True),
        ("policy\nWaiting for maintainer approval", True),
        ("reviewdog\nThe build has started", False),
        ("clang-tidy\nWaiting for a runner", False),
        ("deploy/netlify\nDeploy preview processing.", False),
    ],
)
def test_a_pending_status_may_say_that_it_waits_for_a_person(words, waits):
    assert bool(AWAITS_A_PERSON.search(words)) == waits
