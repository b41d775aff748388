import base64
import json
from pathlib import Path

import pytest

from bot.domain.settings import Settings, SettingsError, local_settings, server_settings, variable

PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{'Ab+/' * 16}\nAb==\n-----END RSA PRIVATE KEY-----\n"


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for field in Settings.model_fields:
        monkeypatch.delenv(variable(field), raising=False)
    monkeypatch.setenv("CHRONOS_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Path("key.pem").write_text(PEM, "utf-8-sig", newline="\r\n")


@pytest.mark.parametrize(
    "line",
    [
        f'PRIVATE_KEY="{PEM}"',
        "PRIVATE_KEY=" + PEM.replace("\n", "\\n"),
        "PRIVATE_KEY=" + PEM.replace("\n", " "),
        "PRIVATE_KEY=" + base64.b64encode(PEM.encode()).decode(),
        "PRIVATE_KEY=key.pem",
        "export private_key_path = key.pem",
    ],
)
def test_a_key_is_accepted_as_people_paste_it(line):
    Path(".env").write_text(f"APP_ID=12\n\nPORT=\n{line}\n", "utf-8-sig", newline="\r\n")
    settings = server_settings()

    assert (settings.app_id, settings.private_key, settings.port) == ("12", PEM, 3000)
    assert "Ab+/" not in repr(settings)


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [
        ("PORT", "hunter2", "PORT"),
        ("APP_ID", "hunter2", "APP_ID"),
        ("APP_ID", "12", "PRIVATE_KEY"),
        ("PRIVATE_KEY", "key.pem", "APP_ID"),
        ("PRIVATE_KEY", "-----BEGIN RSA PRIVATE KEY----- hunter2", "PRIVATE_KEY"),
        ("PRIVATE_KEY_PATH", "hunter2.pem", "PRIVATE_KEY_PATH"),
        ("REDIS_URL", "hunter2:6379", "REDIS_URL"),
        ("REDIS_URL", "redis://:hunter2/x@host", "REDIS_URL"),
        ("CHRONOS_PUBLIC_URL", "hunter2.example", "CHRONOS_PUBLIC_URL"),
        ("CHRONOS_LEASE_SECONDS", "0", "CHRONOS_LEASE_SECONDS"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not_shown(monkeypatch, name, value, named):
    monkeypatch.setenv(name, value)
    with pytest.raises(SettingsError, match=f"^{named}: ") as error:
        server_settings()

    assert "hunter2" not in str(error.value)


def test_nothing_is_needed_and_a_public_url_slows_the_scans(monkeypatch):
    polling = server_settings()
    monkeypatch.setenv("CHRONOS_PUBLIC_URL", "https://chronos.example/")

    assert not polling.has_app and not polling.has_model
    assert server_settings().scan_seconds > polling.scan_seconds


def test_the_saved_app_is_used_only_when_none_is_set():
    saved = {"app_id": 5, "private_key": PEM, "webhook_secret": "saved"}
    Path("app.json").write_text(json.dumps(saved))
    assert (server_settings().app_id, server_settings().webhook_secret) == ("5", "saved")

    Path(".env").write_text("APP_ID=6\nPRIVATE_KEY=key.pem\n")
    assert (server_settings().app_id, server_settings().webhook_secret) == ("6", "")


@pytest.mark.parametrize("app_id", ["", "5"])
@pytest.mark.parametrize(
    ("name", "value", "changed"),
    [
        ("WEBHOOK_SECRET", "rotated", {"webhook_secret": "rotated"}),
        ("GITHUB_API_URL", "https://api.github.com", {"github_api_url": "https://api.github.com"}),
        ("PRIVATE_KEY_PATH", "key.pem", {"private_key": PEM}),
        ("PRIVATE_KEY", PEM, {"private_key": PEM}),
        ("CHRONOS_ADMIN_TOKEN", "mine", {"admin_token": "mine"}),
    ],
    ids=lambda value: str(value)[:16],
)
def test_the_environment_wins_over_the_saved_app_key_by_key(
    monkeypatch, app_id, name, value, changed
):
    saved = {
        "private_key": PEM.replace("Ab==", "Cd=="),
        "webhook_secret": "saved",
        "github_api_url": "https://git.acme.test/api/v3",
        "admin_token": "made",
    }
    Path("app.json").write_text(json.dumps({"app_id": 5, **saved}), "utf-8-sig")
    Path(".env").write_text(f"APP_ID={app_id}\n")
    monkeypatch.setenv(name, value)

    assert server_settings().model_dump(include=set(saved)) == saved | changed
    assert server_settings().app_id == "5"


def test_local_commands_ignore_the_projects_own_env_file_and_variables(monkeypatch):
    Path(".env").write_text("OPENAI_BASE_URL=http://project.invalid\n")
    monkeypatch.setenv("PRIVATE_KEY", "0xabc")
    monkeypatch.setenv("PORT", "tcp://x")
    monkeypatch.setenv("CHRONOS_MODEL", "small")

    assert (local_settings().has_model, local_settings().model) == (False, "small")
