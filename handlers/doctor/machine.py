"""Checks the settings, the data folder, the model and the sandbox."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterator

from bot.domain.errors import ModelError
from bot.domain.settings import SAVED_APP, Settings
from bot.reasoning.model_check import check_model
from handlers.doctor.signs import Health, Sign
from handlers.manifest import address_warnings
from sandbox.isolation import isolation_problem

SHORTEST_TOKEN = 16
LEAST_FREE_MB = 1000
MODEL_SECONDS = 60


def check_settings(settings: Settings) -> Iterator[Sign]:
    yield Sign(Health.OK, "Every value is valid.")
    yield from (Sign(Health.NOTE, warning) for warning in address_warnings(settings.public_url))
    cure = "Set CHRONOS_ADMIN_TOKEN to what `openssl rand -hex 32` prints."
    if settings.has_app and not settings.admin_token:  # Set-up makes one along with the App.
        yield Sign(Health.NOTE, "The pages of cases are closed.", cure)
    elif 0 < len(settings.admin_token) < SHORTEST_TOKEN:
        yield Sign(Health.FAULT, "The token that opens the pages is short enough to guess.", cure)


def check_data_folder(settings: Settings) -> Iterator[Sign]:
    folder, saved = settings.data_dir, settings.data_dir / SAVED_APP
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"x")
    except OSError as error:
        cure = "Set CHRONOS_DATA_DIR to a folder that this user can write to."
        yield Sign(Health.FAULT, f"{folder} cannot be written to: {error.strerror}.", cure)
        return
    free = shutil.disk_usage(folder).free // 10**6
    if free < LEAST_FREE_MB:
        cure = "Make room for a mirror of each repository, or move CHRONOS_DATA_DIR."
        yield Sign(Health.NOTE, f"{folder} has only {free} MB free.", cure)
    else:
        yield Sign(Health.OK, f"{folder} is writable, with {free / 1000:.1f} GB free.")
    if saved.exists() and saved.stat().st_mode & 0o077:
        yield Sign(Health.FAULT, "Other users can read the App's keys.", f"chmod 600 {saved}")


async def check_the_model(settings: Settings) -> Sign:
    if not settings.has_model:
        text = "There is none, so Chronos only diagnoses, runs fixers and finds reverts."
        cure = "For new patches, set OPENAI_API_KEY, ANTHROPIC_API_KEY or OPENAI_BASE_URL."
        return Sign(Health.NOTE, text, cure)
    cure = "Check the model's address (OPENAI_BASE_URL usually ends in /v1), key and CHRONOS_MODEL."
    try:
        async with asyncio.timeout(MODEL_SECONDS):
            check = await check_model(settings)
    except ModelError as error:
        return Sign(Health.FAULT, str(error), "" if " Check " in str(error) else cure)
    except TimeoutError:
        return Sign(Health.FAULT, f"It gave no answer in {MODEL_SECONDS} seconds.", cure)
    return Sign(Health.OK if check.uses_tools else Health.NOTE, check.text)


def check_sandbox(settings: Settings) -> Sign:
    if not (problem := isolation_problem()):
        return Sign(Health.OK, "bubblewrap isolates the tests of `chronos fix`.")
    # A server runs no repository's code, so it needs no sandbox.
    health = Health.NOTE if settings.has_app else Health.FAULT
    return Sign(health, "`chronos fix` would run tests with no isolation.", problem)
