"""Reads the commands that tox, nox, or a task runner set up in `pyproject.toml` would run."""

import ast
import configparser
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from bot.fixers.definitions import Definition, given, options
from bot.fixers.files import Files
from bot.fixers.shell import UNKNOWN

_TASK_TABLES = {
    "poe": "poe.tasks",
    "task": "taskipy.tasks",
    "pdm": "pdm.scripts",
    "rye": "rye.scripts",
    "pixi": "pixi.tasks",
}


def of_tox(
    program: str, arguments: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    arguments = [re.sub(r"^-e(?=\w)", "-e=", word) for word in arguments]
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        ini.read_string(files.text(folder, "tox.ini") or files.text(folder, "setup.cfg"))
    toml = _toml(files.text(folder, "tox.toml")) or _at(_pyproject(folder, files), "tox")
    for name in ",".join(given(options(arguments, ("-e",))[0], "-e")).split(","):
        lines = ini.get(f"testenv:{name}", "commands", fallback="").replace("\\\n", " ").split("\n")
        for line in ini.get("testenv", "commands", fallback="").split("\n"):
            factors, colon, command = line.partition(": ")
            lines += [command] if colon and name in factors.split(",") else []
        listed = _at(toml, "env", name).get("commands")
        for words in listed if isinstance(listed, list) else ():
            if isinstance(words, list):
                lines.append(shlex.join(word for word in words if isinstance(word, str)))
        for line in filter(None, lines):
            launcher = f"tox exec -e {shlex.quote(name)} --"
            yield Definition(_substituted(line.lstrip("-! ")), folder, launcher)


def of_nox(
    program: str, arguments: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    selects = ("-s", "-e", "--session", "--sessions")
    flags, words = options(arguments, selects)
    wanted = [*given(flags, *selects), *words]
    try:
        module = ast.parse(files.text(folder, "noxfile.py"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    constants = {
        ast.unparse(node.targets[0]): node.value
        for node in module.body
        if isinstance(node, ast.Assign)
    }
    for function in (node for node in module.body if isinstance(node, ast.FunctionDef)):
        named = re.search(r"name='([\w-]+)'", " ".join(map(ast.unparse, function.decorator_list)))
        name = named[1] if named else function.name
        if name not in wanted:
            continue
        settings = (f"nox -s {name} --install-only", f". .nox/{name}*/bin/activate")
        for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
            if isinstance(call.func, ast.Attribute) and call.func.attr == "run":
                words = [word for node in call.args for word in _strings(node, constants)]
                yield Definition(shlex.join(words), folder, settings=settings)


def of_pyproject(
    program: str, arguments: Sequence[str], folder: str, files: Files
) -> Iterator[Definition]:
    words = options(arguments, ("-e", "--env"))[1]
    name = "".join(words[1:2] if words[:1] == ["run"] else words[:1])
    tools, launcher = _pyproject(folder, files), ""
    if program == "hatch":
        environment, colon, name = name.rpartition(":")
        tasks = _at(tools, "hatch", "envs", environment or "default", "scripts")
        launcher = f"hatch {f'-e {shlex.quote(environment)} ' if colon else ''}run"
    else:
        tasks = _at(tools, *_TASK_TABLES[program].split("."))
        launcher = f"{program} run" if program in ("pdm", "rye", "pixi") else ""
    for script in _task(tasks.get(name), tasks, depth=0):
        yield Definition(_substituted(script), folder, launcher)


def _task(task: object, tasks: dict[str, Any], depth: int) -> Iterator[str]:
    if depth > 4:
        return
    if isinstance(task, str) and depth and task in tasks and tasks[task] != task:
        yield from _task(tasks[task], tasks, depth + 1)
    elif isinstance(task, str):
        yield task
    elif isinstance(task, list):
        yield from (script for part in task[:20] for script in _task(part, tasks, depth + 1))
    elif isinstance(task, dict):
        if isinstance(command := task.get("cmd"), list):
            yield shlex.join(map(str, command))
            return
        parts = (task.get(key) for key in ("cmd", "shell", "ref", "sequence", "composite", "chain"))
        yield from _task(next(filter(None, parts), None), tasks, depth + 1)


def _substituted(line: str) -> str:
    """Fills in what tox and Hatch write in braces."""
    line = re.sub(r"\{(toxinidir|tox_root|root)\}", ".", line)
    line = re.sub(r"\{(envpython|env_python)\}", "python", line)
    line = re.sub(r"\{(?:pos)?args(?::([^{}]*))?\}", lambda found: found[1] or "", line)
    return re.sub(r"(?<!\$)\{[^{}]+\}", UNKNOWN, line)


def _strings(node: ast.expr, constants: dict[str, ast.expr]) -> list[str]:
    node = node.value if isinstance(node, ast.Starred) else node
    if ast.unparse(node).endswith(".posargs"):
        return []
    with suppress(ValueError, TypeError):
        found = ast.literal_eval(constants.get(ast.unparse(node), node))
        return [found] if isinstance(found, str) else list(map(str, found))
    return [UNKNOWN]


def _pyproject(folder: str, files: Files) -> dict[str, Any]:
    return _at(_toml(files.text(folder, "pyproject.toml")), "tool")


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def _at(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        found = table.get(key)
        table = found if isinstance(found, dict) else {}
    return table
