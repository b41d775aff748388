"""Requests through githubkit: what is worth retrying, pagination, and conditional reads."""

import asyncio
import sys
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import msgspec
from githubkit import GitHub, Response
from githubkit.exception import RequestError, RequestFailed

from bot.domain.errors import Retryable
from bot.github.cache import Cache, Page, Scope
from bot.github.limits import Limits
from bot.github.records import Record

Params = Mapping[str, str | int]
PAGE = 100
EVERY_PAGE = range(1, sys.maxsize)
_FIRST_PAGES = EVERY_PAGE[:30]
SECONDARY_LIMIT_SECONDS = 60
NEW_TOKEN_PAUSES = (0.5, 1.5, 3)
"""GitHub can answer 401 to a token for some seconds after it has issued it."""


class Refused(Exception):
    """GitHub said no, and would say so again."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.status not in statuses:
            raise


@dataclass(frozen=True)
class Connection:
    github: GitHub[Any]
    token: Callable[[str], Awaitable[str]] | None = None
    """Gives an installation's token, other than the refused one that it is passed."""
    scope: Scope = field(default_factory=Scope)
    cache: Cache = field(default_factory=Cache)
    limits: Limits = field(default_factory=Limits)

    async def send(self, method: str, url: str, body: object = None) -> Any:
        if self.token and method == "POST":
            self.limits.count_write()
        response = await self._request(method, url, json=body)
        return msgspec.json.decode(response.content or b"null")

    async def query(self, query: str, **variables: str) -> Any:
        # An Enterprise Server has REST at /api/v3 and GraphQL at /api/graphql.
        url = f"{str(self.github.config.base_url).rstrip('/').removesuffix('/v3')}/graphql"
        response = await self._request("POST", url, json={"query": query, "variables": variables})
        found = msgspec.json.decode(response.content)
        if errors := found.get("errors"):
            raise Refused(422, f"GitHub answered: {errors[0]['message']}")
        return found["data"]

    async def get(
        self,
        url: str,
        params: Params | None = None,
        key: str = "",
        kind: type[Record] | None = None,
        fresh: bool = True,
    ) -> Any:
        """The reply, or what it has under `key`. With `kind`, only the fields of that record.

        Without `fresh`, the reply that was read last will do.
        """
        return (await self._page(url, params, key, kind, fresh)).json()

    async def each(
        self,
        url: str,
        params: Params | None = None,
        key: str = "",
        pages: range = _FIRST_PAGES,
        kind: type[Record] | None = None,
    ) -> AsyncIterator[Any]:
        for number in pages:
            page = await self._page(url, _paged(params, number), key, kind)
            items = page.json()
            for item in items:
                yield item
            # A 304 vouches for a page's items, but not for its links: a full one may have a sequel.
            if "next" not in page.links and len(items) < PAGE:
                return

    async def newest(self, url: str) -> list[Any]:
        """The last hundred or more of a list that can only be read oldest first."""
        first = await self._page(url, _paged(None, 1))
        if len(items := first.json()) < PAGE:
            return list(items)
        link = first.links.get("last")
        last = int(httpx.URL(link).params["page"]) if link else 1
        return [item async for item in self.each(url, pages=EVERY_PAGE[max(0, last - 2) :])]

    async def download(self, url: str, target: Path, limit: int) -> None:
        response = await self._request("GET", url, stream=True)
        try:
            with target.open("wb") as file:
                async for chunk in response.aiter_bytes():
                    if file.tell() + len(chunk) > limit:
                        raise Refused(413, f"It is over the limit of {limit >> 20} MB.")
                    file.write(chunk)
        except (RequestError, httpx.HTTPError) as error:
            raise Retryable(f"A download from GitHub broke off: {error}") from error
        finally:
            await response.raw_response.aclose()

    async def _page(
        self,
        url: str,
        params: Params | None,
        key: str = "",
        kind: type[Record] | None = None,
        fresh: bool = True,
    ) -> Page:
        # Another release may keep other fields of the same reply.
        name = f"{url} {params} {key} {kind and kind.shape()}"
        known = await self.cache.get(self.scope, name, Page)
        if known and not fresh:
            return known
        headers = {"If-None-Match": known.etag} if known and known.etag else {}
        response = await self._request("GET", url, params=params, headers=headers)
        if known and response.status_code == 304:
            return known
        found = msgspec.json.decode(response.content)
        found = found[key] if key else found
        content = zlib.compress(msgspec.json.encode(kind.pruned(found) if kind else found))
        links = {str(rel): link["url"] for rel, link in response.raw_response.links.items()}
        page = Page(content, response.headers.get("etag", ""), links)
        await self.cache.put(self.scope, name, page)
        return page

    async def _request(
        self, method: str, url: str, headers: Mapping[str, str] | None = None, **options: Any
    ) -> Response[Any]:
        sent = dict(headers or {})
        if not self.token:
            return await self._ask(method, url, sent, options)

        async def ask_with(token: str) -> Response[Any]:
            return await self._ask(
                method, url, sent | {"Authorization": f"Bearer {token}"}, options
            )

        old = await self.token("")
        with tolerating(401):
            return await ask_with(old)
        if (new := await self.token(old)) == old:  # A person's token, which cannot be replaced.
            return await ask_with(old)
        for pause in (0, *NEW_TOKEN_PAUSES):
            await asyncio.sleep(pause)
            with tolerating(401):
                return await ask_with(new)
        raise Retryable("GitHub does not accept the token that it has just issued.")

    async def _ask(
        self, method: str, url: str, headers: dict[str, str], options: dict[str, Any]
    ) -> Response[Any]:
        try:
            response = await self.github.arequest(method, url, headers=headers, **options)
        except RequestFailed as error:
            refusal = error.response.raw_response
            await refusal.aread()
            self.limits.record(refusal.headers)
            raise _error(refusal) from None
        except RequestError as error:
            raise Retryable(f"GitHub could not be reached: {error.exc!r}") from error
        self.limits.record(response.headers)
        return response


def _paged(params: Params | None, number: int) -> Params:
    return {"per_page": PAGE, **(params or {}), **({"page": number} if number > 1 else {})}


def _error(response: httpx.Response) -> Exception:
    status, headers = response.status_code, response.headers
    if status >= 500:
        return Retryable(f"GitHub answered {status}.")
    said = _message(response)
    if status in (403, 429):
        if "retry-after" in headers:
            return Retryable(said, after=max(1, float(headers["retry-after"])))
        if headers.get("x-ratelimit-remaining") == "0":
            return Retryable(said, after=max(1, float(headers["x-ratelimit-reset"]) - time.time()))
        if status == 429 or "rate limit" in said.lower():
            return Retryable(said, after=SECONDARY_LIMIT_SECONDS)
    return Refused(status, f"GitHub answered {status}: {said}")


def _message(response: httpx.Response) -> str:
    try:
        body = response.json()
        details = [
            e.get("message", "") if isinstance(e, dict) else e for e in body.get("errors", ())
        ]
        return ". ".join(filter(None, [body["message"], *details]))
    except (ValueError, KeyError, AttributeError):
        return response.reason_phrase
