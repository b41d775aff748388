"""Templates into responses. A page has no script, and loads nothing but its stylesheet."""

import re
import time
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response

from bot.explain.defusing import clean_line, excerpt
from bot.explain.document import Anchor, Line, count
from bot.explain.summary import state
from handlers.manifest import home_url
from handlers.shell_commands import chronos_command

_FOLDER = Path(__file__).parent
_LONGEST_LINE = 2000
_LONGEST_LISTING = 60_000
_POLICY = "default-src 'none'; style-src 'self'; base-uri 'none'; frame-ancestors 'none'"
_HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "same-origin",  # the set-up link is a secret, and so are cases' addresses
    "x-content-type-options": "nosniff",
}
_DIFF_MARKS = {"+": "added", "-": "removed", "@": "hunk", " ": "same"}


def page(
    request: Request, name: str, status: int = 200, *, posts_to: str = "'self'", **values: object
) -> Response:
    is_operator = getattr(request.state, "is_operator", False)
    html = _templates.get_template(f"{name}.html").render(is_operator=is_operator, **values)
    policy = {"content-security-policy": f"{_POLICY}; form-action {posts_to}"}
    return HTMLResponse(html, status, _HEADERS | policy)


def message(request: Request, status: int, title: str, *paragraphs: Line) -> Response:
    return page(request, "message", status, title=title, paragraphs=paragraphs)


def unknown_repository(request: Request) -> Response:
    """A filter that finds nothing, so it is no error."""
    why = "The App is not installed on a repository with that id, or not any more."
    everything = Anchor("Show all repositories", f"{origin(request)}{request.url.path}")
    return message(request, 200, "There is no such repository", why, everything)


async def stylesheet(request: Request) -> Response:
    return FileResponse(_FOLDER / "style.css", media_type="text/css")


def origin(request: Request) -> str:
    """This server as the browser knows it. Behind a proxy, only the settings know the scheme."""
    public = home_url(request.app.state.settings.public_url)
    is_public = public.partition("://")[2].lower() == request.url.netloc.lower()
    is_proxied = public and "x-forwarded-for" in request.headers
    return public if is_public or is_proxied else f"{request.url.scheme}://{request.url.netloc}"


def _age(since: float) -> str:
    seconds = max(0, time.time() - since)
    units = ((86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
    size, unit = next((each for each in units if seconds >= 2 * each[0]), units[-1])
    return count(int(seconds // size), unit)


def _plain(text: str) -> str:
    return clean_line(text, _LONGEST_LINE)


def _spans(text: str) -> list[str]:
    """Prose and `code` by turns."""
    return re.split(r"`([^`]+)`", _plain(text))


def _listing(text: str, is_diff: bool) -> tuple[list[tuple[str, str]], int]:
    """The lines that fit, each with its style, and how many more there are."""
    shown, more = excerpt(text, _LONGEST_LISTING, exact=is_diff)
    lines, in_hunk = [], False
    for line in shown.split("\n"):
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        style = _DIFF_MARKS.get(line[:1], "same") if in_hunk else "file"
        lines.append((style if is_diff else "same", line))
    return lines, more


_templates = Environment(
    loader=FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "plain": _plain,
    "spans": _spans,
    "listing": _listing,
    "counted": count,
    "state": state,
    "kind": lambda value: type(value).__name__,
    "grouped": "{:,}".format,
    "age": _age,
    "moment": lambda at: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC",
}
_templates.globals["chronos_command"] = chronos_command
_templates.tests["web_address"] = lambda url: url.startswith(("https://", "http://"))
