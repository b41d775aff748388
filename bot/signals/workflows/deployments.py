"""Recognises the jobs and steps of a workflow that deploy or publish."""

import re

_FLAGS = r"(?:\s+-\S+(?:\s+[^\s-]\S*)?){0,6}"
_COMMANDS = re.compile(
    r"(?<![\w-])(?:"
    + "|".join(
        rf"(?:{tools}){_FLAGS}\s+(?:{verbs})(?![\w-])"
        for tools, verbs in {
            "npm|pnpm|yarn|yarn npm|bun|deno|jsr|lerna|changeset|vsce|ovsx": "publish",
            "cargo|poetry|uv|hatch|flit|pdm|maturin|pub|wrangler": "publish",
            "twine|maturin|anaconda|cabal": "upload",
            "docker|podman|buildah|compose|docker-compose|docker image|docker manifest": "push",
            "gem|nuget|helm|trunk|cf|git": "push",
            "kubectl|oc": "apply|create|delete|patch|replace|rollout|scale|set",
            "helm|helmfile": "install|upgrade|uninstall|rollback|apply|sync",
            "terraform|tofu|terragrunt|run-all|pulumi|cdk": "apply|destroy|up",
            "gh release": "create|upload|edit",
            "aws s3|gsutil|gcloud storage": "sync|rsync|rm",
            "aws ecs|aws lambda": r"update-\S+",
            "goreleaser|rake|cargo": "release",
            "mkdocs": "gh-deploy",
            "mix": r"hex\.publish",
        }.items()
    )
    + r"|semantic-release|ansible-playbook|ghp-import|release:perform"
    + r"|(?:npm|pnpm|yarn|bun)(?: run)? release(?![\w:-])"
    + r"|(?:vercel|netlify)\b.{0,200}--prod|buildx\b.{0,500}--push"
    + r"|aws s3 cp(?: -\S+)* (?!s3:)\S+ s3:"
    + r"|gradlew? .{0,200}\bpublish(?!ToMavenLocal)"
    + r")"
    # `fly deploy`, `make publish`, `./scripts/deploy.sh`; not `--deploy` or `pytest deploy/`.
    + r"|(?:^|\s|\./|bin/|scripts?/)(?<!dotnet )(?<!cd )"
    + r"(?:deploy|publish)(?:[-_:][\w:-]*)?(?:\s|;|$)"
    + r"|(?:^|[\s/])(?:deploy|publish)[\w-]*\.(?:sh|py|[mc]?js|ts|rb|ps1)\b"
)
_HARMLESS_LINE = re.compile(r"^\s*(#|(echo|printf)\b[^|&;]*$)|--dry-?run(?!=false)|--snapshot")
_ACTIONS = re.compile(
    r"deploy|publish|release(?!-downloader|-drafter)|gh-pages|github-pages|wrangler-action|vercel|netlify"
    r"|changesets/action|pulumi/actions|ssh-action|scp-action|s3-sync|terraform-apply",
    re.IGNORECASE,
)
_NAMES = re.compile(r"(?<![a-z])(deploy(ment)?|publish)(?![a-z])|^release$", re.IGNORECASE)
# "Publish test results", "check-deploy-config" and a release's labeller ship nothing.
_HARMLESS_NAME = re.compile(
    r"(?<![a-z])(tests?|results?|reports?|coverage|check|lint|validate|verify|dry|setup"
    r"|(?:auto)?label(?:s|l?er)?)(?![a-z])",
    re.IGNORECASE,
)


def command_deploys(script: str) -> bool:
    lines = script.replace("\\\n", " ").splitlines()
    return any(_COMMANDS.search(line) for line in lines if not _HARMLESS_LINE.search(line))


def action_deploys(uses: str) -> bool:
    """For an action or another repository's workflow, of which only the name is known."""
    name = uses.partition("@")[0]
    return bool(_ACTIONS.search(name)) and not _HARMLESS_NAME.search(name)


def name_deploys(job_name: str) -> bool:
    return bool(_NAMES.search(job_name)) and not _HARMLESS_NAME.search(job_name)
