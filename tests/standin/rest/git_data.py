"""Blobs, trees and commits made through the API, which is how an App gets a commit signed."""

import base64

from tests.standin.rest.routing import Api
from tests.standin.state import Refusal, now
from tests.standin.workflows import FOLDER

api = Api()
WRITE = "contents:write"
SUBMODULE = "160000"


def _check_exists(call, *shas: str) -> None:
    for sha in shas:
        if not call.repo.git.has(sha):
            raise Refusal(422, f"{sha} is not a valid object")


@api("POST R/git/blobs", WRITE, "ShortBlob")
def create_blob(call):
    content, encoded = call.body["content"].encode(), call.body.get("encoding") == "base64"
    return {"sha": call.repo.git.write_blob(base64.b64decode(content) if encoded else content)}


@api("POST R/git/trees", WRITE, "GitTree")
def create_tree(call):
    git, entries = call.repo.git, []
    for entry in call.body["tree"]:
        if entry["path"].startswith(f"{FOLDER}/") and not call.token.allows("workflows:write"):
            raise Refusal(403, "Resource not accessible by integration")
        sha = git.write_blob(entry["content"].encode()) if "content" in entry else entry["sha"]
        if sha and entry["mode"] != SUBMODULE:
            _check_exists(call, sha)
        entries.append((entry["path"], sha, int(entry["mode"], 8)))
    _check_exists(call, call.body["base_tree"])
    return {"sha": git.write_tree(call.body["base_tree"], entries)}


@api("POST R/git/commits", WRITE, "GitCommit")
def create_commit(call):
    body, git = call.body, call.repo.git
    _check_exists(call, body["tree"], *body["parents"])
    signs = call.repo.signs_commits and not {"author", "committer", "signature"} & body.keys()
    write = git.write_signed if signs else git.write
    return {
        "sha": write(body["tree"], body["parents"], body["message"], call.github.bot, now()),
        "tree": {"sha": body["tree"]},
        "verification": {"verified": signs, "reason": "valid" if signs else "unsigned"},
    }
