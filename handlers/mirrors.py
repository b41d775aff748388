"""How long a worker keeps its git mirrors. They are only a cache."""

import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

UNINSTALLED_SECONDS = 60
"""A mirror this fresh may be of a repository that is being installed."""


def mark_used(data_dir: Path, repo_id: int) -> None:
    with suppress(OSError):
        os.utime(data_dir / "mirrors" / str(repo_id))


def prune(data_dir: Path, installed: Collection[int], days: float) -> None:
    """Delete the mirrors that no case has used for `days`, and those of lost repositories."""
    for mirror in (data_dir / "mirrors").glob("*"):
        if mirror.name.isdecimal():
            limit = days * 86400 if int(mirror.name) in installed else UNINSTALLED_SECONDS
            with suppress(FileNotFoundError):  # another worker on this disk was first
                if time.time() - mirror.stat().st_mtime > limit:
                    # Renamed first, so that nobody opens half a repository.
                    mirror.rename(mirror.with_suffix(f".{time.time_ns()}.expired"))
    for expired in (data_dir / "mirrors").glob("*.expired"):
        shutil.rmtree(expired, ignore_errors=True)
