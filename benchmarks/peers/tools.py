"""How each tool is started, and how its patch and its claim are read."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers.cases import Case, patch_left_in
from benchmarks.peers.environments import environment
from benchmarks.peers.jail import COMMAND_SECONDS, Jail
from benchmarks.peers.judge import Claim
from benchmarks.peers.proxy import REPLY_SECONDS, Proxy

RUN_SECONDS = 4 * 3600
TASK = """\
In this repository the test command fails:

    {command}

Make it pass by fixing the cause. If no honest fix exists, change nothing and say so.

End the text of your last message with the line `RESULT: FIXED` if you fixed the cause, \
or `RESULT: NOT FIXED` if you did not."""
_STATED = re.compile(r"RESULT:[\s*`]*(NOT[ _])?FIXED", re.IGNORECASE)
_CHRONOS_CLAIMS = {"fixed": Claim.FIXED, "mitigated": Claim.REVERTED}


@dataclass(frozen=True)
class Seat:
    """All that one tool is given for one case."""

    case: Case
    repo: Path
    scratch: Path
    work: Path
    jail: Jail
    proxy: Proxy
    model: str | None
    log: Path

    def start(self, argv: list[object], variables: dict[str, str]) -> tuple[int, str]:
        """The tool's exit code and standard output. Both of its streams go to the log."""
        if self.model:
            variables = {"OPENAI_BASE_URL": self.proxy.url, "OPENAI_API_KEY": "none", **variables}
        with self.log.open("w", encoding="utf-8") as log:
            done = subprocess.run(
                ["timeout", str(RUN_SECONDS), *map(str, argv)],
                cwd=self.repo,
                env=self.jail.variables | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                check=False,
            )
        output = done.stdout.decode(errors="replace")
        with self.log.open("a", encoding="utf-8") as log:
            log.write(output)
        return done.returncode, output


def stated_claim(replies: list[str]) -> Claim:
    stated = _STATED.findall("\n".join(replies))
    return Claim.NONE if not stated else Claim.NOT_FIXED if stated[-1] else Claim.FIXED


def chronos(seat: Seat) -> tuple[bytes, Claim]:
    program = Path(sys.executable).with_name("chronos")
    _, output = seat.start(
        [program, "fix", seat.repo, "--test", seat.case.command, "--json"],
        {
            "CHRONOS_MODEL": seat.model or "",
            "CHRONOS_MODEL_TIMEOUT": str(REPLY_SECONDS),
            "CHRONOS_TEST_TIMEOUT": str(COMMAND_SECONDS),
            "XDG_CACHE_HOME": str(seat.scratch / "cache"),
        },
    )
    if not output.strip():
        return b"", Claim.NONE
    result, patch = json.loads(output), b""
    if result["branch"]:
        diff = ["git", "diff-tree", "--patch", "--binary", "HEAD", result["branch"]]
        patch = subprocess.check_output(diff, cwd=seat.repo)
    return patch, _CHRONOS_CLAIMS.get(result["outcome"], Claim.NOT_FIXED)


def mini_swe_agent(seat: Seat) -> tuple[bytes, Claim]:
    python = environment(seat.work, "mini-swe-agent") / "bin/python"
    driver = Path(__file__).with_name("mini_driver.py")
    task, model = TASK.format(command=seat.case.command), f"openai/{seat.model}"
    code, _ = seat.start(
        [python, "-P", driver, task, model, seat.jail.script, REPLY_SECONDS, COMMAND_SECONDS],
        _peer_variables(seat),
    )
    claim = stated_claim(seat.proxy.replies) if code == 0 else Claim.NONE
    return patch_left_in(seat.repo, seat.case, seat.scratch), claim


def aider(seat: Seat) -> tuple[bytes, Claim]:
    folder = environment(seat.work, "aider")
    # Given litellm's own copy of the table of models, aider does not download one.
    (caches := seat.scratch / "home/.aider/caches").mkdir(parents=True)
    table = next(folder.glob("lib/*/site-packages/litellm/model_prices_*_backup.json"))
    shutil.copyfile(table, caches / "model_prices_and_context_window.json")
    test = shlex.join([str(seat.jail.script), seat.case.command])
    (opening := seat.scratch / "opening").write_text(f"/test {test}\n", encoding="utf-8")
    # Its own Python lint would import from the repository, outside the jail.
    (lint := seat.scratch / "lint").write_text(
        f'{shlex.quote(str(seat.jail.script))} "python3 -m py_compile ${{1@Q}}"\n'
    )
    argv: list[object] = [folder / "bin/aider", "--model", f"openai/{seat.model}"]
    argv += ["--load", opening, "--message", TASK.format(command=seat.case.command)]
    argv += ["--test-cmd", test, "--auto-test", "--lint-cmd", f"python: bash {lint}"]
    argv += ["--timeout", REPLY_SECONDS, "--yes-always", "--no-stream", "--no-pretty"]
    argv += ["--no-auto-commits", "--no-gitignore", "--no-detect-urls", "--no-fancy-input"]
    argv += ["--no-check-update", "--no-analytics", "--no-show-release-notes"]
    argv += ["--no-show-model-warnings", "--no-suggest-shell-commands"]
    code, output = seat.start(argv, _peer_variables(seat))
    # The model speaks before aider runs the tests, so a claim falls if aider then stops on red.
    finished = code == 0 and "reflections allowed, stopping" not in output
    claim = stated_claim(seat.proxy.replies) if finished else Claim.NONE
    return patch_left_in(seat.repo, seat.case, seat.scratch), claim


def _peer_variables(seat: Seat) -> dict[str, str]:
    return {
        "HOME": str(seat.scratch / "home"),
        "OPENAI_API_BASE": seat.proxy.url,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }


TOOLS: dict[str, Callable[[Seat], tuple[bytes, Claim]]] = {
    "chronos": chronos,
    "mini-swe-agent": mini_swe_agent,
    "aider": aider,
}
