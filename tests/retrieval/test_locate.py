import json
import subprocess
import sys

import pytest

from handlers.cli import main

FILES = {
    "shop/cart.py": "from shop.duty import levy\n\ndef checkout(n):\n    return levy(n)\n",
    "shop/duty.py": "def levy(n):\n    return 1 / n\n",
    **{f"shop/part{n}.py": f"size = {n}\n" for n in range(12)},
}
TRACE = """Traceback (most recent call last):
  File "/home/runner/work/shop/shop/shop/duty.py", line 2, in levy
    return 1 / n
ZeroDivisionError: division by zero
"""


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "code"
    for path, text in FILES.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


@pytest.fixture
def locate(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(folder, content, *options):
        file = tmp_path / "issue.md"
        if content is not None:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        arguments = ["chronos", "locate", "--repo", str(folder), str(file), *options]
        monkeypatch.setattr(sys, "argv", arguments)
        return main(), *capsys.readouterr()

    return run


def commit(folder):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True)


def test_json_has_at_least_ten_files_and_the_evidence(locate, repo):
    status, out, _ = locate(repo, "`checkout` crashes", "--json")

    answer = json.loads(out)
    assert (status, answer["files"][0], len(answer["files"])) == (0, "shop/cart.py", len(FILES))
    assert answer["evidence"][0]["trail"] == ["the text names checkout"]


def test_people_get_ranked_files_with_reasons(locate, repo):
    _, out, _ = locate(repo, "\ufeff`checkout` crashes\r\n")

    assert out.startswith(" 1. shop/cart.py\n      checkout (line 3): the text names checkout\n")


def test_a_long_log_is_read_to_its_failure(locate, repo):
    _, out, _ = locate(repo, "collecting the size of a part\n" * 5000 + TRACE, "--json")

    assert json.loads(out)["files"][0] == "shop/duty.py"


def test_uncommitted_files_count_and_nothing_is_written(locate, repo):
    commit(repo)
    (repo / "shop/refund.py").write_text("def refund(): ...\n")
    before = {path: path.stat().st_mtime_ns for path in repo.rglob("*")}

    _, out, _ = locate(repo, "A refund fails", "--json")

    assert json.loads(out)["files"][0] == "shop/refund.py"
    assert {path: path.stat().st_mtime_ns for path in repo.rglob("*")} == before


def test_paths_are_relative_to_a_subfolder(locate, repo):
    commit(repo)

    assert json.loads(locate(repo / "shop", "levy fails", "--json")[1])["files"][0] == "duty.py"


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "No such file"), (" \n", "is empty"), ("checkout".encode("utf-16"), "not UTF-8 text")],
)
def test_a_bad_file_is_refused_with_its_cause(locate, repo, content, message):
    status, out, err = locate(repo, content)

    assert (status, out) == (2, "")
    assert message in err


def test_a_bad_folder_is_refused_with_its_cause(locate, tmp_path):
    assert "is not a folder" in locate(tmp_path / "absent", "bug")[2]
    (tmp_path / "empty").mkdir()
    assert "holds no files" in locate(tmp_path / "empty", "bug")[2]
