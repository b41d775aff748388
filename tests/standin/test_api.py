import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.standin import GitHub
from tests.standin.conftest import client


def test_a_token_reaches_only_its_installation_and_permissions_until_it_expires(github, repo, app):
    other = github.create_repo("rival/secret", {"a": "a"})
    minting = f"/app/installations/{repo.installation.id}/access_tokens"
    token = app.post(minting, json={"permissions": {"contents": "read"}}).json()["token"]

    assert app.post(minting, json={"permissions": {"workflows": "write"}}).status_code == 422
    assert len(app.get("/app/installations").json()) == 2
    assert app.get("/repos/acme/quiz/installation").json()["id"] == repo.installation.id
    with client(github.api_url, token) as api:
        assert api.get("/app").status_code == 401
        assert api.get("/installation/repositories").json()["total_count"] == 1
        assert api.get(repo.url).json()["clone_url"] == repo.clone_url
        assert api.get(f"/users/{github.bot}").json()["type"] == "Bot"
        assert api.get(other.url).status_code == 404
        assert api.post(f"{repo.url}/issues", json={"title": "x"}).status_code == 403
        github.expire_tokens()
        assert api.get(repo.url).status_code == 401


def test_uninstalling_is_announced_and_ends_access(github, repo, api):
    github.create_repo("acme/other")
    github.uninstall("acme/other")
    github.uninstall("acme")

    sent = [each.action for each in github.webhooks.deliveries if "installation" in each.event]
    assert sent == ["created", "added", "removed", "deleted"]
    assert api.get("/pulls").status_code == 401


def test_a_request_outside_the_schema_fails_the_test_on_exit(tmp_path):
    with pytest.raises(AssertionError, match=r"has no \['draft'\]"), GitHub(tmp_path) as github:
        repo = github.create_repo("acme/quiz", {"a": "1"})
        repo.open_pull("topic", {"a": "2"})
        with client(repo.url, repo.installation.token()) as api:
            api.patch("/pulls/1", json={"draft": False})


def test_lists_come_in_pages_and_unchanged_ones_are_not_sent_again(repo, api):
    issue = repo.open_issue("Bug")
    for number in range(3):
        issue.comment(f"comment {number}")

    first = api.get("/issues/comments", params={"per_page": 2})
    second = api.get(first.links["next"]["url"])

    assert [each["body"][-1] for each in first.json() + second.json()] == ["0", "1", "2"]
    assert "next" not in second.links
    assert api.get(first.url, headers={"If-None-Match": first.headers["etag"]}).status_code == 304
    assert api.get("/issues/comments", params={"since": "2999-01-01T00:00:00Z"}).json() == []


def test_each_kind_of_comment_can_be_edited_and_reacted_to(repo, api):
    pull = repo.open_pull("topic", {"answer": "41\n"})
    inline = pull.comment_inline("answer", 1, "why?")
    urls = [
        api.post("/issues/1/comments", json={"body": "one"}).json()["url"],
        api.post(f"/commits/{pull.head_sha}/comments", json={"body": "one"}).json()["url"],
        api.get("/pulls/1/comments").json()[0]["url"],
    ]
    for url in urls:
        assert api.patch(url, json={"body": "two"}).json()["body"] == "two"
        assert api.patch(url, json={"body": "x" * 65_537}).status_code == 422
        replies = [api.post(f"{url}/reactions", json={"content": "eyes"}) for _ in range(2)]
        assert [reply.status_code for reply in replies] == [201, 200]

    assert [comment.edits for comment in repo.comments] == [1, 1, 1]
    assert [reaction.content for reaction in inline.reactions] == ["eyes"]
    assert [api.delete(url).status_code for url in urls] == [204] * 3


def test_an_issue_keeps_who_labelled_it_and_when_it_was_edited(github, repo, api):
    issue = repo.open_issue("Bug", "It breaks", by="stranger")
    issue.label("chronos", by="reader")
    query = "query($id: ID!) {node(id: $id) {... on Issue {lastEditedAt}}}"
    asked = {"query": query, "variables": {"id": api.get("/issues/1").json()["node_id"]}}

    def last_edit():
        reply = api.post(f"{github.web_url}/api/graphql", json=asked)
        return reply.json()["data"]["node"]["lastEditedAt"]

    assert last_edit() is None
    issue.edit(body="Something else")
    assert last_edit()
    assert api.get("/issues/1/events").json()[0]["actor"]["login"] == "reader"
    assert api.get("/issues/events").json()[0]["issue"]["number"] == 1
    assert api.get("/collaborators/reader/permission").json()["permission"] == "read"
    assert api.post("/labels", json={"name": "Chronos"}).status_code == 422
    assert len(api.post("/issues/1/labels", json={"labels": ["stuck"]}).json()) == 2
    assert len(api.get("/issues", params={"labels": "chronos"}).json()) == 1
    assert len(api.delete("/issues/1/labels/chronos").json()) == 1
    assert api.patch("/issues/1", json={"state": "closed"}).json()["state"] == "closed"
    assert api.get("/issues").json() == []
    issue.reopen()
    assert api.post("/issues", json={"title": "Help", "labels": ["stuck"]}).json()["number"] == 2


