from collections.abc import Mapping
from pathlib import Path

import pytest

from bot.retrieval import CodeGraph
from sandbox.repository import Change, Repository


class Project:
    """A real repository, and the graph of its newest commit."""

    def __init__(self, folder: Path) -> None:
        self.repo = Repository(folder / "repo.git")
        self.cache = folder / "cache"
        self.sha: str | None = None

    def commit(self, files: Mapping[str, str | bytes]) -> CodeGraph:
        changes = [
            Change(path, None, text.encode() if isinstance(text, str) else text)
            for path, text in files.items()
        ]
        self.sha = self.repo.write(self.sha, changes, "Change", ("A", "a@example.invalid"))
        return self.graph()

    def graph(self) -> CodeGraph:
        return CodeGraph(self.repo, self.sha, self.cache)


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path)
