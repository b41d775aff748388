"""A file before and after a patch, and the statements in which the two differ."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import TypeVar

from bot.domain.patch import Finding, Severity
from bot.lint.source import Source, read_source
from bot.lint.statements import Statement
from bot.signals.redaction import redact
from sandbox.repository import Change

_Item = TypeVar("_Item", bound=Hashable)
_EXACT_DIFF_LIMIT = 1000
_MOST_PAIRINGS = 2500


@dataclass(frozen=True)
class Revision:
    change: Change
    before: Source
    after: Source

    @classmethod
    def of(cls, change: Change) -> "Revision":
        path = change.path
        return cls(change, read_source(path, change.before), read_source(path, change.after))

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def language(self) -> str:
        return self.after.language

    @cached_property
    def spans(self) -> list[tuple[range, range]]:
        """Each run of statements that differs, as indexes before and after."""
        return differences(self.before.statements, self.after.statements)

    @cached_property
    def added(self) -> list[Statement]:
        return [self.after.statements[index] for _, new in self.spans for index in new]

    @cached_property
    def removed(self) -> list[Statement]:
        return [self.before.statements[index] for old, _ in self.spans for index in old]

    @cached_property
    def rewrites(self) -> dict[int, int]:
        """The index before and after of each statement that was edited rather than replaced."""
        pairs: dict[int, int] = {}
        old, new = self.before.statements, self.after.statements
        for olds, news in self.spans:
            candidates = (
                [(i, j) for i in olds for j in news]
                if len(olds) * len(news) <= _MOST_PAIRINGS
                else zip(olds, news, strict=False)
            )
            taken = set()
            for distance, i, j in sorted((_distance(old[i], new[j]), i, j) for i, j in candidates):
                if distance < 0.5 and i not in pairs and j not in taken:
                    pairs[i] = j
                    taken.add(j)
        return pairs

    @property
    def rewritten(self) -> list[tuple[Statement, Statement]]:
        old, new = self.before.statements, self.after.statements
        return [(old[i], new[j]) for i, j in self.rewrites.items()]

    def gained(self, pattern: re.Pattern[str], *, strings: bool = False) -> list[Statement]:
        """The added statements with a match that is more than a removed one, moved or edited."""

        def found(statement: Statement) -> list[str]:
            return [m[0] for m in pattern.finditer(statement.text if strings else statement.code)]

        extra = Counter(match for each in self.added for match in found(each))
        extra -= Counter(match for each in self.removed for match in found(each))
        return [each for each in self.added if any(match in extra for match in found(each))]

    def refuse(self, rule: str, detail: str) -> Finding:
        return Finding(rule, Severity.REFUSE, self.path, redact(detail))

    def hold(self, rule: str, detail: str) -> Finding:
        return Finding(rule, Severity.HOLD, self.path, redact(detail))

    def send_back(self, rule: str, detail: str) -> Finding:
        """For a patch that checks less."""
        return Finding(rule, Severity.HOLD, self.path, redact(detail), goes_back=True)

    def flag(self, rule: str, detail: str) -> Finding:
        """For a test update. `lint` makes it a hold anywhere but on a pull request."""
        return Finding(rule, Severity.FLAG, self.path, redact(detail))


def revisions_of(changes: Sequence[Change]) -> list[Revision]:
    return [Revision.of(change) for change in changes if change.has_effect]


def place(statement: Statement) -> str:
    """How a finding's sentence starts."""
    return f"Line {statement.line}" if statement.line else "The patch"


def surplus(items: Iterable[_Item], others: Iterable[_Item]) -> list[_Item]:
    """The items that are left when each of `others` has cancelled one equal to it."""
    return list((Counter(items) - Counter(others)).elements())


def differences(old: Sequence[_Item], new: Sequence[_Item]) -> list[tuple[range, range]]:
    # The common ends go first: it is quicker, and code added above cannot change the alignment.
    start, shorter = 0, min(len(old), len(new))
    while start < shorter and old[start] == new[start]:
        start += 1
    end = 0
    while end < shorter - start and old[-1 - end] == new[-1 - end]:
        end += 1
    a, b = old[start : len(old) - end], new[start : len(new) - end]
    matcher = SequenceMatcher(None, a, b, autojunk=len(b) > _EXACT_DIFF_LIMIT)
    return [
        (range(start + i1, start + i2), range(start + j1, start + j2))
        for tag, i1, i2, j1, j2 in matcher.get_opcodes()
        if tag != "equal"
    ]


def _distance(old: Statement, new: Statement) -> float:
    """From 0 to 1, by the words that they share and by whether they start alike."""
    if old.scope != new.scope or old.is_punctuation or new.is_punctuation:
        return 1
    a, b = ({token for token in each.tokens if token not in "(){}[],.;"} for each in (old, new))
    shared = 2 * len(a & b) / (len(a) + len(b) or 1)
    return (1 - shared) * (0.6 if old.tokens[0] == new.tokens[0] else 1)
