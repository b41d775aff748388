"""The web server. Routes find `settings` and `store` in `request.app.state`."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import structlog
import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST
from redis import RedisError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from bot.domain.settings import Settings, SettingsError
from bot.store import Store
from handlers import pages
from handlers.manifest import address_warnings
from handlers.metrics import exposition
from handlers.pages.errors import HANDLERS
from handlers.webhook import Webhook

log = structlog.get_logger()


class _App(Starlette):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Deliveries are nearly all of the traffic, and need no middleware.
        if scope.get("path") == "/webhook" and scope.get("method") == "POST":
            await self.state.webhook(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


def create_app(settings: Settings, store: Store) -> Starlette:
    app = _App(exception_handlers=HANDLERS)
    app.state.settings, app.state.store = settings, store
    app.state.webhook = Webhook(app.state)
    app.state.invitation = None  # only `serve` opens set-up: it has a worker to give the App to
    app.routes.extend(
        [
            Route("/webhook", app.state.webhook, methods=["POST"]),
            Route("/healthz", _alive),
            Route("/readyz", _ready),
            Route("/metrics", _metrics),
            *pages.ROUTES,
        ]
    )
    return app


async def _alive(request: Request) -> Response:
    return PlainTextResponse("ok")


async def _ready(request: Request) -> Response:
    try:
        await request.app.state.store.redis.ping()
    except RedisError:
        return PlainTextResponse("Redis does not answer.", 503)
    return PlainTextResponse("ok")


async def _metrics(request: Request) -> Response:
    state = request.app.state
    text = await exposition(state.store, state.webhook.answers)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the command's, which has a worker and a Redis to stop as well


@asynccontextmanager
async def running_web(settings: Settings) -> AsyncIterator[Starlette]:
    """Serves in the current event loop while the block lasts, at the app's `state.url`."""
    with _listen(settings) as listener:
        async with Store.connect(settings) as store:
            app = create_app(settings, store)
            host = f"[{settings.host}]" if ":" in settings.host else settings.host
            app.state.url = f"http://{host}:{listener.getsockname()[1]}"
            config = uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=75,  # longer than a load balancer's, which else meets a reset
                timeout_graceful_shutdown=10,
            )
            server = _Server(config)
            serving = asyncio.create_task(server.serve([listener]))
            log.info("listening", url=app.state.url)
            for warning in address_warnings(settings.public_url):
                log.warning(warning)
            try:
                yield app
            finally:
                while not (server.started or serving.done()):  # it cleans up only once started
                    await asyncio.sleep(0.01)
                server.should_exit = True
                await serving


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        where = f"{settings.host}:{settings.port}"
        raise SettingsError(f"HOST and PORT: cannot listen on {where}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
