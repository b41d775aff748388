"""Where repository code and an agent's commands run: bubblewrap, offline, in a clean environment.

`chronos fix` brings its own sandbox. The jail shows the same folders, found by the same code from
the same variables, and both start bubblewrap through one script that notes each command.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from unittest import mock

from benchmarks.peers.cases import BenchmarkError, Case
from sandbox.isolation import isolation_problem
from sandbox.toolchains import Toolchains

COMMAND_SECONDS = 600
_RUNNER = re.compile(
    r"(?<![\w./-])(?:\S*/)?(?:pytest|-m unittest|node --test|(?:go|cargo|npm) test)(?![\w.-])"
)


class Jail:
    """`script COMMAND` runs a shell command in `repo`. Only `repo` and /tmp outlast a command."""

    def __init__(self, case: Case, repo: Path, scratch: Path, work: Path) -> None:
        if problem := isolation_problem():
            raise BenchmarkError(problem)
        self._command, self._journal = case.command, scratch / "commands"
        self._journal.touch()
        counter = _write_script(
            scratch / "counter/bwrap",
            # All that follows `-c`: `chronos fix` passes the command as an argument of a script.
            '(while [ $# -gt 1 ] && [ "$1" != -c ]; do shift; done\n'
            f"printf '%s\\0' \"$*\") >> {shlex.quote(str(self._journal))}\n"
            f'exec {shlex.quote(shutil.which("bwrap") or "")} "$@"',
        )
        self.variables = _variables(case.command, counter.parent, work / "home")
        with mock.patch.dict(os.environ, self.variables, clear=True):
            tools = Toolchains(case.command, repo, repo)
        _refuse_installed_copies(case.package, tools)
        (scratch / "tmp").mkdir()
        inside = {**tools.variables, "HOME": str(tools.home)}
        argv = ["env", "-i", *(f"{name}={value}" for name, value in inside.items()), str(counter)]
        argv += ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
        argv += ["--proc", "/proc", "--dev", "/dev", *_mounts(tools, repo, scratch / "tmp")]
        argv += ["--chdir", str(repo), "/bin/bash", "-c"]
        self.script = _write_script(
            scratch / "shell", f'exec timeout {COMMAND_SECONDS} {shlex.join(argv)} "$1" </dev/null'
        )

    def run(self, command: str) -> tuple[int, str]:
        done = subprocess.run(
            [self.script, command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        return done.returncode, done.stdout.decode(errors="replace")

    @property
    def test_runs(self) -> int:
        """Sandboxed commands that name a test runner. A loop in one command counts once."""
        commands = self._journal.read_text(errors="replace").split("\0")
        return sum(self._command in each or bool(_RUNNER.search(each)) for each in commands)


def _variables(command: str, counter: Path, home: Path) -> dict[str, str]:
    home.mkdir(parents=True, exist_ok=True)
    program = shutil.which(next(word for word in shlex.split(command) if "=" not in word))
    folders = [counter, *([Path(program).parent] if program else []), "/usr/bin", "/bin"]
    variables = {"PATH": os.pathsep.join(map(str, folders)), "HOME": str(home), "LANG": "C.UTF-8"}
    if "cargo" in command:
        variables["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    return variables


def _mounts(tools: Toolchains, repo: Path, tmp: Path) -> list[str]:
    mounts: dict[Path, list[object]] = {Path("/tmp"): ["--bind", tmp], tools.home: ["--tmpfs"]}

    def is_shown(path: Path) -> bool:
        return any(parent in tools.paths or parent == repo for parent in path.parents)

    mounts |= {path: ["--ro-bind", path] for path in tools.paths if not is_shown(path)}
    mounts |= {path: ["--symlink", to] for path, to in tools.links.items() if not is_shown(path)}
    for path in filter(is_shown, tools.secrets()):
        mounts[path] = ["--tmpfs"] if path.is_dir() else ["--dev-bind", os.devnull]
    if (go_cache := tools.home / ".cache/go-build").is_dir():
        mounts[go_cache] = ["--overlay-src", go_cache, "--tmp-overlay"]
    mounts[repo] = ["--bind", repo]
    return [str(word) for path in sorted(mounts) for word in (*mounts[path], path)]


def _refuse_installed_copies(package: str, tools: Toolchains) -> None:
    for folder in tools.paths if package else ():
        for pattern in (f"lib/python*/*-packages/{package}{end}" for end in ("", ".py")):
            for copy in (*folder.glob(pattern), *folder.glob(f"local/{pattern}")):
                raise BenchmarkError(f"{copy} would give the answer away: uninstall it.")


def _write_script(path: Path, body: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
