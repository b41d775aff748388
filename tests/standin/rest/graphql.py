"""The two GraphQL queries that Chronos sends."""

import re

from tests.standin.rest.routing import Api
from tests.standin.schemas import Violation
from tests.standin.state import iso

api = Api()


def _last_edit(call, id):
    for repo in filter(call.token.reaches, call.token.installation.repos):
        for issue in repo.issues:
            if id == f"I_{issue.id}":
                return {"node": {"lastEditedAt": iso(issue.edited_at)}}
    return None


def _signature_rule(call, owner, name, ref):
    repo, branch = call.github.repos.get(f"{owner}/{name}".lower()), ref.removeprefix("refs/heads/")
    if not (repo and call.token.reaches(repo)):
        return None
    rule = {"requiresSignatures": True} if branch in repo.classic_signatures else None
    return {"repository": {"ref": repo.tip(branch) and {"refUpdateRule": rule}}}


_QUERIES = {
    "{node(id:$id){...onIssue{lastEditedAt}}}": _last_edit,
    "{repository(owner:$owner,name:$name)"
    "{ref(qualifiedName:$ref){refUpdateRule{requiresSignatures}}}}": _signature_rule,
}


@api("POST /graphql", "metadata:read", status=200)
def graphql(call):
    query = call.body["query"]
    if not (answer := _QUERIES.get(re.sub(r"^[^{]*|\s", "", query))):
        raise Violation(f"the stand-in does not serve this query: {query}")
    if data := answer(call, **call.body["variables"]):
        return {"data": data}
    return {"data": None, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve it."}]}
