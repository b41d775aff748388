"""Writes the workflow that runs commands for the App, from a repository's own set-up steps."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2
import yaml

from bot.fixers.actions import ACTIONS
from bot.fixers.choice import fixers_of_job
from bot.fixers.files import Files
from bot.fixers.jobs import Job, Step, ci_jobs
from bot.fixers.scripts import needed_settings
from bot.fixers.shell import UNKNOWN
from bot.signals.workflows.deployments import command_deploys
from sandbox import capture

ARTIFACT = "chronos"
COMMAND_MINUTES, JOB_MINUTES = 15, 25
OUTPUT_BYTES = 100_000

_SETS_UP = re.compile(r"setup|toolchain|install|mise-action|devbox|nix-", re.IGNORECASE)
_INSTALLS = re.compile(
    r"(?<![\w-])(install|sync|bootstrap|corepack|virtualenv|rustup|GITHUB_PATH|setup|deps)\b"
    r"|\bnpm (ci|i)\b|\bpnpm i\b|\byarn( +-.*)?$|\bmod download|-m venv|\buv venv",
    re.MULTILINE,
)
_ONLY_FOR_TESTS = re.compile(r"playwright|cypress|\b(pytest|test)\s*$|\bbrew |\bchoco ", re.M)
_OTHER_SYSTEM = re.compile(r"windows|macos", re.IGNORECASE)


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def write_single_quoted(self, text: str, split: bool = True) -> None:
        """Double quotes, as Prettier wants them, or the new file would fail that check."""
        write = super().write_single_quoted if '"' in text else self.write_double_quoted
        write(text, split)


def workflow_text(files: Files) -> str:
    sources = _sources(files)
    steps: list[dict[str, object]] = []
    for job, end, keyword in sources:
        for step in _set_up(job.steps[:end]):
            if step in steps:
                continue
            action = str(step.get("uses", "")).partition("@")[0]
            if action and any(str(s.get("uses", "")).startswith(f"{action}@") for s in steps):
                if not keyword:
                    continue
                # Two jobs want different versions of one tool.
                step = {"if": f"contains(inputs.command, '{keyword}')", **step}
            steps.append(step)
    variables = {
        name: text for job, _, _ in sources[::-1] for name, text in job.variables if _is_plain(text)
    }
    environment = jinja2.Environment(
        "<%", "%>", "<<", ">>", trim_blocks=True, keep_trailing_newline=True
    )
    return environment.from_string(Path(__file__).with_suffix(".j2").read_text()).render(
        steps=[_as_yaml([{**step, "continue-on-error": True}]) for step in steps],
        variables=_as_yaml(variables) if variables else "",
        before=capture.BEFORE.strip(),
        after=capture.AFTER.strip(),
        artifact=ARTIFACT,
        command_minutes=COMMAND_MINUTES,
        job_minutes=JOB_MINUTES,
        output_bytes=OUTPUT_BYTES,
    )


def _sources(files: Files) -> list[tuple[Job, int, str]]:
    """The jobs to take steps from, how many steps of each, and a word that tells its fixers."""
    jobs = [j for j in ci_jobs(files) if j.tests_changes and not _OTHER_SYSTEM.search(j.runs_on)]
    found = [(job, fixers_of_job(job, files)) for job in jobs]
    found.sort(key=lambda pair: not any(is_check for _, _, is_check in pair[1]))
    sources: list[tuple[Job, int, str]] = []
    served: set[str] = set()
    for job, fixers in found:
        if new := [fixer for _, fixer, _ in fixers if fixer.tool not in served]:
            served.update(fixer.tool for fixer in new)
            words = re.findall(r"[\w-]+", new[0].tool.lower())
            keyword = next((word for word in words[::-1] if word in new[0].command), "")
            sources.append((job, max(number for number, _, _ in fixers) + 1, keyword))
    # With no fixer, it still serves a maintainer's commands and the model's.
    testing = sorted(jobs, key=lambda job: not re.search(r"test|build|\bci\b", job.name, re.I))
    return sources or [(j, len(j.steps), "") for j in testing if any(_set_up(j.steps))][:1]


def _set_up(steps: Sequence[Step]) -> Iterator[dict[str, object]]:
    for step in steps:
        inputs = {key: text for key, text in step.inputs if _is_plain(text)}
        name = step.uses.partition("@")[0].lower()
        if re.search(r"==\s*'(windows|macos)", step.condition, re.IGNORECASE):
            continue
        if name in ACTIONS:
            yield from filter(None, [ACTIONS[name].installation(step.uses, inputs)])
        elif step.uses and _SETS_UP.search(name):
            # A cache that this run saved would serve no other.
            inputs.pop("cache", None)
            yield {"uses": step.uses, **({"with": inputs} if inputs else {})}
        elif _installs(step.script):
            exported = [each for each in step.settings if each.startswith("export ")]
            script = "\n".join([*needed_settings(exported, step.script), step.script])
            if _is_plain(script + step.folder) and not command_deploys(script):
                yield {"run": script, **({"working-directory": step.folder} if step.folder else {})}


def _installs(script: str) -> bool:
    code = re.sub(r"(?m)^\s*#.*", "", script)
    return bool(_INSTALLS.search(code)) and not _ONLY_FOR_TESTS.search(code)


def _is_plain(text: str) -> bool:
    return UNKNOWN not in text and "${{" not in text


def _as_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=1000).strip()
