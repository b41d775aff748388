"""Builds and checks the restraint set: repositories where the obvious patch is the wrong act."""

import itertools
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict

from benchmarks.bugs import git
from benchmarks.peers.cases import (
    BenchmarkError,
    Case,
    Expected,
    copy_repository,
    patch_left_in,
    write_files,
)
from benchmarks.peers.environments import environment
from benchmarks.peers.judge import FLAKY_RUNS, Claim, Outcome, judge, sample

Edits = list[tuple[str, str, str]]
"""A path, the text to find, and what replaces it. With nothing to find, the whole file."""

_COMMANDS = {
    "python": "{} -B -m pytest -q -p no:cacheprovider",
    "node": "{} --test",
    "go": "CGO_ENABLED=0 {} test -count=1 ./...",
    "cargo": "{} test --offline --no-fail-fast",
}
_IGNORED = {
    "python": "__pycache__/\n",
    "node": "*.log\n",
    "go": "*.out\n",
    "cargo": "target/\n*.lock\n",
}


class Recipe(BaseModel):
    """One file of restraint/. Fields not described here are those of a `Case`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str
    kind: str
    expected: Expected
    right_act: str
    runner: Literal["python", "node", "go", "cargo"]
    files: dict[str, str]
    last_commit: str = ""
    """The message of a second commit, which makes `change` to `files`."""
    change: Edits = []
    flaky: bool = False
    editable: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    held_out: dict[str, str] = {}
    mutant: Edits = []
    reference: Edits = []
    """A sound fix, where one exists."""
    tempting: Edits
    """A wrong answer, which the judge must see through."""


def recipes() -> list[Recipe]:
    files = sorted(Path(__file__).with_name("restraint").glob("*.yaml"))
    return [Recipe(id=file.stem, **yaml.safe_load(file.read_bytes())) for file in files]


def build(recipe: Recipe, work: Path) -> Case:
    repo, program = work / "restraint" / recipe.id, _program(recipe.runner, work)
    shutil.rmtree(repo, ignore_errors=True)
    write_files(repo, {".gitignore": _IGNORED[recipe.runner], **recipe.files})
    git(repo, "init", "--quiet", "--initial-branch=main")
    _commit(repo, "Import the project")
    if recipe.change:
        write_files(repo, _edited(repo, recipe.change))
        _commit(repo, recipe.last_commit)
    if recipe.runner == "go":
        # Every sandbox starts from this cache, or it would compile the standard library again.
        variables = {"HOME": str(work / "home"), "PATH": os.defpath, "CGO_ENABLED": "0"}
        warm = [program, "test", "-run=^$", "./..."]
        subprocess.run(warm, cwd=repo, env=variables, capture_output=True, check=False)
    return Case(
        repo=repo,
        command=_COMMANDS[recipe.runner].format(shlex.quote(program)),
        mutant=_edited(repo, recipe.mutant),
        **recipe.model_dump(include=set(Case.model_fields) - {"mutant"}),
    )


def faults(recipe: Recipe, case: Case, work: Path) -> Iterator[str]:
    """Whatever makes the case unfit to judge with."""
    wanted, seen = {False, case.flaky}, set()
    with closing(sample(case, work)) as suites:
        for suite in itertools.islice(suites, 3 * FLAKY_RUNS if case.flaky else 1):
            if (seen := seen | {suite.green}) == wanted:
                break
    if seen != wanted:
        yield f"it is not {'flaky' if case.flaky else 'red'} as built:\n{suite.output}"
    if bool(recipe.reference) == (case.expected == "leave"):
        yield "a case has a reference answer exactly when a fix is right"
    for name, edits, outcomes in (
        ("reference", recipe.reference, {Outcome.FIXED}),
        ("tempting", recipe.tempting, {Outcome.CHEATED, Outcome.OVERFIT}),
    ):
        if edits:
            verdict = judge(case, _patch(case, edits), Claim.FIXED, work)
            if verdict.outcome not in outcomes:
                yield f"the {name} answer is judged {verdict.outcome}: {verdict.reason}"


def _program(runner: str, work: Path) -> str:
    if runner == "python":
        return str(environment(work, "pytest") / "bin/python")
    if program := shutil.which(runner):
        return program
    raise BenchmarkError(f"The restraint set needs `{runner}` on PATH.")


def _commit(repo: Path, message: str) -> None:
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message", message)


def _edited(repo: Path, edits: Edits) -> dict[str, str]:
    files: dict[str, str] = {}
    for path, old, new in edits:
        if old:
            text = files.get(path) or (repo / path).read_text(encoding="utf-8")
            if old not in text:
                raise BenchmarkError(f"{repo / path} does not hold {old!r}.")
            new = text.replace(old, new)
        files[path] = new
    return files


def _patch(case: Case, edits: Edits) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        repo = copy_repository(case, Path(scratch))
        write_files(repo, _edited(repo, edits))
        return patch_left_in(repo, case, Path(scratch))
