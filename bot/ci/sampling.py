"""Bounds the logs that are read when very many jobs of one commit are red."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from bot.ci.jobs import family_of
from bot.domain.facts import Symptom

READ_FREELY = 20
MOST_READ = 40
"""Past `READ_FREELY`, only a job with fewer than two of its matrix's legs read is read."""


def to_read(names: Mapping[int, str], read: Collection[int]) -> list[int]:
    """Of the red checks, by id, those to read next. Each matrix gets a turn before any gets two."""
    legs = Counter(family_of(names[each]) for each in read)
    turns = {}
    for each in sorted(names.keys() - read, key=lambda each: names[each]):
        turns[each] = legs[family := family_of(names[each])]
        legs[family] += 1
    in_turn = enumerate(sorted(turns, key=lambda each: turns[each]), len(read))
    return [
        each for count, each in in_turn if count < (MOST_READ if turns[each] < 2 else READ_FREELY)
    ]


def presumed(name: str, read: Mapping[str, Symptom]) -> Symptom:
    """For an unread job: the commonest symptom in its matrix, or else on the commit.

    It names no test, so that it is never evidence that a test failed twice.
    """
    alike = [symptom for other, symptom in read.items() if family_of(other) == family_of(name)]
    symptoms = Counter(replace(symptom, tests=()) for symptom in alike or read.values())
    return symptoms.most_common(1)[0][0]
