"""Asks for a fixer as the effects do, over files that are held in memory."""

from dataclasses import replace

from bot.fixers.choice import fixer_of_check, fixer_of_steps
from bot.fixers.files import Files
from bot.fixers.jobs import Step
from bot.signals.logs import read_text


def files_of(texts):
    return Files(texts, lambda path: texts[path].encode() if path in texts else None)


def of_step(script, output="", files=None, configured="", folder=""):
    files = files_of(files or {})
    failure = read_text(output, files.paths)
    return fixer_of_steps([Step(script, folder)], failure, output, files, configured)


def of_check(check, step, output, files, configured=None):
    """`step` is the script that the log echoes, or the action that it names."""
    failure = replace(
        read_text(output, files),
        step="Run " + step.partition("\n")[0],
        command="" if "@" in step else step,
    )
    return fixer_of_check(check, failure, output, files_of(files), configured or {})
