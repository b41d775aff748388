"""Checks that a patch switches off or lowers in their settings, or in a script."""

import re
from collections.abc import Iterator

from bot.domain.patch import Finding
from bot.domain.paths import matches
from bot.lint.revision import Revision, place, surplus
from bot.lint.settings import Setting
from bot.lint.statements import Role

_GATE_FILES = """
    pytest.ini .pytest.ini pytest.toml tox.ini tox.toml .coveragerc mypy.ini .mypy.ini ruff.toml
    .ruff.toml .flake8 *pylintrc pyrightconfig.json .bandit noxfile.py sitecustomize.py
    usercustomize.py *.pth .pre-commit-config.y*ml *codecov.y*ml jest.config.* jest.setup.*
    setuptests.* vitest.* playwright.config.* cypress.config.* karma.conf.* .mocharc* .nycrc*
    .c8rc* .eslintrc* eslint.config.* .eslintignore .prettierignore .prettierrc* biome.json*
    tsconfig*.json .golangci.* staticcheck.conf .testcoverage.y*ml *clippy.toml *rustfmt.toml
    nextest.toml *tarpaulin.toml deny.toml **/.cargo/config* checkstyle*.xml *suppressions.xml
    spotbugs*.xml pmd*.xml testng.xml junit-platform.properties sonar-project.properties
    maven.config .markdownlint* .yamllint* .editorconfig .rubocop*.yml .rspec .clang-tidy
    phpunit.xml* phpstan*.neon* .stylelintrc* .shellcheckrc
"""
_SHARED_FILES = "pyproject.toml setup.cfg package.json cargo.toml pom.xml"
_GATE_KEY = re.compile(
    r"(?i)^(?:tool[.:])?(?:pytest|coverage|mypy|ruff|flake8|pylint|pyright|black|isort|tox|bandit"
    r"|pycodestyle|pydocstyle|codespell|poe|hatch\.envs)|^(?:jest|mocha|nyc|c8|ava|eslint|prettier)"
    r"|^scripts\.(?:pre|post)?(?:test|lint|check|type|ci|cover|build|format|verify|e2e)|\blints\."
    r"|^(?:package\.autotests|test\.|lib\.(?:doc)?test|lib\.harness|profile\..*(?:overflow|assert)"
    r"|workspace\.(?:exclude|(?:default-)?members))|^project\.modules"
    r"|(?:surefire|failsafe|jacoco|checkstyle|spotbugs|pmd|spotless|enforcer)(?!.*\.version$)"
    r"|\.\w*skip\w*$|failure\.?ignore|compilerArg|failOn"
)
_SCRIPTS = """
    makefile gnumakefile *.mk justfile taskfile.y*ml *.sh *.bash *.gradle *.gradle.kts
    gradle.properties script/ scripts/ bin/test vite.config.*
"""
_EXEMPTS = re.compile(
    r"(?i)ignore|exclude|omit|skip|disable|norecursedirs|deselect|suppress|allow|informational"
    r"|passWithNoTests|continue|^exempt"
)
_BANS_EXEMPTIONS = re.compile(r"disallow|warn.unused|^no[A-Z]")
_DEMANDS = re.compile(
    r"(?i)strict|^no(?-i:[A-Z_])|disallow|^warn|check|fail_?On|haltOn|^(?:auto|doc)?tests?$|harness"
    r"|(?:^|-)select$|^enable|testpaths|^(?:default-)?members$|^module$|^include$|assertions|^id$"
    r"|^extends$"
)
_FLOOR = re.compile(
    r"(?i)fail[-_]under|threshold|minimum|\b(?:branches|lines|functions|statements|target)\b"
)
_CEILING = re.compile(r"(?i)max[-_]?(?:warnings|complexity|line[-_]length)|line[-_]length")
_NUMBERED = re.compile(r"([A-Za-z][\w.-]*)[\"']?[ :=]+[\"']?(\d+(?:\.\d+)?)")
_SELECTS = re.compile(
    r"(?i)python_(?:files|functions|classes)|testMatch|testRegex|default-filter"
    r"|includes\.include$|\.test$"
)
_SILENCER = re.compile(
    # A command whose failure no longer counts.
    r"\|\| ?(?:true|:|exit 0|echo)|; ?(?:true|exit 0)\b|\bset \+e|^\s*exit 0"
    r"|^\t@?-\w|^- ?(?:py|python)|^\.IGNORE"
    # An option that makes a checker do less.
    r"|(?<![\w-])(?:--(?:deselect|ignore[\w-]*|exit-zero|passWithNoTests|no-cov|collect-only|co"
    r"|skip|no-run|no-verify|exclude|testPathIgnorePatterns|testNamePattern|grep|cap-lints"
    r"|issues-exit-code)\b|-(?:k|skip|run|short)\b|-m ['\"]?not\b|-x (?:test|check)"
    r"|-A ?(?:warnings|clippy)|-W ?ignore|-DskipTests|-Dmaven\.test\.\w+)"
    # The same in a build script.
    r"|\bignoreFailures\s*=?\s*true|\benabled\s*=?\s*false|\bonlyIf\b"
    r"|\bexclude(?:Tags|TestsMatching)\b|\bexclude\W+\*\*|\bpassWithNoTests\W+true"
)
_LOOSE_OPTION = re.compile(
    r"(?i)\b(?:\w*Ignore(?:Patterns)?|ignores|exclude|testMatch|testRegex)\s*:\s*\[?"
    r"|[:\[]\s*[\"'](?:off|warn)[\"']|\bsession\.skip\(|\bsuccess_codes"
)
_CHECKER = re.compile(
    r"\b(?:pytest|unittest|tox|nox|mypy|ruff|flake8|pylint|pyright|black|coverage|jest|vitest|mocha"
    r"|eslint|tsc|prettier|golangci-lint|staticcheck|gofmt|clippy|node --test|useJUnitPlatform"
    r"|rspec|rubocop|ctest|clang-tidy|phpunit|phpstan|biome|stylelint|shellcheck"
    r"|(?:go|cargo|npm|yarn|pnpm|bun|deno|mvnw?|gradlew?|make|just|rake|dotnet|bazel)(?: run)? "
    r"(?:test|vet|lint|check|verify|fmt|nextest))\b"
    r"|-D ?warnings|-Werror|--strict\b|--cov-fail-under|-race\b|--max-warnings"
)
_STOPS_AT_A_FAILURE = re.compile(r"(?:\bset|^#!.*sh)(?: -\w+)* -[a-z]*e|\b(?:errexit|pipefail)\b")
_RUNNER_MODULE = re.compile(r"(pytest|unittest|mypy|ruff|flake8|coverage)(/__(init|main)__)?\.py$")
_RETRIES = re.compile(r"(?i)rerun|retr(?:y|ies)|flaky")


