"""What the operator sets, in the environment or a `.env` file."""

import base64
import re
import textwrap
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_config_path, user_data_path
from pydantic import (
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

SAVED_APP = "app.json"
"""In the data folder: the App's id, keys and GitHub, and a token for the pages."""

ModelApi = Literal["responses", "anthropic", "chat"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

_OPENAI_MODEL = "gpt-6.2-sol"
_ANTHROPIC_MODEL = "claude-opus-5-6"
_PEM = re.compile(r"-----BEGIN ((?:RSA )?PRIVATE KEY)-----([A-Za-z0-9+/=\s]+)-----END \1-----")


class SettingsError(Exception):
    """A setting cannot be used. The message names its variable, and never shows its value."""


def _default_api(known: dict[str, Any]) -> ModelApi:
    if address := known.get("openai_base_url"):
        return "responses" if f".{urlsplit(address).hostname}".endswith(".openai.com") else "chat"
    has_anthropic = known.get("anthropic_api_key") or known.get("anthropic_base_url")
    return "anthropic" if has_anthropic and not known.get("openai_api_key") else "responses"


def _default_model(known: dict[str, Any]) -> str:
    return _ANTHROPIC_MODEL if known.get("model_api") == "anthropic" else _OPENAI_MODEL


class Settings(BaseSettings):
    """A field with no alias is set by `CHRONOS_` and its name. Unset text is empty."""

    model_config = SettingsConfigDict(
        env_prefix="CHRONOS_",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        populate_by_name=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    app_id: str = Field(default="", validation_alias="APP_ID")
    private_key_path: str = Field(default="", validation_alias="PRIVATE_KEY_PATH", repr=False)
    private_key: str = Field(default="", validation_alias="PRIVATE_KEY", repr=False)
    """The PEM, however it was given."""
    webhook_secret: str = Field(default="", validation_alias="WEBHOOK_SECRET", repr=False)
    github_api_url: str = Field(default="https://api.github.com", validation_alias="GITHUB_API_URL")
    redis_url: str = Field(default="", validation_alias="REDIS_URL", repr=False)
    host: str = Field(default="127.0.0.1", validation_alias="HOST")
    port: int = Field(default=3000, validation_alias="PORT", ge=0, le=65535)
    public_url: str = ""
    admin_token: str = Field(default="", repr=False)
    data_dir: Path = Field(default_factory=lambda: user_data_path("chronos"))

    openai_api_key: str = Field(default="", validation_alias="OPENAI_API_KEY", repr=False)
    openai_base_url: str = Field(default="", validation_alias="OPENAI_BASE_URL")
    anthropic_api_key: str = Field(default="", validation_alias="ANTHROPIC_API_KEY", repr=False)
    anthropic_base_url: str = Field(default="", validation_alias="ANTHROPIC_BASE_URL")
    model_api: ModelApi = Field(default_factory=_default_api)
    model: str = Field(default_factory=_default_model)
    model_effort: Effort | None = None
    """How hard the model reasons. Unset, its server decides."""
    model_tools: Literal["auto", "on", "off"] = "auto"
    """With `auto`, a model that cannot use tools is asked without them for a while."""
    model_timeout: float = Field(default=900, gt=0)
    """Seconds for one model call."""
    test_timeout: float = Field(default=900, gt=0)
    """Seconds for one run of the command of `chronos fix`."""

    lease_seconds: float = Field(default=30, gt=0)
    scan_seconds: float = Field(
        default_factory=lambda known: 300 if known.get("public_url") else 30, gt=0
    )
    poll_seconds: float = Field(default=0.05, gt=0)
    """How often a worker asks Redis what is due."""
    worker_slots: int = Field(default=12, ge=1)
    """Cases and repositories that one worker advances at once."""
    case_retention_days: float = Field(default=90, gt=0)
    mirror_retention_days: float = Field(default=14, gt=0)

    @property
    def has_model(self) -> bool:
        if self.model_api == "anthropic":
            return bool(self.anthropic_api_key or self.anthropic_base_url)
        return bool(self.openai_api_key or self.openai_base_url)

    @property
    def model_keys(self) -> tuple[str, ...]:
        """Secrets to redact, whichever API is in use."""
        return self.openai_api_key, self.anthropic_api_key

    @property
    def has_app(self) -> bool:
        return bool(self.app_id)

    @field_validator("app_id")
    @classmethod
    def _numeric(cls, value: str) -> str:
        if not re.fullmatch(r"[0-9]*", value):
            raise ValueError("must be the number shown as App ID on the App's settings page")
        return value

    @field_validator("private_key_path")
    @classmethod
    def _names_a_key(cls, value: str) -> str:
        _pem(value)
        return value

    @field_validator("private_key")
    @classmethod
    def _as_pem(cls, value: str, info: ValidationInfo) -> str:
        return _pem(value or info.data.get("private_key_path", ""))

    @field_validator("model_api", "model_effort", "model_tools", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("github_api_url", "public_url", "openai_base_url", "anthropic_base_url")
    @classmethod
    def _web_address(cls, value: str) -> str:
        parts = urlsplit(value)
        if value and not (parts.scheme in ("http", "https") and parts.hostname):
            raise ValueError("must be an address that starts with http:// or https://")
        return value.rstrip("/")

    @field_validator("redis_url")
    @classmethod
    def _redis_address(cls, value: str) -> str:
        if value and not value.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        try:
            _ = urlsplit(value).port
        except ValueError:
            raise ValueError("has a bad port, or a password that needs percent-encoding") from None
        return value

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, value: Path) -> Path:
        return value.expanduser().resolve()


def variable(field: str) -> str:
    """The environment variable that sets a field."""
    alias = Settings.model_fields[field].validation_alias
    return str(alias or f"CHRONOS_{field.upper()}")


def server_settings() -> Settings:
    """Each key from the environment, or else `./.env`, or else the App that set-up saved."""
    settings = _load(Path(".env"))
    try:
        saved = saved_app(settings.data_dir)
    except SettingsError:
        if not (settings.has_app and settings.private_key):
            raise
        saved = {}
    if settings.app_id in ("", saved.get("app_id")):  # Another App has no use for these keys.
        settings = _load(Path(".env"), **unset_keys(settings, saved))
    if settings.private_key and not settings.has_app:
        raise SettingsError("APP_ID: must be set along with the private key")
    if settings.has_app and not settings.private_key:
        raise SettingsError("PRIVATE_KEY: this or PRIVATE_KEY_PATH must be set along with APP_ID")
    return settings


def saved_app(data_dir: Path) -> dict[str, str]:
    """What set-up saved, or nothing."""
    file = data_dir / SAVED_APP
    try:
        text = file.read_text("utf-8-sig") if file.exists() else "{}"
        keys = TypeAdapter(dict[str, str | int]).validate_json(text)
    except (OSError, ValueError):
        raise SettingsError(f"{file} cannot be read as the App's saved keys") from None
    return {name: str(value) for name, value in keys.items()}


def unset_keys(settings: Settings, saved: dict[str, str]) -> dict[str, str]:
    """The saved settings that the operator has not set."""
    given = settings.model_fields_set | ({"private_key"} if settings.private_key else set())
    return {name: saved[name] for name in (saved.keys() - given) & Settings.model_fields.keys()}


def local_settings() -> Settings:
    """From the environment, then `.env` in the user's config folder.

    The server's variables are left out: in a developer's shell, names as common as PORT and
    PRIVATE_KEY belong to the project under test.
    """
    unused = {
        name: field.default
        for name, field in Settings.model_fields.items()
        if not variable(name).startswith(("CHRONOS_", "OPENAI_", "ANTHROPIC_"))
    }
    return _load(user_config_path("chronos") / ".env", **unused)


def _load(env_file: Path, **values: Any) -> Settings:
    try:
        return Settings(_env_file=env_file, **values)
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"{env_file} cannot be read as UTF-8 text: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        names = [str(name) for name in first["loc"][:1]]
        names = [variable(name) if name in Settings.model_fields else name for name in names]
        message = first["msg"].removeprefix("Value error, ")
        raise SettingsError(": ".join([*names, message])) from None


def _pem(given: str) -> str:
    """A key as people paste it: a PEM whose line ends may be mangled, base64 of one, or a path."""
    if not given:
        return ""
    if given.startswith("LS0tLS1CRUdJT"):  # "-----BEGIN" in base64
        given = base64.b64decode(given).decode()
    elif "-----" not in given:
        try:
            given = Path(given).expanduser().read_text("utf-8-sig")
        except OSError as error:
            raise ValueError(f"is no PEM key, nor a readable file ({error.strerror})") from None
    found = _PEM.search(re.sub(r"\\+[rn]", "\n", given))
    if not found:
        raise ValueError("must hold the whole .pem file, from -----BEGIN to the -----END line")
    body = textwrap.fill("".join(found[2].split()), 64)
    return f"-----BEGIN {found[1]}-----\n{body}\n-----END {found[1]}-----\n"
