"""Finds the fixes in a script, looking through the task runners that it calls."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.fixers import package_scripts, python_tasks, recipes
from bot.fixers.definitions import Definition, launched
from bot.fixers.files import Files, joined
from bot.fixers.rewriting import fixes, program_of, programs
from bot.fixers.shell import UNKNOWN, Command, assigned, commands, value, with_unknowns
from bot.fixers.tools import Tool

MOST_DEFINITIONS = 200
"""How many tasks and scripts one step is followed into. Some call themselves."""
DEEPEST = 8

_READERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), package_scripts.of_manager),
    **dict.fromkeys(
        ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently"),
        package_scripts.of_sequence,
    ),
    **dict.fromkeys(("turbo", "lerna", "nx"), package_scripts.of_workspace_tool),
    **dict.fromkeys(("poe", "task", "pdm", "rye", "pixi", "hatch"), python_tasks.of_pyproject),
    "just": recipes.of_just,
    "tox": python_tasks.of_tox,
    "nox": python_tasks.of_nox,
}
_ROOT = re.compile(r"\$\(git rev-parse --show-toplevel\)|\$\{?GITHUB_WORKSPACE\}?")
_CHANGES_NOTHING = re.compile(
    r"echo|printf|exit|set|true|false|test|:|git|cat|tee|e?grep|wc|diff|read|find|ls|head|tail"
    r"|gh|sort|tr|dirname|pwd|which|trap"
)


@dataclass(frozen=True)
class Fix:
    tool: Tool
    command: str
    folder: str
    is_check: bool
    """False where the step does other work, which a stale lock file would stop."""
    settings: tuple[str, ...] = ()
    is_done: bool = False
    """The step runs this very fix, as a build that formats its output does."""


@dataclass
class Reading:
    fixes: list[Fix] = field(default_factory=list)
    does_more: bool = False
    """It also runs a program that is no known check."""
    before_comparing: str | None = None
    """If it fails when files have changed, the part of it that can have changed them."""


def read_script(script: str, folder: str, files: Files, settings: Sequence[str] = ()) -> Reading:
    return _Reader(files).read(Definition(script, folder, settings=tuple(settings)), depth=0)


def as_one_command(found: Sequence[Fix]) -> tuple[str, str]:
    """The command that runs them all, and its folder. Each runs even if one before it fails."""
    by_folder: dict[str, list[str]] = {}
    # A linter's fix can spoil the formatting, so formatters come last.
    for fix in sorted(found, key=lambda fix: "--fix" not in fix.tool.add):
        by_folder.setdefault(fix.folder, []).extend([*fix.settings, fix.command])
    scripts = {folder: "; ".join(dict.fromkeys(parts)) for folder, parts in by_folder.items()}
    if len(scripts) == 1:
        return scripts[found[0].folder], found[0].folder
    each = (f"(cd {shlex.quote(at)} && {{ {s}; }})" if at else s for at, s in scripts.items())
    return "; ".join(each), ""


@dataclass(frozen=True)
class _Place:
    folder: str
    settings: tuple[str, ...]
    in_loop: tuple[Command, ...] = ()
    """Settings that a loop makes on each round, and that may read its variable."""
    back: "Mapping[str, _Place]" = field(default_factory=dict)
    """Where `popd` and `cd -` lead."""
    inherited: tuple[str, ...] = ()
    """The settings of the scripts that called this one."""

    def round_of(self, command: Command) -> list[str]:
        """What the loop around this command has set before it."""
        return [" ".join(each.words) for each in self.in_loop if each.span == command.span]


class _Reader:
    def __init__(self, files: Files) -> None:
        self._files, self._left = files, MOST_DEFINITIONS

    def read(self, definition: Definition, depth: int, inherited: tuple[str, ...] = ()) -> Reading:
        script, reading = with_unknowns(definition.script), Reading()
        start = _Place(definition.folder, definition.settings, inherited=inherited)
        places: dict[tuple[int, ...], _Place] = {(): start}
        for command in commands(script):
            scope = command.scope
            outer = (scope[:length] for length in range(len(scope), -1, -1))
            place = next(places[each] for each in outer if each in places)
            if moved := _moved(command, place):
                places[scope] = moved
                continue
            inner = self._command(command, place, depth)
            if reading.before_comparing is None:
                compares = _wants_a_clean_tree(command)
                has_run = reading.does_more or reading.fixes
                if compares or inner.before_comparing is not None:
                    end = command.span[0 if compares else 1]
                    kept = script.encode(errors="replace")[:end].decode().rstrip("&|; \n\\")
                    ran = has_run or inner.does_more or inner.fixes
                    reading.before_comparing = (kept or script) if ran else ""
            reading.fixes += inner.fixes
            reading.does_more |= inner.does_more
        return reading

    def _command(self, command: Command, place: _Place, depth: int) -> Reading:
        words, reading = command.words, Reading()
        for start in programs(words):
            called = replace(place, inherited=(*place.inherited, *place.settings, *words[:start]))
            if definitions := self._definitions(words[start:], called, depth):
                return self._through(definitions, " ".join(words[:start]), called, depth)
            for tool, fix, is_check in fixes(words, start, place.folder, self._files):
                if (first := place.round_of(command)) or tool.keep is None:
                    whole = _with_its_files(command, fix, first)
                else:
                    whole = re.sub(r"^xargs( -\S+)* ", "", fix)
                settings = needed_settings(place.settings, whole)
                is_done = not tool.rewrites and " ".join(words) in fix.split(" || ")
                reading.fixes.append(Fix(tool, whole, place.folder, is_check, settings, is_done))
        if not any(fix.is_check for fix in reading.fixes):
            program = next((word for word in words if not re.match(r"\w+=", word)), "")
            reading.does_more = not _CHANGES_NOTHING.fullmatch(program_of(program))
        return reading

    def _definitions(self, words: Sequence[str], place: _Place, depth: int) -> list[Definition]:
        if depth >= DEEPEST or self._left <= 0:
            return []
        program, values, folder = program_of(words[0]), list(map(value, words)), place.folder
        if program == "make":
            found = list(
                recipes.of_make(values[1:], folder, self._files, assigned(place.inherited))
            )
        elif reader := _READERS.get(program):
            found = list(reader(program, values[1:], folder, self._files))
        else:
            found = list(recipes.of_script(values, folder, self._files))
        found, self._left = found[: self._left], self._left - len(found)
        return found

    def _through(
        self, definitions: Sequence[Definition], wrapper: str, place: _Place, depth: int
    ) -> Reading:
        whole = Reading()
        # A task's own launcher does what a Node.js wrapper of its runner did.
        wrapper = "" if re.match(r"npx|p?npm|yarn|bun", wrapper) else wrapper
        for definition in definitions:
            inner = self.read(definition, depth + 1, place.inherited)
            whole.does_more |= inner.does_more
            if inner.before_comparing is not None:
                whole.before_comparing = inner.before_comparing
            for fix in inner.fixes:
                launcher = definition.launcher
                if fix.command.split()[:1] == launcher.split()[:1]:
                    launcher = ""
                if launcher or wrapper:
                    script = launched(launcher, "; ".join([*fix.settings, fix.command]))
                    fix = replace(fix, command=_wrapped(wrapper, script), settings=())
                outer = needed_settings(place.settings, "\n".join([*fix.settings, fix.command]))
                whole.fixes.append(replace(fix, settings=(*outer, *fix.settings)))
        return whole


def _wants_a_clean_tree(command: Command) -> bool:
    """Whether it asks git what has changed, and its exit code or its output is then tested."""
    words = set(command.words)
    asks = command.words[:1] == ("git",) and words & {"diff", "diff-index", "diff-files", "status"}
    is_tested = words & {"--exit-code", "--quiet", "--porcelain", "-s", "--short"} or command.scope
    return bool(asks and is_tested)


def _with_its_files(command: Command, fix: str, first: Sequence[str]) -> str:
    """Keeps the pipe or the loop around it, unless that lists the files of one pull request."""
    if UNKNOWN not in command.before and "git diff" not in command.before:
        return command.before + (f"({'; '.join([*first, fix])})" if first else fix) + command.after
    return re.sub(r'"?\$\{?\w+\}?"?$', ".", re.sub(r"^xargs( -\S+)* (.*)", r"\2 .", fix))


def _wrapped(wrapper: str, script: str) -> str:
    # `python -m` launches a module, which the script's first word is only if it is the runner.
    if wrapper.endswith(" -m") and not script.startswith("tox "):
        return script
    return launched(wrapper, script)


def _moved(command: Command, place: _Place) -> _Place | None:
    """Where the commands after this one run, if it changes that."""
    text = " ".join(command.words)
    moves = command.words[:1] in (("cd",), ("pushd",), ("popd",))
    if not (moves or command.is_setting):
        return None
    if command.after and ("$" in text or place.round_of(command)):
        return replace(place, in_loop=(*place.in_loop, command))
    if text in place.back:
        return place.back[text]
    if moves and text != "popd":
        ways_back = ("cd -", "popd") if command.words[0] == "pushd" else ("cd -",)
        place = replace(place, back={**place.back, **dict.fromkeys(ways_back, place)})
        target = value(command.words[-1])
        target = re.sub(r"\$\(dirname (\S+)\)", lambda m: posixpath.dirname(m[1]) or ".", target)
        if from_root := _ROOT.match(target):
            return replace(place, folder=joined("", "." + target[from_root.end() :]))
        if not re.search(rf"[$`]|^-$|{UNKNOWN}", target):
            return replace(place, folder=joined(place.folder, target))
    return replace(place, settings=(*place.settings, text))


def needed_settings(settings: Sequence[str], script: str) -> tuple[str, ...]:
    """The settings that can matter to the script: not the variables that it never reads."""
    kept: list[str] = []
    for setting in reversed(settings):
        names = re.findall(r"(?:^|\s)(\w+)\+?=", setting)
        is_read = any(re.search(rf"\$\{{?{name}\b", script) for name in names)
        if UNKNOWN in setting:
            setting = " ".join(f"{name}=." for name in names) if is_read else ""
        if setting and (is_read or not names or setting.startswith("export ")):
            kept.append(setting)
            script += f"\n{setting}"
    return tuple(reversed(kept))
