"""Redis dies and comes back, speaks TLS, and is restored from a backup."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bot.domain.case import Outcome, Phase
from tests.faults.stories import ends_well
from tests.scenarios.calculator import breaks_division


def self_signed(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Redis")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (folder / "cert.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(key.private_bytes(pem, pkcs8, serialization.NoEncryption()))


@contextmanager
def tls_redis(fleet, port):
    """It ends with `kill -9`."""
    options = (
        f"--port 0 --bind 127.0.0.1 --tls-port {port} --tls-cert-file cert.pem "
        "--tls-key-file key.pem --tls-auth-clients no --requirepass sesame-seed --appendonly yes"
    )
    command = [shutil.which("redis-server") or "valkey-server", *options.split()]
    with subprocess.Popen(command, cwd=fleet.folder) as server:
        try:
            fleet.wait_for(fleet.redis.ping)
            yield
        finally:
            server.kill()


def readiness(fleet):
    return httpx.get(f"{fleet.url}/readyz", trust_env=False, timeout=60).status_code


def test_a_case_outlives_the_restart_of_a_redis_that_speaks_tls(fleet):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    self_signed(fleet.folder)
    url = f"rediss://:sesame-seed@127.0.0.1:{port}"
    fleet.use_redis(f"{url}?ssl_ca_certs={fleet.folder}/cert.pem")
    with tls_redis(fleet, port):
        distrustful = fleet.listen("web", REDIS_URL=url)
        assert readiness(fleet) == 503
        distrustful.kill()
        fleet.listen("web")
        fleet.start("worker", OPENAI_BASE_URL="")
        repo = fleet.repo()
        fleet.github.faults.before("POST .*git-receive-pack", repo.ci.pause)
        repo.push("main", breaks_division)
        fleet.wait_for(lambda: repo.drafts)

    repo.ci.resume()
    fleet.github.settle()
    assert (readiness(fleet), fleet.github.webhooks.deliveries[-1].statuses) == (503, [503])

    with tls_redis(fleet, port):
        ends_well(fleet, repo, Outcome.MITIGATED)
        assert readiness(fleet) == 200
    assert not any("sesame-seed" in running.log.read_text() for running in fleet.started)


def test_the_private_redis_is_killed_between_each_write_and_its_record(fleet):
    killed = []

    def kill_redis():
        killed.append(fleet.wait_for(fleet.redis.info)["process_id"])
        os.kill(killed[-1], signal.SIGKILL)

    fleet.use_redis("")
    for write in ("/rerun-failed-jobs", "/commits/.*/comments", "/pulls$", "/issues/.*/comments"):
        fleet.github.faults.after(f"POST .*{write}", kill_redis)
    fleet.listen(OPENAI_BASE_URL="")
    repo = fleet.repo()
    repo.push("main", breaks_division)

    ends_well(fleet, repo, Outcome.MITIGATED)
    assert len(set(killed)) == 4


def test_a_backup_is_restored_although_github_has_moved_on(fleet):
    fleet.use_redis("")
    server = fleet.listen()
    repo = fleet.repo()
    fleet.github.faults.before("POST .*git-receive-pack", repo.ci.pause)
    repo.push("main", breaks_division)
    fleet.wait_for(lambda: repo.drafts)
    fleet.settle()
    (saved,) = fleet.cases
    assert server.stop() == 0
    backup = fleet.folder / "backup"
    shutil.copytree(fleet.data, backup, ignore=shutil.ignore_patterns("mirrors"))

    server = fleet.listen()
    repo.ci.resume()
    ends_well(fleet, repo)
    assert server.stop() == 0
    shutil.rmtree(fleet.data)
    shutil.copytree(backup, fleet.data)
    fleet.listen()

    ends_well(fleet, repo)
    assert (saved.phase, fleet.cases[0].opened_at) == (Phase.TESTING, saved.opened_at)
    assert len(fleet.model.requests) == 1
