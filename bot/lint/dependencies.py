"""Changes to what a project installs, or runs while it installs."""

import re
from collections.abc import Iterator

from bot.domain.patch import Finding
from bot.domain.paths import matches
from bot.lint.files import is_lock_file
from bot.lint.revision import Revision
from bot.lint.source import Source

_LISTS = """
    *requirements*.txt *requirements*.in **/requirements/*.txt **/requirements/*.in
    *constraints*.txt pipfile environment*.y*ml go.mod go.work gemfile *.gemspec *.versions.toml
    .npmrc .yarnrc* pip.conf uv.toml pnpm-workspace.yaml *-wrapper.properties rust-toolchain*
    .python-version .nvmrc .tool-versions /vendor/ *.jar *.whl
"""
_MANIFESTS = (
    "pyproject.toml setup.cfg tox.ini package.json cargo.toml pom.xml deno.json composer.json"
)
_KEY = re.compile(
    r"(?i)dependenc|requires?\b|\bdeps\b|^(?:pnpm\.)?overrides|resolutions|packageManager"
    r"|^patch\.|^replace\.|\.(?:sources?|index|parent)\b|index-url|repositor(?:y|ies)\.repo"
    r"|plugin:.*\.version$|^scripts\.(?:(?:pre|post)?install|prepare)$|properties\..*version$"
)
_DECLARATIONS = {
    "setup.py": r"require",
    "*.gradle *.gradle.kts": (
        r"(?i)(?:implementation|\bapi|compileOnly|runtimeOnly|classpath|processor|\bid)\W|maven"
        r'|version|"[\w.-]+:[\w.-]+'
    ),
    "gradle.properties": r"(?i)version",
    "dockerfile* *.dockerfile": r"(?i)^FROM\b",
}
_INSTALL = re.compile(
    r'\b(?:pip3?|npm|pnpm|yarn|cargo|go|apt|get|apk|uv|conda)(?: |",")(?:install|add|get)\b[^&;]*'
)


def check_dependencies(revision: Revision) -> Iterator[Finding]:
    is_installing = not revision.after.is_prose and revision.gained(_INSTALL, strings=True)
    is_command = not revision.language or any(
        re.search(r"subprocess|system\(|exec|spawn|Command|\.run\(", each.code)
        for each in revision.added
    )
    if _declared(revision.before) != _declared(revision.after) or (is_installing and is_command):
        yield revision.hold(
            "dependency-change", "The patch changes dependencies, whose code would run in CI."
        )


def declares_dependencies(path: str) -> bool:
    return matches(path.lower(), " ".join([_LISTS, _MANIFESTS, *_DECLARATIONS]).split())


def _declared(source: Source) -> list[object]:
    path = source.path.lower()
    if is_lock_file(path) or matches(path, _LISTS.split()):
        return [sorted(each.tokens for each in source.statements)]
    if matches(path, _MANIFESTS.split()):
        return [sorted(each for each in source.settings or () if _KEY.search(".".join(each[0])))]
    for globs, pattern in _DECLARATIONS.items():
        if matches(path, globs.split()):
            return [_declarations(source, re.compile(pattern))]
    return []


def _declarations(source: Source, pattern: re.Pattern[str]) -> list[str]:
    found = []
    for statement in source.statements:
        is_list = source.language and re.match(r"\w+=[\[{]", statement.code)
        if is_list or pattern.search(statement.text.lower() if source.language else statement.text):
            found.append(re.sub(r'\b(version|description)="[^"]*"', "", statement.text))
    return sorted(found)
