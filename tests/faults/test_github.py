"""GitHub fails, throttles, and loses webhooks."""

from bot.domain.case import Outcome
from bot.domain.subject import ESCALATION_LABEL, LABEL
from tests.faults.stories import WRITES, cases_of, ends_well, said, whole_life
from tests.scenarios.calculator import DIVIDE, breaks_division, the_fix
from tests.scripted_model import abstention

READS = (
    "GET /app$",
    "POST .*/access_tokens",
    "GET .*/check-runs",
    "GET .*/logs",
    "GET /downloads/",
    "GET .*/info/refs.*upload-pack",
    "GET .*/info/refs.*receive-pack",
    "POST .*git-upload-pack",
)


def test_every_request_fails_before_and_after_taking_effect(fleet):
    faults = fleet.github.faults
    traps = [faults.fail(line, status=503) for line in (*READS, *WRITES)]
    traps += [faults.fail(write, after=True) for write in WRITES]
    faults.fail("POST .*/comments$", times=6, after=True)
    fleet.listen(CHRONOS_SCAN_SECONDS=300)
    whole_life(fleet)

    assert [trap.pattern for trap in traps if trap.left] == []


def test_rate_limits_are_waited_out_and_a_token_expires_between_diagnosis_and_push(fleet):
    github = fleet.github
    limited = ("/logs", "/rerun-failed-jobs", "/pulls", "/requested_reviewers")
    for index, path in enumerate(limited):
        github.faults.rate_limit(f"{path}$", secondary=index % 2 == 1, seconds=2)
    fleet.model.answers(lambda _: github.expire_tokens() or the_fix)
    github.faults.before("GET .*/info/refs.*receive-pack", github.expire_tokens)
    fleet.listen()
    repo = fleet.repo()
    repo.push("main", breaks_division)

    ends_well(fleet, repo)
    for path in limited:
        refused, again, *_ = (c for c in github.calls if c.line.endswith(path) and c.status != 401)
        assert (refused.status, again.status < 400) == (403, True)
        assert again.at - refused.at >= 1  # A primary limit's end is given in whole seconds.
    (request,) = fleet.model.requests
    assert "credentials" not in request.text


def test_webhooks_are_dropped_doubled_and_reordered(fleet):
    fleet.listen("web")
    fleet.start("worker")
    fleet.start("worker")
    fleet.github.webhooks.disturb(drop=0.3, double=0.5, delay=0.7, seed=1)
    repo = whole_life(fleet)

    # And the whole history arrives once more, backwards.
    before, deliveries = said(repo), list(fleet.github.webhooks.deliveries)
    fleet.github.webhooks.disturb()
    for delivery in reversed(deliveries):
        fleet.github.webhooks.repeat(delivery)
    fleet.settle()
    assert any(delivery.dropped for delivery in deliveries)
    assert (said(repo), len(fleet.cases), len(repo.drafts)) == (before, 3, 1)


def test_what_github_delivers_while_web_is_down_is_found_by_a_scan(fleet):
    web = fleet.listen("web")
    fleet.start("worker", OPENAI_BASE_URL="")
    repo = fleet.repo()
    fleet.wait_for(lambda: fleet.total("work scan done"))
    fleet.settle()
    web.kill()
    delivered = len(fleet.github.webhooks.deliveries)
    repo.push("main", breaks_division)
    fleet.wait_for(lambda: repo.drafts)
    lost = fleet.github.webhooks.deliveries[delivered : delivered + 5]
    fleet.listen("web")

    ends_well(fleet, repo, Outcome.MITIGATED)
    assert [delivery.statuses for delivery in lost] == [[None]] * 5


def test_with_no_public_url_polling_finds_everything_and_idles_for_free(fleet):
    def scanned(times):
        goal = fleet.total("work scan done") + times
        fleet.wait_for(lambda: fleet.total("work scan done") >= goal)

    fleet.start("serve", CHRONOS_SCAN_SECONDS=0.5)
    repo = fleet.repo()
    fleet.wait_for(lambda: set(repo.labels) == {LABEL, ESCALATION_LABEL})
    red = repo.push("main", breaks_division)
    draft = ends_well(fleet, repo)

    draft.comment("/chronos explain")
    repo.comment_on(red, "/chronos help")
    draft.comment_inline(DIVIDE, 2, "/chronos explain")
    draft.review("/chronos help")
    fleet.wait_for(lambda: sum(key.startswith("answer-") for key in said(repo)) == 4)
    draft.merge()
    fleet.wait_for(lambda: list(repo.branches) == ["main"])

    fleet.model.always(abstention("It does not say which numbers.", question="Which numbers?"))
    issue = repo.open_issue("Adding is wrong", "`add` gives the wrong sum.", labels=[LABEL])
    fleet.wait_for(lambda: any("Which numbers?" in c.body for c in issue.bot_comments))
    fleet.settle()
    scanned(3)
    fleet.settle()
    fleet.github.calls.clear()
    scanned(3)

    assert {call.status for call in fleet.github.calls} == {304}
    assert (len(cases_of(fleet, repo)), set(said(repo).values())) == (2, {1})
    assert fleet.github.webhooks.deliveries == []
