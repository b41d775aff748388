import json
import re
import time

from redis import Redis

from bot.signals.config import parse_policy
from bot.store.codec import dumps
from bot.store.keys import DELAYS
from bot.store.polling_state import PollingDelay
from handlers.doctor.repositories import unmatched
from tests.admin.printed import faults
from tests.scripted_model import ScriptedModel, call, http_error, text


def test_with_nothing_configured_it_checks_what_it_can_and_says_what_comes_next(chronos):
    status, output, _ = chronos("doctor", CHRONOS_PUBLIC_URL="http://buildbox")
    assert re.search(r"note +Settings .*a private address", output) and "ADMIN_TOKEN" not in output
    assert status == 1 and "Run `chronos serve`" in faults(output)[0]
    assert re.search(r"ok +Redis +The private Redis answers", output)
    assert re.search(r"note +Model .*\n.*OPENAI_API_KEY", output)
    assert re.search(r"ok +Data", output) and "Sandbox" in output


def test_a_sound_server_has_no_faults_and_a_refusing_model_is_one(
    chronos, github, redis_url, worker
):
    github.create_repo("acme/shop")
    github.webhook_url = "https://chronos.test/webhook"
    with ScriptedModel() as model:
        model.answers(call("read", path="word.txt"), lambda request: text(request.texts[-1]))
        model.answers(http_error(401, "Wrong key: a-secret-key"))
        variables = github.environment | {
            "REDIS_URL": redis_url,
            "CHRONOS_PUBLIC_URL": "https://chronos.test/",
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "a-secret-key",
        }
        status, output, _ = chronos("doctor", **variables)
        assert (status, faults(output)) == (0, [])
        assert "The installation on acme" in output and re.search(r"ok +Model", output)
        assert "It watches 1 repository." in output and "A worker is running" in output
        assert {c.method for c in github.calls if "access_tokens" not in c.path} == {"GET"}

        status, output, _ = chronos("doctor", **variables | {"WEBHOOK_SECRET": ""})
    secret, key = faults(output)
    assert status == 1 and "Set WEBHOOK_SECRET" in secret
    assert "Check OPENAI_API_KEY" in key and "a-secret-key" not in output


def test_it_names_what_the_app_and_each_installation_lack(chronos, github, redis_url, worker):
    behind = github.create_repo("acme/shop").installation
    github.create_repo("other/blog")
    behind.permissions = behind.permissions | {"contents": "read"}
    github.manifest["default_events"] = ["push"]
    github.manifest["default_permissions"] |= {"workflows": "write", "checks": "write"}
    variables = {"REDIS_URL": redis_url, "CHRONOS_PUBLIC_URL": "https://chronos.test"}

    status, output, _ = chronos("doctor", **github.environment, **variables)
    app, installation, *_, hook = faults(output)
    assert status == 1 and "the event `workflow_run`" in app and "permission `" not in app
    assert "on acme lacks the permission `contents: write`" in installation
    assert f"/settings/installations/{behind.id}" in installation
    assert "not to https://chronos.test/webhook" in hook
    assert "no use for its access to workflows" in output


def test_it_tells_the_ways_of_not_reaching_the_app_apart(chronos, github, redis_url):
    lines = github.private_key.splitlines()
    cures = {
        "/installations/new": {},
        "Check APP_ID": {"APP_ID": "1"},
        "Generate a key": {"PRIVATE_KEY": "\n".join(lines[:3] + lines[-3:])},
        "APP_ID: must be the number": {"APP_ID": "chronos"},
    }
    for cure, change in cures.items():
        status, output, _ = chronos("doctor", REDIS_URL=redis_url, **github.environment | change)
        assert status == 1 and cure in faults(output)[0]
    for answer, cure in ((401, "not revoked"), (502, "try later")):
        github.faults.fail("GET .*/app$", status=answer)
        assert cure in faults(chronos("doctor", REDIS_URL=redis_url, **github.environment)[1])[0]


