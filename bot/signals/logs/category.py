"""Which kind of failure it is: by the words of its cause, then by the command that ran."""

import re

from bot.domain.failure import Category
from bot.signals.logs.line_kinds import Clue
from bot.signals.logs.paths import Paths


def _words(*patterns: str) -> str:
    """Not compiled until needed, since most failures are settled before these are asked."""
    return "(?i)" + "|".join(patterns)


_TIMEOUT = _words(
    r"no output has been received|exceeded the maximum (?:execution )?time|too long with no output",
    r"^timeout: sending signal",
    r"timed out|took longer than|\+ timeout \+|timeout (?:of|after|exceeded)|exit code 124",
)
_INFRASTRUCTURE = _words(
    r"could ?n[o']t (?:resolve (?:host|proxy)|connect|create connection)"
    r"|(?:failed|unable) to connect",
    r"temporary failure (?:in name|resolving)|name or service not known|network is unreachable",
    r"connection (?:reset|refused|timed out|aborted|closed by)"
    r"|(?:read|connect|operation) timed out",
    r"\bE(?:CONNRESET|CONNREFUSED|TIMEDOUT|AI_AGAIN|NOTFOUND|SOCKETTIMEDOUT|NOSPC)\b"
    r"|socket hang up",
    r"max retries exceeded|tls handshake|i/o timeout|no such host|UnknownHostException|early EOF",
    r"(?:error|status|code|http|response)\W{1,3}(?:code\W{1,3})?(?:50[0234]|429)\b|bad gateway",
    r"service (?:temporarily )?unavailable|gateway time-?out|rate limit|too ?many ?requests",
    r"no space left on device|shutdown signal|lost communication|job was not (?:started|acquired)",
    r"cannot connect to the docker|remote end hung up|spurious network|hash sum mismatch",
    r"bad credentials|authentication failed|401 unauthorized|not accessible by integration",
    r"(?:access key|credentials?|token) (?:cannot be|is not set|not found)|exit code 1(?:37|43)",
    r"unable to access 'http|failed to (?:download|fetch) .{0,200}(?:timeout|connection)",
    r"could not read from remote repository|could not read username|permission denied \(publickey",
    r"fatal: (?:repository .{0,300} (?:not found|does not exist)|clone of |unable to look up)",
    r"failed to clone|RPC failed|does not appear to be a git repo",
    r"fatal: (?:couldn't find remote ref|remote error|reference is not a tree|remote branch )",
    r"command \"(?:eval )?git (?:clone|fetch|submodule)|error pulling image|pull access denied",
    r"keyserver receive failed|input required and not supplied|unable to locate credentials",
)
_DEPENDENCY = _words(
    r"\bE(?:RESOLVE|TARGET|404|INTEGRITY|BADENGINE)\b|ERR_PNPM(?!_RECURSIVE)|`npm ci`",
    r"unmet dependenc",
    r"no matching (?:distribution|version|package)"
    r"|could not find (?:a version|gem|artifact|compat)",
    r"ResolutionImpossible|no solution found|version solving failed|failed to select a version",
    r"(?:could not|failed to|unable to|cannot) resolve (?:all |the )?(?:dependenc|files|artifact"
    r"|plugin)",
    r"dependenc.{0,40} could not be resolved|non-resolvable|unresolved dependenc"
    r"|conflicting dependenc",
    r"lock ?file.{0,60} (?:out of date|needs to be updated|not up to date)|poetry\.lock|--locked",
    r"missing go\.sum|updates to go\.mod|unknown revision|unable to locate package"
    r"|nothing provides",
    r"no installation candidate|requires (?:a different )?(?:python|ruby|rustc)"
    r"|engine \S+ is incompat",
    r"couldn't (?:download|find (?:package|any versions))|returned error: 404"
    r"|no match for argument",
    r"failed (?:building wheel|to build wheel)|error occurred while installing|dependabot"
    r"|vulnerabilit",
    r"failed to fetch .{0,300} 404 |(?-i:Could NOT find )|unable to find the requested",
    r"requirements could not be resolved|could not find a package conf"
    r"|subprocess-exited-with-error",
    r"\b(?:dependency|packages?) (?:\S++ )?(?:is |are )?not (?:found|available)|is needed by",
    r"(?:no|unable to find|unknown) (?:matching )?package|unsatisfiable|the build plan",
    r"gem native extension|your Gemfile specified|can't locate \S++ in @INC",
)
_TYPES = _words(
    r"\berror TS(?!1\d{3}\b)\d|\.pyi?:\d++(?::\d++)?(?::| -) error\b"
    r"|\(checked \d++ source files?\)",
)
_LINT = _words(
    r"^@@ -\d|would (?:be )?reformat|^Diff in |incorrectly sorted|code style issues|unformatted"
    r"|\S ==> \S",
    r"(?-i:(?:^|:\d{1,6}:? )\[?[A-Z]{1,5}\d{3,4}\b[: ])|^\s*+\d++:\d++ ++(?:error|warning|✖) ",
    r"(?-i::\d++: [CWRE]: )|clippy::|(?:format(?:ting)?|style) violations|hook id: "
    r"|offenses? detected|\d++ fixable with|files were modified by this hook",
    r" (?:format|organizeImports|(?:lint|assist)/\S++)(?: ++FIXABLE)? ++━",
    r": (?:lint|Layout|Style)/\w",
    r"clang-format|not properly formatted|is not `?g\w++`?-ed|\[ant:checkstyle\]|\bspotless",
    r"\.java:\[?\d[\d:,]*+\]?:? (?:\(\w++\) \w++: |.*\. (?-i:\[[A-Z][a-z]++\w++\])$)",  # Checkstyle
    r"\.go:\d++(?::\d++)?: .* (?-i:\((?!typecheck)[a-z]{3,}+\d*+\))$",  # golangci-lint
)
_LINTERS = _words(
    r"lint|prettier|rubocop|checkstyle|spotless|spotbugs|\bpmd\b|flake8|py(?:code|doc)style|pep8",
    r"\b(?:ruff|black|isort|codespell|typos|shellcheck|pre-commit|go vet|staticcheck|biome"
    r"|clippy|credo|bandit|apache-rat)\b",
    r"(?:\b|go|rust|scala|sh)fmt\b|\b(?:check)?format|phpcs|cs-fixer|proofer|\bstyle\b|spell",
    r"license-?(?:check|maven)",
)
_TYPE_CHECKERS = _words(r"\b(?:mypy|pyright|pytype|pyre|tsc|flow check|type-?check|phpstan|psalm)")
_COMPILE = _words(
    r"\.(?:[ch](?:c|pp|xx)?|mm?|java|kts?|scala|rs|go|swift|cs|hs|exs?|erl|groovy|d|f90)[:(]\[?\d++"
    r"(?:[:,]\d++[\])]?:? |\)?: (?:fatal )?error)|^\[error\] \S+\.(?:scala|java):|^e: ",
    r"error\[E\d|could not compile|compil(?:ation|e) ?(?:error|fail)|failed to compile"
    r"|\[build failed",
    r"undefined (?:reference|symbol)|ld returned|linker command|linking with|cmake error|-Werror",
    r"configure: error|maven-compiler-plugin|task '\S*:compile|syntax ?error|IndentationError",
    r"error (?:TS|CS|LNK|C)\d|module build failed|module not found: error|custom build command",
)
_FAILED_TEST = r"^\s*+FAIL ++\S|\*{3}Failed|(?i:\bcheck\b.{0,200}(?:has failed|not correct))"
_ASSERTION = _words(r"\bexpect\(|AssertionError|assertion .{0,40}failed")
_TEST = _words(
    r"assert|\btests? (?:suite )?failed|failed tests?|\bsubtests\b|test failures|failing tests",
    r"tests run: \d++,.{0,20} (?:failures|errors): [1-9]|\btest \S++ failed",
    r"\d (?:failing|failures?|failed)\b|\bFAILED: [1-9]|\bexpected\b.{0,80}\b(?:got|but|actual)\b",
)
_LINTER_FAILED = _words(
    r"checkstyle (?:ends with|rule violations|violations?)|goal \S*(?:checkstyle|spotless|pmd)",
    r"task '\S*:(?:checkstyle|spotless|ktlint|detekt|pmd)|code style issues",
)
_NO_SUCH_SCRIPT = _words(r"missing script|command \"[^\"]*+\" not found|couldn't find a script")
_MISSING_MODULE = re.compile(
    r"(?:Cannot find (?:module|package)|No module named|Can't resolve|cannot load such file --"
    r"|Failed to resolve import) ['\"]?(@?\w[\w-]*+)(?!:)"
)
_MISSING_PROGRAM = r"\w: (?:command )?not found$"
_TEST_COMMAND = _words(
    r"(?<!la)test(?! -[a-z] )|\b(?:r?spec|jest|mocha|tox|nox|karma|phpunit|prove)\b"
)


