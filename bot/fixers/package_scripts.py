"""Reads the scripts of `package.json` that npm, pnpm, Yarn, Bun or a workspace tool would run."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from bot.fixers.definitions import Definition, given, options
from bot.fixers.files import Files, joined, upwards

MOST_PACKAGES = 300
_FOLDER = ("--prefix", "-C", "--dir", "--cwd")
_PACKAGE = ("--workspace", "--filter", "-F", "--scope")
_EVERY_PACKAGE = ("--workspaces", "-ws", "--recursive", "-r")
_BUILT_IN = ("install", "i", "ci", "add", "exec", "dlx", "x")
_NO_PACKAGE = re.compile(r"(^|/)(node_modules|_*fixtures_*|template[^/]*)(/|$)")
_NPX = "npx -c {}"
"""It has the PATH of `npm run`, and downloads nothing."""


def of_manager(
    program: str, arguments: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    by_package = (*_PACKAGE, "-w") if program == "npm" else _PACKAGE
    flags, words = options(arguments, (*_FOLDER, *by_package))
    folder = joined(folder, "".join(given(flags, *_FOLDER)[-1:]))
    wanted = given(flags, *by_package) or (["*"] if given(flags, *_EVERY_PACKAGE) else [])
    if words[:1] == ["workspace"]:
        wanted, words = words[1:2], words[2:]
    elif words[:1] == ["workspaces"]:
        wanted, words = ["*"], [word for word in words[1:] if word != "foreach"]
    if words[:1] in (["run"], ["run-script"]):
        words = words[1:]
    elif not words or words[0] in _BUILT_IN or (program == "npm" and words[0] != "test"):
        return
    if not words:
        return
    # npm passes on only what follows `--`. The others pass on all that follows the script's name.
    after = "--" if program == "npm" else words[0]
    passed = arguments[arguments.index(after) + 1 :] if after in arguments else ()
    extra = [word for word in passed if word != "--"]
    nearest = next((up for up in upwards(folder) if _manifest(up, files)), folder)
    for package in _packages(wanted, folder, files) if wanted else [nearest]:
        for name, more in ((f"pre{words[0]}", []), (words[0], extra), (f"post{words[0]}", [])):
            yield from _scripts([name], more, package, files)


def of_sequence(
    program: str, arguments: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    """For npm-run-all and concurrently, which run several scripts of one package."""
    for word in options(arguments, ("-n", "--names", "-c", "--prefix-colors"))[1]:
        if program == "concurrently" and not re.match(r"(p?npm|yarn|bun):", word):
            yield Definition(word, folder)
        else:
            name = word.partition(":")[2] if program == "concurrently" else word
            yield from _scripts([name], (), folder, files)


def of_workspace_tool(
    program: str, arguments: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    """For Turborepo, Lerna and Nx, which run a script in each package that has it."""
    flags, words = options(arguments, (*_PACKAGE, "-t", "--target"))
    names = [*words, *given(flags, "-t", "--target")]
    for package in _packages(given(flags, *_PACKAGE) or ["*"], folder, files):
        yield from _scripts(names, (), package, files)


def _scripts(
    patterns: Sequence[str], extra: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    scripts = _manifest(folder, files).get("scripts")
    for name, script in scripts.items() if isinstance(scripts, dict) else ():
        if isinstance(script, str) and any(fnmatchcase(name, each) for each in patterns):
            whole = f"{script} {shlex.join(extra)}".strip()
            yield Definition(whole, folder, _launcher(folder, files))


def _launcher(folder: str, files: Files) -> str:
    for place in upwards(folder):
        if joined(place, "pnpm-lock.yaml") in files.paths:
            # In a package, `pnpm exec` also has the workspace root's programs on its PATH.
            return "pnpm exec"
        if "__metadata:" in (files.read(joined(place, "yarn.lock")) or b"")[:500].decode("latin-1"):
            return "yarn exec {}"
    return _NPX


def _packages(wanted: Sequence[str], folder: str, files: Files) -> Iterator[str]:
    """The packages below the folder that a name or a path selects, and none with `!` excludes."""
    manifests = (path for path in files.paths if path.endswith("/package.json"))
    inside = posixpath.join(folder, "")
    below = [posixpath.dirname(path) for path in manifests if path.startswith(inside)]
    chosen = [each for each in wanted if not each.startswith("!")] or ["*"]
    excluded = [each[1:] for each in wanted if each.startswith("!")]

    def fits(package: str, selectors: Sequence[str]) -> bool:
        name = str(_manifest(package, files).get("name"))
        globs = (each.strip("{}").removesuffix("...") for each in selectors)
        return any(fnmatchcase(name, g) or fnmatchcase(package, joined(folder, g)) for g in globs)

    for package in [each for each in below if each != folder][:MOST_PACKAGES]:
        is_wanted = fits(package, chosen) and not fits(package, excluded)
        if is_wanted and not _NO_PACKAGE.search(package):
            yield package


def _manifest(folder: str, files: Files) -> dict[str, Any]:
    try:
        found = json.loads(files.text(folder, "package.json"))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
