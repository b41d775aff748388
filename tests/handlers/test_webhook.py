import asyncio
import hmac
import json

import httpx
import pytest
from hypothesis import given
from hypothesis import settings as trials
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from bot.domain.notice import Topic
from bot.domain.subject import Repo
from bot.store import Store
from handlers.web import create_app, running_web
from handlers.webhook import MAX_BYTES
from handlers.webhook_events import Malformed, read
from tests.store.samples import REPO, a_case, a_notice

SECRET = "a webhook secret"
WHERE = {"installation": {"id": 7}, "repository": {"id": 1, "full_name": "acme/shop"}}
PERSON = {"id": 9, "user": {"type": "User"}, "commit_id": "abc"}
BOT = {**PERSON, "user": {"type": "Bot"}}
ISSUE = {"number": 3, "title": "Broken", "body": None, "labels": [{"name": "Chronos"}]}
PULL = {"number": 3, "head": {"ref": "chronos/pull-c1"}}
RED, CHECKED = a_notice(sha="abc", branch="main"), a_notice(Topic.CHECKED, sha="abc", branch="main")


def check(conclusion, app="github-actions", action="completed"):
    status = "completed" if conclusion else "queued"
    run = {"status": status, "conclusion": conclusion, "head_sha": "abc", "app": {"slug": app}}
    return {"action": action, "check_run": {**run, "check_suite": {"head_branch": "main"}}}


def workflow(conclusion, action="completed", head=1):
    run = {"conclusion": conclusion, "head_sha": "abc", "head_branch": "main"}
    return {"action": action, "workflow_run": {**run, "head_repository": {"id": head}}}


def status(state):
    tips = [{"name": "on", "commit": {"sha": "def"}}, {"name": "main", "commit": {"sha": "abc"}}]
    return {"state": state, "sha": "abc", "branches": tips}


DELIVERIES = [
    ("check_run", check("failure"), [RED]),
    ("check_run", check("timed_out", "circleci", "created"), [RED]),
    ("check_run", check("success", "circleci"), [CHECKED]),
    ("check_run", check("cancelled"), [RED]),
    ("check_run", check("success"), []),
    ("check_run", check(None, action="created"), []),
    ("check_suite", {"action": "completed"}, []),
    ("workflow_run", workflow("startup_failure"), [RED]),
    ("workflow_run", workflow("failure", head=99), [a_notice(sha="abc")]),
    ("workflow_run", workflow("success"), [CHECKED]),
    ("workflow_run", workflow(None, "in_progress"), []),
    ("status", status("error"), [RED]),
    ("status", status("success"), [CHECKED]),
    ("status", status("pending"), []),
    ("push", {"ref": "refs/tags/v1", "commits": []}, []),
    (
        "push",
        {
            "ref": "refs/heads/a/b",
            "commits": [{"id": "1", "message": "Add"}, {"id": "2", "message": 'Revert "Add"'}],
        },
        [a_notice(Topic.REVERTED, sha="2", branch="a/b"), a_notice(Topic.PUSHED, branch="a/b")],
    ),
    ("pull_request", {"action": "closed", "pull_request": PULL}, [a_notice(Topic.PULL, number=3)]),
    ("pull_request", {"action": "edited", "pull_request": PULL, "sender": BOT["user"]}, []),
    (
        "pull_request",
        {"action": "opened", "pull_request": PULL, "sender": PERSON["user"]},
        [a_notice(Topic.PULL, number=3)],
    ),
    ("pull_request", {"action": "assigned", "pull_request": PULL}, []),
    (
        "issues",
        {"action": "labeled", "issue": ISSUE, "label": {"name": "chronos"}},
        [a_notice(Topic.ISSUE, number=3, text="Broken\n\n")],
    ),
    (
        "issues",
        {"action": "unlabeled", "issue": {**ISSUE, "labels": []}, "label": {"name": "chronos"}},
        [a_notice(Topic.ISSUE, number=3)],
    ),
    ("issues", {"action": "closed", "issue": ISSUE}, [a_notice(Topic.ISSUE, number=3)]),
    ("issues", {"action": "closed", "issue": {**ISSUE, "labels": []}}, []),
    ("issues", {"action": "labeled", "issue": ISSUE, "label": {"name": "bug"}}, []),
    ("issues", {"action": "edited", "issue": ISSUE}, []),
    (
        "issue_comment",
        {"action": "created", "issue": ISSUE, "comment": PERSON},
        [a_notice(Topic.ISSUE_COMMENT, number=3, comment_id=9)],
    ),
    ("issue_comment", {"action": "created", "issue": ISSUE, "comment": BOT}, []),
    ("issue_comment", {"action": "edited", "issue": ISSUE, "comment": PERSON}, []),
    (
        "commit_comment",
        {"action": "created", "comment": PERSON},
        [a_notice(Topic.COMMIT_COMMENT, sha="abc", comment_id=9)],
    ),
    (
        "pull_request_review",
        {"action": "submitted", "pull_request": PULL, "review": PERSON},
        [a_notice(Topic.REVIEW, number=3, comment_id=9)],
    ),
    (
        "pull_request_review_comment",
        {"action": "created", "pull_request": PULL, "comment": PERSON},
        [a_notice(Topic.REVIEW_COMMENT, number=3, comment_id=9)],
    ),
    (
        "installation",
        {"action": "created", "repositories": [WHERE["repository"]]},
        [a_notice(Topic.INSTALLED)],
    ),
    (
        "installation_repositories",
        {"repositories_added": [], "repositories_removed": [WHERE["repository"]]},
        [a_notice(Topic.REMOVED)],
    ),
]


