"""Issues, their events and labels."""

from tests.standin import payloads
from tests.standin.rest.routing import Api, in_order, numbered
from tests.standin.state import Refusal, found

api = Api()
READ, WRITE = "issues|pull_requests:read", "issues|pull_requests:write"
ONE = "R/issues/{issue_number:int}"


def _names(labels: list) -> list[str]:
    return [label if isinstance(label, str) else label["name"] for label in labels]


def _labels_of(issue) -> list[dict]:
    return [issue.repo.labels[name] for name in issue.labels]


@api("GET R/issues", "issues:read", "Issue")
def list_issues(call):
    """Pull requests are issues too."""
    query = call.query
    labels = {name.strip().lower() for name in query.get("labels", "").split(",") if name}
    issues = [
        issue
        for issue in call.repo.numbered
        if query.get("state", "open") in ("all", issue.state)
        and (issue.is_pull or call.repo.has_issues)
        and query.get("creator") in (None, issue.user)
        and labels <= {name.lower() for name in issue.labels}
    ]
    return [payloads.issue(issue) for issue in in_order(call, issues, "desc")]


@api("POST R/issues", "issues:write", "Issue")
def create_issue(call):
    body = call.body
    labels = _names(body.get("labels", []))
    issue = call.repo.open_issue(str(body["title"]), body.get("body"), call.github.bot, labels)
    issue.assignees = body.get("assignees", [])
    return payloads.issue(issue)


@api(f"GET {ONE}", READ, "Issue")
def get_issue(call):
    return payloads.issue(numbered(call))


@api(f"PATCH {ONE}", WRITE, "Issue")
def update_issue(call):
    issue, body, bot = numbered(call), call.body, call.github.bot
    issue.edit(body.get("title"), body.get("body"), bot)
    labels = _names(body.get("labels", issue.labels))
    for name in set(issue.labels) - set(labels):
        issue.unlabel(name, bot)
    for name in labels:
        issue.label(name, bot)
    if body.get("state") == "closed":
        issue.close(bot, body.get("state_reason") or "completed")
    elif body.get("state") == "open":
        issue.reopen(bot)
    return payloads.issue(issue)


def _event_schema(event: dict) -> str:
    schemas = {"labeled": "LabeledIssueEvent", "unlabeled": "UnlabeledIssueEvent"}
    return schemas.get(event["event"], "IssueEvent")


@api(f"GET {ONE}/events", READ, _event_schema)
def list_events(call):
    return [payloads.issue_event(event) for event in numbered(call).events]


@api("GET R/issues/events", READ, "IssueEvent")
def list_all_events(call):
    events = [event for issue in call.repo.numbered for event in issue.events]
    events.sort(key=lambda event: -event.id)
    return [payloads.issue_event(each) | {"issue": payloads.issue(each.issue)} for each in events]


@api(f"POST {ONE}/labels", WRITE, "Label", status=200)
def add_labels(call):
    issue = numbered(call)
    for name in _names(call.body.get("labels", [])):
        issue.label(name, call.github.bot)
    return _labels_of(issue)


@api(f"DELETE {ONE}/labels/{{name:path}}", WRITE, "Label")
def remove_label(call):
    issue, name = numbered(call), call.repo.label_named(call["name"])
    if name not in issue.labels:
        raise Refusal(404, "Label does not exist")
    issue.unlabel(name, call.github.bot)
    return _labels_of(issue)


@api("GET R/labels", READ, "Label")
def list_labels(call):
    return list(call.repo.labels.values())


@api("GET R/labels/{name:path}", READ, "Label")
def get_label(call):
    return call.repo.labels[found(call.repo.label_named(call["name"]))]


@api("POST R/labels", WRITE, "Label")
def create_label(call):
    return call.repo.labels[call.repo.create_label(**call.body)]
