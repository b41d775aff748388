import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from githubkit.webhooks import verify


@pytest.fixture
def received(github):
    """Each delivery's id, and whether its signature holds."""
    seen = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            signed = verify(github.webhook_secret, body, self.headers["X-Hub-Signature-256"])
            seen.append((self.headers["X-GitHub-Delivery"], signed))
            self.send_response(202)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        github.webhook_url = f"http://127.0.0.1:{server.server_port}/webhook"
        yield seen
        server.shutdown()


def test_webhooks_are_signed_and_can_be_dropped_doubled_and_reordered(github, received):
    issue = github.create_repo("acme/quiz").open_issue("Bug")
    github.webhooks.disturb(drop=0.3, double=0.3, delay=0.3, seed=1)
    for number in range(20):
        issue.comment(str(number))
    github.settle()

    deliveries = github.webhooks.deliveries
    sent = [(each.guid, True) for each in deliveries for _ in each.statuses]
    assert {tuple(each.statuses) for each in deliveries} == {(), (202,), (202, 202)}
    assert sorted(received) == sorted(sent)
    assert received != sent


def test_only_subscribed_events_are_sent(github):
    repo = github.create_repo("acme/quiz")
    repo.installation.events.remove("issues")
    repo.open_issue("Bug").comment("Hello")

    assert [each.event for each in github.webhooks.deliveries] == ["installation", "issue_comment"]


@pytest.mark.parametrize(("after", "comments"), [(False, 1), (True, 2)])
def test_a_server_error_comes_before_or_after_the_effect(github, repo, api, after, comments):
    issue = repo.open_issue("Bug")
    github.faults.fail("POST .*/comments", after=after)
    for _ in range(2):
        api.post("/issues/1/comments", json={"body": "Hello"})

    assert [call.status for call in github.calls] == [502, 201]
    assert len(issue.bot_comments) == comments


def test_rate_limits_say_how_long_to_wait(github, api):
    github.faults.rate_limit("/pulls")
    github.faults.rate_limit("/pulls", secondary=True, seconds=7)
    primary, secondary, calm = (api.get("/pulls") for _ in range(3))

    assert (primary.status_code, primary.headers["x-ratelimit-remaining"]) == (403, "0")
    assert (secondary.status_code, secondary.headers["retry-after"]) == (403, "7")
    assert calm.status_code == 200
