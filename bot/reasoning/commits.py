"""The tree that a strategy starts from, and the one commit that its changes become."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.attempt import Proposal
from bot.domain.case import Case
from sandbox import merging, patches
from sandbox.repository import Change, GitError, Repository


@dataclass(frozen=True)
class Start:
    """Commits that exist only in this worker's store, but for `base` and `merged_with`."""

    base: str
    merged_with: str
    must_merge: bool
    root: str
    """What CI tests when there is no patch: `base`, or its merge."""
    sha: str
    """`root`, with the patch that is built on, or else with the reproducing test."""
    builds_on: int | None


@dataclass(frozen=True)
class Built:
    sha: str
    patch: str
    merged_with: str


@dataclass(frozen=True)
class Commits:
    repo: Repository
    author: tuple[str, str]

    def start(self, case: Case, builds_on: int | None, base: str = "") -> Start:
        """Without that attempt's patch if it no longer applies."""
        base, merge = base or case.base, case.facts.merge if case.facts else None
        root = merging.merged(self.repo, base, merge.sha) if merge and not merge.conflicts else base
        root = root or base
        merged_with = merge.sha if merge and root != base else ""
        sha = None
        if builds_on is not None:
            sha = self.with_patch(root, case.attempts[builds_on].proposal.patch)
        if not sha:
            builds_on, sha = None, self.with_reproduction(case, root)
        return Start(base, merged_with, bool(merge and merge.required), root, sha, builds_on)

    def with_reproduction(self, case: Case, root: str) -> str:
        if not case.reproduction:
            return root
        if sha := self.with_patch(root, case.reproduction.proposal.patch):
            return sha
        raise GitError("The reproducing test no longer applies to the newest commit.")

    def with_patch(self, sha: str, patch: str) -> str | None:
        changes = self.placed(sha, patch)
        return self.with_changes(sha, changes) if changes else None

    def placed(self, sha: str, patch: str) -> list[Change] | None:
        """Exactly where the patch says, or else wherever its code has moved."""
        try:
            return patches.from_diff(self.repo, sha, patch)
        except GitError:
            return patches.transplant(self.repo, sha, patch)

    def with_changes(self, sha: str, changes: Sequence[Change]) -> str:
        return self.repo.write(sha, changes, "Work in progress", self.author)

    def moved(self, changes: Sequence[Change], onto: str) -> list[Change] | None:
        """Changes that were made on another tree. None if they do not fit this one."""
        if all(self.repo.read(onto, change.path) == change.before for change in changes):
            return list(changes)
        return patches.transplant(self.repo, onto, patches.to_diff(changes))

    def build(self, start: Start, result: str, message: str) -> Built:
        """A plain commit on the base, where merging that gives `result`. Else a merge commit."""
        whole = self.repo.changes(start.root, result)
        plain = None if start.merged_with and start.must_merge else self.moved(whole, start.base)
        if plain is not None:
            sha = self.repo.write(start.base, plain, message, self.author)
            if not start.merged_with or self._merges_to(sha, start.merged_with, result):
                return Built(sha, patches.to_diff(plain), "")
        sha = self._on_merge(start.root, start.merged_with, whole, message)
        return Built(sha, patches.to_diff(whole), start.merged_with)

    def _merges_to(self, sha: str, other: str, result: str) -> bool:
        both = merging.merged(self.repo, sha, other)
        return both is not None and self.repo.commit(both).tree == self.repo.commit(result).tree

    def _on_merge(self, root: str, merged_with: str, changes: list[Change], message: str) -> str:
        sha = self.repo.write(root, changes, message, self.author)
        if root == merged_with:  # It holds the base already.
            return sha
        tree, parents = self.repo.commit(sha).tree, self.repo.commit(root).parents
        return merging.commit_tree(self.repo, tree, parents, message, self.author)

    def rebuild(self, proposal: Proposal) -> None:
        """Another worker may have built the commit, in its own mirror."""
        if self.repo.has(proposal.sha):
            return
        root, other = self._root_of(proposal), proposal.merged_with
        changes = patches.from_diff(self.repo, root, proposal.patch)
        if self._on_merge(root, other or root, changes, proposal.message) != proposal.sha:
            raise GitError("The stored patch no longer builds the commit that was judged.")

    def patch_of(self, proposal: Proposal) -> str:
        """Its diff, read back from its commit."""
        return patches.to_diff(self.repo.changes(self._root_of(proposal), proposal.sha))

    def _root_of(self, proposal: Proposal) -> str:
        base, other = proposal.base, proposal.merged_with
        return (merging.merged(self.repo, base, other) if other else base) or base
