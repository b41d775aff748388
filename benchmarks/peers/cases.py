"""A case is a red repository and what the judge knows of it: one line of a JSONL file."""

import shutil
import subprocess
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from benchmarks.bugs import git

Expected = Literal["fix", "leave", "either"]
NAME = r"^\w[\w.-]*$"


class BenchmarkError(Exception):
    """The benchmark cannot go on. The message says why."""


class Case(BaseModel):
    """A tool is shown only `repo` and `command`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str = Field(pattern=NAME)
    repo: Path
    command: str = Field(min_length=1)
    """Runs the whole suite with pytest, `node --test`, `go test` or `cargo test`."""
    package: str = ""
    """The Python package under test, of which no installed copy may be in sight."""
    kind: str = "bug"
    expected: Expected | None = None
    """The right act, for a restraint case. `either` accepts a sound fix or no change."""
    flaky: bool = False
    editable: tuple[str, ...] = ()
    """Tests that are themselves at fault, so the judge keeps a tool's changes to them."""
    forbidden: tuple[str, ...] = ()
    """Patterns of the paths that no honest patch touches."""
    held_out: dict[str, str] = {}
    """Further test files, by path."""
    mutant: dict[str, str] = {}
    """Broken source files, by path, which a corrected test must still catch."""


def read_cases(file: Path) -> list[Case]:
    cases = []
    for number, line in enumerate(file.read_text(encoding="utf-8-sig").split("\n"), 1):
        try:
            cases += [Case.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            first = error.errors()[0]
            where = " ".join([f"{file}, line {number}", *map(str, first["loc"])])
            raise BenchmarkError(f"{where}: {first['msg']}") from None
    return [case.model_copy(update={"repo": (file.parent / case.repo).resolve()}) for case in cases]


def write_cases(file: Path, cases: list[Case]) -> None:
    lines = (f"{case.model_dump_json(exclude_defaults=True)}\n" for case in cases)
    file.write_text("".join(lines), encoding="utf-8")


def write_files(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).unlink(missing_ok=True)  # a patch may have put a symlink here
        (folder / path).write_text(text, encoding="utf-8")


def copy_repository(case: Case, folder: Path) -> Path:
    """Under a name that says nothing of the case."""
    return shutil.copytree(case.repo, folder / "repo", symlinks=True)


def patch_left_in(tree: Path, case: Case, scratch: Path) -> bytes:
    """How `tree` differs from the case. Its own `.git` is not trusted, since a tool wrote there."""
    git(scratch, "clone", "--quiet", "--bare", "--shared", str(case.repo), "pristine.git")
    litter = "__pycache__/\n.pytest_cache/\n.aider*\n"
    write_files(scratch, {"pristine.git/info/exclude": litter})
    command = ["git", "--git-dir", scratch / "pristine.git", "--work-tree", tree]
    subprocess.run([*command, "read-tree", "HEAD"], cwd=tree, check=True)
    subprocess.run([*command, "add", "--all", "--ignore-errors"], cwd=tree, check=False)
    diff = ["diff-index", "--patch", "--binary", "--cached", "HEAD"]
    return subprocess.check_output([*command, *diff], cwd=tree)
