"""Checks repositories' `.github/chronos.yml` for mistakes, and for names that match nothing."""

import asyncio
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.ci.jobs import name_of
from bot.domain.errors import Retryable
from bot.domain.paths import matches
from bot.domain.policy import CONFIG_PATH, Policy
from bot.domain.subject import Repo
from bot.fixers.files import Files
from bot.fixers.jobs import Job, ci_jobs
from bot.github import App, Client, Refused
from bot.signals.config import ConfigError
from bot.signals.config_file import read_policy
from bot.signals.redaction import redact
from handlers.doctor.signs import Health, Sign
from sandbox import remote
from sandbox.repository import GitError, Repository

MOST_REPOS = 10
MOST_COMMITS = 5
"""Commits whose checks are listed. Some checks appear only on pull requests."""


async def check_repositories(app: App, pushes: dict[Repo, float]) -> list[Sign]:
    """Of those pushed to last, since that is where the file has just been edited."""
    chosen = sorted(pushes, key=pushes.__getitem__, reverse=True)[:MOST_REPOS]
    if signs := [sign for repo in chosen for sign in await _check(app, repo)]:
        return signs
    which = f", in the {MOST_REPOS} pushed to last" if len(pushes) > MOST_REPOS else ""
    return [Sign(Health.OK, f"Their settings have no mistake{which}.")]


async def _check(app: App, repo: Repo) -> list[Sign]:
    try:
        github = await app.client(repo)
        if not (tip := await github.tip(repo.default_branch)):
            return []
        with TemporaryDirectory(prefix="chronos-") as folder:
            copy = Repository(Path(folder, "copy"))
            await asyncio.to_thread(remote.fetch_files, copy, await github.remote(), tip)
            policy, files = read_policy(copy, tip), Files.of(copy, tip)
            checks = await _recent_checks(github, tip) if policy.ignore_checks else set()
            jobs = list(ci_jobs(files)) if policy.ignore_checks else []
            found = list(unmatched(policy, files.paths, jobs, checks))
    except ConfigError as error:
        cure = f"Correct its `{CONFIG_PATH}`. Until then, Chronos patches nothing there."
        return [Sign(Health.FAULT, f"{repo.full_name}: {error}", cure)]
    except (Refused, Retryable, GitError) as error:
        text = f"The settings of {repo.full_name} could not be read. {redact(str(error))}"
        return [Sign(Health.NOTE, text)]
    cure = f"If it is misspelt, correct it in `{CONFIG_PATH}`."
    return [Sign(Health.NOTE, f"{repo.full_name}: {text}", cure) for text in found]


async def _recent_checks(github: Client, tip: str) -> set[str]:
    runs = await github.latest_runs()
    by_suite, names = {run.check_suite_id: run for run in runs}, set[str]()
    for sha in list(dict.fromkeys([tip, *(run.head_sha for run in runs)]))[:MOST_COMMITS]:
        names |= {name_of(each, by_suite.get(each.suite)) for each in await github.check_runs(sha)}
        names |= {status.context for status in await github.statuses(sha)}
    return names


def unmatched(
    policy: Policy, paths: Collection[str], jobs: Sequence[Job], checks: Collection[str]
) -> Iterator[str]:
    """A sentence for each protected path and each ignored check that has no effect today."""

    def names_a_check(entry: str) -> bool:
        ignores = Policy(ignore_checks=(entry,)).ignores
        names = (*checks, *(job.pattern for job in jobs), *(job.name for job in jobs))
        return any(map(ignores, names))

    def names_a_file(entry: str) -> bool:
        return any(matches(path, [entry]) for path in paths)

    for entry in _idle(policy.protected_paths, names_a_file):
        yield f"`{entry}` in `protected_paths` matches no file. Letter case counts."
    for entry in _idle(policy.ignore_checks, names_a_check):
        yield f"`{entry}` in `ignore_checks` matches no job, and no check of its latest commits."


def _idle(entries: Sequence[str], has_effect: Callable[[str], bool]) -> list[str]:
    """A line such as `My Docs/` is read both whole and in parts, and one reading is enough."""
    words = {
        entry: {word.rstrip("/.*+") for word in re.split(r"[\s,;|]+", entry)} for entry in entries
    }
    used = [words[entry] for entry in words if has_effect(entry)]
    return [e for e, own in words.items() if not any(own <= each or each <= own for each in used)]
