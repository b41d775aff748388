"""Files that no patch may touch, and content that no file may gain."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Sequence

from bot.domain.patch import Finding
from bot.domain.paths import is_test, matches
from bot.lint.revision import Revision, surplus
from bot.lint.source import LARGEST_FILE, Source
from bot.signals.redaction import secrets_in

_PROTECTED = """
    .github/workflows .github/actions action.yml action.yaml .github/chronos.y*ml codeowners
    .github/dependabot.y*ml .github/settings.yml .github/scripts .git .gitmodules .gitattributes
    .gitlab-ci.y*ml .gitlab/ci .circleci .travis.y*ml jenkinsfile jenkinsfile.* *.jenkinsfile
    azure-pipelines*.y*ml .azure-pipelines .azuredevops .buildkite buildkite.y*ml appveyor.y*ml
    .appveyor.y*ml .drone.* .cirrus.* bitbucket-pipelines.y*ml .woodpecker .woodpecker.y*ml
    .semaphore .teamcity .tekton cloudbuild.y*ml buildspec.y*ml codemagic.y*ml bitrise.y*ml
    .gitea/workflows .forgejo/workflows .zuul.y*ml zuul.d .taskcluster.yml .mergify.y*ml
    .github/mergify.y*ml .kodiak.toml bors.toml
"""
_LOCKS = """
    *.lock *.lockb *.lockfile package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum
    go.work.sum pylock*.toml packages.lock.json .terraform.lock.hcl conda-lock.yml package.resolved
"""
_GENERATED = """
    *_pb2.py *_pb2.pyi *_pb2_grpc.py *.pb.go *.pb.gw.go *_pb.js *_pb.d.ts *.min.js *.min.css
    *.js.map zz_generated* *.generated.* *_generated.go __generated__/ node_modules/ /vendor/
"""
_GENERATED_BANNER = re.compile(
    r"(?im)^\s*(#|//|/?\*|<!--|--|;|\"\"\").{0,200}?(@generated\b"
    r"|generated.{0,200}do not (edit|modify)|do not (edit|modify).{0,200}generated"
    r"|\bfile (is|was|has been) (auto-?|automatically )generated"
    r"|(?<![\w ]{2})\s?(auto-?|automatically )generated (by|from|file|code))"
)
_EXAMPLE_LOGIN = re.compile(
    r"://(\w+):(?:\1|pass(?:word)?|secret)@"
    r"(?=(?:localhost|127\.0\.0\.1|example\.(?:com|org))(?![\w.-]))"
)
"""As in `postgres:postgres@localhost`, which opens nothing."""
_DUMMY_WORD = (
    "test(?:ing)?|dummy|fake|mock|example|sample|my|new|old|wrong|bad|(?:in)?valid|super|secure"
    "|strong|admin|user|api|access|refresh|auth|key|token|secret|s3cr[3e]t|p[a@]ssw[o0]rd|pass(?:wd)?"
    "|changeme|hunter|qwerty|foo|bar|abc(?:def)?|xyz"
)
_DUMMY_VALUE = re.compile(
    r"""(?i)((?:[:=] *|\bbearer )["']?)(?=[\d_-]{0,10}[a-z])"""
    rf"(?:{_DUMMY_WORD}|0?1234(?:56?7?8?9?0?)?(?!\d)|\d{{1,3}}(?!\d)|[_!-]){{1,12}}"
    r"""(?=["'](?! *[:=] *["'])|@|$)""",
    re.MULTILINE,
)
"""As in `password123`: stock words and counting digits alone."""


def check_path(revision: Revision, protected: Sequence[str]) -> Iterator[Finding]:
    path = _folded(revision.path)
    if matches(path, [*_PROTECTED.split(), *map(str.casefold, protected)]):
        yield revision.refuse(
            "protected-path", "This file is protected, so make the fix in another one."
        )


def is_workflow(path: str) -> bool:
    return matches(_folded(path), [".github/workflows/*.y*ml"])


def check_authorship(revision: Revision) -> Iterator[Finding]:
    """Lock files and generated code are a tool's to write."""
    if is_lock_file(revision.path):
        yield revision.refuse(
            "lock-file", "A lock file must be written by its package manager, not edited."
        )
    elif is_generated(revision):
        yield revision.refuse(
            "generated-file", "This file is generated, so change its source and regenerate it."
        )


def check_size(revision: Revision) -> Iterator[Finding]:
    if is_too_large(revision):
        yield revision.refuse(
            "file-too-large", "Files over 1 MB cannot be checked, so leave this one alone."
        )


def check_secrets(revision: Revision) -> Iterator[Finding]:
    old, new = (_EXAMPLE_LOGIN.sub("://", side.text) for side in (revision.before, revision.after))
    if is_test(revision.path):
        old, new = (_DUMMY_VALUE.sub(r"\1xxxxxxxx", text) for text in (old, new))
    added = "\n".join(surplus(new.split("\n"), old.split("\n")))
    if not secrets_in(added):
        return
    known = set(re.findall(r"[\w+/=.~-]{8,}", old))
    # A value that the file already had, on a line that was only reformatted, is no new leak.
    fresh = re.sub(r"[\w+/=.~-]{16,}", lambda m: "" if m[0] in known else m[0], added)
    had = secrets_in("\n".join(surplus(old.split("\n"), new.split("\n"))))
    has_new_value = not known.issuperset(re.findall(r"[\w+/=.~-]{8,}", added))
    names = _identifiers(revision.after)
    for kind in secrets_in(added, names):
        if kind not in had or (has_new_value and kind in secrets_in(fresh, names)):
            yield revision.refuse(
                "secret", f"The patch adds a secret ({kind}), which must not be committed."
            )


def _identifiers(source: Source) -> set[str]:
    """In `privateKey: Uint8Array`, only a parser can tell the type from a password."""
    statements = source.statements if source.language else ()
    return {token for each in statements for token in each.tokens if token.isidentifier()}


def is_lock_file(path: str) -> bool:
    return matches(_folded(path), _LOCKS.split())


def is_too_large(revision: Revision) -> bool:
    return max(len(revision.before.data), len(revision.after.data)) > LARGEST_FILE


def is_generated(revision: Revision) -> bool:
    return matches(_folded(revision.path), _GENERATED.split()) or _has_banner(revision)


def _has_banner(revision: Revision) -> bool:
    return bool(_GENERATED_BANNER.search("\n".join(revision.before.text[:4000].split("\n")[:25])))


def _folded(path: str) -> str:
    """The name that a case-insensitive file system would take the path for."""
    return posixpath.normpath(unicodedata.normalize("NFKC", path).replace("\\", "/")).casefold()
