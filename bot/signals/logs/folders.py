"""The folder in which each line was printed: by the step's command, and by what tools announce."""

import re
from collections.abc import Sequence
from posixpath import basename, dirname, join, normpath

from bot.signals.logs.paths import ANYWHERE, OUTSIDE, WORKSPACE, Folders, Paths, is_foreign
from bot.signals.logs.text import PACKAGE_MARK

_MOST_FOLDERS = 20
_WORD = r"""("[^"]*+"|'[^']*+'|[^\s"']++)"""
_SEPARATOR = re.compile(r"(&&|\|\||[;\n()])")
_CHANGE = re.compile(rf"(?:do |then |\{{ )?(cd|pushd|popd|Set-Location)(?: ++(?:-- )?{_WORD}|$)")
_OPTION = re.compile(
    r"\b(?:(?:make|pnpm|go|poetry|env)\b.{0,100}? -C|(?:npm|pnpm|yarn|bun|uv|poetry|make|cargo)\b"
    rf".{{0,100}}? --(?:prefix|cwd|dir|directory|manifest-path))[ =]{_WORD}"
)
_NAMES_NO_FILE = re.compile(
    r"$|#|\w++=\S*+$|(?:echo|set|export|source|mkdir|exit|fi|done|for|\.|\}|npm ci)(?: |$)"
    r"|.{0,30} (?:install|sync)\b"
)
_VARIABLE_ROOT = re.compile(r"^\$\{?GITHUB_WORKSPACE\}?")
_ANNOUNCEMENT = re.compile(
    r"> (?:@?[\w./-]++@\S*+ \S++(?: (?P<script>\S++))?|@[\w./-]++)$"  # npm, pnpm, Yarn
    r"|\w*make(?:\[\d++\])?: (?:Entering directory [`'](?P<entered>[^']++)|(?P<left>Leaving) )"
    r"|(?:npm (?:ERR!|error) (?:path|location|  at location:)|Directory:) (?P<failed>\S++)$"
)
_MANIFESTS = ("package.json", "Makefile", "GNUmakefile", "makefile")


def of_command(command: str, folder: str = "") -> Folders:
    """Where the parts of a shell script run, when it starts in `folder`."""
    here = previous = _moved("", folder)
    saved: list[str] = []
    used: dict[str, None] = {}
    for part in map(str.strip, _SEPARATOR.split(command[:8000].replace("\\\n", " "))):
        change = _CHANGE.match(part)
        verb, target = change.groups() if change else (part, "")
        if verb in ("(", "pushd"):
            saved.append(here)
        if verb in (")", "popd"):
            here = saved.pop() if saved else here
        elif change:
            here, previous = previous if target == "-" else _moved(here, target or "~"), here
        elif not _SEPARATOR.match(part) and not _NAMES_NO_FILE.match(part):
            option = _OPTION.search(part[:500])
            used[_moved(here, option[1]) if option else here] = None
    return ANYWHERE if "*" in used or len(used) > _MOST_FOLDERS else tuple(used) or (here,)


def _moved(here: str, target: str) -> str:
    """`*` where the new folder cannot be known."""
    target, rooted = _VARIABLE_ROOT.subn(".", target.strip("\"'").replace("\\", "/"))
    target = dirname(target) if basename(target) == "Cargo.toml" else target
    if workspace := WORKSPACE.match(f"{target}/."):
        here, target = "", target[workspace.end() :]
    path = normpath(join("" if rooted else here, target))
    if (here == "*" and not rooted) or re.search(r"^(?:[/~]|\.\.|\w:)|[$*`]", path):
        return "*"
    return "" if path == "." else path


def of_lines(lines: Sequence[str], start: Folders, paths: Paths) -> list[Folders]:
    packages = paths.folders_with(*_MANIFESTS)
    found: list[Folders] = []
    entered: list[Folders] = []
    announced: dict[str, Folders] = {}
    here, label, since = start, "", 0
    for i, line in enumerate(lines):
        if line.startswith(PACKAGE_MARK):
            label = line.removeprefix(PACKAGE_MARK)
            if label and label not in announced:
                announced[label] = _package(label, packages, paths)
            here = announced[label] if label else start
        elif match := _ANNOUNCEMENT.match(line[:500]):
            printed = match["script"] or match["entered"] or match["failed"] or ""
            folder = _announced(printed, packages, paths)
            if match["entered"]:
                entered.append(here)
            if match["left"]:
                here = entered.pop() if entered else here
            elif folder is not None:
                here = announced[label] = folder
                if match["failed"]:
                    # npm and Yarn say where a script ran only once it has failed.
                    found[since:] = [folder] * (i - since)
            elif line.startswith("> ") and not label and not entered:
                here = start
            since = i
        found.append(here)
    return found


def _package(label: str, packages: set[str], paths: Paths) -> Folders:
    """pnpm labels a line with its package's folder, and the others with its name."""
    if label in packages or (not paths.known and "/" in label and label[0] != "@"):
        return (label,)
    named = [folder for folder in packages if folder and basename(folder) == basename(label)]
    return (named[0],) if len(named) == 1 else ANYWHERE


def _announced(printed: str, packages: set[str], paths: Paths) -> Folders | None:
    path = printed.replace("\\", "/")
    if is_foreign(path):
        return OUTSIDE
    if workspace := WORKSPACE.match(f"{path}/."):
        folder = path[workspace.end() :]
        if folder in packages or not paths.known:
            return (folder,)
    inside = [folder for folder in packages if folder and path.endswith(f"/{folder}")]
    return (max(inside, key=len),) if inside else None
