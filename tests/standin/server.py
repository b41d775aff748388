"""Everything that the stand-in serves, laid out as GitHub Enterprise Server lays it out."""

from starlette.applications import Starlette
from starlette.routing import Route

from tests.standin import registration
from tests.standin.rest import actions, apps, code, comments, issues, pulls
from tests.standin.serving import Call, endpoint
from tests.standin.state import Refusal
from tests.standin.transport import serve_git


def _unserved(call: Call):
    call.github.violations.append(f"{call.line}: the stand-in does not serve this")
    raise Refusal(404, "Not Found")


def application(github) -> Starlette:
    app = Starlette(
        routes=[
            # Where two paths overlap the first wins, so `issues/comments` precedes `issues/N`.
            *(
                route
                for part in (apps, comments, issues, pulls, actions, code)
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
        ]
    )
    app.state.github = github
    return app
