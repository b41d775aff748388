"""The code that the model reads and edits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.domain.context import Piece
from bot.retrieval import CodeGraph
from bot.signals.redaction import MASK, redact
from sandbox.repository import AUTHOR, Change, Repository


@dataclass(frozen=True)
class Workspace:
    repo: Repository
    sha: str
    """The tree that edits apply to: the base, with any reproducing test and kept patch."""
    graph: CodeGraph

    def text(self, path: str) -> str | None:
        """A file as the model sees it, or None if there is no such text file."""
        data = self.repo.read(self.sha, path)
        if data is None or b"\0" in data:
            return None
        return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def commit(self, changes: Sequence[Change], on: str) -> str:
        """A scratch commit, which no branch holds. Raises GitError."""
        return self.repo.write(on, changes, "", AUTHOR)

    def redacted(self, pieces: Sequence[Piece]) -> tuple[Piece, ...]:
        """Each is redacted as part of its file: alone, the middle of a key looks harmless."""
        texts = {path: self.text(path) or "" for path in {piece.path for piece in pieces}}
        keyless = {path: redact(text) for path, text in texts.items() if "PRIVATE KEY" in text}

        def safe(piece: Piece) -> str:
            if piece.path not in keyless:
                return redact(piece.text)
            lines = piece.text.splitlines()
            return "\n".join(line if line in keyless[piece.path] else MASK for line in lines)

        return tuple(replace(piece, text=safe(piece)) for piece in pieces)

    def missing(self, path: str) -> str:
        """Tells the model that a path is wrong, and what it may have meant."""
        name = path.rpartition("/")[2].lower()
        files = self.repo.files(self.sha)
        namesakes = [known for known in files if known.rpartition("/")[2].lower() == name]
        hint = f"\nFiles of that name: {', '.join(namesakes[:5])}" if namesakes else ""
        return f"There is no text file `{path}` in the repository.{hint}"


def normal_path(path: str) -> str:
    return path.strip().removeprefix("./")
