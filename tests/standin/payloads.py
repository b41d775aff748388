"""The stand-in's state in GitHub's words. `schemas.conform` trims and completes each payload."""

import zlib

from tests.standin.git import NO_COMMIT, login_of
from tests.standin.state import iso

_FILE_STATUS = {"A": "added", "D": "removed", "R": "renamed"}


def user(login: str | None, kind: str = "User") -> dict | None:
    if login is None:
        return None
    kind = "Bot" if login.endswith("[bot]") else kind
    return {"login": login, "id": zlib.crc32(login.encode()), "type": kind}


def app(github) -> dict:
    return {
        "id": github.app_id,
        "slug": github.slug,
        "name": github.manifest["name"],
        "owner": user("admin"),
        "html_url": f"{github.web_url}/github-apps/{github.slug}",
        "permissions": github.manifest["default_permissions"],
        "events": github.manifest["default_events"],
        "installations_count": len(github.installations),
    }


def installation(installed) -> dict:
    account = user(installed.owner, "Organization")
    return {
        "id": installed.id,
        "account": account,
        "app_id": installed.github.app_id,
        "app_slug": installed.github.slug,
        "html_url": f"{installed.github.web_url}/settings/installations/{installed.id}",
        "target_id": account["id"],
        "target_type": "Organization",
        "repository_selection": "selected",
        "permissions": installed.permissions,
        "events": installed.events,
        "created_at": iso(installed.created_at),
        "updated_at": iso(installed.created_at),
    }


def repository(repo, owner: str | None = None) -> dict:
    """With another owner, that person's fork of it."""
    owner = owner or repo.owner
    fork, full_name = owner != repo.owner, f"{owner}/{repo.name}"
    return {
        "id": zlib.crc32(full_name.encode()) if fork else repo.id,
        "name": repo.name,
        "full_name": full_name,
        "owner": user(owner, "User" if fork else "Organization"),
        "private": repo.private,
        "visibility": "private" if repo.private else "public",
        "fork": fork,
        "archived": False,
        "has_issues": repo.has_issues,
        "has_pull_requests": repo.has_pull_requests,
        "default_branch": repo.default_branch,
        "url": f"{repo.github.api_url}/repos/{full_name}",
        "html_url": f"{repo.github.web_url}/{full_name}",
        "clone_url": f"{repo.github.web_url}/{full_name}.git",
        "pushed_at": iso(repo.pushed_at),
    }


def minimal_repository(repo, owner: str | None = None) -> dict:
    """As in the REST reference's example of a workflow run. So a push leaves a run's ETag alone."""
    kept = ("id", "name", "full_name", "owner", "private", "fork", "url", "html_url")
    return {key: value for key, value in repository(repo, owner).items() if key in kept}


def _person(signature) -> dict:
    return {"name": signature.name, "email": signature.email, "date": iso(signature.time)}


def commit(repo, ref: str) -> dict:
    made = repo.git.commit(ref)
    return {
        "sha": str(made.id),
        "url": f"{repo.url}/commits/{made.id}",
        "html_url": f"{repo.html_url}/commit/{made.id}",
        "author": user(login_of(made.author)),
        "committer": user(login_of(made.committer)),
        "parents": [{"sha": str(parent)} for parent in made.parent_ids],
        "commit": {
            "message": made.message.rstrip("\n"),
            "author": _person(made.author),
            "committer": _person(made.committer),
            "tree": {"sha": str(made.tree_id)},
        },
    }


def short_commit(repo, ref: str) -> dict:
    made = repo.git.commit(ref)
    return {
        "id": str(made.id),
        "tree_id": str(made.tree_id),
        "url": f"{repo.html_url}/commit/{made.id}",
        "message": made.message.rstrip("\n"),
        "timestamp": iso(made.commit_time),
        "author": _person(made.author),
        "committer": _person(made.committer),
    }


def files(repo, old: str | None, new: str) -> list[dict]:
    diff = repo.git.diff(old, new)
    diff.find_similar()
    return [_file(patch) for patch in diff]


def _file(patch) -> dict:
    delta, (_, added, removed) = patch.delta, patch.line_stats
    entry = {
        "sha": str(delta.new_file.id),
        "filename": delta.new_file.path,
        "status": _FILE_STATUS.get(delta.status_char(), "modified"),
        "additions": added,
        "deletions": removed,
        "changes": added + removed,
    }
    if patch.hunks:
        entry["patch"] = patch.text[patch.text.index("\n@@") + 1 :].rstrip("\n")
    if entry["status"] == "renamed":
        entry["previous_filename"] = delta.old_file.path
    return entry


def push(repo, pushed) -> dict:
    others = [sha for name, sha in repo.branches.items() if name != pushed.branch]
    known = [pushed.before] if pushed.before else others
    fresh = repo.git.log(pushed.after, known)[:20] if pushed.after else []
    return {
        "ref": f"refs/heads/{pushed.branch}",
        "before": pushed.before or NO_COMMIT,
        "after": pushed.after or NO_COMMIT,
        "created": pushed.before is None,
        "deleted": pushed.after is None,
        "forced": pushed.forced,
        "pusher": {"name": pushed.by},
        "commits": [_pushed_commit(repo, str(each.id)) for each in reversed(fresh)],
        "head_commit": pushed.after and _pushed_commit(repo, pushed.after),
    }


