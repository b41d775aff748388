"""Finds a repository's settings in a commit, under whatever name they were saved."""

import re

from pygit2 import Tree

from bot.domain.policy import CONFIG_PATH, Policy
from bot.signals.config import ConfigError, looks_like_settings, parse_policy
from sandbox.repository import Repository
from sandbox.trees import FOLDER, SYMLINK, Entry

MOST_LINKS = 8
LONGEST_LINK = 4096
_NAME = re.compile(r"chronos\.ya?ml", re.IGNORECASE)
_ENDINGS = r"(\.(ya?ml|json|toml|ini|cfg|conf|txt))*"
_NEAR_MISS = re.compile(rf" *\.?ch?ronos([._-](config|settings|bot))?{_ENDINGS} *", re.IGNORECASE)
_IN_OWN_FOLDER = re.compile(rf"(chronos|config|settings){_ENDINGS}", re.IGNORECASE)
_WRONG_PLACES = {
    **dict.fromkeys(("", ".github", "github", ".github/workflows", ".github/.github"), _NEAR_MISS),
    **dict.fromkeys((".chronos", ".github/chronos"), _IN_OWN_FOLDER),
}


def read_policy(repo: Repository, sha: str) -> Policy:
    """The commit's settings, or the defaults if it has none.

    A ConfigError names the file, unless the mistake is a line of `.github/chronos.yml` itself.
    """
    paths = [
        path
        for folder in _listing(repo, sha, "", re.compile(r"\.github", re.IGNORECASE))
        for path in _listing(repo, sha, folder, _NAME)
    ]
    if not paths:
        _refuse_misplaced(repo, sha)
        return Policy()
    first, *others = [_read(repo, sha, path) for path in paths]
    for path, other in zip(paths[1:], others, strict=True):
        if other != first:
            raise ConfigError(f"`{paths[0]}` and `{path}` disagree. Keep only `{CONFIG_PATH}`.")
    return first


def _read(repo: Repository, sha: str, path: str) -> Policy:
    target, entry = _follow(repo, sha, path)
    if not (entry and entry.is_file):
        raise ConfigError(f"`{path}` is neither a file, nor a link to a file of this repository.")
    try:
        return parse_policy(repo.blob(entry.id))
    except ConfigError as error:
        if target == CONFIG_PATH:
            raise
        where = f"`{path}`" if target == path else f"the file that `{path}` links to"
        raise ConfigError(f"In {where}: {error}") from error


def _refuse_misplaced(repo: Repository, sha: str) -> None:
    """Other tools are called Chronos too, so a file counts only if it holds our settings."""
    for folder, names in _WRONG_PLACES.items():
        for path in _listing(repo, sha, folder, names):
            _, entry = _follow(repo, sha, path)
            if entry and entry.is_file and looks_like_settings(repo.blob(entry.id)):
                raise ConfigError(f"`{path}` is not read. Move it to `{CONFIG_PATH}`.")


def _listing(repo: Repository, sha: str, folder: str, wanted: re.Pattern[str]) -> list[str]:
    """The paths in a folder whose names match."""
    _, entry = _follow(repo, sha, folder)
    if not entry or entry.mode != FOLDER:
        return []
    with repo.open(f"list {folder or 'the top folder'}") as git:
        names = [
            (item.raw_name or b"").decode(errors="replace") for item in git[entry.id].peel(Tree)
        ]
    return [f"{folder}/{name}".lstrip("/") for name in names if wanted.fullmatch(name)]


def _follow(repo: Repository, sha: str, path: str) -> tuple[str, Entry | None]:
    """Where a path leads through symlinks. No entry if it dangles, loops or leaves the tree."""
    reached: list[str] = []
    ahead, links = path.split("/"), 0
    while ahead:
        name = ahead.pop(0)
        if name == "..":
            if not reached:
                return path, None
            reached.pop()
        elif name not in ("", "."):
            entry = repo.entry(sha, "/".join([*reached, name]))
            if not entry:
                return path, None
            if entry.mode != SYMLINK:
                reached.append(name)
                continue
            target, links = repo.blob(entry.id).decode(errors="replace"), links + 1
            if target.startswith("/") or links > MOST_LINKS or len(target) > LONGEST_LINK:
                return path, None
            ahead[:0] = target.split("/")
    found = "/".join(reached)
    return found, repo.entry(sha, found) if found else Entry(repo.commit(sha).tree, FOLDER)
