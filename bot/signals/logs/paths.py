"""Finds the repository's file for a path as a tool printed it."""

import codecs
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from posixpath import basename, dirname, join, normpath

Folders = tuple[str, ...]
"""The folders in which a tool may have run, from the repository's root."""
ROOT: Folders = ("",)
ANYWHERE: Folders = ("*",)
OUTSIDE: Folders = ()
FROM_ROOT = ":/"
"""Marks a path that starts at the repository's root wherever the tool ran, as git's do."""

_FOREIGN = re.compile(
    r"(?:site|dist)-packages|node_modules|[/\\][Ll]ib[/\\](?:python|pypy|ruby)|hostedtoolcache"
    r"|/gems/|/rustc/|\.cargo[/\\]registry|/pkg/mod/|/go/src/(?:runtime|testing)"
    r"|/usr/(?:lib|include)|/pip-(?:install|build)-|/\.(?:cache|yarn|npm)/|/sdists-v\d|/_deps/"
    r"|<frozen |\bnode:|\(internal/|\(<anonymous>\)|: ++(?:core|std|__rustc|test)::"
    r"|\bat (?:[\w.@]*+/){0,2}(?:java|javax|jdk|sun|com\.sun|kotlin|scala|junit|worker"
    r"|org\.(?:junit|testng|gradle|assertj|mockito|hamcrest|opentest4j|codehaus|apache\.maven))\."
)
WORKSPACE = re.compile(
    r"(?<![\w/])(?:/home/runner/work|/Users/runner/work|/__w|[A-Z]:/a|/(?:home|Users)/travis/build)"
    r"/(?!_)[\w.-]++/[\w.-]++/(?=[\w.])|(?<![\w/])/github/workspace/(?=[\w.])"
)
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/")


def is_foreign(line: str) -> bool:
    """Whether a frame lies in a library, a test framework or the language itself."""
    return bool(_FOREIGN.search(line[:400]))


def unquoted(path: str) -> str:
    """git puts a path with unusual characters in quotes, with its bytes escaped as in C."""
    if not re.fullmatch(r'"(?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})++"', path):
        return path
    return codecs.escape_decode(path[1:-1].encode())[0].decode(errors="replace")


class Paths:
    """The repository's files. With none given, a printed path is taken as it is."""

    def __init__(self, paths: Collection[str]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[basename(path)].append(path)

    @property
    def known(self) -> bool:
        return bool(self._by_name)

    @cached_property
    def _folders(self) -> set[str]:
        folders = {""}
        for paths in self._by_name.values():
            for path in paths:
                while (path := dirname(path)) not in folders:
                    folders.add(path)
        return folders

    def folders_with(self, *names: str) -> set[str]:
        return {dirname(path) for name in names for path in self._by_name.get(name, [])}

    def has_module(self, name: str) -> bool:
        """Whether a file or a folder could be what code imports by this name."""
        files = (file.partition(".")[0] for file in self._by_name)
        return name in files or name in map(basename, self._folders)

    def resolve(self, printed: str, folders: Folders = ROOT) -> str | None:
        """None for a file that is not the repository's, or that could be one of several."""
        if printed.startswith(FROM_ROOT):
            printed, folders = printed.removeprefix(FROM_ROOT), ROOT
        path = normpath(printed.replace("\\", "/"))
        if is_foreign(printed):
            return self._installed(path)
        if workspace := WORKSPACE.match(path):
            return self._by_ending(path[workspace.end() :])
        if _ABSOLUTE.match(path):
            return self._by_ending(path)
        found = {self._from(folder, path) for folder in folders} - {None}
        return found.pop() if len(found) == 1 else None

    def _installed(self, path: str) -> str | None:
        """The repository's own package may be installed, but then its whole path matches."""
        path = path.partition("-packages/")[2]
        if "/" not in path:
            return None
        return path if path in self._named(path) else self._only(path)

    def _from(self, folder: str, path: str) -> str | None:
        if (folder,) == ANYWHERE:
            return self._only(path) if self.known else path
        exact = normpath(join(folder, path))
        if not self.known or exact in self._named(path):
            return exact
        rest = re.sub(r"^(?:\.\./)++", "", path)
        if folder and folder in self._folders:
            if inside := self._only(rest, folder):
                return inside
            # Cargo and Maven name a sibling package's file from the top of their workspace.
            if "/" not in rest or join(folder, rest.partition("/")[0]) in self._folders:
                return None
        found = self._by_ending(rest)
        # `dist/index.js` is not the root's `index.js`.
        return None if found and "/" in rest and "/" not in found else found

    def _by_ending(self, path: str) -> str | None:
        """The printed path ends with the file's, or else one file's ends with the printed path."""
        if not self.known:
            return path
        within = [known for known in self._named(path) if f"/{path}".endswith(f"/{known}")]
        return max(within, key=len) if within else self._only(path)

    def _only(self, ending: str, folder: str = "") -> str | None:
        inside = (known for known in self._named(ending) if known.startswith(join(folder, "")))
        found = [known for known in inside if f"/{known}".endswith(f"/{ending}")]
        return found[0] if len(found) == 1 else None

    def _named(self, path: str) -> list[str]:
        return self._by_name.get(basename(path), [])