def signed(event, body, secret=SECRET):
    body = body if isinstance(body, bytes) else json.dumps({**WHERE, **body}).encode()
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return {"content": body, "headers": {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}}


def client_of(settings, store, secret=SECRET):
    app = create_app(settings.model_copy(update={"webhook_secret": secret}), store)
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://chronos.test")


@pytest.fixture
def client(settings, store):
    return client_of(settings, store)


async def queued(store):
    notices = []
    while lease := await store.schedule.take(REPO.installation):
        while notice := await store.queues(lease).next_notice():
            notices.append(notice)
            await store.queues(lease).handled()
    return notices


@pytest.mark.parametrize(("event", "payload", "notices"), DELIVERIES)
async def test_what_matters_is_stored_before_the_reply(client, store, event, payload, notices):
    reply = await client.post("/webhook", **signed(event, payload))

    assert reply.status_code == (202 if notices else 200)
    assert await queued(store) == notices


async def test_a_storm_about_one_commit_is_one_notice(client, store):
    storm = [signed("check_run", check("failure")), signed("workflow_run", workflow("failure"))]
    await asyncio.gather(*(client.post("/webhook", **delivery) for delivery in storm * 25))

    assert await queued(store) == [RED]


async def test_a_deleted_installation_removes_repositories_that_it_does_not_list(client, store):
    await store.save_repo(REPO)
    await store.save_repo(Repo(8, 2, "other/repo"))
    await client.post("/webhook", **signed("installation", {"action": "deleted"}))

    assert await queued(store) == [a_notice(Topic.REMOVED)]
    assert not await store.redis.exists("chronos:r2:repo:inbox")


def test_a_secret_in_an_issue_does_not_reach_the_store():
    issue = {**ISSUE, "body": "with ghp_" + "a1B2" * 9}
    payload = {**WHERE, "action": "labeled", "issue": issue, "label": {"name": "chronos"}}

    (notice,), _ = read("issues", json.dumps(payload).encode())
    assert notice.text == "Broken\n\nwith [redacted]"


@pytest.mark.parametrize(
    ("delivery", "code"),
    [
        (signed("check_run", check("failure"), secret="another"), 401),
        ({"content": b"{}"}, 401),
        ({"content": b"{}", "headers": {"X-Hub-Signature-256": b"sha256=\xe9"}}, 401),
        (signed("check_run", b"{"), 400),
        (signed("ping", b"[]"), 400),
        (signed("ping", b"[" * 100_000), 400),
        (signed("ping", b'{"zen": ' + b"[" * 100_000), 400),
        (signed("push", b'{"ref": "\xff"}'), 400),
        (signed("ping", b'{"zen": [1,]}'), 400),
        (signed("", check("failure")), 400),
        (signed("check_run", {"action": "completed"}), 400),
        (signed("check_run", {**check("failure"), "installation": {"id": "7:x"}}), 400),
        (signed("installation", {"action": "deleted", "installation": None}), 400),
        ({"content": b"{}", "headers": {"Content-Length": str(MAX_BYTES + 1)}}, 413),
    ],
)
async def test_bad_input_is_refused_and_nothing_is_queued(client, store, delivery, code):
    assert (await client.post("/webhook", **delivery)).status_code == code
    assert await store.redis.keys() == []


async def test_an_endless_body_is_refused_at_the_limit(client):
    async def endless():
        while True:
            yield b" " * 2**20

    assert (await client.post("/webhook", content=endless())).status_code == 413


async def test_with_no_secret_set_nothing_is_accepted(settings, store):
    delivery = signed("check_run", check("failure"), secret="")

    assert (await client_of(settings, store, "").post("/webhook", **delivery)).status_code == 401


@trials(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(DELIVERIES), st.data())
def test_any_damaged_payload_gives_typed_notices_or_is_malformed(delivery, data):
    event, payload, _ = delivery
    node = payload = json.loads(json.dumps({**WHERE, **payload}))
    key = data.draw(st.sampled_from(sorted(node)))
    while isinstance(node[key], dict) and data.draw(st.booleans()):
        node = node[key]
        key = data.draw(st.sampled_from(sorted(node)))
    node[key] = data.draw(st.sampled_from([None, 1.5, "x", [], [1], {}, True]))
    try:
        notices, _ = read(event, json.dumps(payload).encode())
    except Malformed:
        notices = []

    assert all(type(n.repo_id) is type(n.number) is int and type(n.sha) is str for n in notices)


async def test_without_redis_the_server_is_alive_but_takes_no_work(settings, tmp_path):
    down = settings.model_copy(update={"redis_url": f"unix://{tmp_path}/absent.sock"})
    async with Store.connect(down) as store:
        client = client_of(down, store)

        reply = await client.post("/webhook", **signed("check_run", check("failure")))
        assert reply.status_code == (await client.get("/readyz")).status_code == 503
        assert (await client.get("/healthz")).status_code == 200
        assert "chronos_redis_up 0.0" in (await client.get("/metrics")).text


async def test_metrics_cover_this_process_and_every_worker(settings, store):
    await store.open(a_case())
    await store.count("work", "observe", "done")
    served = settings.model_copy(update={"port": 0, "webhook_secret": SECRET})
    async with running_web(served) as app, httpx.AsyncClient(trust_env=False) as client:
        await client.post(f"{app.state.url}/webhook", **signed("check_run", check("failure")))
        text = (await client.get(f"{app.state.url}/metrics")).text

    samples = [
        sample for family in text_string_to_metric_families(text) for sample in family.samples
    ]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["chronos_webhooks_total", "queued"] == 1
    assert values["chronos_work_total", "observe", "done"] == 1
    assert (values["chronos_open_cases",], values["chronos_due",]) == (1, 2)
