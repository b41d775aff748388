"""The App, its installations, and the people and repositories that they see."""

import secrets

from tests.standin import payloads
from tests.standin.rest.routing import ANYONE, APP, Api
from tests.standin.state import Refusal, by_id, found, iso

api = Api()


@api("GET /app", APP, "Integration")
def get_app(call):
    return payloads.app(call.github)


@api("GET /app/hook/config", APP, "WebhookConfig")
def get_hook(call):
    return {"url": call.github.webhook_url or "", "content_type": "json", "secret": "********"}


@api("POST /app-manifests/{code}/conversions", ANYONE, "AppManifestsCodeConversionsPostResponse201")
def convert_manifest(call):
    """The manifest's hook address is kept but never called: deliveries go to `webhook_url`."""
    github = call.github
    manifest = found(github.manifest_codes.pop(call["code"], None))
    github.manifest = {"default_permissions": {}, "default_events": []} | manifest
    return payloads.app(github) | {
        "client_id": github.client_id,
        "client_secret": secrets.token_hex(20),
        "pem": github.private_key,
        "webhook_secret": github.webhook_secret if "hook_attributes" in manifest else None,
    }


@api("GET /app/installations", APP, "Installation")
def list_installations(call):
    return [payloads.installation(each) for each in call.github.installations]


@api("GET /app/installations/{installation_id}", APP, "Installation")
def get_installation(call):
    return payloads.installation(by_id(call.github.installations, call["installation_id"]))


@api("GET R/installation", APP, "Installation")
def get_repo_installation(call):
    return payloads.installation(found(call.repo.installation))


@api("POST /app/installations/{installation_id}/access_tokens", APP, "InstallationToken")
def mint_token(call):
    installation = by_id(call.github.installations, call["installation_id"])
    wanted = {*call.body.get("repository_ids", ()), *call.body.get("repositories", ())}
    only = [repo for repo in installation.repos if {repo.id, repo.name} & wanted]
    if len(only) < len(wanted):
        raise Refusal(422, "There is at least one repository that is not accessible.")
    token = installation.mint(call.body.get("permissions"), only)
    return {
        "token": token.text,
        "expires_at": iso(token.expires_at),
        "permissions": token.permissions,
        "repository_selection": "selected",
    }


@api("GET /installation/repositories", "metadata:read", "Repository", under="repositories")
def list_repositories(call):
    repos = call.token.installation.repos
    return [payloads.repository(repo) for repo in repos if call.token.reaches(repo)]


@api("GET /users/{username}", "metadata:read", "PublicUser")
def get_user(call):
    return payloads.user(call["username"])


@api("GET R", "metadata:read", "FullRepository")
def get_repository(call):
    return payloads.repository(call.repo)


@api(
    "GET R/collaborators/{username}/permission", "metadata:read", "RepositoryCollaboratorPermission"
)
def get_permission(call):
    login = call["username"]
    role = "none" if login.endswith("[bot]") else call.repo.permission(login)
    permission = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": permission, "role_name": role, "user": payloads.user(login)}