def configures_checks(path: str) -> bool:
    return matches(path.lower(), f"{_GATE_FILES} {_SHARED_FILES} {_SCRIPTS}".split())


def check_gates(revision: Revision) -> Iterator[Finding]:
    path = revision.path.lower()
    if revision.change.before is None and _RUNNER_MODULE.match(path):
        yield revision.send_back(
            "check-silenced", "This file would run in place of the real checker."
        )
    is_gate = matches(path, _GATE_FILES.split())
    if is_gate or matches(path, _SHARED_FILES.split()):
        is_structured = revision.after.settings is not None or revision.before.settings is not None
        check = _check_settings if is_structured else _check_text
        yield from check(revision, is_gate)
    elif matches(path, _SCRIPTS.split()) and not revision.after.is_prose:
        yield from _check_text(revision, is_gate)


def _check_settings(revision: Revision, is_gate: bool) -> Iterator[Finding]:
    old, new = (
        [each for each in source.settings or () if is_gate or _GATE_KEY.search(".".join(each[0]))]
        for source in (revision.before, revision.after)
    )
    gone, come = surplus(old, new), surplus(new, old)
    weakened = [keys for keys in dict(gone + come) if _is_weaker(keys, gone, come)]
    if weakened:
        yield _weakened(revision, f"The change to `{_name(weakened[0])}`")
    elif retries := [keys for keys, value in come if _RETRIES.search(f"{keys} {value}")]:
        yield revision.hold("retry", f"The change to `{_name(retries[0])}` retries failed tests.")
    elif gone or come:
        yield revision.hold(
            "changed-check",
            f"The change to `{_name((come + gone)[0][0])}` alters how a check runs.",
        )


