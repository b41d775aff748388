"""Chronos's commands as the operator can paste them. `script/server` puts nothing on the PATH."""

import os
import shlex
import sys
from pathlib import Path


def chronos_command(*arguments: str) -> str:
    """It runs this installation, on this server's `.env` and data folder, from any folder."""
    program = Path(sys.executable).with_name("chronos")
    words = shlex.join([str(program) if program.exists() else "chronos", *arguments])
    if folder := os.environ.get("CHRONOS_DATA_DIR"):
        words = f"CHRONOS_DATA_DIR={shlex.quote(str(Path(folder).expanduser().resolve()))} {words}"
    return f"cd {shlex.quote(str(Path.cwd()))} && {words}" if Path(".env").exists() else words
