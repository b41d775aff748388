"""Keeps a copy of a work tree, for machines that have no overlays."""

import os
import shutil
import stat
from pathlib import Path


def refresh(source: Path, copy: Path, skip: Path) -> None:
    """Makes copy equal to source again, touching only what the last run changed.

    Dates are kept, so build tools go on trusting their caches.
    """
    copy.mkdir(parents=True, exist_ok=True)
    copy.chmod(0o755)
    wanted, present = _listing(source), _listing(copy)
    for name, state in present.items():
        if wanted.get(name) != state:
            _remove(copy / name)
    for name, state in wanted.items():
        changed = present.get(name) != state
        if not (changed or stat.S_ISDIR(state[0])):
            continue
        path = source / name
        if path.is_symlink() or (path.is_file() and os.access(path, os.R_OK)):
            shutil.copy2(path, copy / name, follow_symlinks=False)
        elif path.is_dir() and os.access(path, os.R_OK) and path != skip:
            refresh(path, copy / name, skip)


def _listing(folder: Path) -> dict[str, tuple[int, ...]]:
    with os.scandir(folder) as entries:
        found = {entry.name: entry.stat(follow_symlinks=False) for entry in entries}
    return {
        name: (stat.S_IFDIR,) if stat.S_ISDIR(s.st_mode) else (s.st_mode, s.st_size, s.st_mtime_ns)
        for name, s in found.items()
    }


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        return
    path.chmod(0o700)  # a test may leave a folder that nobody can enter
    for child in path.iterdir():
        _remove(child)
    path.rmdir()
