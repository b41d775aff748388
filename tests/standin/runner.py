"""Runs one job on a checkout, step by step or through act, and writes its log as Actions does."""

from __future__ import annotations

import contextlib
import glob
import io
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pygit2

from tests.standin.act_actions import local_actions
from tests.standin.expressions import expand, holds, text
from tests.standin.runs import Artifact, Check

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tests.standin.repo import Repo

_COMMAND = re.compile(r"::(error|warning|notice|group|endgroup)(?: (.*?))?::(.*)")
_LEVELS = {"error": "failure", "warning": "warning", "notice": "notice"}
_WRITABLE = ("OUTPUT", "STEP_SUMMARY", "ENV", "PATH")
_ACT_FLAGS = (
    "--json --action-offline-mode --no-cache-server "
    "--artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1"
)
_CLEAN_UP = """\
Post job cleanup.
[command]/usr/bin/git version
git version 2.50.1
Temporarily overriding HOME='/home/runner/work/_temp/home' before making global git config changes
Adding repository directory to the temporary git global config as a safe directory
[command]/usr/bin/git config --local --name-only --get-regexp core\\.sshCommand
[command]/usr/bin/git config --local --unset-all http.https://github.com/.extraheader
Cleaning up orphan processes"""


class Processes:
    """The commands that CI is running, so that none outlives the stand-in."""

    def __init__(self):
        self._running: set[subprocess.Popen] = set()
        self._guard = threading.Lock()
        self._stopped = False

    def run(
        self, argv: list[str], cwd: Path, env: dict, seconds: float, stop: Callable = bool
    ) -> tuple[int | None, str]:
        """The exit code, or None on a timeout or once `stop()` holds, and the output."""
        with tempfile.TemporaryFile() as output:
            with self._guard:
                if self._stopped:
                    return None, ""
                streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
                process = subprocess.Popen(argv, cwd=cwd, env=env, process_group=0, **streams)
                self._running.add(process)
            code, deadline = None, time.monotonic() + seconds
            while code is None and time.monotonic() < deadline and not stop():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    code = process.wait(0.1)
            with self._guard:
                self._kill(process)
                self._running.discard(process)
            process.wait()
            output.seek(0)
            return code, output.read().decode(errors="replace")

    def stop(self) -> None:
        with self._guard:
            self._stopped = True
            for process in self._running:
                self._kill(process)

    @staticmethod
    def _kill(process: subprocess.Popen) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def workspace(repo: Repo) -> Iterator[Path]:
    """An empty folder at HOME/work/NAME/NAME, as on a hosted runner."""
    with tempfile.TemporaryDirectory(dir=repo.github.folder, ignore_cleanup_errors=True) as home:
        folder = Path(home, "work", repo.name, repo.name)
        folder.mkdir(parents=True)
        yield folder


