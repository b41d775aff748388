"""Who is calling: the App by its JWT, or one of its installations by a token."""

from __future__ import annotations

import functools
import secrets
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.standin.state import Refusal, new_id, now

if TYPE_CHECKING:
    from tests.standin.github import GitHub
    from tests.standin.repo import Repo

HOUR = 3600
_LEVELS = {None: 0, "read": 1, "write": 2}


@functools.cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key() -> str:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return (
        _key()
        .private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
        .decode()
    )


def check_jwt(github: GitHub, text: str) -> None:
    try:
        options = {"require": ["exp", "iat", "iss"], "verify_iss": False}
        claims = jwt.decode(text, _key().public_key(), ["RS256"], options=options)
    except jwt.InvalidTokenError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    if claims["exp"] > time.time() + 600:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    if str(claims["iss"]) not in (str(github.app_id), github.client_id):
        raise Refusal(404, "Integration not found")


def _grants(permissions: dict[str, str], name: str, level: str) -> bool:
    return _LEVELS[permissions.get(name)] >= _LEVELS[level]


@dataclass
class Token:
    text: str
    installation: Installation
    permissions: dict[str, str]
    only: list[Repo] | None
    expires_at: int
    refusals: int  # still to come, before GitHub knows of it everywhere

    def reaches(self, repo: Repo) -> bool:
        return repo.installation is self.installation and (not self.only or repo in self.only)

    def allows(self, need: str) -> bool:
        """`need` is like "contents:read", or "issues|pull_requests:write" for either."""
        names, level = need.split(":")
        held = (self.permissions, self.installation.permissions)
        return any(all(_grants(each, name, level) for each in held) for name in names.split("|"))


class Installation:
    def __init__(self, github: GitHub, owner: str):
        self.github, self.owner = github, owner
        self.id, self.created_at = new_id(), now()
        self.permissions: dict[str, str] = dict(github.manifest["default_permissions"])
        self.events: list[str] = list(github.manifest["default_events"])
        self.requests = 0  # that counted against the primary rate limit, ever
        self.hourly_limit = 5000
        self._used, self._reset = 0, now() + HOUR
        self._writes: list[float] = []

    def new_hour(self) -> None:
        """The rate limit starts afresh, and the tokens have expired."""
        self._reset = 0
        for token in self.github.tokens.values():
            if token.installation is self:
                token.expires_at = 0

    def rate_headers(self) -> dict[str, str]:
        if now() >= self._reset:
            self._used, self._reset = 0, now() + HOUR
        left = max(0 if self.github.enforces_limits else 1, self.hourly_limit - self._used)
        figures = {"limit": self.hourly_limit, "remaining": left, "reset": self._reset}
        return {f"x-ratelimit-{name}": str(figure) for name, figure in figures.items()}

    def admit(self, method: str) -> None:
        headers = self.rate_headers()
        if headers["x-ratelimit-remaining"] == "0":
            raise Refusal(403, "API rate limit exceeded for installation.", headers=headers)
        if method == "POST" and self.github.enforces_limits:
            self._writes = [*self._writes[-80:], time.time()]
            if len(self._writes) > 80 and self._writes[0] > time.time() - 60:
                message = "You have exceeded a secondary rate limit."
                raise Refusal(403, message, headers={"retry-after": "60"})

    def count(self) -> None:
        self.requests += 1
        self._used += 1

    @property
    def repos(self) -> list[Repo]:
        return [repo for repo in self.github.repos.values() if repo.installation is self]

    def token(self) -> str:
        """A token for a test that calls the API or git by itself."""
        return self.mint().text

    def mint(self, permissions: dict | None = None, only: list[Repo] | None = None) -> Token:
        permissions = permissions or self.permissions
        if not all(_grants(self.permissions, *pair) for pair in permissions.items()):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
        # The long form, with dots and dashes, which redaction has to cover.
        text = f"ghs_{self.github.app_id}_" + ".".join(secrets.token_urlsafe(24) for _ in range(3))
        expires_at = now() + self.github.token_seconds
        token = Token(
            text,
            self,
            {"metadata": "read"} | permissions,
            only,
            expires_at,
            self.github.new_token_refusals,
        )
        self.github.tokens[text] = token
        return token


def check_token(github: GitHub, text: str) -> Token:
    token = github.tokens.get(text)
    if not token or token.expires_at <= now() or token.installation not in github.installations:
        raise Refusal(401, "Bad credentials")
    if token.refusals:
        token.refusals -= 1
        raise Refusal(401, "Bad credentials")
    return token
