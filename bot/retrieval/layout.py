"""What a commit's paths tell without a file being read. Most commits share their parent's."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping

from bot.domain.languages import language_of
from bot.retrieval.roles import Role, roles
from bot.retrieval.terms import count_terms, rarity_of

_PACKAGE_FILES = frozenset({"__init__", "index", "mod", "lib"})


class Layout:
    def __init__(self, paths: Collection[str]) -> None:
        self.roles = roles(paths)
        self.having = {
            role: [path for path, found in self.roles.items() if found is role] for role in Role
        }
        self.sources = self.having[Role.SOURCE] or list(paths)
        """Where a fix is looked for. In a repository without code, that is everywhere."""
        self.go_packages: dict[str, list[str]] = {}
        for path in self.having[Role.SOURCE]:
            if path.endswith(".go"):
                self.go_packages.setdefault(posixpath.dirname(path), []).append(path)
        self._modules: dict[str, list[str]] = {}
        for path in filter(language_of, paths):
            self._modules.setdefault(_plain_name(module_of(path)), []).append(path)
        self._terms = {path: tuple(count_terms(module_of(path).encode())) for path in self.sources}

    def modules_named(self, name: str) -> list[str]:
        """The code files whose module ends in this name, in any letter case."""
        return self._modules.get(_plain_name(name), [])

    def match(self, query: Mapping[str, float]) -> dict[str, float]:
        """How much the path of each source file reads like the query."""
        holders: defaultdict[str, list[str]] = defaultdict(list)
        for path, terms in self._terms.items():
            for term in filter(query.__contains__, terms):
                holders[term].append(path)
        scores: defaultdict[str, float] = defaultdict(float)
        for term, paths in holders.items():
            weight = query[term] * rarity_of(len(paths), len(self._terms))
            for path in paths:
                scores[path] += weight / (4 + len(self._terms[path]))
        return scores


def module_of(path: str) -> str:
    """A path without its suffix. A package's own file stands for its folder."""
    module = posixpath.splitext(path)[0]
    folder, _, name = module.rpartition("/")
    return folder if folder and name in _PACKAGE_FILES else module


def _plain_name(module: str) -> str:
    return module.rpartition("/")[2].strip("_").lower()
