import pytest

from bot.signals import redaction
from bot.signals.logs import read_text
from bot.signals.redaction import MASK, redact, register_secret, secrets_in

RANDOM = "q7Zx" * 9
KEY = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{RANDOM}\n{RANDOM}\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    "text",
    [
        *(f"gh{kind}_{RANDOM}" for kind in "pousr"),
        *(f"{start}{RANDOM}" for start in ("glpat-", "sk_live_", "rk_test_", "xoxb-", "npm_")),
        *(f"{start}{RANDOM}" for start in ("hf_", "pypi-AgE", "hooks.slack.com/services/")),
        *(f"{start}{RANDOM[:16].upper()}" for start in ("AKIA", "ASIA")),
        *(f"{name}={RANDOM}" for name in ("Secret", "NPM_TOKEN", "credentials", "access-key")),
        f"AIza{RANDOM[:35]}",
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        f"BEARER {RANDOM}",
        f"https://example.com/log?X-Amz-Signature={RANDOM}",
        f"ghs_123_eyJ{RANDOM}.{RANDOM}-x.{RANDOM}",
        f"github_pat_{RANDOM}",
        f"sk-proj-{RANDOM}",
        f"https://x-access-token:{RANDOM}@example.com/a.git",
        f"redis://:{RANDOM}@localhost",
        f"Authorization: Basic {RANDOM}",
        f"DB_PASSWORD={RANDOM}",
        f'{{"api_key": "{RANDOM}"}}',
        f"https://example.com/log?sv=1&sig={RANDOM}",
        KEY,
        KEY[:-30],
    ],
)
def test_a_secret_is_masked_and_its_surroundings_stay(text):
    redacted = redact(f"before {text} after")
    assert "q7zx" not in redacted.lower()
    assert redacted.startswith("before ")
    assert redacted.endswith(" after")
    assert secrets_in(text)
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "token = lexer.next_token2()",
        "password = os.environ['DB_PASSWORD']",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "password: required",
        'url = f"https://user:{password}@host"',
        "commit 3f2a9c1d4e5b6a7f8091a2b3c4d5e6f708192a3b",
        "task-runner-for-the-whole-project",
    ],
)
def test_code_that_only_names_a_secret_is_unchanged(text):
    assert (redact(text), secrets_in(text)) == (text, [])


def test_the_servers_own_secret_is_masked_whatever_its_shape(monkeypatch):
    monkeypatch.setattr(redaction, "_own_secrets", ())
    register_secret("correct horse battery")
    register_secret("")
    assert redact("got correct horse battery!") == f"got {MASK}!"


def test_no_line_of_a_private_key_reaches_an_excerpt():
    assert "q7Zx" not in read_text(f"error: bad key\n{KEY}").excerpt
