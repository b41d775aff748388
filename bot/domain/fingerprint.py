"""A patch's identity by content, so that reformatting or moved lines do not disguise it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """Hashes of code that a patch deletes, inserts or, when it has both, rewrites."""

    removed: tuple[int, ...]
    added: tuple[int, ...]
    landmarks: tuple[int, ...] = ()
    """Hashes of the file's name and contents, for code that has no function to be known by."""

    def is_near(self, other: "Edit") -> bool:
        unplaced = not self.landmarks or not other.landmarks
        return unplaced or _share(self.landmarks, other.landmarks)

    def takes_back(self, earlier: "Edit") -> bool:
        """Rewriting the earlier code into some third thing is not taking it back."""
        restores = _share(self.added, earlier.removed)
        deletes = not self.added and not earlier.removed and _share(self.removed, earlier.added)
        return (restores or deletes) and self.is_near(earlier)


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    """Equal for two patches that make the same change."""
    edits: tuple[Edit, ...] = ()

    def undoes(self, earlier: "Fingerprint") -> bool:
        """Whether this patch takes back an edit of `earlier`, which its base contains."""
        return any(mine.takes_back(theirs) for mine in self.edits for theirs in earlier.edits)

    def overlaps(self, other: "Fingerprint") -> bool:
        """Whether two patches on one base rewrite the same code."""
        return any(
            _share(mine.removed, theirs.removed) and mine.is_near(theirs)
            for mine in self.edits
            for theirs in other.edits
        )


def _share(some: tuple[int, ...], others: tuple[int, ...]) -> bool:
    return not set(some).isdisjoint(others)
