"""POST /webhook: verify, filter, store, and only then reply."""

from collections import Counter
from enum import Enum

import structlog
from redis import RedisError
from starlette.datastructures import State
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from bot.domain.notice import Notice, Topic
from bot.github.signature import verify_signature
from handlers.webhook_events import Malformed, read

MAX_BYTES = 25 * 1024 * 1024
"""GitHub sends nothing larger."""

log = structlog.get_logger()


class Answer(Enum):
    """GitHub shows the text under the App's Recent Deliveries."""

    IGNORED = Response(status_code=200)  # with no body, it takes one write to the socket, not two
    QUEUED = PlainTextResponse("Queued.", 202)
    MALFORMED = PlainTextResponse("The body is not the JSON payload of its X-GitHub-Event.", 400)
    UNSIGNED = PlainTextResponse("X-Hub-Signature-256 does not match WEBHOOK_SECRET.", 401)
    OVERSIZE = PlainTextResponse("The body is over 25 MB.", 413, {"connection": "close"})
    UNAVAILABLE = PlainTextResponse("Redis cannot store this now.", 503)


class Webhook:
    """A bare ASGI endpoint, since most deliveries are irrelevant and should cost little."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.answers: Counter[Answer] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = await self._answer(dict(scope["headers"]), receive)
        self.answers[answer] += 1
        await answer.value(scope, receive, send)

    async def _answer(self, headers: dict[bytes, bytes], receive: Receive) -> Answer:
        if int(headers.get(b"content-length", 0)) > MAX_BYTES:
            return Answer.OVERSIZE
        body = await _body(receive)
        if body is None:
            return Answer.OVERSIZE
        secret = self._state.settings.webhook_secret
        signature = headers.get(b"x-hub-signature-256", b"").decode("latin-1")
        if not secret or not verify_signature(secret, body, signature):
            return Answer.UNSIGNED
        if not (event := headers.get(b"x-github-event", b"").decode("latin-1")):
            return Answer.MALFORMED
        try:
            notices, deleted = read(event, body)
        except Malformed:
            return Answer.MALFORMED
        if not notices and deleted is None:
            return Answer.IGNORED
        delivery = headers.get(b"x-github-delivery", b"").decode("latin-1")
        return await self._queue(notices, deleted, delivery)

    async def _queue(self, notices: list[Notice], deleted: int | None, delivery: str) -> Answer:
        store = self._state.store
        try:
            if deleted is not None:
                notices += [
                    Notice(deleted, repo.id, repo.full_name, Topic.REMOVED)
                    for repo in await store.repos()
                    if repo.installation == deleted
                ]
            for notice in notices:
                await store.notify(notice)
                about = notice.sha or notice.number or notice.branch
                log.info(
                    "queued",
                    delivery=delivery,
                    repo=notice.repo_id,
                    topic=notice.topic,
                    about=about,
                )
        except RedisError as error:
            log.error("could not queue", delivery=delivery, cause=str(error))
            return Answer.UNAVAILABLE
        return Answer.QUEUED


async def _body(receive: Receive) -> bytes | None:
    """None as soon as it passes the limit, whatever the headers said."""
    chunks, size = [], 0
    while size <= MAX_BYTES:
        message = await receive()
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if not message.get("more_body") and size <= MAX_BYTES:
            return b"".join(chunks)
    return None
