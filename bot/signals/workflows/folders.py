"""The folder in which a job's step ran, as a path in the repository."""

import posixpath
import re
from collections.abc import Collection, Iterator
from itertools import islice, product

from bot.signals.workflows.conditions import EXPRESSION, filled_in
from bot.signals.workflows.jobs import Job, Step, shows_as

_MOST_TRIED = 200


def folder_of(job: Job, step: Step, job_name: str, paths: Collection[str]) -> str:
    """Empty for the root, and where it cannot be told. `paths` are the repository's files."""
    for candidates in (_from_rows(job, step, job_name), _from_name(step, job_name)):
        folders = {_in_checkout(job, each) for each in islice(candidates, _MOST_TRIED)}
        found = [f for f in folders if any(path.startswith(f"{f}/") for path in paths)]
        if len(found) == 1:
            return found[0]
    return ""


def _from_rows(job: Job, step: Step, job_name: str) -> Iterator[str]:
    """A row of the matrix's `include` may hold a folder that the job's name does not show."""
    for row in map(dict, job.matrix_rows):
        name = filled_in(job.name, row)
        if name == job.name:
            fits = next(iter(row.values()), "") in _values_in(job_name)
        else:
            fits = shows_as(name, job_name.rpartition(" / ")[2]) or shows_as(name, job_name)
        if fits:
            yield filled_in(step.folder, row)


def _from_name(step: Step, job_name: str) -> Iterator[str]:
    """GitHub shows a leg's values in its name, so each is tried for each expression."""
    first, *rest = EXPRESSION.split(step.folder)
    for values in product(_values_in(job_name), repeat=len(rest)):
        yield first + "".join(value + text for value, text in zip(values, rest, strict=True))


def _values_in(job_name: str) -> list[str]:
    return re.findall(r"[^\s(),:]+", job_name) or [""]


def _in_checkout(job: Job, folder: str) -> str:
    return posixpath.normpath(folder).removeprefix(f"{posixpath.normpath(job.checkout_path)}/")
