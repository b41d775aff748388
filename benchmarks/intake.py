"""Webhook intake: `chronos web` against Probot with an empty handler, one process each.

    npm install --prefix FOLDER probot @octokit/webhooks-examples
    python benchmarks/intake.py FOLDER

Needs Linux, node and wrk. The payloads are from Octokit. One in ten is a red check on a commit
of its own, so each costs Chronos a write that its private Redis syncs to disk before the reply.
"""

import argparse
import copy
import hmac
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from redis import Redis

SECRET = "benchmark secret"
SHA_MARK = "@" * 40
RED_A_SECOND = 4000
"""How many red deliveries are signed ahead: enough for ten times as many requests."""

# Only the event that matters has a handler, which spares Probot a client for each of the others.
PROBOT_APP = 'export default (app) => { app.on("check_run.completed", async () => {}); };'

WRK_SCRIPT = """
local noise, signatures, before, after, sent = {}, {}, nil, nil, 0
local function post(event, signature, body)
  return wrk.format("POST", "/webhook", {
    ["Content-Type"] = "application/json", ["X-GitHub-Event"] = event,
    ["X-GitHub-Delivery"] = "delivery-" .. sent, ["X-Hub-Signature-256"] = signature}, body)
end
local first
function init(args)
  for line in io.lines("noise") do table.insert(noise, post(line:match("^(%S+) (%S+) (.*)$"))) end
  for line in io.lines("signatures") do table.insert(signatures, line) end
  before, after = io.open("red"):read("*a"):match("^(.-)" .. string.rep("@", 40) .. "(.*)$")
  first = tonumber(args[1])
end
function request()
  sent = sent + 1
  if sent % 10 ~= 0 then return noise[sent % 10] end
  local sha = string.format("%040d", first + sent / 10)
  return post("check_run", signatures[sent / 10], before .. sha .. after)
end
"""


@dataclass(frozen=True)
class Round:
    requests: int
    per_second: float
    cpu_microseconds: float


def payloads(examples: Path) -> tuple[list[tuple[str, str]], str]:
    """Nine irrelevant deliveries as busy CI sends them, and a red one with a gap for its SHA."""
    events = {event["name"]: event["examples"] for event in json.loads(examples.read_bytes())}

    def example(event: str, action: str | None, part: str = "", **changes: object) -> dict:
        found = copy.deepcopy(next(e for e in events[event] if e.get("action") == action))
        (found[part] if part else found).update(changes)
        return {**found, "installation": {"id": 1}}

    green = example("check_run", "completed", "check_run", conclusion="success")
    green["check_run"]["app"]["slug"] = "github-actions"
    noise = [
        *[("check_run", example("check_run", "created"))] * 3,
        *[("check_run", green)] * 2,
        *[("workflow_run", example("workflow_run", "requested"))] * 2,
        ("status", example("status", None, state="pending")),
        ("pull_request", example("pull_request", "labeled")),
    ]
    red = example("check_run", "completed", "check_run", conclusion="failure", head_sha=SHA_MARK)
    return [(event, compact(payload)) for event, payload in noise], compact(red)


def compact(payload: dict) -> str:
    return json.dumps(payload, separators=(",", ":"))


def signature(body: str) -> str:
    return "sha256=" + hmac.new(SECRET.encode(), body.encode(), "sha256").hexdigest()


def private_key() -> str:
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    pkcs8 = serialization.PrivateFormat.PKCS8
    return key.private_bytes(pem, pkcs8, serialization.NoEncryption()).decode()