def test_it_finds_exposed_keys_a_weak_token_and_a_redis_that_forgets(
    chronos, github, redis_url, tmp_path, worker
):
    github.create_repo("acme/shop")
    saved = tmp_path / "app.json"
    saved.write_text(json.dumps({key.lower(): value for key, value in github.environment.items()}))
    saved.chmod(0o644)
    variables = {"CHRONOS_DATA_DIR": str(tmp_path), "CHRONOS_ADMIN_TOKEN": "admin"}
    with Redis.from_url(redis_url) as redis:
        redis.config_set("maxmemory", "1gb")
        redis.config_set("maxmemory-policy", "allkeys-lru")
        try:
            _, output, _ = chronos("doctor", REDIS_URL=redis_url, **variables)
        finally:
            redis.config_set("maxmemory", 0)
            redis.config_set("maxmemory-policy", "noeviction")
    token, keys, eviction = faults(output)
    assert "CHRONOS_ADMIN_TOKEN" in token and f"chmod 600 {saved}" in keys
    assert "noeviction" in eviction and "appendonly yes" in output


def test_one_fault_does_not_hide_the_next(chronos, tmp_path):
    (tmp_path / "data").touch()
    status, output, _ = chronos("doctor", REDIS_URL=f"unix://{tmp_path}/none.sock", PATH="")
    assert [fault.split()[0] for fault in faults(output)] == ["Data", "App", "Redis", "Sandbox"]
    assert status == 1 and all("->" in fault for fault in faults(output))


def test_a_stopped_server_and_no_repositories_are_faults(chronos, github, redis_url):
    github.create_repo("acme/shop")
    github.uninstall("acme/shop")

    status, output, _ = chronos("doctor", REDIS_URL=redis_url, **github.environment)
    repositories, server = faults(output)
    assert status == 1 and "no repository" in repositories and "No worker is running" in server


def test_it_says_when_polling_cannot_keep_up(chronos, github, redis_url, worker):
    installation = github.create_repo("acme/shop").installation.id
    with Redis.from_url(redis_url) as redis:
        delay = PollingDelay(installation, "Switch webhooks on.", time.time() + 600)
        redis.hset(DELAYS, installation, dumps(delay))

    (fault,) = faults(chronos("doctor", REDIS_URL=redis_url, **github.environment)[1])
    assert f"cannot keep up with installation {installation}. -> Switch webhooks on." in fault


def test_an_installation_without_access_to_teams_gets_a_note(chronos, github, redis_url, worker):
    del github.create_repo("acme/shop").installation.permissions["members"]

    status, output, _ = chronos("doctor", REDIS_URL=redis_url, **github.environment)
    assert status == 0
    assert re.search(r"note +App .* acme lacks the permission `members: read`.*\n.*accept", output)


def test_it_names_settings_that_are_wrong_or_match_nothing(chronos, github, redis_url, worker):
    config = "protected_paths: [infra/, migartions/]\nignore_checks: [test, covrage, codecov/*]"
    files = {"infra/main.tf": "", "migrations/1.sql": ""}
    shop = github.create_repo("acme/shop", files, test="true")
    shop.push("main", {".github/chronos.yml": config})
    shop.ci.external("codecov/patch", "true")
    github.wait_for(lambda: github.idle)
    github.create_repo("acme/blog", {".github/chronos.yml": "mode: coment"})

    status, output, _ = chronos("doctor", REDIS_URL=redis_url, **github.environment)
    (fault,) = faults(output)
    assert status == 1 and "acme/blog: Line 1" in fault
    assert re.findall(r"note +App +acme/shop: `(.*?)`", output) == ["migartions/", "covrage"]


def test_a_line_that_is_read_in_several_ways_needs_only_one_to_match():
    policy = parse_policy(
        b"protected_paths:\n- My Docs/\n- src/.*\n- Infra/\n"
        b"ignore_checks:\n- CI / e2e (push)\n- lint|docs\n- CI / e3e\n"
    )
    paths, checks = ["My Docs/a.md", "src/a.py", "infra/a.tf"], ["CI / e2e", "lint", "docs"]
    found = [text.split("`")[1] for text in unmatched(policy, paths, [], checks)]
    assert found == ["Infra/", "CI / e3e"]
