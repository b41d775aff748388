"""Pull requests and reviews."""

from tests.standin import payloads
from tests.standin.rest.routing import Api, in_order, numbered
from tests.standin.state import Refusal, by_id, invalid

api = Api()
READ, WRITE = "pull_requests:read", "pull_requests:write"
ONE = "R/pulls/{pull_number:int}"
_REVIEW_STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
}


def _pull(call):
    return numbered(call, "pull_number")


def _in_full(pull, mergeable: bool | None = None) -> dict:
    stats = pull.repo.git.diff(pull.fork_point, pull.head_sha).stats
    return payloads.pull(pull) | {
        "mergeable": mergeable,
        "mergeable_state": {None: "unknown", True: "clean", False: "dirty"}[mergeable],
        "commits": len(pull.repo.git.log(pull.head_sha, [pull.base_sha])),
        "additions": stats.insertions,
        "deletions": stats.deletions,
        "changed_files": stats.files_changed,
    }


@api("GET R/pulls", READ, "PullRequestSimple")
def list_pulls(call):
    query = call.query
    head = query.get("head", "")  # GitHub ignores one that lacks its "owner:"
    pulls = [
        pull
        for pull in call.repo.pulls
        if query.get("state", "open") in ("all", pull.state)
        and query.get("base") in (None, pull.base)
        and (":" not in head or head == f"{pull.head_owner}:{pull.head}")
    ]
    direction = "desc" if query.get("sort", "created") == "created" else "asc"
    return [payloads.pull(pull) for pull in in_order(call, pulls, direction)]


@api("POST R/pulls", WRITE, "PullRequest")
def create_pull(call):
    body = call.body
    if not body.get("title"):
        raise invalid("PullRequest", "title is missing", "title", "missing_field")
    pull = call.repo.open_pull(
        body["head"].removeprefix(f"{call.repo.owner}:"),
        title=body["title"],
        body=body.get("body"),
        base=body["base"],
        draft=bool(body.get("draft")),
        by=call.github.bot,
    )
    return _in_full(pull)


@api(f"GET {ONE}", READ, "PullRequest")
def get_pull(call):
    pull = _pull(call)
    return _in_full(pull, pull.mergeable())


@api(f"PATCH {ONE}", WRITE, "PullRequest")
def update_pull(call):
    pull, body, bot = _pull(call), call.body, call.github.bot
    if body.get("state") == "open":
        pull.reopen(bot)
    pull.retarget(body.get("base") or pull.base, bot)
    pull.edit(body.get("title"), body.get("body"), bot)
    if body.get("state") == "closed":
        pull.close(bot)
    return _in_full(pull)


@api(f"GET {ONE}/files", READ, "DiffEntry")
def list_files(call):
    pull = _pull(call)
    return payloads.files(call.repo, pull.fork_point, pull.head_sha)[:3000]


@api(f"GET {ONE}/commits", READ, "Commit")
def list_commits(call):
    pull = _pull(call)
    commits = call.repo.git.log(pull.head_sha, [pull.base_sha])
    return [payloads.commit(call.repo, str(commit.id)) for commit in reversed(commits)]


@api(f"POST {ONE}/requested_reviewers", WRITE, "PullRequestSimple")
def request_reviewers(call):
    pull, logins = _pull(call), call.body.get("reviewers", [])
    if pull.user in logins:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if not set(logins) <= call.repo.access.keys():
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    teams = call.body.get("team_reviewers", [])
    if teams and not call.token.allows("members:read"):
        raise Refusal(422, "Validation Failed", ["Could not resolve to a node with the global id"])
    if not set(teams) <= call.repo.teams:
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    pull.team_reviewers += [team for team in teams if team not in pull.team_reviewers]
    for login in logins:
        if login not in pull.reviewers:
            pull.reviewers.append(login)
            reviewer = payloads.user(login)
            pull.announce("review_requested", call.github.bot, requested_reviewer=reviewer)
    return payloads.pull(pull)


@api(f"POST {ONE}/reviews", WRITE, "PullRequestReview", status=200)
def create_review(call):
    pull, body = _pull(call), call.body
    state = _REVIEW_STATES.get(body.get("event"), "PENDING")
    if pull.user == call.github.bot and state in ("APPROVED", "CHANGES_REQUESTED"):
        raise Refusal(422, "Unprocessable Entity", ["Can not review your own pull request"])
    review = pull.review(body.get("body", ""), state, body.get("comments", []), call.github.bot)
    return payloads.review(review)


@api(f"GET {ONE}/reviews", READ, "PullRequestReview")
def list_reviews(call):
    return [payloads.review(review) for review in _pull(call).reviews]


@api(f"GET {ONE}/reviews/{{review_id}}", READ, "PullRequestReview")
def get_review(call):
    return payloads.review(by_id(_pull(call).reviews, call["review_id"]))


@api(f"GET {ONE}/reviews/{{review_id}}/comments", READ, "ReviewComment")
def list_comments_of_review(call):
    review = by_id(_pull(call).reviews, call["review_id"])
    return [payloads.comment(comment) for comment in review.comments]
