"""Lists, compares and edits git trees. The last two read only the folders that change."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode

REGULAR, EXECUTABLE, SYMLINK, SUBMODULE, FOLDER = 0o100644, 0o100755, 0o120000, 0o160000, 0o40000


class Entry(NamedTuple):
    """What a tree holds under one name."""

    id: str
    mode: int

    @property
    def is_file(self) -> bool:
        return self.mode in (REGULAR, EXECUTABLE)


class Difference(NamedTuple):
    """A path that differs between two commits: a file, a symlink or a submodule."""

    path: str
    old: Entry | None
    new: Entry | None


def entry_of(item: pygit2.Object) -> Entry:
    return Entry(str(item.id), int(item.filemode or 0))


def _children(git: pygit2.Repository, folder: Entry | None) -> dict[str, Entry]:
    if not folder or folder.mode != FOLDER:
        return {}
    return {_name(item): entry_of(item) for item in git[folder.id].peel(pygit2.Tree)}


def _name(item: pygit2.Object) -> str:
    return (item.raw_name or b"").decode(errors="surrogateescape")


def regular_files(root: pygit2.Tree) -> Iterator[tuple[str, str]]:
    """The path and blob id of each regular file. Quicker than comparing with an empty tree."""
    folders = [(root, "")]
    while folders:
        folder, prefix = folders.pop()
        for item in folder:
            if isinstance(item, pygit2.Tree):
                folders.append((item, f"{prefix}{_name(item)}/"))
            elif item.filemode in (REGULAR, EXECUTABLE):
                yield prefix + _name(item), str(item.id)


def _leaf(entry: Entry | None) -> Entry | None:
    return entry if entry and entry.mode != FOLDER else None


def compare(
    git: pygit2.Repository, old: Entry | None, new: Entry | None, prefix: str
) -> Iterator[Difference]:
    # Unlike libgit2's diff, this skips a folder whose id is the same on both sides.
    olds, news = _children(git, old), _children(git, new)
    for name in olds.keys() | news.keys():
        was, now = olds.get(name), news.get(name)
        if was == now:
            continue
        if _leaf(was) or _leaf(now):
            yield Difference(prefix + name, _leaf(was), _leaf(now))
        if _leaf(was) != was or _leaf(now) != now:
            yield from compare(git, was, now, f"{prefix}{name}/")


def graft(
    git: pygit2.Repository, folder: Entry | None, entries: Mapping[str, Entry | None], prefix: str
) -> Entry | None:
    """The folder with these entries set, or None if that empties it. Reads only what it changes."""
    here: dict[str, Entry | None] = {}
    below: dict[str, dict[str, Entry | None]] = defaultdict(dict)
    for path, entry in entries.items():
        name, slash, rest = path.partition("/")
        if slash:
            below[name][rest] = entry
        else:
            here[name] = entry

    children = _children(git, folder)
    builder = git.TreeBuilder(folder.id) if folder and children else git.TreeBuilder()
    for name in here.keys() | below.keys():
        old = children.get(name)
        leaf = here.get(name, _leaf(old))
        subfolder = None if _leaf(old) else old
        if name in below:
            subfolder = graft(git, subfolder, below[name], f"{prefix}{name}/")
        if leaf and subfolder:
            raise ValueError(f"{prefix + name!r} cannot be both a folder and a file or symlink.")
        if new := leaf or subfolder:
            builder.insert(name, new.id, FileMode(new.mode))
        elif old:
            builder.remove(name)
    return Entry(str(builder.write()), FOLDER) if len(builder) else None
