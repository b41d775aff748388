"""A commit's files, as the search for a fixer reads them."""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass

from sandbox.repository import Repository

LARGEST = 512_000


@dataclass(frozen=True)
class Files:
    paths: Collection[str]
    read: Callable[[str], bytes | None]

    @classmethod
    def of(cls, repo: Repository, sha: str) -> "Files":
        return cls(repo.files(sha), lambda path: repo.read(sha, path))

    def text(self, folder: str, name: str) -> str:
        """Empty for a file that is missing, or too large to be one that a person wrote."""
        data = self.read(joined(folder, name)) or b""
        if len(data) > LARGEST:
            return ""
        return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def joined(folder: str, path: str) -> str:
    """A path from the repository's root, which is itself ""."""
    whole = posixpath.normpath(posixpath.join(folder, path))
    return "" if whole == "." else whole


def upwards(folder: str) -> list[str]:
    """The folder, and each one above it as far as the root."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:length]) for length in range(len(parts), -1, -1)]
