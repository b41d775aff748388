"""Branches, commits and files."""

import base64

import pygit2
from starlette.responses import Response

from tests.standin import payloads
from tests.standin.rest.routing import Api, commit_of, moment
from tests.standin.rules import objection
from tests.standin.state import Refusal, found

api = Api()
READ = "contents:read"


@api("GET R/branches/{branch:path}", READ, "BranchWithProtection")
def get_branch(call):
    repo, name = call.repo, call["branch"]
    if not (sha := repo.tip(name)):
        raise Refusal(404, "Branch not found")
    required = repo.required_checks if name == repo.default_branch else []
    checks = {"contexts": required, "checks": [{"context": check} for check in required]}
    return {
        "name": name,
        "commit": payloads.commit(repo, sha),
        "protected": bool(required) or name in repo.protected,
        "protection": {"enabled": bool(required), "required_status_checks": checks},
    }


@api("GET R/rules/branches/{branch:path}", "metadata:read", "RepositoryRuleDetailedOneof6")
def list_rules(call):
    required = call.repo.ruleset_needs_signatures(call["branch"])
    return [{"type": "required_signatures"}] if required else []


@api("POST R/git/refs", "contents:write", "GitRef")
def create_branch(call):
    ref, sha = call.body["ref"], commit_of(call, call.body["sha"])
    branch = ref.removeprefix("refs/heads/")
    if call.repo.tip(branch):
        raise Refusal(422, "Reference already exists")
    if refused := objection(call.repo, call.token, branch, sha):
        if refused.aside:
            raise Refusal(422, refused.aside)
        raise Refusal(403, "Resource not accessible by integration")
    call.repo.move(branch, sha, call.github.bot)
    return {"ref": ref, "object": {"type": "commit", "sha": sha}}


@api("GET R/git/ref/{ref:path}", READ, "GitRef")
def get_ref(call):
    ref = f"refs/{call['ref']}"
    return {"ref": ref, "object": {"type": "commit", "sha": found(call.repo.git.resolve(ref))}}


@api("DELETE R/git/refs/heads/{branch:path}", "contents:write")
def delete_branch(call):
    if not call.repo.tip(call["branch"]):
        raise Refusal(422, "Reference does not exist")
    call.repo.delete_branch(call["branch"], call.github.bot)
    return Response(status_code=204)


def _content_schema(payload: dict) -> str:
    return "ContentFile" if "content" in payload else "ContentDirectoryItems"


def _content(path: str, entry: pygit2.Object) -> dict:
    kind = {"type": "file", "size": entry.size} if entry.type_str == "blob" else {"type": "dir"}
    return kind | {"name": entry.name, "path": path, "sha": str(entry.id)}


@api("GET R/contents/{path:path}", READ, _content_schema)
def get_content(call):
    repo, path = call.repo, call["path"].strip("/")
    sha = found(repo.git.resolve(call.query.get("ref", repo.default_branch)))
    entry = found(repo.git.entry(sha, path))
    if isinstance(entry, pygit2.Tree):
        return [_content(f"{path}/{child.name}".lstrip("/"), child) for child in entry]
    if "raw" in call.request.headers.get("accept", ""):
        return Response(entry.data, media_type="application/vnd.github.raw")
    if entry.size > 1024 * 1024:
        return _content(path, entry) | {"encoding": "none", "content": ""}
    encoded = base64.encodebytes(entry.data).decode()
    return _content(path, entry) | {"encoding": "base64", "content": encoded}


@api("GET R/commits", READ, "Commit")
def list_commits(call):
    repo, git, query = call.repo, call.repo.git, call.query
    if not repo.branches:
        raise Refusal(409, "Git Repository is empty.")
    commits = git.log(found(git.resolve(query.get("sha", repo.default_branch))))
    since, until = (
        moment(query.get("since", "1970-01-01")),
        moment(query.get("until", "2999-01-01")),
    )
    shas = [str(commit.id) for commit in commits if since <= commit.commit_time <= until]
    if path := query.get("path"):
        shas = [sha for sha in shas if _touches(git, sha, path)]
    return [payloads.commit(repo, sha) for sha in shas]


def _touches(git, sha: str, path: str) -> bool:
    changed = git.changed(git.parent(sha), sha)
    return any(f"{each}/".startswith(f"{path.rstrip('/')}/") for each in changed)


@api("GET R/commits/{commit_sha}/pulls", "pull_requests:read", "PullRequestSimple")
def list_commit_pulls(call):
    """The merged pull request that brought a commit to the default branch; else open ones too."""
    repo, sha = call.repo, commit_of(call, call["commit_sha"])
    landed = repo.git.contains(repo.default_branch, sha)

    def holds(pull) -> bool:
        own = repo.git.contains(pull.head_sha, sha) and not repo.git.contains(pull.base_sha, sha)
        if pull.merged:
            return own or pull.merge_sha == sha
        return own and pull.state == "open" and not landed and not pull.fork

    return [payloads.pull(pull) for pull in repo.pulls if holds(pull)]


@api("GET R/commits/{ref:path}", READ, "Commit")
def get_commit(call):
    repo, sha = call.repo, commit_of(call, call["ref"])
    return payloads.commit(repo, sha) | {"files": payloads.files(repo, repo.git.parent(sha), sha)}


@api("GET R/compare/{basehead:path}", READ, "CommitComparison")
def compare(call):
    repo, git = call.repo, call.repo.git
    base, head = (found(git.resolve(ref)) for ref in call["basehead"].split("..."))
    fork_point = found(git.merge_base(base, head))
    ahead, behind = git.log(head, [base]), git.log(base, [head])
    status = [["identical", "behind"], ["ahead", "diverged"]][bool(ahead)][bool(behind)]
    return {
        "html_url": f"{repo.html_url}/compare/{call['basehead']}",
        "status": status,
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "base_commit": payloads.commit(repo, base),
        "merge_base_commit": payloads.commit(repo, fork_point),
        "commits": [payloads.commit(repo, str(commit.id)) for commit in ahead[:250][::-1]],
        "files": payloads.files(repo, fork_point, head)[:300],
    }