@contextmanager
def server(command: list[str], folder: Path, **variables: str) -> Iterator[tuple[int, int]]:
    """Its port and process id, once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = {"HOST": "127.0.0.1", "PORT": str(port), "GHE_HOST": f"127.0.0.1:{port}"}
    environment = {"PATH": os.environ["PATH"], "WEBHOOK_SECRET": SECRET, **address, **variables}
    log = folder / f"{port}.log"
    with (
        log.open("wb") as out,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=out) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            else:
                sys.exit(f"{command} did not start:\n{log.read_text()}")
            yield port, process.pid
        finally:
            process.terminate()


def cpu_seconds(pids: list[int]) -> float:
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def load(folder: Path, port: int, pids: list[int], first: int, args: argparse.Namespace) -> Round:
    wrk = ["wrk", "-t1", f"-c{args.connections}", f"-d{args.seconds}s", "-s", "script.lua"]
    command = [*wrk, "--timeout", "10s", f"http://127.0.0.1:{port}", "--", str(first)]
    before = cpu_seconds(pids)
    report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    spent = cpu_seconds(pids) - before
    if "Non-2xx" in report or "Socket errors" in report:
        sys.exit(f"Some requests failed:\n{report}")
    requests = int(re.findall(r"(\d+) requests in", report)[0])
    per_second = float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])
    return Round(requests, per_second, spent / requests * 1e6)


def compare(folder: Path, modules: Path, args: argparse.Namespace) -> None:
    noise, red = payloads(modules / "@octokit/webhooks-examples/api.github.com/index.json")
    (folder / "noise").write_text("".join(f"{e} {signature(body)} {body}\n" for e, body in noise))
    (folder / "red").write_text(red)
    (folder / "script.lua").write_text(WRK_SCRIPT)
    (folder / "app.mjs").write_text(PROBOT_APP)
    chronos = [sys.executable, "-c", "from handlers.cli import main; main()", "web"]
    probot = ["node", str(modules / "probot/bin/probot.js"), "run", str(folder / "app.mjs")]
    ours = {"CHRONOS_DATA_DIR": str(folder), "PYTHONPATH": str(Path(__file__).resolve().parents[1])}
    theirs = {"APP_ID": "1", "PRIVATE_KEY": private_key(), "WEBHOOK_PATH": "/webhook"}
    quiet = {"LOG_LEVEL": "error", "NODE_ENV": "production"}
    rounds: dict[str, list[Round]] = {"Chronos": [], "Probot": []}
    with (
        server(chronos, folder, **ours) as (our_port, our_pid),
        server(probot, folder, **theirs, **quiet) as (their_port, their_pid),
        Redis(unix_socket_path=str(folder / "redis/redis.sock")) as redis,
    ):
        our_pids, commits = [our_pid, redis.info()["process_id"]], args.seconds * RED_A_SECOND
        for first in range(0, (args.rounds + 1) * commits, commits):
            bodies = (red.replace(SHA_MARK, f"{first + n + 1:040d}") for n in range(commits))
            (folder / "signatures").write_text("\n".join(map(signature, bodies)))
            rounds["Chronos"].append(load(folder, our_port, our_pids, first, args))
            rounds["Probot"].append(load(folder, their_port, [their_pid], first, args))
        stored = sum(redis.zcard(inbox) for inbox in redis.keys("chronos:r*:repo:inbox"))
    size = mean([len(red), *(len(body) for _, body in noise)])
    answered = sum(one.requests for one in rounds["Chronos"])
    print(f"Payloads of {size:,.0f} bytes on average.")
    print(f"Chronos answered {answered:,} deliveries and stored {stored:,}.")
    if stored < answered / 10 - (args.rounds + 1) * args.connections:
        sys.exit("That is fewer than the one in ten that are relevant.")
    summarise(rounds["Chronos"][1:], rounds["Probot"][1:])  # the first round only warms up


def summarise(ours: list[Round], theirs: list[Round]) -> None:
    for name, rounds in (("Chronos and its Redis", ours), ("Probot", theirs)):
        rate = median(one.per_second for one in rounds)
        cpu = median(one.cpu_microseconds for one in rounds)
        print(f"{name:22} {rate:7,.0f} requests a second {cpu:6,.0f} µs of CPU a request")
    ratios = sorted(a.per_second / b.per_second for a, b in zip(ours, theirs, strict=True))
    print(
        f"Chronos / Probot: {median(ratios):.2f} (rounds from {ratios[0]:.2f} to {ratios[-1]:.2f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where npm installed the two packages")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--connections", type=int, default=32)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        compare(Path(folder), args.folder.resolve() / "node_modules", args)


if __name__ == "__main__":
    main()