def categorise(
    clue: Clue, cause: str, ending: str, command: str, paths: Paths, *, tests: bool
) -> Category:
    """`cause` is the first report, `ending` the step's last lines, `tests` whether any failed."""
    if clue is Clue.STOP:
        return Category.TIMEOUT if re.search(_TIMEOUT, cause) else Category.INFRASTRUCTURE
    if not tests and clue is not Clue.DIAGNOSTIC:
        if re.search(_NO_SUCH_SCRIPT, cause):
            return Category.OTHER
        module = _MISSING_MODULE.search(cause)
        if module and not paths.has_module(module[1]):
            return Category.DEPENDENCY
    if clue is Clue.TEST or (tests and clue is not Clue.DIAGNOSTIC):
        return Category.TEST
    both = f"{cause}\n{ending}"
    linting = re.search(_LINTERS, command) and not re.search(_TEST_COMMAND, command)
    evidence = (
        (_INFRASTRUCTURE, cause if clue is not Clue.DIAGNOSTIC else "", Category.INFRASTRUCTURE),
        (_TYPES, cause, Category.TYPES),
        (_DEPENDENCY, cause, Category.DEPENDENCY),
        (_MISSING_PROGRAM, cause.partition("\n")[0], Category.DEPENDENCY),
        (_LINT, cause, Category.LINT),
        (_LINTER_FAILED, both, Category.LINT),
        (_LINTERS, command if linting else "", Category.LINT),
        (_FAILED_TEST, cause, Category.TEST),
        (_COMPILE, cause, Category.COMPILE),
        (_TIMEOUT, cause, Category.TIMEOUT),
        (_ASSERTION, cause, Category.TEST),
        (_LINTERS, both, Category.LINT),
        (_TEST, both, Category.TEST),
        (_INFRASTRUCTURE, ending, Category.INFRASTRUCTURE),
        (_DEPENDENCY, ending, Category.DEPENDENCY),
        (_COMPILE, ending, Category.COMPILE),
        (_TIMEOUT, ending, Category.TIMEOUT),
        (_TYPE_CHECKERS, command, Category.TYPES),
        (_LINTERS, command, Category.LINT),
        (_TEST_COMMAND, command, Category.TEST),
    )
    for pattern, text, category in evidence:
        if any(re.search(pattern, line) for line in text.split("\n")):
            return category
    return Category.LINT if clue is Clue.DIAGNOSTIC else Category.OTHER
