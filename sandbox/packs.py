"""Keeps a mirror's packs few. Each fetch adds one, and libgit2 never combines them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pygit2
from pygit2.enums import Option

from sandbox.repository import Repository

MOST_PACKS = 32

# Without a limit libgit2 keeps every pack open, and takes one that it cannot open for missing.
pygit2.option(Option.SET_MWINDOW_FILE_LIMIT, 128)


def combine_if_many(repo: Repository) -> None:
    """Call it under the mirror's lock. Readers are safe: no pack goes before its copy is there."""
    folder = repo.path / "objects" / "pack"
    packs = [index.with_suffix(".pack") for index in folder.glob("pack-*.idx")]
    if len(packs) <= MOST_PACKS:
        return
    small = _worth_combining({pack: pack.stat().st_size for pack in packs})
    with repo.open("combine the packs") as git, TemporaryDirectory(dir=repo.path) as aside:
        only_small, written = Path(aside, "pack"), Path(aside, "written")
        only_small.mkdir()
        written.mkdir()
        files = [pack.with_suffix(suffix) for pack in small for suffix in (".idx", ".pack")]
        for file in files:
            (only_small / file.name).symlink_to(file)
        builder = pygit2.PackBuilder(git)
        for oid in pygit2.OdbBackendPack(aside):
            builder.add(oid)
        builder.write(written)
        # A pack is found by its index, so that arrives last and leaves first.
        new = [file.rename(folder / file.name) for file in sorted(written.iterdir(), reverse=True)]
        for file in files:
            if file not in new:
                file.unlink()


def _worth_combining(sizes: dict[Path, int]) -> list[Path]:
    """All but those that are larger than the smaller ones together, such as the first fetch's."""
    packs = sorted(sizes, key=sizes.__getitem__)
    while len(packs) > MOST_PACKS // 2 and sizes[packs[-1]] > sum(
        map(sizes.__getitem__, packs[:-1])
    ):
        packs.pop()
    return packs
