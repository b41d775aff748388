import pytest

from bot.domain.policy import Policy
from bot.signals.config import ConfigError
from bot.signals.config_file import read_policy
from sandbox.repository import AUTHOR, REGULAR, SYMLINK, Entry, Repository

CAUTIOUS = "mode: comment\n"


@pytest.fixture
def read(tmp_path):
    """Reads a commit of these files. `-> target` is a symlink."""
    repo = Repository(tmp_path / "store.git")

    def read(files):
        with repo.open("store the files") as git:
            entries = {
                path: Entry(
                    str(git.create_blob(text.removeprefix("-> ").encode())),
                    SYMLINK if text.startswith("-> ") else REGULAR,
                )
                for path, text in files.items()
            }
        return read_policy(repo, repo.write_entries(None, entries, "Files", AUTHOR))

    return read


@pytest.mark.parametrize(
    "files",
    [
        {".github/chronos.yml": CAUTIOUS, "chronos.yml": "attempts: 2"},
        {".github/chronos.yaml": CAUTIOUS},
        {".GitHub/Chronos.YML": CAUTIOUS, ".github/CODEOWNERS": ""},
        {".github/chronos.yml": "-> ../ops/./bot.yml", "ops/bot.yml": CAUTIOUS},
        {".github/chronos.yml": "-> chronos.yaml", ".github/chronos.yaml": CAUTIOUS},
        {".github": "-> ops/gh/", "ops/gh/chronos.yml": "-> ../bot.yml", "ops/bot.yml": CAUTIOUS},
    ],
    ids=lambda files: " ".join(files),
)
def test_the_settings_are_found(read, files):
    assert read(files) == Policy(mode="comment")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({".github/chronos.yml": "mode:"}, "^Line 1: "),
        ({".github/chronos.yaml": "mode:"}, "^In `.github/chronos.yaml`: Line 1: "),
        ({".github/chronos.yml": "-> ../x", "x": "mode:"}, "^In the file that .* links to: Line 1"),
        ({".github/chronos.yml": "", ".github/chronos.yaml": CAUTIOUS}, "disagree"),
        ({".github/chronos.yml": "-> gone.yml"}, "nor a link to a file"),
        ({".github/chronos.yml": "-> chronos.yml"}, "nor a link to a file"),
        ({".github/chronos.yml": "-> ../../x", "x": CAUTIOUS}, "nor a link to a file"),
        ({".github/chronos.yml": "-> /x", "x": CAUTIOUS}, "nor a link to a file"),
        ({".github/chronos.yml/x": CAUTIOUS}, "neither a file"),
        ({".chronos.yml": CAUTIOUS}, "`.chronos.yml` is not read. Move it"),
        ({"chronos.yml": CAUTIOUS + "atempts: 2"}, "`chronos.yml` is not read"),
        ({"chronos.yml": "\ufeffmode: coment"}, "is not read"),
        ({".github/chronos.toml": 'mode = "comment"'}, "is not read"),
        ({".github/chronos/config.yml": CAUTIOUS}, "is not read"),
        ({".github/chronos-config.yml": CAUTIOUS}, "is not read"),
        ({".github/cronos.yml": CAUTIOUS}, "is not read"),
        ({".github/.github/chronos.yml": CAUTIOUS}, "is not read"),
        ({".github/chronos.yml.txt": CAUTIOUS}, "is not read"),
        ({".github/workflows/chronos.yml": CAUTIOUS}, "is not read"),
    ],
)
def test_settings_that_cannot_be_obeyed_are_never_the_defaults(read, files, message):
    with pytest.raises(ConfigError, match=message):
        read(files)


def test_other_files_of_that_name_are_not_settings(read):
    workflow, job = "on: workflow_dispatch\njobs: {}\n", "name: nightly\nschedule: R/P1D\n"
    assert read({".github/workflows/chronos.yml": workflow, "chronos.yml": job}) == Policy()
    assert read({"chronos.yml": job + "mode: daily\n", ".chronos.json": "{}"}) == Policy()
    assert read({"chronos/x.py": "", ".github": "a file"}) == Policy()
