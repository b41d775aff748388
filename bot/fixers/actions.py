"""The well-known actions that run a check, each as the command that it runs."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Action:
    """`{name}` is an input of the action."""

    script: str
    defaults: Mapping[str, str] = field(default_factory=dict)
    package: str = ""
    """The Python package that it installs."""
    go_program: str = ""
    set_up: Mapping[str, str] | None = None
    """The inputs with which the action only installs its tool."""

    def command(self, inputs: Mapping[str, str]) -> str:
        given = {name: inputs.get(name) or default for name, default in self.defaults.items()}
        return " ".join(self.script.format_map(given).split())

    def installation(self, uses: str, inputs: Mapping[str, str]) -> dict[str, object] | None:
        """The step that puts the tool on the PATH."""
        if self.set_up is not None:
            versions = {name: text for name, text in inputs.items() if "version" in name}
            return {"uses": uses, "with": {**versions, **self.set_up}}
        version = inputs.get("version", "")
        if self.go_program:
            program = self.go_program.format(major="" if version.startswith("v1") else "/v2")
            return {"run": "go install " + shlex.quote(f"{program}@{version or 'latest'}")}
        if not self.package:
            return None
        pin = f"=={version}" if version[:1].isdigit() else version
        return {"run": f"pipx install {shlex.quote(self.package + pin)}"}


_RUFF = Action("ruff {args} {src}", {"args": "check", "src": "."}, set_up={"args": "--version"})
_HOOKS = {"extra_args": "--all-files"}

ACTIONS = {
    "astral-sh/ruff-action": _RUFF,
    "chartboost/ruff-action": Action(_RUFF.script, _RUFF.defaults, "ruff"),
    "psf/black": Action("black {options} {src}", {"options": "--check", "src": "."}, "black"),
    "isort/isort-action": Action(
        "isort {configuration} {sort-paths}", {"configuration": "-c", "sort-paths": "."}, "isort"
    ),
    "pre-commit/action": Action("pre-commit run {extra_args}", _HOOKS, "pre-commit"),
    "j178/prek-action": Action("prek run {extra_args}", _HOOKS, "prek"),
    "golangci/golangci-lint-action": Action(
        "cd {working-directory} && golangci-lint run {args}",
        {"working-directory": ".", "args": ""},
        go_program="github.com/golangci/golangci-lint{major}/cmd/golangci-lint",
    ),
    "actions-rs/cargo": Action("cargo {command} {args}", {"command": "", "args": ""}),
    "actions-rs/clippy-check": Action("cargo clippy {args}", {"args": ""}),
    "actions-rust-lang/rustfmt": Action(
        "cargo fmt --all --manifest-path {manifest-path}", {"manifest-path": "Cargo.toml"}
    ),
}
