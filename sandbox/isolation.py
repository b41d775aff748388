"""Runs a command on any commit, in bubblewrap, with the repository at its own path."""

import math
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sandbox import capture, copies, process
from sandbox.process import Result
from sandbox.repository import GitError, Repository
from sandbox.staging import APPLY, Staging
from sandbox.toolchains import OFFLINE, Toolchains, network_files, network_variables
from sandbox.worktree import git_folders, toplevel

__all__ = ["Result", "Sandbox", "SandboxError", "isolation_problem", "syntax_problem"]

_CONFINE = (
    *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
    *("--proc", "/proc", "--dev", "/dev"),
)
_STAGE, _OUT = "/run/chronos", "/run/chronos-out"
# Git must take the commit for checked out, or `git diff --exit-code` would fail on any patch.
# Git data that lies outside the view is cloned into it, so that it is never written.
_CHECK_OUT = """
if [ -e .git ] && command -v git > /dev/null; then (
  if [ -L .git ] || [ -L .git/objects ] || [ ! -d .git ]; then
    git clone --quiet --mirror --shared . .git-copy && rm -rf .git && mv .git-copy .git || exit
    git --git-dir=.git config core.bare false
  fi
  mkdir -p .git/objects/info && printf '\\n%s\\n' "$6" >> .git/objects/info/alternates
  [ "$(git --git-dir=.git rev-parse HEAD)" = "$5" ] || { rm .git/HEAD; echo "$5" > .git/HEAD; }
  git --git-dir=.git --work-tree=. read-tree --reset "$5"
) > /dev/null 2>&1 || true; fi
"""
_SET_UP = f'set -e; cd "$2"\n{APPLY}{_CHECK_OUT}mkdir -p "$3"\n'
# The command's two streams are merged, so whatever reaches standard error is a fault of the set-up.
_TEST = f'{_SET_UP}cd "$3"; exec /bin/sh -c "$4" 2>&1'
_CAPTURE = f"""{_SET_UP}set +e; out=$7; shell=$(command -v bash || echo /bin/sh)
[ -d .git ] && [ ! -L .git ] && {{ {capture.BEFORE} }} 2> /dev/null
[ -n "$start" ] || {{ echo "git is missing, or cannot read this checkout." >&2; exit 1; }}
(cd "$3" && exec "$shell" -c "$4") 2>&1
status=$?
{{ {capture.AFTER} }} 2> /dev/null
exit "$status"
"""
# These are keyed by content, so they are never stale. A cold one costs minutes, or the network.
_CACHES = (".cache/go-build", ".cache/pre-commit", ".cache/prek", ".cache/uv")
_CREDENTIALS = re.compile(
    rb"(?<=://)[^/@\s]+@|^[ \t]*(extraheader|password|token|helper)[ \t]*=.*", re.I | re.M
)


class SandboxError(GitError):
    """The command could not be started on the commit, so there is no verdict."""


