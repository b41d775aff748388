"""Turns a throw-away view of a work tree into the tree of another commit."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sandbox.repository import EXECUTABLE, SUBMODULE, SYMLINK, Entry, Repository

# Run at the root of the view, with the prepared folder as $1. A copied file is dated now, which
# is what tells make, cargo and the like to rebuild.
APPLY = """
xargs -0 rm -rf -- < "$1/remove"
xargs -0 rmdir -p -- < "$1/prune" 2> /dev/null || true
cp -RP "$1/files/." .
"""


class Staging:
    def __init__(self, root: Path, repo: Repository, head: str) -> None:
        self._root, self._repo, self._head = root, repo, head
        self._stamps = {path: self._stamp(path) for path in repo.files(head)}

    def prepare(self, sha: str, folder: Path) -> None:
        """Fills folder with what APPLY needs."""
        wanted = {
            path: new
            for path, old, new in self._repo.differences(self._head, sha)
            if not (old and new and old.mode == new.mode == SUBMODULE)
        }
        # The person may go on editing while the search runs.
        for path, stamp in self._stamps.items():
            if path not in wanted and stamp != self._stamp(path):
                wanted[path] = self._repo.entry(sha, path)

        (folder / "files").mkdir(parents=True)
        for path, entry in wanted.items():
            if entry:
                self._write(path, entry, folder / "files" / path)
        remove = {obstacle for path in wanted for obstacle in self._obstacles(path)}
        prune = {Path(path).parent for path in wanted} - {Path()}
        _write_list(folder / "remove", remove)
        _write_list(folder / "prune", prune | {path.parent for path in remove} - {Path()})

    def _stamp(self, path: str) -> tuple[int, int] | None:
        try:
            status = os.lstat(f"{self._root}/{path}")
        except OSError:
            return None
        return status.st_ctime_ns, status.st_size

    def _write(self, path: str, entry: Entry, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        if entry.mode == SUBMODULE:
            file.mkdir()
        elif entry.mode == SYMLINK:
            file.symlink_to(os.fsdecode(self._repo.blob(entry.id)))
        else:
            data = self._repo.blob(entry.id)
            file.write_bytes(re.sub(rb"\r?\n", b"\r\n", data) if self._gains_cr(path) else data)
            file.chmod(0o755 if entry.mode == EXECUTABLE else 0o644)

    def _gains_cr(self, path: str) -> bool:
        """Whether git stores the file with LF, and checks it out with CRLF."""
        stored, file = self._repo.read(self._head, path) or b"", self._root / path
        if b"\n" not in stored or b"\r" in stored or not file.is_file():
            return False
        return file.read_bytes() == stored.replace(b"\n", b"\r\n")

    def _obstacles(self, path: str) -> Iterator[Path]:
        """What must go so that the path is written in place, and read afresh."""
        file = Path(path)
        for parent in reversed(file.parents[:-1]):
            if (self._root / parent).is_symlink() or not (self._root / parent).is_dir():
                yield parent
                return
        yield file
        # Python trusts bytecode whose source has the same size and the same second.
        cache = self._root / file.parent / "__pycache__"
        if file.suffix == ".py" and not cache.is_symlink():
            for bytecode in cache.glob(f"{glob.escape(file.stem)}.*.pyc"):
                yield bytecode.relative_to(self._root)


def _write_list(file: Path, paths: Iterable[Path]) -> None:
    file.write_bytes(b"".join(os.fsencode(path) + b"\0" for path in sorted(paths, reverse=True)))
