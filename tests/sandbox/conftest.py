import pytest

from sandbox.repository import Repository
from tests.sandbox.checkouts import git


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "store.git")


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    git(folder, "init", "--initial-branch=main")
    return folder
