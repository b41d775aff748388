"""Comments on issues, commits and lines of a diff, and reactions to them and to issues."""

from starlette.responses import JSONResponse, Response

from tests.standin import payloads
from tests.standin.issues import Reaction
from tests.standin.rest.routing import Api, commit_of, in_order, numbered
from tests.standin.schemas import conform
from tests.standin.state import Refusal, by_id

api = Api()
READ, WRITE = "issues|pull_requests:read", "issues|pull_requests:write"


def _react(call, target):
    content, bot = call.body["content"], call.github.bot
    for reaction in target.reactions:
        if (reaction.content, reaction.user) == (content, bot):
            return JSONResponse(conform("Reaction", payloads.reaction(reaction)), 200)
    target.reactions.append(Reaction(content, bot))
    return payloads.reaction(target.reactions[-1])


def _serve_kind(kind: str, path: str, schema: str, read: str, write: str) -> None:
    """The routes that the three kinds of comment have in common."""
    one = f"{path}/{{comment_id:int}}"

    def every(call):
        return [comment for comment in call.repo.comments if comment.kind == kind]

    def named(call):
        return by_id(every(call), call["comment_id"])

    @api(f"GET {path}", read, schema)
    def list_all(call):
        # The list of commit comments takes neither `since` nor an order.
        comments = every(call) if kind == "commit_comment" else in_order(call, every(call), "asc")
        return [payloads.comment(comment) for comment in comments]

    @api(f"GET {one}", read, schema)
    def get(call):
        return payloads.comment(named(call))

    @api(f"PATCH {one}", write, schema)
    def update(call):
        named(call).edit(call.body["body"])
        return get(call)

    @api(f"DELETE {one}", write)
    def delete(call):
        named(call).delete()
        return Response(status_code=204)

    @api(f"POST {one}/reactions", write, "Reaction")
    def react(call):
        return _react(call, named(call))

    @api(f"GET {one}/reactions", read, "Reaction")
    def list_reactions(call):
        return [payloads.reaction(reaction) for reaction in named(call).reactions]


_serve_kind("issue_comment", "R/issues/comments", "IssueComment", READ, WRITE)
_serve_kind("commit_comment", "R/comments", "CommitComment", "metadata:read", "contents:write")
_serve_kind(
    "pull_request_review_comment",
    "R/pulls/comments",
    "PullRequestReviewComment",
    "pull_requests:read",
    "pull_requests:write",
)


@api("GET R/issues/{issue_number:int}/comments", READ, "IssueComment")
def list_issue_comments(call):
    return [payloads.comment(each) for each in in_order(call, numbered(call).comments, "asc")]


@api("POST R/issues/{issue_number:int}/comments", WRITE, "IssueComment")
def create_issue_comment(call):
    return payloads.comment(numbered(call).comment(call.body["body"], call.github.bot))


@api("POST R/issues/{issue_number:int}/reactions", "issues:write", "Reaction")
def react_to_issue(call):
    return _react(call, numbered(call))


@api("GET R/issues/{issue_number:int}/reactions", "issues:read", "Reaction")
def list_issue_reactions(call):
    return [payloads.reaction(reaction) for reaction in numbered(call).reactions]


@api("GET R/commits/{commit_sha}/comments", "metadata:read", "CommitComment")
def list_commit_comments(call):
    comments = call.repo.commit_comments(commit_of(call, call["commit_sha"]))
    return [payloads.comment(comment) for comment in comments]


@api("POST R/commits/{commit_sha}/comments", "contents:read", "CommitComment")
def create_commit_comment(call):
    sha = commit_of(call, call["commit_sha"])
    return payloads.comment(call.repo.comment_on(sha, by=call.github.bot, **call.body))


@api("GET R/pulls/{pull_number:int}/comments", "pull_requests:read", "PullRequestReviewComment")
def list_review_comments(call):
    comments = numbered(call, "pull_number").review_comments
    return [payloads.comment(comment) for comment in in_order(call, comments, "asc")]


@api(
    "POST R/pulls/{pull_number:int}/comments/{comment_id:int}/replies",
    "pull_requests:write",
    "PullRequestReviewComment",
)
def reply_to_review_comment(call):
    pull = numbered(call, "pull_number")
    first = by_id(pull.review_comments, call["comment_id"])
    if first.place.get("in_reply_to_id"):
        raise Refusal(422, "Validation Failed", ["Replies to replies are not supported"])
    return payloads.comment(pull.reply_inline(first, call.body["body"], call.github.bot))
