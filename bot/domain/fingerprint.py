"""A patch's identity by content, so that reformatting or moved lines do not disguise it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """One contiguous change, as hashes of the token runs that it takes out and puts in."""

    removed: tuple[int, ...]
    added: tuple[int, ...]


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    """Equal for two patches that make the same change."""
    edits: tuple[Edit, ...] = ()

    def undoes(self, earlier: "Fingerprint") -> bool:
        """Whether this patch takes back an edit of `earlier`, which its base contains."""
        return any(
            mine.removed == theirs.added and mine.added == theirs.removed
            for mine in self.edits
            for theirs in earlier.edits
        )

    def overlaps(self, other: "Fingerprint") -> bool:
        """Whether two patches on one base rewrite the same code."""
        return any(set(a.removed) & set(b.removed) for a in self.edits for b in other.edits)
