"""A job may check the repository out in a folder, and commands have it at the top."""

import re

from bot.fixers.files import Files

_WORKSPACE = r'("?\$\{?GITHUB_WORKSPACE\}?"?)'
_TAKES_A_FOLDER = r"(?:cd|pushd|-C|--(?:prefix|dir|directory|cwd|project))[ =]+"
_END = r"(?![^\s/\"';&|)])"


def without_checkout_path(script: str, folder: str, top: str, files: Files) -> tuple[str, str]:
    """A step's script and folder, as if the checkout were not in `top`."""
    name = re.escape(top)
    script = re.sub(rf"{_WORKSPACE}/{name}{_END}", r"\1", script)
    if folder:
        return script, f"{folder}/".removeprefix(f"{top}/").rstrip("/")
    # Once the script is inside, the same name may mean a folder of the repository's own.
    entered = re.search(rf"\b(?:cd|pushd) +[\"']?(?:(?:\./)?{name}{_END}|{_WORKSPACE})", script)
    has_a_namesake = any(path.startswith(f"{top}/") for path in files.paths)
    end = entered.end() if entered and has_a_namesake else len(script)
    paths = re.compile(
        rf"(?<![\w-])({_TAKES_A_FOLDER}[\"']?)(?:\./)?{name}{_END}"
        rf"|(?<![^\s=\"'])(?:\./)?{name}(?=/)"
    )
    return paths.sub(r"\1.", script[:end]) + script[end:], folder
