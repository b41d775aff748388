"""The graph's edges, worked out from outlines as the walk asks for them.

Names resolve without types: to the same class, the same file, what the file imports, and last to
the few files that define the name at all. That last step is what sees through re-exports.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Container, Iterator
from typing import NamedTuple

from bot.domain.languages import language_of
from bot.retrieval.index import Index, Node
from bot.retrieval.layout import module_of
from bot.retrieval.roles import Role
from bot.retrieval.terms import count_terms

_MOST_MEANINGS = 4
_MOST_CALLER_FILES = 12
_SELF = frozenset({"self", "this", "cls", "Self"})
_CONSTRUCTORS = frozenset({"__init__", "__new__", "__call__", "constructor", "initialize", "new"})
_TEST_AFFIX = re.compile(r"^(?:unit)?tests?_|[._-](?:tests?|spec)$|(?<=[a-z])(?:Tests?|Spec)$")


class Edge(NamedTuple):
    target: Node
    label: str
    strength: float


class Edges:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._lexicon = index.lexicon
        self._names: dict[str, dict[str, list[Node]]] = {}
        self._imports: dict[str, list[str]] = {}
        self._homes: dict[tuple[str, str, str], list[str]] = {}

    def leaving(self, node: Node) -> Iterator[Edge]:
        """What a symbol calls, uses, inherits and contains."""
        for use in node.symbol.uses.split():
            targets = [target for target in self._resolve(node, use) if target != node]
            verb, strength = ("calls", 1) if use.endswith("(") else ("uses", 0.6)
            for target in targets:
                yield Edge(target, f"{verb} {target.symbol.title}", strength / len(targets))
        if node.symbol.kind == "class":
            for base in self._bases(node):
                yield Edge(base, f"inherits {base.symbol.title}", 1)
            members = self._members(node)
            for member in members:
                builds = member.symbol.name in _CONSTRUCTORS | {node.symbol.name}
                strength = 1 if builds else max(len(members), 2) ** -0.5
                yield Edge(member, f"contains {member.symbol.title}", strength)

    def _members(self, node: Node) -> list[Node]:
        return [n for n in self._index.nodes(node.path) if n.symbol.owner == node.symbol.name]

    def _bases(self, node: Node) -> list[Node]:
        names = node.symbol.bases.split()
        local = [base for name in names for base in self.named(node.path, name) if base != node]
        found = local or [base for name in names for base in self._global(node, "", name)]
        return [base for base in found if base.symbol.kind == "class"]

    def named(self, path: str, name: str) -> list[Node]:
        if path not in self._names:
            names: dict[str, list[Node]] = {}
            for node in self._index.nodes(path):
                names.setdefault(node.symbol.name, []).append(node)
            self._names[path] = names
        return self._names[path].get(name, [])

    def _member(self, owner: Node, name: str) -> list[Node]:
        """A class's own method of this name, or else the one that it inherits."""
        classes = [owner]
        for current in classes:
            found = self.named(current.path, name)
            if own := [node for node in found if node.symbol.owner == current.symbol.name]:
                return own
            if len(classes) < 12:
                classes += [base for base in self._bases(current) if base not in classes]
        return []

    def definitions(
        self, title: str, most_files: int = 20, roles: Container[Role] = frozenset(Role)
    ) -> list[Node]:
        """What `name`, `Class.name` or `module.name` may mean, source before tests."""
        *scopes, name = re.split(r"\.|::|#", title)
        paths = [path for path in self._lexicon.declaring(name) if self._index.role(path) in roles]
        paths.sort(key=lambda path: self._index.role(path) is not Role.SOURCE)
        if scopes:
            owners = self.definitions(scopes[-1], _MOST_MEANINGS, roles)
            classes = [owner for owner in owners if owner.symbol.kind == "class"]
            if members := [node for owner in classes for node in self._member(owner, name)]:
                return members
            paths = [path for path in paths if scopes[-1] in module_of(path).split("/")] or paths
        found = [node for path in paths[:most_files] for node in self.named(path, name)]
        return [node for node in found if [node.symbol.owner] == scopes[-1:]] or found

    def callers(self, node: Node) -> list[Node]:
        """The symbols whose use of this name resolves to this symbol, nearest files first."""
        name = node.symbol.name
        terms = list(count_terms(name.encode()))[-1:]
        paths = self._lexicon.containing(terms, self._index.blobs) if terms else [node.path]
        paths = [path for path in paths if _family(path) == _family(node.path)]
        paths.sort(key=lambda path: -_shared_folders(path, node.path) - (path == node.path))
        mention = re.compile(rf"(?<!\S)(?:\w*\.)?{re.escape(name)}\(?(?!\S)")
        found: list[Node] = []
        for wants_tests in (False, True):
            group = [p for p in paths if (self._index.role(p) is Role.TEST) == wants_tests]
            group = [p for p in group[:200] if name in self._index.text(p)]
            found += [
                user
                for path in group[:_MOST_CALLER_FILES]
                for user in self._index.nodes(path)
                if user != node
                and any(node in self._resolve(user, u) for u in mention.findall(user.symbol.uses))
            ]
        return found

    def _resolve(self, user: Node, use: str) -> list[Node]:
        """What one of a symbol's `uses` may mean."""
        receiver, dot, name = use.removesuffix("(").rpartition(".")
        local = self.named(user.path, name)
        imported = self._index.outline(user.path).imported
        is_called = use.endswith("(")
        if receiver in _SELF:
            for owner in self.named(user.path, user.symbol.owner):
                if members := self._member(owner, name):
                    return members
        if not dot:
            if _family(user.path) in {"python", "javascript"}:
                local = [node for node in local if not node.symbol.owner]
            if local:
                return local[:_MOST_MEANINGS]
            if not (is_called or name in imported or name[:1].isupper()):
                return []
            return self._global(user, "", imported.get(name, name))
        methods = [node for node in local if node.symbol.owner]
        if methods and receiver not in imported:
            exact = [node for node in methods if node.symbol.owner == receiver]
            return (exact or methods)[:_MOST_MEANINGS]
        if is_called or receiver in imported or _family(user.path) == "ruby":
            return self._global(user, imported.get(receiver, receiver) or "?", name)
        return []

    def imports(self, path: str) -> list[str]:
        """The repository's files that this one imports."""
        if path not in self._imports:
            modules = self._index.outline(path).modules
            found = (file for module in modules for file in self._files_of(module, path))
            self._imports[path] = [file for file in dict.fromkeys(found) if file != path]
        return self._imports[path]

    def tested_by(self, test: str) -> list[str]:
        """The source files that a test file is named after."""
        folder, _, name = posixpath.splitext(test)[0].rpartition("/")
        subject = _TEST_AFFIX.sub("", name)
        if subject in {"test", "tests"}:
            subject = _TEST_AFFIX.sub("", posixpath.basename(folder))
        paths = self._index.layout.modules_named(subject)
        paths = [path for path in paths if self._index.role(path) is Role.SOURCE]
        words = set(count_terms(test.encode()))
        return _best(paths, [len(words & set(count_terms(path.encode()))) for path in paths])

    def changed_with(self, path: str) -> dict[str, float]:
        """How often each other source file changed in the same commit as this one, from 0 to 1."""
        commits = [paths for paths in self._index.recent_commits if path in paths]
        counts = Counter(other for paths in commits for other in paths if other != path)
        return {
            other: count / (len(commits) + 1)
            for other, count in counts.items()
            if count > 1 and other in self._index.blobs and self._index.role(other) is Role.SOURCE
        }

    def _global(self, user: Node, receiver: str, name: str) -> list[Node]:
        """Definitions in other files. The receiver is "" for a bare name, and "?" if unknown."""
        key = (user.path, receiver, name)
        if key not in self._homes:
            self._homes[key] = self._likeliest_homes(*key)
        found = [node for path in self._homes[key] for node in self.named(path, name)]
        if not receiver and _family(user.path) in {"python", "javascript", "go"}:
            return [node for node in found if node.symbol.owner in {"", "exports"}]
        exact = [node for node in found if node.symbol.owner == receiver]
        return (exact or found)[: 2 * _MOST_MEANINGS]

    def _likeliest_homes(self, user: str, receiver: str, name: str) -> list[str]:
        family, roles = _family(user), {Role.SOURCE, self._index.role(user)}
        paths = [
            path
            for path in self._lexicon.declaring(name)
            if path != user and self._index.role(path) in roles and _family(path) == family
        ]
        if family == "go" and receiver in self._index.outline(user).imported:
            # `errors.New` is not the `New` of some package here. The root package has any name.
            folders = {path: posixpath.basename(posixpath.dirname(path)) for path in paths}
            paths = [p for p in paths if folders[p] in {receiver, ""} or p in self.imports(user)]
        if len(paths) > 1:
            imports = set(self.imports(user))
            packages = tuple(f"{module_of(path)}/" for path in imports)
            owners = self._lexicon.declaring(receiver)
            closeness = [
                4 * (path in owners or posixpath.basename(module_of(path)) == receiver)
                + 2 * (path in imports)
                + (path.startswith(packages) or posixpath.dirname(path) == posixpath.dirname(user))
                + (self._index.role(path) is Role.SOURCE)
                for path in paths
            ]
            paths = _best(paths, closeness)
        if len(paths) > _MOST_MEANINGS:
            paths = _best(paths, [_shared_folders(path, user) for path in paths])
        return paths if len(paths) <= _MOST_MEANINGS else []

    def _files_of(self, module: str, user: str) -> list[str]:
        if module.startswith("."):
            module = posixpath.normpath(posixpath.join(posixpath.dirname(user), module))
        module = module_of(module) if language_of(module) else module_of(f"{module}.x")
        module = re.sub(r"^(?:crate|super|self|@|~)/", "", module)
        family = _family(user)
        if family == "go":  # An import names a folder, after the module's own prefix.
            packages = self._index.layout.go_packages
            folders = [folder for folder in packages if f"/{module}".endswith(f"/{folder}")]
            return packages[max(folders, key=len)] if folders else []
        # Rust and Java import an item of a module, and Rust may start with the crate's name.
        options = [module, posixpath.dirname(module)] if family in {"rust", "java"} else [module]
        options += [option.partition("/")[2] for option in options if family == "rust"]
        for option in options:
            paths = [
                path
                for path in self._index.layout.modules_named(option)
                if f"/{module_of(path)}".endswith(f"/{option}") and _family(path) == family
            ]
            if paths:
                return _best(paths, [_shared_folders(p, user) for p in paths])[:_MOST_MEANINGS]
        return []


def _family(path: str) -> str:
    language = language_of(path)
    return language.family if language else ""


def _shared_folders(one: str, other: str) -> int:
    return posixpath.commonprefix([one, other]).count("/")


def _best(paths: list[str], scores: list[int]) -> list[str]:
    top = max(scores, default=0)
    return [path for path, score in zip(paths, scores, strict=True) if score == top]
