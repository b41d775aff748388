"""Everything that the stand-in serves, laid out as GitHub Enterprise Server lays it out."""

import re

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Route

from tests.standin import registration
from tests.standin.rest import actions, apps, code, comments, git_data, graphql, issues, pulls
from tests.standin.serving import Call, endpoint
from tests.standin.state import Refusal
from tests.standin.transport import serve_git


def _unserved(call: Call):
    call.github.violations.append(f"{call.line}: the stand-in does not serve this")
    raise Refusal(404, "Not Found")


def _by_id_too(app, github):
    """Serves /repositories/ID as that repository's /repos/OWNER/NAME, which is what is logged."""

    async def serve(scope, receive, send):
        if asked := re.fullmatch(r"/api/v3/repositories/(\d+)(.*)", scope["path"], re.DOTALL):
            names = (repo.full_name for repo in github.repos.values() if repo.id == int(asked[1]))
            scope["path"] = f"/api/v3/repos/{next(names, 'no/such-id')}{asked[2]}"
        await app(scope, receive, send)

    return serve


def application(github) -> Starlette:
    app = Starlette(
        middleware=[Middleware(_by_id_too, github)],
        routes=[
            # Where two paths overlap the first wins, so `issues/comments` precedes `issues/N`.
            *(
                route
                for part in (apps, comments, issues, pulls, actions, code, git_data, graphql)
                for route in part.api.routes
            ),
            *registration.ROUTES,
            Route("/downloads/{key}", endpoint(actions.download)),
            Route(
                "/{owner}/{repo}.git/{service:path}", endpoint(serve_git), methods=["GET", "POST"]
            ),
            Route(
                "/api/{rest:path}",
                endpoint(_unserved),
                methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            ),
        ],
    )
    app.state.github = github
    return app
