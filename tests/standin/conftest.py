import functools
import ssl
import time

import httpx
import jwt
import pytest

from tests.standin import GitHub

CHECK = 'test "$(cat answer)" = 42 || { echo "wrong answer in $PWD"; exit 3; }'


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # spares each client loading certificates


def client(url: str, credential: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {credential}"}
    return httpx.Client(base_url=url, headers=headers, verify=_tls(), trust_env=False, timeout=60)


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path) as github:
        # The stand-in's own 404 is the receiver, so that every payload is built and validated.
        github.webhook_url = f"{github.web_url}/nobody"
        yield github


@pytest.fixture
def repo(github):
    return github.create_repo("acme/quiz", {"answer": "42\n"}, test=CHECK)


@pytest.fixture
def api(repo):
    with client(repo.url, repo.installation.token()) as api:
        yield api


@pytest.fixture
def app(github):
    claims = {"iss": str(github.app_id), "iat": int(time.time()) - 60, "exp": time.time() + 500}
    with client(github.api_url, jwt.encode(claims, github.private_key, "RS256")) as app:
        yield app
