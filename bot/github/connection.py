"""Requests through githubkit: what is worth retrying, pagination, and conditional reads."""

import sys
import time
import zlib
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import msgspec
from githubkit import GitHub, Response
from githubkit.exception import RequestError, RequestFailed

from bot.domain.errors import Retryable

Params = Mapping[str, str | int]
PAGE = 100
EVERY_PAGE = range(1, sys.maxsize)
_FIRST_PAGES = EVERY_PAGE[:30]
CACHE_BYTES = 16 << 20
SECONDARY_LIMIT_SECONDS = 60


class Refused(Exception):
    """GitHub said no, and would say so again."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Page:
    content: bytes
    """Compressed, since a page of workflow runs can pass a megabyte."""
    etag: str
    links: Mapping[str | None, Mapping[str, str]]

    def json(self) -> Any:
        return msgspec.json.decode(zlib.decompress(self.content))


class PageCache:
    """The latest reply to each read. GitHub does not count a 304 against the rate limit."""

    def __init__(self) -> None:
        self._pages: OrderedDict[str, Page] = OrderedDict()
        self._size = 0

    def get(self, key: str) -> Page | None:
        return self._pages.get(key)

    def put(self, key: str, page: Page) -> None:
        old = self._pages.pop(key, None)
        self._pages[key] = page
        self._size += len(page.content) - len(old.content if old else b"")
        while self._size > CACHE_BYTES:
            self._size -= len(self._pages.popitem(last=False)[1].content)


@dataclass(frozen=True)
class Connection:
    github: GitHub[Any]
    cache: PageCache
    token: Callable[[str], Awaitable[str]] | None = None
    """Gives an installation's token, other than the refused one that it is passed."""

    async def send(self, method: str, url: str, body: object = None) -> Any:
        response = await self._request(method, url, json=body)
        return msgspec.json.decode(response.content or b"null")

    async def get(self, url: str, params: Params | None = None) -> Any:
        return (await self._page(url, params)).json()

    async def each(
        self, url: str, params: Params | None = None, key: str = "", pages: range = _FIRST_PAGES
    ) -> AsyncIterator[Any]:
        for number in pages:
            page = await self._page(url, _paged(params, number))
            found = page.json()
            items = found[key] if key else found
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
        last = int(httpx.URL(link["url"]).params["page"]) if link else 1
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

    async def _page(self, url: str, params: Params | None = None) -> Page:
        key = f"{url} {params}"
        known = self.cache.get(key)
        headers = {"If-None-Match": known.etag} if known and known.etag else {}
        response = await self._request("GET", url, params=params, headers=headers)
        if not (known and response.status_code == 304):
            etag = response.headers.get("etag", "")
            known = Page(zlib.compress(response.content, 1), etag, response.raw_response.links)
        self.cache.put(key, known)
        return known

    async def _request(
        self, method: str, url: str, headers: Mapping[str, str] | None = None, **options: Any
    ) -> Response[Any]:
        token = ""
        for _ in range(2):
            sent = dict(headers or {})
            if self.token:
                token = await self.token(token)
                sent["Authorization"] = f"Bearer {token}"
            try:
                return await self.github.arequest(method, url, headers=sent, **options)
            except RequestFailed as error:
                response = error.response.raw_response
                await response.aread()
                if response.status_code != 401 or not self.token:
                    break
            except RequestError as error:
                raise Retryable(f"GitHub could not be reached: {error.exc!r}") from error
        raise _error(response)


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
