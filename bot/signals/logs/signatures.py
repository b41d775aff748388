"""Text with its accidents removed, so that two runs of one failure compare equal."""

import re
from collections.abc import Iterable
from hashlib import sha256

_ACCIDENTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\{1,2}(?=[\w.])", "/"),
        (r"\d{4}[-/]\d\d[-/]\d\d[T _]?|\b\d\d:\d\d:\d\d(?:[.,]\d++)?Z?", ""),
        (r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]{5,}+", "#"),
        (r"(?i)\b(?=[a-f]{0,40}\d)[0-9a-f]{7,}+\b|(?<=\w@)[0-9a-f]{5,8}\b", "#"),
        # Only a path's last part is the same on every machine.
        (r"(?<![\w.@~+/:-])(?:[A-Za-z]:|~)?/(?:[\w.@~+-]++/)++|(?<![\w.])\./", ""),
        (r"\b(?:tmp|temp|cc(?=\w{6}\.o))[\w.-]{5,}+", "tmp"),
        (r"(?<=[\w)\]]):\[?\d++(?:[:,]\d++)?\]?|\(\d++(?:,\d++)?\)|^\s*+\d++(?::\d++|\))", ""),
        (r"(?i)\b(line|column|col|pid|port|process|thread|seed|worker)[ =:]*+\d++", r"\1"),
        (r"(?<![\w.])\d++(?:\.\d++)? ?(?:[mµn]?s|sec(?:ond)?s?|min(?:ute)?s?|m|h)\b", "#"),
        (r"(?<!\d)\d++(?:\.\d++){2,}+|(?<![\d.])\d++\.\d{3,}+|(?<!\d)\d{6,}+", "#"),
        (r"(?i)\b(?:python|pypy|py|cp|node|ruby|go|jdk)[ -]?v?\d[\d.]*+|\bgw\d++", "#"),
        (r"(?i)\b(?:ubuntu|linux|windows|win32|macos|darwin)(?:-latest|-[\d.]++)?\b", "#"),
        (r"\b(?:Posix|Windows)(?=Path)|\.exe\b|[-=_]{3,}+", ""),
        (r"[\u2018\u2019`\"]", "'"),
    )
]
_NO_DIGITS = str.maketrans("", "", "0123456789")


def outline(line: str) -> str:
    """A quick, coarse form: equal for lines that differ only in numbers."""
    return line[:300].translate(_NO_DIGITS).strip()


def stable(text: str) -> str:
    """Without line numbers, times, addresses, folders and platforms. Asserted values stay."""
    text = text[:400]
    for pattern, replacement in _ACCIDENTS:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def signature(facts: Iterable[str]) -> str:
    """The order of the facts is an accident too, since tests and linters run in parallel."""
    return sha256("\n".join(sorted(set(facts))).encode()).hexdigest()[:16]
