"""Tells Chronos's words in a draft from those that people wrote there.

A hidden record at the end of the text holds a short hash of the title and of each line that
Chronos wrote. It is kept on GitHub, so that it outlives a lost Redis.
"""

import base64
import hashlib
import re
from dataclasses import dataclass
from difflib import SequenceMatcher

_RECORD = re.compile(r"<!-- chronos-wrote ((?:[A-Za-z0-9+/]{4})+) -->")
_HASH_LENGTH = 4


@dataclass(frozen=True)
class Additions:
    """What people have written before Chronos's text, and within or after it."""

    above: str = ""
    below: str = ""


def written(title: str, text: str, additions: Additions) -> str:
    """Chronos's text with its record, between what people added."""
    record = "".join(_hash(line) for line in (title, *filter(str.strip, text.split("\n"))))
    parts = additions.above, text, f"<!-- chronos-wrote {record} -->", additions.below
    return "\n\n".join(filter(None, parts))


def wrote_title(shown: str, title: str) -> bool | None:
    """Whether Chronos wrote this title. None if the text has no record."""
    record = _RECORD.search(shown)
    return record[1].startswith(_hash(title)) if record else None


def additions_to(shown: str) -> Additions | None:
    """None if the text has no record, or if someone has changed or deleted a line of Chronos's."""
    if not (record := _RECORD.search(shown)):
        return None
    ours = re.findall("." * _HASH_LENGTH, record[1])[1:]
    lines = f"{shown[: record.start()]}\n{shown[record.end() :]}".replace("\r\n", "\n").split("\n")
    numbers = [number for number, line in enumerate(lines) if line.strip()]
    matcher = SequenceMatcher(None, ours, [_hash(lines[n]) for n in numbers], autojunk=False)
    above, below = "", []
    for change, position, _, first, end in matcher.get_opcodes():
        if change in ("replace", "delete"):
            return None
        if change == "insert":
            block = "\n".join(lines[numbers[first] : numbers[end - 1] + 1])
            if position == 0:
                above = block
            else:
                below.append(block)
    return Additions(above, "\n\n".join(below))


def without_record(shown: str) -> str:
    return _RECORD.sub("", shown, count=1).rstrip()


def _hash(line: str) -> str:
    digest = hashlib.sha256(line.strip().encode()).digest()
    return base64.b64encode(digest).decode()[:_HASH_LENGTH]