def test_a_pull_request_is_refused_for_githubs_reasons(repo, api):
    def propose(head, **more):
        return api.post("/pulls", json={"title": "Fix", "head": head, "base": "main", **more})

    repo.move("same", repo.tip("main"))
    repo.push("fix", {"notes": "hello\n"})
    repo.allow_drafts = False

    assert "No commits between" in propose("same").text
    assert "Draft pull requests are not supported" in propose("fix", draft=True).text
    assert propose("fix").status_code == 201
    assert "A pull request already exists" in propose("fix").text
    assert [api.get("/pulls/1").json()["mergeable"] for _ in range(2)] == [None, True]
    assert api.patch("/pulls/1", json={"base": "same"}).json()["base"]["ref"] == "same"
    assert api.post("/pulls/1/requested_reviewers", json={"reviewers": ["admin"]}).is_success
    assert api.post("/pulls/1/requested_reviewers", json={"reviewers": ["nobody"]}).is_error
    assert api.delete("/git/refs/heads/fix").status_code == 204
    assert repo.drafts[0].state == "closed"


def test_a_review_may_comment_only_on_lines_of_the_diff(repo, api):
    pull = repo.open_pull("main", {"answer": "41\n"}, fork=True)

    def review(line):
        comments = [{"path": "answer", "line": line, "body": "42"}]
        return api.post("/pulls/1/reviews", json={"event": "COMMENT", "comments": comments})

    assert review(9).status_code == 422
    assert len(api.get(f"/pulls/1/reviews/{review(1).json()['id']}/comments").json()) == 1
    assert api.get("/pulls", params={"head": "stranger:main"}).json()[0]["head"]["repo"]["fork"]
    assert api.get("/git/ref/pull/1/head").json()["object"]["sha"] == pull.head_sha
    assert repo.read("main", "answer") == "42\n"


def test_a_squash_merge_closes_its_issue_and_can_be_traced_and_reverted(repo, api):
    start, issue = repo.tip("main"), repo.open_issue("Bug")
    pull = repo.open_pull("topic", {"docs/a.md": "a\n"}, body="Fixes #1", draft=True)
    pull.ready()
    sha = pull.merge("squash", days_ago=3)

    assert issue.state == "closed"
    assert api.get("/pulls/2").json()["merge_commit_sha"] == sha
    newer = {"X-GitHub-Api-Version": "2026-03-10"}
    assert "merge_commit_sha" not in api.get("/pulls/2", headers=newer).json()
    assert api.get(f"/commits/{sha}/pulls").json()[0]["number"] == pull.number
    assert api.get(f"/commits/{sha}").json()["author"]["login"] == "author"
    assert api.get(f"/compare/{start}...main").json()["files"][0]["patch"].endswith("+a")
    assert [each["sha"] for each in api.get("/commits?path=docs").json()] == [sha]
    assert api.get("/contents/docs").json()[0]["path"] == "docs/a.md"
    assert api.get("/contents/docs/a.md").json()["content"] == "YQo=\n"
    repo.revert(sha)
    assert api.get("/contents/docs/a.md").status_code == 404
    assert api.get("/branches/main").json()["commit"]["parents"][0]["sha"] == sha


def test_a_manifest_becomes_an_app_once_and_is_then_installed(github, app):
    repo = github.create_repo("acme/quiz", installed=False)
    manifest = github.manifest | {"redirect_url": "http://127.0.0.1/back"}
    local = manifest | {"hook_attributes": {"url": "http://localhost/webhook"}}
    form = f"{github.web_url}/organizations/acme/settings/apps/new?state=S"

    assert app.post(form, data={"manifest": json.dumps(local)}).status_code == 422
    assert "Create GitHub App" in app.post(form, data={"manifest": json.dumps(manifest)}).text
    confirmed = {"manifest": json.dumps(manifest), "name": "Acme Chronos"}
    back = app.post(f"{github.web_url}/settings/apps?state=S", data=confirmed).headers["location"]
    query = dict(parse_qsl(urlsplit(back).query))
    made, again = (app.post(f"/app-manifests/{query['code']}/conversions") for _ in range(2))
    app.post(f"{made.json()['html_url']}/installations/new")

    assert (query["state"], made.json()["pem"], again.status_code) == ("S", github.private_key, 404)
    assert app.get("/app").json()["slug"] == "acme-chronos"
    assert repo.installation
