"""Failures that no edit should mend: a command must, or a person."""

import re
from collections.abc import Sequence

_REMEDIES = (
    (r"`npm ci` (?:command )?can only install", "npm install"),
    (
        r"lockfile needs to be updated, but yarn|lockfile would have been modified",
        "yarn install",
    ),
    (r"ERR_PNPM_OUTDATED_LOCKFILE", "pnpm install --no-frozen-lockfile"),
    (r"poetry\.lock (?:was last generated|is not (?:consistent|up to date))", "poetry lock"),
    (r"`uv\.lock` needs to be updated", "uv lock"),
    (r"Pipfile\.lock \(\w++\) is out of date", "pipenv lock"),
    (r"lock file .{0,200}because --(?:locked|frozen)|Cargo\.lock needs", "cargo update -w"),
    (r"missing go\.sum entry|updates to go\.mod needed", "go mod tidy"),
    (r"inconsistent vendoring", "go mod vendor"),
    (r"deployment mode after changing|because frozen mode is set", "bundle install"),
    (r"lock file is not up to date with .{0,30}composer", "composer update --lock"),
    (r"(?m)^Would reformat: |\bunformatted: File would", "ruff format"),
    (r"(?m)^would reformat ", "black ."),
    (r"Imports are incorrectly sorted", "isort ."),
    (r"Code style issues (?:were )?found", "npx prettier --write ."),
    (r"mvn spotless:apply", "mvn spotless:apply"),
    (r"spotlessApply' to fix", "./gradlew spotlessApply"),
    (r"is not `?gofmt`?-ed|not properly formatted \(gofmt\)", "gofmt -w ."),
    (r"code should be clang-formatted", "git clang-format"),
    (r"- files were modified by this hook", "pre-commit run --all-files"),
)
_RUN_THIS = re.compile(
    r"(?i)\b(?:re-?)?run(?:ning)?:? (?:[`'\"](?P<quoted>[\w./][\w ./:=@-]{1,80})[`'\"]"
    r"|(?P<bare>(?:make|yarn|(?:npm|pnpm) run|go|cargo|just) [\w:-]{2,40}))"
)
_REGENERATES = re.compile(r"(?i)gen(?:erat|\b)|format|fmt|prettier|tidy|\block\b|docs|schema")
_STALE = re.compile(
    r"(?i)out[ -]of[ -](?:date|sync)|up[ -]to[ -]date|stale|commit|to fix|forg[eo]t"
)

_SECRET = r"[\w-]{0,40}(?:token|secret|api[_-]?key|password|credentials?|private[_-]key)\b"
_UNPATCHABLE = (
    (
        r"account payments have failed|spending limit needs|locked due to a billing"
        r"|Actions budget is preventing|storage quota has been hit",
        "GitHub refused the job over billing. An owner must check the account's billing settings.",
    ),
    (
        r"no runner matching|job was not acquired by runner|while awaiting a runner"
        r"|waiting for a runner to pick",
        "No runner took the job. A maintainer must check the runners and their labels.",
    ),
    (
        rf"input required and not supplied: {_SECRET}|username and password required"
        rf"|(?-i:\b[A-Z_]{{1,40}}(?:TOKEN|SECRET|API_KEY|PASSWORD))\W{{0,2}} "
        r"(?:environment variable |secret )?(?:is )?(?:not set|missing|empty|required)"
        r"|secret \w++ is required, but not provided|unable to locate credentials"
        r"|credentials could not be loaded|ENEEDAUTH|token required because branch",
        "A secret is missing. A maintainer must add it, or run the job where it is available.",
    ),
    (
        r"resource not accessible by integration",
        "The job's token lacks a permission. A maintainer must grant it in the workflow.",
    ),
)
# Checks on a pull request's paperwork, each as (its name, its words, what to do).
_PAPERWORK = (
    (
        r"\bdco\b|(?<!-)\bsign(?:ed)?[ -]?off\b",
        r"(?:missing|no|lacks?|expected) .{0,20}signed-off-by|sign-off is missing"
        r"|not signed off",
        "A commit lacks a sign-off. Its author must run `git rebase --signoff` and push again.",
    ),
    (
        r"\b(?:easy)?cla(?:ssistant)?\b|licen[cs]e agreement",
        r"contributor licen[cs]e agreement\b|(?:sign|signed) (?:the|our) CLA\b",
        "The licence agreement is not signed. The author must sign it.",
    ),
    (
        r"\b(?:pr|pull request)[ _-]title|semantic[ _-](?:pr|pull)\b",
        r"(?:in|invalid) (?:pull request|PR) title"
        r"|(?:pull request|PR) title (?:does|must|should)",
        "The pull request's title breaks the project's rules. Its author must edit it.",
    ),
    (
        r"(?<!pre-)commit[ _-]?(?:lint|messages?|msg)|conventional[ _-]commits?|gitlint"
        r"|lint[ _-]commits?",
        r"(?m)\S \[(?:subject|type|header|body|scope)-[a-z-]++\]$"
        r"|commit messages? (?:does|must|should)",
        "A commit message breaks the project's rules. Its author must reword it and push again.",
    ),
)

