"""What set-up keeps in the data folder, so that a restart at any point loses nothing."""

import asyncio
import base64
import hmac
import json
import os
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from bot.domain.settings import SAVED_APP, SettingsError
from bot.github.registration import Keys

SAVED_LINK = "setup-link"
"""In the data folder, from the first start until the App has a repository: the link's secret."""


@dataclass
class Invitation:
    """The right to register the App, which whoever has the printed link holds."""

    secret: str = field(default_factory=lambda: secrets.token_hex(20), repr=False)
    unsaved: dict[str, Keys] = field(default_factory=dict, repr=False)
    """By their code. GitHub hands keys over once, and saving them can fail."""
    finishing: asyncio.Lock = field(default_factory=asyncio.Lock)

    @classmethod
    def kept_in(cls, folder: Path) -> "Invitation":
        """The same one after a restart."""
        file = folder / SAVED_LINK
        try:
            if file.exists() and (secret := file.read_text().strip()):
                return cls(secret)
            invitation = cls()
            _write_privately(file, invitation.secret)
        except OSError as error:
            raise SettingsError(f"CHRONOS_DATA_DIR: set-up cannot save there: {error}") from None
        return invitation

    def link(self, server_url: str) -> str:
        return f"{server_url}/setup/{self.secret}"

    def state_for(self, api_url: str) -> str:
        """What GitHub must bring back. It is signed, so that no process has to remember it."""
        named = base64.urlsafe_b64encode(api_url.encode()).decode().rstrip("=")
        return self._signed(f"{secrets.token_hex(8)}.{named}")

    def api_url_in(self, state: str) -> str:
        """Empty if the state is not ours."""
        text = state.rpartition(".")[0]
        if not hmac.compare_digest(state.encode(), self._signed(text).encode()):
            return ""
        return base64.urlsafe_b64decode(text.partition(".")[2] + "==").decode()

    def _signed(self, text: str) -> str:
        return f"{text}.{hmac.new(self.secret.encode(), text.encode(), 'sha256').hexdigest()}"


def save_app(keys: Keys, api_url: str, state: str, folder: Path) -> None:
    saved = {
        "app_id": keys.id,
        "private_key": keys.pem,
        "webhook_secret": keys.webhook_secret,
        "github_api_url": api_url,
        "admin_token": secrets.token_hex(32),
        "setup_state": state,  # tells the browser that registered the App from any other
    }
    _write_privately(folder / SAVED_APP, json.dumps(saved, indent=2))


def _write_privately(target: Path, text: str) -> None:
    """The file is private from its first byte, and appears whole, since `serve` watches for it."""
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as private:
        draft = Path(private, target.name)
        draft.touch(0o600)
        with draft.open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
