"""Checks the App: its permissions, installations, repositories and webhook."""

from collections.abc import Iterator

from bot.domain.errors import Retryable
from bot.domain.settings import Settings, SettingsError
from bot.domain.subject import Repo
from bot.github import App, Refused
from bot.github.registration import Grant, Registration, read_registration
from handlers.doctor.repositories import check_repositories
from handlers.doctor.signs import Health, Sign
from handlers.manifest import hook_url, manifest

_TEAMS = "members"
"""The one permission that Chronos works without."""
_LEVELS = ("none", "read", "write", "admin")
_REFUSALS = {
    401: "Check that the private key is this App's and not revoked, and this machine's clock.",
    404: "Check APP_ID, and GITHUB_API_URL: for Enterprise Server it is https://HOST/api/v3.",
}


async def check_app(settings: Settings) -> list[Sign]:
    if not settings.has_app:
        cure = (
            "Run `chronos serve` and open the link that it prints, or set APP_ID and PRIVATE_KEY."
        )
        return [Sign(Health.FAULT, "There is none. `fix`, `triage` and `locate` need none.", cure)]
    try:
        registration = await read_registration(settings)
    except SettingsError as error:
        return [Sign(Health.FAULT, str(error), "Generate a key on the App's settings page.")]
    except Refused as refusal:
        return [Sign(Health.FAULT, str(refusal), _REFUSALS.get(refusal.status, _REFUSALS[404]))]
    except Retryable as error:
        cure = f"Check GITHUB_API_URL ({settings.github_api_url}) and the network, or try later."
        return [Sign(Health.FAULT, str(error), cure)]
    is_active = any(not each.suspended_at for each in registration.installations)
    repositories = await _repositories(settings) if is_active else []
    return [*_grants(registration), *repositories, _webhook(settings, registration)]


async def _repositories(settings: Settings) -> list[Sign]:
    try:
        async with App(settings) as app:
            pushes: dict[Repo, float] = {}
            for installation in await app.installations():
                pushes |= await app.pushes(installation)
            their_settings = await check_repositories(app, pushes)
    except (Refused, Retryable) as error:
        cure = "Try later. If it stays so, open the installation's settings on GitHub."
        return [Sign(Health.FAULT, f"Its repositories cannot be listed. {error}", cure)]
    if not pushes:
        cure = "Choose some under Repository access, in the installation's settings."
        return [Sign(Health.FAULT, "It has no repository that is not archived.", cure)]
    watched = f"It watches {len(pushes)} repositor{'y' if len(pushes) == 1 else 'ies'}."
    return [Sign(Health.OK, watched), *their_settings]


def _grants(registration: Registration) -> Iterator[Sign]:
    app = registration.app
    if lacking := _lacking(app):
        cure = "Add that in the App's settings, under Permissions & events."
        yield Sign(Health.FAULT, f"{app.slug} lacks {', '.join(lacking)}.", cure)
    else:
        yield Sign(Health.OK, f"{app.slug} has the permissions and events that it needs.")
    yield from _optional(app.slug, app, "Add it in the App's settings, under Permissions & events.")
    if extra := sorted(app.permissions.keys() - manifest()["default_permissions"].keys()):
        cure = "Remove that in the App's settings, under Permissions & events."
        yield Sign(Health.NOTE, f"It has no use for its access to {', '.join(extra)}.", cure)
    if not registration.installations:
        cure = f"Install it at {app.html_url}/installations/new"
        yield Sign(Health.FAULT, "It is not installed anywhere.", cure)
    for installed in registration.installations:
        where, page = (
            f"The installation on {installed.account or 'an enterprise'}",
            installed.html_url,
        )
        accept = f"An owner must accept the App's new permissions at {page}"
        if installed.suspended_at:
            yield Sign(Health.FAULT, f"{where} is suspended.", f"Unsuspend it at {page}")
        elif lacking := _lacking(installed):
            yield Sign(Health.FAULT, f"{where} lacks {', '.join(lacking)}.", accept)
        else:
            yield Sign(Health.OK, f"{where} has accepted what it needs.")
        if installed.target_type == "Organization" and _TEAMS in app.permissions:
            yield from _optional(where, installed, accept)


def _optional(who: str, grant: Grant, cure: str) -> Iterator[Sign]:
    if _TEAMS not in grant.permissions:
        text = (
            f"{who} lacks the permission `{_TEAMS}: read`, so a team in `notify` or `reviewers` "
            "is not told. People still are."
        )
        yield Sign(Health.NOTE, text, cure)


def _lacking(grant: Grant) -> list[str]:
    needed = manifest()
    permissions = [
        f"the permission `{name}: {level}`"
        for name, level in needed["default_permissions"].items()
        if name != _TEAMS and grant.permissions.get(name) not in _LEVELS[_LEVELS.index(level) :]
    ]
    events = [name for name in needed["default_events"] if name not in grant.events]
    return permissions + [f"the event `{name}`" for name in events]


def _webhook(settings: Settings, registration: Registration) -> Sign:
    wanted = hook_url(settings.public_url)
    polling = f"Chronos polls every {settings.scan_seconds:g} seconds"
    if not wanted:
        cure = "For quicker answers, set CHRONOS_PUBLIC_URL and switch on the App's webhook."
        return Sign(Health.NOTE, f"There is no public address, so {polling}.", cure)
    if registration.hook_url != wanted:
        text = f"GitHub delivers to {registration.hook_url or 'no address'}, not to {wanted}."
        cure = "Set that as the Webhook URL in the App's settings, and tick Active."
        return Sign(Health.FAULT, text, cure)
    if not settings.webhook_secret:
        cure = "Set WEBHOOK_SECRET to the webhook's secret in the App's settings."
        return Sign(Health.FAULT, "With no secret, every delivery is refused.", cure)
    return Sign(Health.OK, f"Its webhook's address is {wanted}.")