def _pushed_commit(repo, sha: str) -> dict:
    paths = {"added": [], "removed": [], "modified": []}
    for delta in repo.git.diff(repo.git.parent(sha), sha).deltas:
        paths[_FILE_STATUS.get(delta.status_char(), "modified")].append(delta.new_file.path)
    return short_commit(repo, sha) | paths | {"distinct": True}


def _authored(repo, login: str) -> dict:
    # Private members show as contributors, so this says nothing about permission.
    association = "CONTRIBUTOR" if login in repo.access else "NONE"
    return {"user": user(login), "author_association": association}


def _via_app(repo, login: str) -> dict:
    return {"performed_via_github_app": app(repo.github) if login == repo.github.bot else None}


def _page(subject) -> str:
    return f"{subject.repo.html_url}/{'pull' if subject.is_pull else 'issues'}/{subject.number}"


def issue(subject) -> dict:
    repo = subject.repo
    shown = _authored(repo, subject.user) | {
        "id": subject.id,
        "node_id": f"I_{subject.id}",
        "number": subject.number,
        "url": f"{repo.url}/issues/{subject.number}",
        "html_url": _page(subject),
        "repository_url": repo.url,
        "title": subject.title,
        "body": subject.body or None,
        "state": subject.state,
        "state_reason": subject.state_reason,
        "locked": False,
        "labels": [repo.labels[name] for name in subject.labels],
        "assignees": [user(login) for login in subject.assignees],
        "comments": len(subject.comments),
        "created_at": iso(subject.created_at),
        "updated_at": iso(subject.updated_at),
        "closed_at": iso(subject.closed_at),
    }
    if subject.is_pull:
        shown["draft"] = subject.draft
        shown["pull_request"] = {
            "url": f"{repo.url}/pulls/{subject.number}",
            "html_url": _page(subject),
            "merged_at": iso(subject.merged_at),
        }
    return shown


def _side(repo, owner: str, branch: str, sha: str) -> dict:
    home = repository(repo, owner)
    return {
        "label": f"{owner}:{branch}",
        "ref": branch,
        "sha": sha,
        "repo": home,
        "user": home["owner"],
    }


def pull(subject) -> dict:
    repo = subject.repo
    return issue(subject) | {
        "node_id": f"PR_{subject.id}",
        "url": f"{repo.url}/pulls/{subject.number}",
        "head": _side(repo, subject.head_owner, subject.head, subject.head_sha),
        "base": _side(repo, repo.owner, subject.base, subject.base_sha),
        "merged": subject.merged,
        "merge_commit_sha": subject.merge_sha
        or repo.git.resolve(f"refs/pull/{subject.number}/merge"),
        "merged_at": iso(subject.merged_at),
        "merged_by": user(subject.merged_by),
        "mergeable_state": "unknown",
        "requested_reviewers": [user(login) for login in subject.reviewers],
        "review_comments": len(subject.review_comments),
    }


def comment(said) -> dict:
    repo = said.repo
    shown = _authored(repo, said.user) | _via_app(repo, said.user) | said.place
    if said.kind == "commit_comment":
        url, page = "comments", f"{repo.html_url}/commit/{said.sha}#commitcomment-"
    elif said.kind == "issue_comment":
        url, page = "issues/comments", f"{_page(said.issue)}#issuecomment-"
        shown["issue_url"] = f"{repo.url}/issues/{said.issue.number}"
    else:
        url, page = "pulls/comments", f"{_page(said.issue)}#discussion_r"
        shown["pull_request_url"] = f"{repo.url}/pulls/{said.issue.number}"
    return shown | {
        "id": said.id,
        "url": f"{repo.url}/{url}/{said.id}",
        "html_url": f"{page}{said.id}",
        "body": said.body,
        "commit_id": said.sha,
        "original_commit_id": said.sha,
        "created_at": iso(said.created_at),
        "updated_at": iso(said.updated_at),
    }


def review(given) -> dict:
    return _authored(given.pull.repo, given.user) | {
        "id": given.id,
        "body": given.body,
        "state": given.state,
        "commit_id": given.sha,
        "submitted_at": iso(given.created_at),
        "html_url": f"{_page(given.pull)}#pullrequestreview-{given.id}",
        "pull_request_url": f"{given.pull.repo.url}/pulls/{given.pull.number}",
    }


def reaction(given) -> dict:
    return {
        "id": given.id,
        "user": user(given.user),
        "content": given.content,
        "created_at": iso(given.created_at),
    }


def issue_event(event) -> dict:
    shown = {
        "id": event.id,
        "event": event.event,
        "actor": user(event.actor),
        "created_at": iso(event.created_at),
    }
    if event.label:
        shown["label"] = event.issue.repo.labels[event.label]
    if event.event == "merged":
        shown["commit_id"] = event.issue.merge_sha
    return shown
