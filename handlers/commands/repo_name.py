"""A repository's name, as people type or paste it."""

import re

from handlers.commands import BadInput

_NAME = re.compile(
    r"(?:https?://[^/]+/|git@[^:]+:)?([\w-]+/(?!\.+/?$)[\w.-]+?)(?:\.git)?/?", re.ASCII
)


def repo_name(typed: str) -> str:
    """OWNER/REPO, from that or from the repository's address."""
    if not (name := _NAME.fullmatch(typed.strip())):
        raise BadInput(f"{typed!r} is not a repository's name, such as acme/shop.")
    return name[1]
