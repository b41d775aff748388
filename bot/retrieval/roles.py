"""Which files are the project's own source, where a fix most likely belongs."""

import re
from collections.abc import Collection
from enum import Enum

from bot.domain.languages import language_of
from bot.domain.paths import is_test

_ASIDE = re.compile(
    r"(?:docs?|examples?|samples?|demos?|tutorials?|galleries|(?:\w+_)?bench(?:es|marks?)?)/"
    r"|(?:.*/)?(?:_?vendor(?:ed)?|third_?party|node_modules|externals|extern)/|dist/"
    r"|.*\.(?:min\.js|pyi|d\.ts)$",
    re.IGNORECASE,
)
_UNPARSED_CODE = frozenset(
    re.findall(
        r"\w+", "kt scala groovy clj cs fs swift m mm php pl pm lua ex exs erl hs ml dart zig jl r"
    )
) | {"pyx", "vue", "svelte", "sh"}


class Role(Enum):
    SOURCE = "source"
    TEST = "test"
    OTHER = "other"
    """Documents, settings, examples and other people's code."""


def roles(paths: Collection[str]) -> dict[str, Role]:
    shipped = _testing_libraries(paths)
    found = dict.fromkeys(paths, Role.OTHER)
    for path in paths:
        is_code = language_of(path) or path.rpartition(".")[2].lower() in _UNPARSED_CODE
        if is_code and not _ASIDE.match(path):
            tests = path.startswith("testing/") or (is_test(path) and not path.startswith(shipped))
            found[path] = Role.TEST if tests else Role.SOURCE
    return found


def _testing_libraries(paths: Collection[str]) -> tuple[str, ...]:
    """A package such as `django/test/` that holds no tests is part of the product."""
    packages = (
        path.removesuffix("/__init__.py") for path in paths if path.endswith("/__init__.py")
    )
    folders = [f"{p}/" for p in packages if "/" in p and is_test(f"{p}/") and not is_test(p)]
    libraries = []
    for folder in folders:
        inside = (path.removeprefix(folder) for path in paths if path.startswith(folder))
        if not folder.endswith("tests/") and not any(map(is_test, inside)):
            libraries.append(folder)
    return tuple(libraries)
