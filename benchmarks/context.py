"""Does the first model request show the code that must change?

    python -m benchmarks.context BUGS WORK

BUGS is a folder with `repair.jsonl` and the `cases.py` that builds each bug, and WORK keeps what
is built. `chronos fix` with no model finds the smallest revert in a bug's history. Then it runs
on the squashed bug against a loopback endpoint, which records the first request and refuses it.
"""

import argparse
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from unidiff import PatchSet

from benchmarks.bugs import Bug, bug_ids, build

MOST_TOKENS = 12_000


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(json.loads(body))
        self.send_error(401)

    def log_message(self, *_: object) -> None:
        pass


def fix(bug: Bug, settings: dict[str, str]) -> str:
    """Runs `chronos fix` on a clone, and returns its patch."""
    with TemporaryDirectory() as scratch:
        clone = f"{scratch}/repo"
        subprocess.run(["git", "clone", "-q", bug.repo, clone], check=True)
        environment = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith(("OPENAI", "ANTHROPIC", "CHRONOS"))
        }
        environment |= {"XDG_CONFIG_HOME": scratch, **settings}
        chronos = Path(sys.executable).with_name("chronos")
        command = [chronos, "fix", clone, "--test", bug.command, "--json"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if not done.stdout:
            sys.exit(done.stderr)
        branch = json.loads(done.stdout)["branch"]
        diff = ["git", "-C", clone, "diff", "-U1", f"{branch}~", branch]
        return subprocess.check_output(diff, text=True) if branch else ""


def first_request(bug: Bug) -> tuple[str, int]:
    """Its text, and its size with the tools' schemas at 4 characters a token."""
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        fix(bug, {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused", "CHRONOS_MODEL": "none"})
        server.shutdown()
    request = server.requests[0]
    text = "\n".join(message["content"] for message in request["messages"])
    return text, (len(text) + len(json.dumps(request.get("tools", [])))) // 4


def shown(revert: str, prompt: str) -> list[bool]:
    """For each hunk, whether the prompt has the lines that it replaces, and one neighbour."""
    prompt = "".join(prompt.split())
    found = []
    for hunk in (hunk for file in PatchSet(revert) for hunk in file):
        lines = ["".join(line.value.split()) for line in hunk.source_lines()]
        options = ("".join(lines[1:]), "".join(lines[:-1]))
        found.append(any(option and option in prompt for option in options))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    cases = bug_ids(args.bugs)
    hits = total = 0
    for case in cases:
        revert = args.work / f"{case}.revert.diff"
        if not revert.exists() or not revert.read_text():
            revert.write_text(fix(build(args.bugs, case, args.work, squash=False), {}))
        prompt, tokens = first_request(build(args.bugs, case, args.work, squash=True))
        hunks = shown(revert.read_text(), prompt)
        total += tokens
        hits += bool(hunks) and all(hunks) and tokens <= MOST_TOKENS
        print(f"{case:18}{sum(hunks)} of {len(hunks)} hunks shown in {tokens} tokens", flush=True)
    print(f"{hits} of {len(cases)} requests show the whole revert within {MOST_TOKENS} tokens")
    print(f"The mean first request is {total // len(cases)} tokens")


if __name__ == "__main__":
    main()