def isolation_problem() -> str:
    """Why bubblewrap cannot be used here and how to mend that, or "" if it works."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed: on Linux, install the package `bubblewrap`."
    if failure := _probe():
        return f"bubblewrap cannot start ({failure}): allow unprivileged user namespaces."
    return ""


def syntax_problem(command: str) -> str:
    """What the shell says against the command without running it, or "" if it parses."""
    argv = ["/bin/sh", "-n", "-c", "--", command]
    done = subprocess.run(argv, capture_output=True, text=True, errors="replace", check=False)
    return done.stderr.strip() if done.returncode else ""


@dataclass(frozen=True)
class _Job:
    script: str
    command: str
    folder: Path
    sha: str
    network: bool


class Sandbox:
    """`head` is the commit that the work tree around `folder` holds now: see `snapshot`.

    Only the programs that `command` and `also` name, or that are on PATH, can be run.
    """

    def __init__(
        self,
        folder: Path,
        repo: Repository,
        head: str,
        command: str,
        scratch: Path,
        timeout: float,
        *,
        network: bool = False,
        also: str = "",
    ) -> None:
        self.network, self._objects = network, repo.path.resolve() / "objects"
        self._folder = folder.resolve()
        self._root = toplevel(folder) or self._folder
        self.command, self._scratch, self._timeout = command, scratch.resolve(), timeout
        self._copy = self._scratch / "copy" / self._root.name
        self._staging = Staging(self._root, repo, head)
        self._tools = Toolchains(f"{command}\n{also}", self._folder, self._root)
        self._tools.follow(folder)
        self._git_folders = git_folders(folder)
        for path in (*self._git_folders, self._objects, *(network_files() if network else ())):
            self._tools.show(path)
        self._secrets = list(self._tools.secrets())

        problem = isolation_problem()
        self.limitation = problem and (
            "The command ran without isolation: in a copy of the repository and with a clean "
            f"environment, but able to reach the network and your files. {problem}"
        )
        # Older builds have no overlays, and some file systems cannot lie under one.
        self._overlay = not problem and not _probe(*_overlay(self._root))

    def run(self, sha: str, within: float = math.inf) -> Result:
        """Runs the test command. `within` can shorten the timeout for this run."""
        return self._start(_Job(_TEST, self.command, self._folder, sha, self.network), within)[0]

    def capture(
        self, sha: str, command: str, folder: str, within: float = math.inf, offline: bool = False
    ) -> tuple[Result, bytes]:
        """Runs another command in a folder of the repository, and gives the diff that it made."""
        if not (place := Path(os.path.normpath(self._root / folder))).is_relative_to(self._root):
            raise SandboxError(f"The folder {folder!r} is outside the repository.")
        return self._start(
            _Job(_CAPTURE, command, place, sha, self.network and not offline), within
        )

    def _start(self, job: _Job, within: float) -> tuple[Result, bytes]:
        self._scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="run-", dir=self._scratch) as name:
            work = Path(name)
            try:
                self._staging.prepare(job.sha, work / "stage")
                (work / "out").mkdir()
                if not self._overlay:
                    copies.refresh(self._root, self._copy, skip=self._scratch)
                argv, variables = (self._bare if self.limitation else self._confined)(work, job)
                variables |= network_variables() if job.network else OFFLINE
                log, errors = work.with_suffix(".log"), work / "errors"
                result = process.run(argv, variables, log, errors, min(within, self._timeout))
            except OSError as error:
                raise SandboxError(f"Could not set up the sandbox: {error}") from error
            if result.exit_code and (fault := errors.read_text(errors="replace").strip()):
                raise SandboxError(f"Could not set up the sandbox: {fault[-500:]}")
            return result, _diff_in(work / "out")

    @property
    def subfolder(self) -> str:
        """Where in the repository the command runs, or "" at its root."""
        return "/".join(self._folder.relative_to(self._root).parts)

    @cached_property
    def _caches(self) -> list[Path]:
        found = [self._tools.home / name for name in _CACHES if self._overlay]
        return [path for path in found if path.is_dir() and not _probe(*_overlay(path))]

    def _confined(self, work: Path, job: _Job) -> tuple[list[str], dict[str, str]]:
        argv = [shutil.which("bwrap") or "bwrap", *_CONFINE, *self._mounts(work)]
        argv += ["--share-net"] if job.network else []
        argv += self._shell(job, Path(_STAGE), self._root, Path(_OUT))
        return argv, {**self._tools.variables, "HOME": str(self._tools.home)}

    def _shell(self, job: _Job, stage: Path, root: Path, out: Path) -> list[str]:
        arguments = (stage, root, job.folder, job.command, job.sha, self._objects, out)
        return ["/bin/sh", "-c", job.script, "sh", *map(str, arguments)]

    def _mounts(self, work: Path) -> list[str]:
        root, tools = self._root, self._tools
        empty = {Path("/tmp"), Path("/var/tmp"), tools.home} - {Path("/")}
        mounts = {path: ["--tmpfs", str(path)] for path in empty}
        mounts[root] = _overlay(root) if self._overlay else ["--bind", str(self._copy), str(root)]
        shown = {root}

        def is_shown(path: Path) -> bool:
            return next((p for p in (path, *path.parents) if p in mounts), None) in shown

        for path in sorted(tools.paths):
            if not is_shown(path):
                mounts[path] = ["--ro-bind", str(path), str(path)]
                shown.add(path)
        for path, target in tools.links.items():
            if not is_shown(path):
                mounts[path] = ["--symlink", str(target), str(path)]
        for path in self._secrets:
            if is_shown(path) and not path.is_relative_to(root):
                hide = ["--tmpfs"] if path.is_dir() else ["--dev-bind", os.devnull]
                mounts[path] = [*hide, str(path)]
        mounts |= {path: _overlay(path) for path in self._caches}
        mounts |= self._configs_without_credentials(work)
        mounts[Path(_STAGE)] = ["--ro-bind", str(work / "stage"), _STAGE]
        mounts[Path(_OUT)] = ["--bind", str(work / "out"), _OUT]
        return [word for path in sorted(mounts) for word in mounts[path]]  # parents first

    def _configs_without_credentials(self, work: Path) -> dict[Path, list[str]]:
        configs = [config for folder in self._git_folders for config in _git_configs(folder)]
        if cargo := self._tools.variables.get("CARGO_HOME"):
            configs.append(Path(cargo).resolve() / "config.toml")  # names the registry's mirror
        mounts = {}
        for number, config in enumerate(filter(Path.is_file, configs)):
            text, found = _CREDENTIALS.subn(b"", config.read_bytes())
            if found or not config.is_relative_to(self._root):
                (clean := work / f"config-{number}").write_bytes(text)
                mounts[config] = ["--ro-bind", str(clean), str(config)]
        return mounts

    def _bare(self, work: Path, job: _Job) -> tuple[list[str], dict[str, str]]:
        """With no bubblewrap the copy lies elsewhere, so what names the original is redirected."""
        root, copy = self._root, self._copy

        def moved(text: object) -> str:
            return re.sub(rf"{re.escape(str(root))}(?![\w.-])", lambda _: str(copy), str(text))

        variables = {name: moved(value) for name, value in self._tools.variables.items()}
        sources = [moved(path) for path in self._tools.editable if path.is_relative_to(root)]
        if sources:
            sources += filter(None, [variables.get("PYTHONPATH")])
            variables["PYTHONPATH"] = os.pathsep.join(sources)
        for name in ("HOME", "TMPDIR"):
            (work / name.lower()).mkdir()
            variables[name] = str(work / name.lower())
        # HOME is empty here, but a tool that the command names under it must still be found.
        home = r"(?<![^\s=:\"])(~|\$HOME|\$\{HOME\})(?=/\S*bin/)"
        command = moved(re.sub(home, lambda _: str(self._tools.home), job.command))
        job = replace(job, command=command, folder=Path(moved(job.folder)))
        return self._shell(job, work / "stage", copy, work / "out"), variables


def _git_configs(git_folder: Path) -> Iterator[Path]:
    """Its own, and those of its submodules, whose names may hold slashes."""
    yield git_folder / "config"
    for folder, below, files in os.walk(git_folder / "modules"):
        if "config" in files:
            below.clear()
            yield from _git_configs(Path(folder))


def _diff_in(out: Path) -> bytes:
    """The command could write in that folder, so only a plain file is read."""
    if (file := out / "diff").is_symlink() or not file.is_file():
        return b""
    with file.open("rb") as opened:
        return opened.read(capture.LARGEST_DIFF + 1)


def _overlay(path: Path) -> list[str]:
    return ["--overlay-src", str(path), "--tmp-overlay", str(path)]


def _probe(*mounts: str) -> str:
    """What bubblewrap says against these mounts, or "" if it starts."""
    argv = ["bwrap", "--ro-bind", "/", "/", *_CONFINE, *mounts, "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.strip() or f"exit code {done.returncode}") if done.returncode else ""
