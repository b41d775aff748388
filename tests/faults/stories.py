"""What people do while the faults strike, and how it must end."""

from collections import Counter

from bot.domain.case import Guard, Outcome, Phase
from bot.domain.effects import (
    Acknowledge,
    Announce,
    Demote,
    Diagnose,
    Forget,
    Investigate,
    Observe,
    RecordFlake,
    Remember,
    Report,
    Rerun,
    Run,
    Tidy,
)
from bot.domain.subject import ESCALATION_LABEL
from bot.store import marker
from tests.scenarios.calculator import DIVIDE, FILES, TEST, breaks_division

FLAKY_ONCE = f"""\
if [ -e flaky ] && [ "$GITHUB_RUN_ATTEMPT" = 1 ]; then
  echo "curl: (56) Recv failure: Connection reset by peer"; exit 56
fi
{TEST}"""

WRITES = (
    "POST .*/rerun-failed-jobs",
    "POST .*git-receive-pack",
    "POST .*/pulls$",
    "PATCH .*/pulls/",
    "POST .*/commits/.*/comments",
    "PATCH .*/comments/",
    "POST .*/issues/.*/comments",
    "POST .*/requested_reviewers",
    "POST .*/reactions",
    "POST .*/issues/.*/labels",
)
"""What `whole_life` makes Chronos write to GitHub."""
EFFECTS_OF_A_FIX = {
    *(Observe, Diagnose, Rerun, Investigate, Run),
    *(Report, Announce, Acknowledge, Remember, Tidy),
}
EFFECTS = EFFECTS_OF_A_FIX | {Demote, Forget, RecordFlake}
"""The kinds of effect in `whole_life`."""


def said(repo) -> Counter:
    """How often each thing was said, by its marker."""
    return Counter(marker.key_of(comment.body) for comment in repo.bot_comments)


def cases_of(fleet, repo):
    return [case for case in fleet.cases if case.subject.repo.id == repo.id]


def ends_well(fleet, repo, outcome=Outcome.FIXED):
    """The repository's one case has one green draft, one status comment and one announcement."""
    fleet.wait_for(lambda: any(case.outcome for case in cases_of(fleet, repo)))
    fleet.settle()
    (case,) = cases_of(fleet, repo)
    assert case.outcome is outcome, case.reason
    (draft,) = repo.drafts
    assert (draft.runs[-1].conclusion, draft.changed_files) == ("success", [DIVIDE])
    assert repo.read(draft.head_sha, DIVIDE) == FILES[DIVIDE]
    assert (len(case.attempts), len(repo.pushes(draft.head))) == (1, 1)
    assert said(repo)[f"status-{case.id}"] == 1
    assert len(repo.bot_comments) == 2
    return draft


def whole_life(fleet):
    """Takes Chronos through a fix, a flake, a merge and a failure that follows the merge."""
    repo, other = fleet.repo(), fleet.repo("acme/other", test=FLAKY_ONCE)

    def has_said(things):
        fleet.wait_for(lambda: len(said(repo)) >= things)
        fleet.settle()

    red = repo.push("main", breaks_division)
    draft = ends_well(fleet, repo)
    assert repo.runs(red)[0].conclusions == ["failure", "failure"]
    assert draft.reviewers == ["maintainer"]

    flaky = other.open_pull("flaky", {"flaky": ""})
    fleet.wait_for(lambda: fleet.cases[-1].outcome is Outcome.FLAKY)
    fleet.settle()
    assert len(flaky.bot_comments) == 1
    assert flaky.runs[0].conclusions == ["failure", "success"]
    assert len(fleet.redis.keys("*:memory:flakes")) == 1

    draft.merge("squash")
    fleet.wait_for(lambda: fleet.cases[0].phase is Phase.CLOSED and draft.head not in repo.branches)
    fleet.settle()
    assert len(fleet.redis.keys("*:memory:lesson:*")) == 1

    repo.push("main", {DIVIDE: "def divide(a, b):\n    return int(a / b)\n"})
    has_said(4)
    assert fleet.cases[-1].escalation.guard is Guard.AFTER_MERGE
    assert draft.labels == [ESCALATION_LABEL]
    assert "merged:demoted" in marker.case_in(draft.body).done

    draft.comment("/chronos forget")
    has_said(5)
    assert not fleet.redis.keys("*:memory:lesson:*")

    outcomes = [case.outcome for case in fleet.cases]
    assert outcomes == [Outcome.FIXED, Outcome.FLAKY, Outcome.ESCALATED]
    assert (repo.drafts, repo.issues, list(said(repo).values())) == ([draft], [], [1] * 5)
    return repo
