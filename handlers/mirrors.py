"""A worker's git mirrors: whether one is sound, and how long it is kept. They are only a cache."""

import errno
import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from bot.domain.durations import DAY
from bot.domain.errors import Retryable
from sandbox.repository import GitError, Repository

UNINSTALLED_SECONDS = 60
"""A mirror this fresh may be of a repository that is being installed."""
LEAST_FREE_BYTES = 1 << 20


def require_room(data_dir: Path) -> None:
    """libgit2 can report a commit as written when a full disk has lost it."""
    if data_dir.exists() and shutil.disk_usage(data_dir).free < LEAST_FREE_BYTES:
        raise Retryable(f"{os.strerror(errno.ENOSPC)} (CHRONOS_DATA_DIR).")


def require_sound(data_dir: Path, repo_id: int, sha: str) -> None:
    """Raises Retryable if the disk is full or the mirror damaged. The next fetch replaces it."""
    require_room(data_dir)
    path = data_dir / "mirrors" / str(repo_id)
    if not path.exists():  # Opening it would bring back what uninstalling has just deleted.
        raise Retryable("The repository's mirror is gone.")
    # A new handle has nothing cached that could hide the damage.
    mirror, is_sound = Repository(path), False
    with suppress(GitError), mirror.open("check the mirror"):
        with suppress(GitError):
            mirror.differences(None, sha)
        is_sound = not mirror.damaged
    if not is_sound:
        raise Retryable("The repository's mirror is damaged.")


def mark_used(data_dir: Path, repo_id: int) -> None:
    with suppress(OSError):
        os.utime(data_dir / "mirrors" / str(repo_id))


def delete(data_dir: Path, repo_id: int) -> None:
    """The mirror, its lock, and what a killed fetch left beside it."""
    folder = data_dir / "mirrors"
    with suppress(FileNotFoundError):  # there is none, or another worker on this disk was first
        # Renamed first, so that nobody opens half a repository.
        (folder / str(repo_id)).rename(folder / f"{repo_id}.{time.time_ns()}.expired")
    for leftover in folder.glob(f"{repo_id}.*"):
        if leftover.is_dir():
            shutil.rmtree(leftover, ignore_errors=True)
        else:
            leftover.unlink(missing_ok=True)


def prune(data_dir: Path, installed: Collection[int], days: float) -> None:
    """Delete the mirrors that no case has used for `days`, and those of lost repositories."""
    last_used: dict[int, float] = {}
    for entry in (data_dir / "mirrors").glob("*"):
        if (name := entry.name.partition(".")[0]).isdecimal():
            with suppress(FileNotFoundError):
                last_used[int(name)] = max(last_used.get(int(name), 0), entry.stat().st_mtime)
    for repo_id, used in last_used.items():
        if time.time() - used > (days * DAY if repo_id in installed else UNINSTALLED_SECONDS):
            delete(data_dir, repo_id)