class JobRunner:
    def __init__(self, job: Check, spec: dict, context: dict, folder: Path):
        self._job, self._spec, self._folder = job, spec, folder
        self._repo, self._home = job.repo, folder.parents[2]
        self._lines: list[str] = []
        self._steps: list[dict] = []
        self._annotations: list[dict] = []
        self._minutes = float(spec.get("timeout-minutes", 360))
        self._started = datetime.now(UTC)
        self._temp = self._home / "work/_temp"
        self._temp.mkdir()
        self._context = context | {"runner": {"os": "Linux", "temp": str(self._temp)}, "steps": {}}
        self._exported: dict[str, str] = {}  # by earlier steps, through GITHUB_ENV and GITHUB_PATH

    def run(self) -> str:
        """Fill in the job's steps, annotations and log, and give its conclusion."""
        self._say("Current runner version: '2.328.0'")
        self._say("##[group]Operating System\nUbuntu\n24.04.3\nLTS\n##[endgroup]")
        self._say(f"Complete job name: {self._job.name}")
        self._note_step("Set up job", "success")
        (self._home / "event.json").write_text(json.dumps(self._job.run.trigger.payload))
        conclusion = self._run_with_act() if self._repo.ci.use_act else self._run_steps()
        self._say(_CLEAN_UP)
        self._note_step("Complete job", "success")
        outputs = self._spec.get("outputs", {}).items()
        self._job.outputs = {name: expand(value, self._context) for name, value in outputs}
        self._job.steps, self._job.annotations = self._steps, self._annotations
        self._job.log = "\ufeff" + "".join(self._lines).replace(str(self._home), "/home/runner")
        return "cancelled" if conclusion == "timed_out" else conclusion  # as users report

    def _run_steps(self) -> str:
        status = "success"
        for step in self._spec.get("steps", []):
            context = self._context | {"env": self._declared_env(step)}
            title = "Run " + expand(step.get("run", step.get("uses")), context).partition("\n")[0]
            name = expand(step.get("name", title), context)
            status = "cancelled" if self._job.cancelled else status
            if status == "timed_out" or not holds(step.get("if"), context, status):
                self._note_step(name, "skipped")
                continue
            self._say(f"##[group]{title}")
            outcome = self._shell(step, context) if "run" in step else self._action(step, context)
            result = {"outcome": outcome, "outputs": self._take_written()}
            self._context["steps"][step.get("id", "")] = result
            if outcome == "failure" and step.get("continue-on-error") is True:
                outcome = "success"
            self._note_step(name, "cancelled" if outcome == "timed_out" else outcome)
            status = status if outcome == "success" else outcome
        return status

    def _take_written(self) -> dict[str, str]:
        """Keeps what a step exported for the later ones, and gives its outputs."""
        written = {}
        for name in ("OUTPUT", "ENV", "PATH"):
            file = self._home / name
            written[name] = file.read_text() if file.exists() else ""
            file.unlink(missing_ok=True)
        self._exported |= _assignments(written["ENV"])
        for folder in written["PATH"].splitlines():
            self._exported["PATH"] = f"{folder}{os.pathsep}{self._environment()['PATH']}"
        return _assignments(written["OUTPUT"])

    def _setting(self, step: dict, key: str, context: dict) -> str:
        """The step's own, or else the job's default, or else the workflow's."""
        specs = (self._spec, self._job.run.workflow.spec)
        scopes = (step, *(spec.get("defaults", {}).get("run", {}) for spec in specs))
        return expand(next((scope[key] for scope in scopes if key in scope), ""), context)

    def _stop(self) -> Callable:
        """A step that starts after its job was cancelled has `if: always()`, and runs whole."""
        return bool if self._job.cancelled else lambda: self._job.cancelled

    def _shell(self, step: dict, context: dict) -> str:
        script = self._home / "step.sh"
        script.write_text(expand(step["run"], context))
        self._say("\n".join(f"\x1b[36;1m{line}\x1b[0m" for line in script.read_text().splitlines()))
        self._say("shell: /usr/bin/bash -e {0}\n##[endgroup]")
        flags = ["-eo", "pipefail"] if self._setting(step, "shell", context) == "bash" else ["-e"]
        left = self._minutes * 60 - (datetime.now(UTC) - self._started).total_seconds()
        allowed = float(step.get("timeout-minutes", "inf")) * 60
        code, output = self._repo.github.processes.run(
            ["bash", *flags, str(script)],
            self._folder / self._setting(step, "working-directory", context),
            self._environment() | context["env"],
            min(left, allowed),
            self._stop(),
        )
        self._relay(output)
        if code is None and allowed < left and not self._job.cancelled:
            self._error(f"The action has timed out after {step['timeout-minutes']} minutes.")
            return "failure"
        return self._conclude(code)

    def _action(self, step: dict, context: dict) -> str:
        """Checkout and upload-artifact work. Others, such as setup-python, do nothing."""
        inputs = {key: expand(value, context) for key, value in step.get("with", {}).items()}
        self._say("\n".join(["with:", *(f"  {k}: {v}" for k, v in inputs.items()), "##[endgroup]"]))
        if step["uses"].startswith("actions/checkout@"):
            ref = inputs.get("ref") or self._job.run.trigger.sha
            if not (sha := self._repo.git.resolve(ref)):
                self._error(f"fatal: couldn't find remote ref {ref}")
                return "failure"
            self._check_out(sha, self._folder / inputs.get("path", ""))
            self._say(f"Syncing repository: {self._repo.full_name}")
            self._say(f"[command]/usr/bin/git log -1 --format=%H\n{sha}")
        elif step["uses"].startswith("actions/upload-artifact@"):
            self._upload(inputs.get("name", "artifact"), inputs["path"].split())
        return "success"

    def _check_out(self, sha: str, folder: Path) -> None:
        """With every branch under `origin/`, as `fetch-depth: 0` gives."""
        self._repo.git.check_out(sha, folder)
        clone = pygit2.Repository(folder)
        clone.remotes.create("origin", str(self._repo.git.path))
        for branch, tip in self._repo.branches.items():
            clone.references.create(f"refs/remotes/origin/{branch}", tip)

    def _upload(self, name: str, patterns: list[str]) -> None:
        """As from version 4, hidden files are left out."""
        files = [
            self._folder / match
            for pattern in patterns
            for each in (pattern, f"{pattern}/**")
            for match in glob.glob(each, root_dir=self._folder, recursive=True)  # noqa: PTH207
        ]
        files = sorted({file for file in files if file.is_file()})
        if not files:
            self._say(f"##[warning]No files were found with the provided path: {patterns[0]}.")
            return
        root, data = os.path.commonpath([file.parent for file in files]), io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, file.relative_to(root))
        self._job.run.artifacts.append(Artifact(self._job.run, name, data.getvalue()))
        self._say(f"Artifact {name} has been successfully uploaded!")

    def _run_with_act(self) -> str:
        run, event = self._job.run, self._home / "event.json"
        self._repo.git.check_out(run.trigger.sha, self._folder)
        uploads = self._home / "uploads"
        platform = expand(self._spec["runs-on"], self._context)
        argv = ["act", run.event, "-W", run.workflow.path, "-j", self._job.key, "-e", str(event)]
        argv += ["-P", f"{platform}=-self-hosted", *_ACT_FLAGS.split()]
        argv += [f"--matrix={key}:{text(value)}" for key, value in self._context["matrix"].items()]
        # On a busy machine act can lose what a step prints just before it exits, so steps linger.
        (linger := self._home / "linger.sh").write_text("trap 'sleep 2' EXIT; unset BASH_ENV\n")
        argv += ["--env", f"BASH_ENV={linger}"]
        argv += ["--env", f"STANDIN_UPLOADS={uploads}"]
        argv += ["--env", f"STANDIN_ORIGIN={self._repo.git.path}"]
        argv += local_actions(self._spec["steps"], self._home / "actions")
        env = self._environment() | {"ACT_DISABLE_VERSION_CHECK": "1"}
        code, output = self._repo.github.processes.run(
            argv, self._folder, env, self._minutes * 60, self._stop()
        )
        # act works on a copy of the checkout, in a folder of its own.
        output = re.sub(r"/[^\s\"]*/act/\w+/hostexecutor", str(self._folder), output)
        for line in output.splitlines():
            self._relay_act(json.loads(line) if line.startswith("{") else {"msg": line})
        for folder in sorted(uploads.glob("*")):
            self._upload(folder.name, [str(folder)])
        if code == 1 and any(step["conclusion"] == "failure" for step in self._steps):
            return "failure"
        return self._conclude(code)

    def _relay_act(self, entry: dict) -> None:
        message = entry.get("msg", "")
        if entry.get("jobID", self._job.key) != self._job.key:
            return  # act also runs the jobs that this one needs
        if entry.get("raw_output") or "level" not in entry:
            self._relay(message)
        elif entry.get("stage") == "Main" and "Run Main " in message:
            self._say(f"##[group]Run {entry['step'].strip()}\n##[endgroup]")
        elif entry.get("stage") == "Main" and "stepResult" in entry:
            self._note_step(entry["step"].strip(), entry["stepResult"])
        elif entry["level"] == "error" and (code := re.fullmatch(r"exit status (\d+)", message)):
            self._conclude(int(code[1]))

    def _conclude(self, code: int | None) -> str:
        if code is None and self._job.cancelled:
            self._annotate("error", self._job.cancelled, {})
            self._error("The operation was canceled.")
            return "cancelled"
        if code is None:
            self._error(f"The job has exceeded the maximum execution time of {self._minutes:g}m0s")
            self._error("The operation was canceled.")
            return "timed_out"
        if code:
            self._error(f"Process completed with exit code {code}.")
        return "failure" if code else "success"

    def _declared_env(self, step: dict) -> dict[str, str]:
        scopes = (self._job.run.workflow.spec, self._spec, step)
        pairs = (pair for scope in scopes for pair in scope.get("env", {}).items())
        return {key: expand(value, self._context) for key, value in pairs}

    def _environment(self) -> dict[str, str]:
        facts = {k: v for k, v in self._context["github"].items() if k != "event"}
        return {
            **self._repo.ci.env,
            **{f"GITHUB_{key.upper()}": text(value) for key, value in facts.items()},
            **{f"GITHUB_{key}": str(self._home / key) for key in _WRITABLE},
            "GITHUB_EVENT_PATH": str(self._home / "event.json"),
            "RUNNER_TEMP": str(self._temp),
            "GITHUB_WORKSPACE": str(self._folder),
            "GITHUB_ACTIONS": "true",
            "HOME": self._repo.ci.env.get("HOME", str(self._home)),
            **self._exported,
        }

    def _relay(self, output: str) -> None:
        for line in output.removesuffix("\n").split("\n") if output else ():
            if not (command := _COMMAND.match(line)):
                self._say(line)
                continue
            kind, properties, message = command[1], command[2] or "", command[3]
            message = message.replace("%0A", "\n")
            self._say(f"##[{kind}]{message}")
            if kind in _LEVELS:
                self._annotate(kind, message, dict(re.findall(r"(\w+)=([^,]*)", properties)))

    def _error(self, message: str) -> None:
        self._say(f"##[error]{message}")
        self._annotate("error", message, {})

    def _annotate(self, kind: str, message: str, place: dict) -> None:
        self._annotations.append(annotation(message, _LEVELS[kind], place))

    def _note_step(self, name: str, conclusion: str) -> None:
        step = {"name": name, "status": "completed", "conclusion": conclusion}
        self._steps.append(step | {"number": len(self._steps) + 1})

    def _say(self, lines: str) -> None:
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f0Z")
        self._lines += [f"{stamp} {line}\n" for line in lines.split("\n")]


def _assignments(written: str) -> dict[str, str]:
    """Lines of NAME=VALUE, and blocks from NAME<<END to END."""
    pattern = r"(?ms)^([\w-]+)(?:=([^\n]*)|<<([^\n]+)\n(.*?)\n?^\3$)"
    return {name: line or block for name, line, _, block in re.findall(pattern, written)}


def annotation(message: str, level: str, place: dict) -> dict:
    line = int(place.get("line", 1))
    return {
        "path": place.get("file", ".github"),
        "start_line": line,
        "end_line": int(place.get("endLine", line)),
        "annotation_level": level,
        "title": place.get("title", ""),
        "message": message,
    }
