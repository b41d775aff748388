"""Text -> search terms, so that `parseURLs`, `parse_url` and "parsing a URL" meet."""

import re
import string
from collections import Counter
from functools import lru_cache

_LETTERS = (string.ascii_letters + string.digits + "_").encode()
_SPACES = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256))
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDINGS = (("ies", "y"), ("ss", "ss"), ("s", ""), ("ing", ""), ("ed", ""))
_LONGEST_NAME = 100
_SLICE = 1 << 17
_FILLER = frozenset(
    _WORD.findall(
        """a about also am an and any are as at be because been being but by can could did do does
        for from had has have here how however if in into is it its just like me my no not of on
        or our please py seems should so some than thanks that the their them then there these they
        think this to us very was we were what when where which while why will with would you your
        """
    )
)


def count_terms(data: bytes) -> dict[str, int]:
    """How often each term occurs."""
    names: Counter[bytes] = Counter()
    words = data.translate(_SPACES).split()
    for start in range(0, len(words), _SLICE):  # Other threads get the GIL between slices.
        names.update(words[start : start + _SLICE])
    terms: dict[str, int] = {}
    for name, count in names.items():
        if len(name) <= _LONGEST_NAME:
            for term in _split(name):
                terms[term] = terms.get(term, 0) + count
    return terms


@lru_cache(maxsize=1 << 15)
def _split(name: bytes) -> tuple[str, ...]:
    """The words of a name and, where it has several, the whole name too."""
    text = name.decode()
    if text[0].isdigit():
        return ()
    words = [word.lower() for word in _WORD.findall(text)]
    whole = text.lower().replace("_", "")
    stems = [_stem(word) for word in words if len(word) > 1 and word not in _FILLER]
    return (*stems, _stem(whole)) if len(whole) > 1 and words != [whole] else tuple(stems)


def _stem(word: str) -> str:
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word.removesuffix(ending) + replacement
            break
    return word.removesuffix("e") if len(word) > 3 else word
