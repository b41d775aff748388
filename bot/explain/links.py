"""Links to code, commits, runs and drafts. A local case has none, and gets their labels."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from bot.domain.case import Case
from bot.domain.facts import Check, Draft
from bot.domain.subject import Place
from bot.explain.document import Anchor, Code, Line, Verbatim, joined

# GitHub renders these, and a rendered file has no lines to point at.
_RENDERED = (".md", ".markdown", ".rst", ".adoc", ".ipynb", ".csv", ".tsv", ".svg")
_THREAD = re.compile(r"/(?:issues|pull|discussions)/\d+(?!\d|/checks)")


def is_local(case: Case) -> bool:
    return case.place is Place.LOCAL


def link(case: Case, label: Line, url: str) -> Line:
    return label if is_local(case) or not url else Anchor(label, url)


def commit(case: Case, sha: str) -> Line:
    return _page(case, Code(sha[:7]), f"commit/{sha}")


def comparison(case: Case, label: str, old: str, new: str) -> Line:
    return _page(case, label, f"compare/{old}...{new}")


def pull(case: Case, number: int) -> Line:
    return _page(case, Verbatim(f"pull request #{number}"), f"pull/{number}")


def draft(case: Case, draft: Draft) -> Line:
    return link(case, Verbatim(f"draft #{draft.number}"), draft.url)


def source(case: Case, path: str, line: int, sha: str) -> Line:
    label = Code(f"{path}:{line}" if line else path)
    if not is_inside(path):
        return label
    plain = "?plain=1" if path.lower().endswith(_RENDERED) else ""
    place = f"{plain}#L{line}" if line else ""
    return _page(case, label, f"blob/{sha}/{quote(path, errors='replace')}{place}")


def is_inside(path: str) -> bool:
    """Whether a path from a trace can be one of the repository's own files."""
    outside = r"^(?:[/<~]|\w+:)|(?:^|/)(?:\.\.|site-packages|node_modules)/"
    return bool(path) and not re.search(outside, path)


def run(case: Case, label: Line, check: Check) -> Line:
    # Whoever reports a check picks its address, and a link to a thread would leave a mark there.
    return link(case, label, "" if _THREAD.search(check.url) else check.url)


def runs(case: Case, checks: Sequence[Check]) -> Line:
    return joined([run(case, Code(check.name), check) for check in checks])


def _page(case: Case, label: Line, path: str) -> Line:
    home = case.subject.repo.url
    return link(case, label, home and f"{home}/{path}")
