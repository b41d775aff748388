"""Creates Chronos's labels in a new repository, within GitHub's limit of 500 writes an hour."""

from bot.domain.notice import Notice
from bot.domain.subject import ESCALATION_LABEL, LABEL
from bot.github.client import tolerating
from bot.repo_access import RepoAccess

LABELS = {
    LABEL: ("5319e7", "Chronos reproduces and fixes this"),
    ESCALATION_LABEL: ("d93f0b", "Chronos has stopped, and has a question"),
}
AT_ONCE = 10
SECONDS_APART = 60
"""After the first repositories of an installation, each waits this long for its turn."""
DUE = "labels-due"


async def on_installed(access: RepoAccess, _: Notice) -> None:
    await access.set_note(DUE, "yes")
    await create_if_due(access)


async def create_if_due(access: RepoAccess) -> None:
    """Each scan calls this, until it is the repository's turn."""
    store, installation = access.store, access.repo.installation
    if await access.note(DUE) and await store.labelling_turn(installation, AT_ONCE, SECONDS_APART):
        for name, (color, description) in LABELS.items():
            with tolerating(403, 404, 410):  # A scan must go on where labels cannot be made.
                await access.github.create_label(name, color, description)
        await store.delete_note(access.repo.id, DUE)
