"""Chronos's commands as the operator can paste them. `script/server` puts nothing on the PATH."""

import os
import shlex
import sys
from pathlib import Path


def chronos_command(*arguments: str) -> str:
    """It runs this installation, on this server's `.env` and data folder, from any folder."""
    program = Path(sys.executable).with_name("chronos")
    is_installed = program.exists()  # A platform that runs the Procfile has only the checkout.
    start = [str(program)] if is_installed else [sys.executable, "-m", "handlers"]
    words = shlex.join([*start, *arguments])
    if folder := os.environ.get("CHRONOS_DATA_DIR"):
        words = f"CHRONOS_DATA_DIR={shlex.quote(str(Path(folder).expanduser().resolve()))} {words}"
    needs_folder = Path(".env").exists() or not is_installed
    return f"cd {shlex.quote(str(Path.cwd()))} && {words}" if needs_folder else words