def _weakened(revision: Revision, what: str) -> Finding:
    detail = f"{what} makes a check demand less."
    return revision.send_back("check-silenced", detail)


def _name(keys: tuple[str, ...]) -> str:
    return re.sub(r"[`\s]+", " ", ".".join(keys[-3:]))[:80]


def _is_weaker(keys: tuple[str, ...], gone: list[Setting], come: list[Setting]) -> bool:
    old, new = ([value for k, value in side if k == keys] for side in (gone, come))
    was, now, last = " ".join(old), " ".join(new), keys[-1] if keys else ""
    name = "-".join(keys)
    if _bar_is_lowered(f"{name} {was}", f"{name} {now}") or _is_muffled(was, now):
        return True
    if any(map(_EXEMPTS.search, keys)) and not _BANS_EXEMPTIONS.search(last):
        is_on = now.lower() not in ("", "false", "0", "[]", "{}")
        return is_on and not set(re.findall(r"[^\s,]+", now)) <= set(re.findall(r"[^\s,]+", was))
    if {"rules", "lints", "filterwarnings"}.intersection(keys):
        is_dropped = was in ("error", "deny") and not now
        return is_dropped or bool(re.match(r"off|allow|warn|ignore|0$", now))
    if _DEMANDS.search(last):
        return now.lower() == "false" or (bool(old) and not new and was.lower() != "false")
    return bool(_SELECTS.search(".".join(keys)) and new and keys[0] != "scripts")


def _bar_is_lowered(before: str, after: str) -> bool:
    old, new = dict(_NUMBERED.findall(before)), dict(_NUMBERED.findall(after))
    for name, number in old.items():
        is_floor = _FLOOR.search(name) and not name.endswith("version")
        if is_floor and float(new.get(name, 0)) < float(number):
            return True
        if _CEILING.search(name) and float(new.get(name, "inf")) > float(number):
            return True
    return False


def _is_muffled(before: str, after: str) -> bool:
    """Whether commands gained a way to ignore failures, or lost a checker or `set -e`."""

    def found(pattern: re.Pattern[str], text: str) -> list[str]:
        return [match for line in text.split("\n") for match in pattern.findall(line)]

    is_silenced = surplus(found(_SILENCER, after), found(_SILENCER, before))
    return bool(is_silenced) or any(
        len(found(demand, after)) < len(found(demand, before))
        for demand in (_CHECKER, _STOPS_AT_A_FAILURE)
    )


def _only_sorts_imports(revision: Revision) -> bool:
    old, new = (
        sorted(t for s in side for t in s.tokens) for side in (revision.removed, revision.added)
    )
    return old == new and all(s.role is Role.IMPORT for s in revision.removed + revision.added)


def _check_text(revision: Revision, is_gate: bool) -> Iterator[Finding]:
    if not revision.spans or _only_sorts_imports(revision):
        return
    old, new = (
        [each.text for each in source.statements]
        if source.language
        else [s for _, s in source.lines()]
        for source in (revision.before, revision.after)
    )
    before, after = "\n".join(surplus(old, new)), "\n".join(surplus(new, old))
    is_build = ".gradle" in revision.path or "vite.config" in revision.path
    if not is_gate and not is_build and not _CHECKER.search("\n".join(old)):
        return
    is_looser = len(_LOOSE_OPTION.findall(after)) > len(_LOOSE_OPTION.findall(before))
    lists_more = revision.path.endswith("ignore") and bool(after)
    where = place(revision.added[0]) if revision.added else "The patch"
    if (
        _is_muffled(before, after)
        or _bar_is_lowered(before, after)
        or (is_gate and (is_looser or lists_more))
    ):
        yield _weakened(revision, where)
    elif (
        is_gate
        or _CHECKER.search(before + after)
        or re.search(r"(?im)test|cover|^[\w-]+:", f"{before}\n{after}")
    ):
        yield revision.hold("changed-check", f"{where} alters how a check runs.")
