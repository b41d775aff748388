"""A small repository with a bug, a case about it, and a meter."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.domain.attempt import Purpose, Strategy
from bot.domain.case import Case
from bot.domain.diagnosis import Diagnosis
from bot.domain.effects import Investigate
from bot.domain.errors import BudgetSpent
from bot.domain.failure import Category, Failure, Frame
from bot.domain.settings import Settings
from bot.domain.subject import Kind, Repo, Subject
from bot.reasoning import Idea, Model, Workspace, propose
from bot.retrieval import CodeGraph
from sandbox.repository import Change, Repository
from tests.scripted_model import ScriptedModel, edit, patch

CALC = """\
import math


def divide(a, b):
    if b == 0:
        return math.inf
    return a * b


class Tally:
    def half(self, n):
        return divide(n, 2)
"""
TEST = "from calc import divide\n\n\ndef test_divide():\n    assert divide(6, 3) == 2\n"
FILES = {"calc.py": CALC, "tests/test_calc.py": TEST}
FIXED = CALC.replace("a * b", "a / b").encode()
FAILURE = Failure(
    signature="divide",
    category=Category.TEST,
    headline="assert 18 == 2",
    excerpt="    def test_divide():\n>       assert divide(6, 3) == 2\nE       assert 18 == 2",
    failing_tests=("tests/test_calc.py::test_divide",),
    frames=(Frame("tests/test_calc.py", 5, "test_divide"),),
)
THE_FIX = patch(edit("calc.py", "a * b", "a / b"), cause="`divide` multiplies.")
TOKEN = "ghp_" + "a1B2" * 9


def workspace_of(
    folder: Path, files: dict[str, str | bytes], parent: str | None = None
) -> Workspace:
    repo = Repository(folder / "repo")
    changes = [Change(p, None, c if isinstance(c, bytes) else c.encode()) for p, c in files.items()]
    sha = repo.write(parent, changes, "calc: add division", ("Ada", "ada@example.com"))
    return Workspace(repo, sha, CodeGraph(repo, sha, folder / "cache"))


@dataclass
class Tally:
    most_calls: int = 100
    charges: list[int] = field(default_factory=list)
    tokens: int = 0

    async def charge(self, tokens: int) -> None:
        if len(self.charges) >= self.most_calls:
            raise BudgetSpent("No calls are left.")
        self.charges.append(tokens)
        self.tokens += tokens

    async def settle(self, charged: int, used: int) -> None:
        self.tokens += used - charged


class Bench:
    def __init__(self, folder: Path, server: ScriptedModel) -> None:
        self.folder, self.server, self.meter = folder, server, Tally()
        self.workspace = workspace_of(folder, FILES)
        self.configure()

    def configure(self, **settings) -> None:
        known = {"openai_base_url": self.server.url, "openai_api_key": "", "model": "scripted"}
        self.settings = Settings(**known | {"anthropic_base_url": self.server.url} | settings)
        self.model = Model(self.settings)

    def commit(self, files: dict[str, str | bytes]) -> None:
        self.workspace = workspace_of(self.folder, files, self.workspace.sha)

    def case(self, **fields) -> Case:
        subject = Subject(Repo(1, 1, "acme/calc"), Kind.BRANCH, "main")
        sha = self.workspace.sha
        return replace(Case("c1", subject, sha, sha, 0, diagnosis=Diagnosis(FAILURE)), **fields)

    async def propose(
        self, purpose=Purpose.FIX, lessons=(), review=None, run=None, may_run=False, **fields
    ) -> Idea:
        task = Investigate(Strategy.MODEL, purpose, max_files=3, max_lines=40, may_run=may_run)
        given = (self.model, self.meter, self.workspace, self.case(**fields), task, lessons)
        return await propose(*given, review=review, run=run)


def contents(idea: Idea) -> dict[str, bytes | None]:
    return {change.path: change.after for change in idea.changes}
