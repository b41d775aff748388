"""What a repository path is, told from its name alone."""

import re
from collections.abc import Iterable
from functools import lru_cache

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|specs?|e2e|testdata|test[-_](data|suite)|\w+[-_]tests|unittests?"
    r"|__(tests?|snapshots|mocks|fixtures)__|src/(it|\w+(?-i:Test)|testfixtures))/",
    re.IGNORECASE,
)
_TEST_FILE = re.compile(
    r"(^|/)(conftest\.py|tests\.(py|rs)|test\.[cm]?[jt]s|test_[^/]*\.(py|rb|c|cc|cpp)"
    r"|[^/]*_(tests?|spec)\.(py|go|rs|rb|c|cc|cpp|[cm]?[jt]sx?)"
    r"|[^/]*\.(test|spec|cy)(-d)?\.[cm]?[jt]sx?|[^/]*(Tests?|[a-z]IT)\.(java|kt|cs)|[^/]*\.snap)$"
)


def is_test(path: str) -> bool:
    """Whether the file is a test, or data or support code that belongs to tests."""
    if "/src/main/" in f"/{path}":  # Maven's production tree, whatever its packages are called
        return False
    return bool(_TEST_FOLDER.search(path) or _TEST_FILE.search(path))


def matches(path: str, globs: Iterable[str]) -> bool:
    """Whether any gitignore-like glob names the file or a folder above it."""
    return any(_pattern(glob).match(path) for glob in globs if glob.strip())


@lru_cache(maxsize=1024)
def _pattern(glob: str) -> re.Pattern[str]:
    glob = re.sub(r"^\./", "/", glob.strip())
    start = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
    *folders, name = re.sub(r"(\*\*/)+", "**/", glob).strip("/").split("/")
    above = "".join("(?:.*/)?" if part == "**" else _segment(part) + "/" for part in folders)
    end = "/" if glob.endswith("/") else r"(?:/|\Z)"
    return re.compile(start + above + _segment(name) + end if name else "", re.DOTALL)


def _segment(glob: str) -> str:
    # "[id]" is a character class, and also what web frameworks call real folders.
    parts = re.findall(r"\*+|\[!?(?:a-z|A-Z|0-9|\w)+\]|.", glob, re.DOTALL)
    return "".join(map(_wildcard, parts))


def _wildcard(part: str) -> str:
    if part.startswith("*"):
        return "[^/]*"
    if len(part) > 1:
        return f"(?:{part.replace('[!', '[^/')}|{re.escape(part)})"
    return "[^/]" if part == "?" else re.escape(part)
