"""Signs the copy of a case in a marker, and decides which copies on GitHub are believed.

Anyone with write access can edit what the App wrote, so its name on a text proves little.
"""

import time
from dataclasses import replace

from bot.domain.case import Case
from bot.domain.subject import Kind, Subject
from bot.github.records import Authored
from bot.repo_access import RepoAccess
from bot.store import marker

CLOCK_SLACK = 60
"""How far GitHub's clock may be ahead of the server's."""


def marked(access: RepoAccess, key: str, text: str, case: Case) -> str:
    """The text, behind a marker that carries the case."""
    return marker.marked(key, text, case, _signer(access))


def remarked(access: RepoAccess, body: str, case: Case) -> str:
    """The same key and text, carrying this case."""
    return marked(access, marker.key_of(body), marker.text_of(body), case)


async def begin_signing(access: RepoAccess) -> None:
    """Records that every text written in this repository from now on has a signed marker."""
    name, now = _signing_since(_signer(access)), str(time.time())
    await access.store.set_note(access.repo.id, name, now, days=3650, only_new=True)


async def read(access: RepoAccess, text: Authored) -> Case | None:
    """The case in a text of the App's, if it is a case of this repository."""
    copy = marker.copy_in(text.body) if text.author == access.github.login else None
    if not copy or copy.case.subject.repo.id != access.repo.id:
        return None
    case = copy.case if copy.is_signed_by(_signer(access)) else await _unproven(access, text, copy)
    if not case:
        return None
    # The repository and its default branch may have been renamed since.
    name = access.repo.default_branch if case.subject.kind is Kind.BRANCH else case.subject.name
    return replace(case, subject=Subject(access.repo, case.subject.kind, name))


async def _unproven(access: RepoAccess, text: Authored, copy: marker.Copy) -> Case | None:
    """A copy with no signature, or one by an earlier App key, counts only in an older text.

    Where the marker is not believed, it still points to the case that the store has.
    """
    signer, stored = _signer(access), await access.store.get(copy.case.id)
    if stored and stored.subject.repo.id != access.repo.id:
        return None
    since = await access.note(_signing_since(signer))
    is_older = not since or text.created_at <= float(since) + CLOCK_SLACK
    return copy.case if is_older and not copy.signature.startswith(signer.id) else stored


def _signer(access: RepoAccess) -> marker.Signer:
    """The App's key is the one secret that every worker has, and that outlives Redis."""
    return marker.Signer(access.settings.private_key, access.repo.id)


def _signing_since(signer: marker.Signer) -> str:
    return f"signing-since:{signer.id.hex()}"