_PULL = r"(?:pull[ -]request|(?-i:\bPR))(?:'s|s)?\b"
_DEMAND = (
    r"\b(?:must|should|needs?|requires?|required|missing|lacks?|no|not|empty|without|please|add)\b"
)


def _about(thing: str) -> str:
    """A line that names the pull request and this part of it, and asks for something."""
    return rf"^(?=.*{_PULL})(?=.*\b(?:{thing})\b)(?=.*{_DEMAND})"


# Code has labels and descriptions too, so these need the pull request's name, or a known action's
# words, in the error itself.
_PULL_REQUEST_RULES = (
    (
        r"\b(?:pr|pull[ _-]request|required?|enforce)[ _-]labels?\b",
        _about("labels?|labell?ed") + r"|^\W*+label error\. |one of (?:these|the following) labels"
        r"|\blabel\b.{0,30}do[ -]not[ -]merge|do[ -]not[ -]merge\W{1,3}label",
        "The pull request's labels break the project's rules. A maintainer must change them.",
    ),
    (
        r"\blinked[ _-]issues?\b",
        _about("(?:link(?:ed|s)?|references?|closes?) .{0,30}(?:issue|ticket)s?")
        + r"|\bno linked issues?\b",
        "The pull request is not linked to an issue. Its author must link one.",
    ),
    (
        r"\b(?:pr|pull[ _-]request)[ _-](?:description|body|template|checklist)\b",
        _about("description|body|template|checklist|checkbox(?:es)?"),
        "The pull request's description breaks the project's rules. Its author must edit it.",
    ),
    (
        r"^wip$|\b(?:pr|require)[ _-](?:milestone|approvals?)\b",
        _about(
            "title|milestone|assignees?|approvals?|approving|branch name|draft|work in progress"
        ),
        "The pull request does not yet meet the project's rules. A person must see to what the "
        "check asks for.",
    ),
)
_ASKS_FOR_A_FILE = re.compile(r"(?i)change ?(?:log|set)|news (?:fragment|entry|file)")
_TOOLING = re.compile(r"(?:^|/)(?:\.\w++|_actions|ci|scripts?|tools|hack)(?:/|$)|(?i:dangerfile)")
_FROM_A_PROGRAM = re.compile(r"(?i)assert|\bexpected\b.*\b(?:got|but|to)\b|Traceback|(?m:^\s++at )")


def remedy(excerpt: str) -> str:
    """A known tool's command, or the one that the project's own check asks for."""
    for pattern, command in _REMEDIES:
        if re.search(pattern, excerpt):
            return command
    for match in _RUN_THIS.finditer(excerpt):
        command = match["quoted"] or match["bare"]
        around = excerpt[max(0, match.start() - 200) : match.end() + 100]
        if _REGENERATES.search(command) and _STALE.search(around):
            return command
    return ""


def blocked(cause: str) -> str:
    """Why the CI could not do the job at all, and who can change that."""
    return next((reason for pattern, reason in _UNPATCHABLE if re.search(pattern, cause, re.I)), "")


def paperwork(excerpt: str, name: str, cause: str, places: Sequence[str]) -> str:
    """What a person must do, where the check is about the commits or the pull request.

    `places` are the files that the failure points at.
    """
    if not all(map(_TOOLING.search, places)):
        excerpt = cause = ""  # The words are the program's own, so only the check's name can tell.
    by_name = (reason for pattern, _, reason in _PAPERWORK if re.search(pattern, name, re.I))
    by_words = (reason for _, pattern, reason in _PAPERWORK if re.search(pattern, excerpt, re.I))
    return next(by_name, "") or next(by_words, "") or _pull_request_rule(name, cause)


def _pull_request_rule(name: str, cause: str) -> str:
    # A check that takes either a label or a changelog entry can be mended by adding the entry.
    if _ASKS_FOR_A_FILE.search(cause) or _FROM_A_PROGRAM.search(cause):
        return ""
    rules, flags = _PULL_REQUEST_RULES, re.I | re.M
    by_words = (reason for _, pattern, reason in rules if re.search(pattern, cause, flags))
    by_name = (reason for pattern, _, reason in rules if re.search(pattern, name, flags))
    return next(by_words, "") or next(by_name, "")
