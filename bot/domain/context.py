"""The code that retrieval found for a failure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Piece:
    """Lines `start` to `end` of a file, counted from 1, both included."""

    path: str
    start: int
    end: int
    symbol: str
    text: str
    trail: tuple[str, ...]
    """The hops that led here, such as ("failing test test_div", "calls divide")."""

    def holds(self, other: "Piece") -> bool:
        return self.path == other.path and self.start <= other.start and other.end <= self.end


@dataclass(frozen=True)
class Context:
    files: tuple[str, ...]
    """Paths, most suspect first."""
    pieces: tuple[Piece, ...]
    """Code within the token budget, most suspect first."""
    evidence: tuple[Piece, ...] = ()
    """The likeliest places in each of the first files, without their text."""
