"""The names of failed tests, as each runner prints them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from bot.signals.logs.line_kinds import NUMBERED, WIDTH, Clue
from bot.signals.logs.output import Output

MOST_TESTS = 500
_LONGEST_NAME = 1000
PYTEST_NAME = r"[^\s:]++::[^\s\[]++(?:\[.*?\](?= - | [A-Z]{4}|\s*+$))?"

_PYTEST_LISTED = re.compile(
    rf"(?:\[gw\d++\] \[[ \d]++%\] )?(?:FAILED|ERROR|SUBFAILED\S*+) ({PYTEST_NAME}|\S+\.py(?= - |$))"
    rf"|({PYTEST_NAME}) (?:<- \S++ )?(?:FAILED|ERROR)\b"
)
_PYTEST_TITLE = re.compile(
    r"_++ (?:ERROR at \w++ of |ERROR collecting |\[doctest\] )?(?!_ )(.+) _++$"
)
_ONE_LINE = re.compile(
    "|".join(
        (
            r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S++ \([\w.]++\)|\w++(?:\.\w++)++(?=$|\())",
            r"FAIL: Doctest: (\S++)",  # nose
            r"\[error\] Test (\S++) failed: ",  # JUnit under sbt
            r"\s*+--- FAIL: (\S++)",  # go
            r"test (.+) \.\.\. FAILED|---- (.+) stdout ----$",  # cargo
            r"\s*+(?:TRY \d++ )?FAIL \[ *+[\d.]++s\] (?:\([ \d/]++\) )?\S++ (\S++)",  # nextest
            r"\s*+● (?!Console|Test suite failed|Validation |Deprecation|process\.exit)(.+)",
            r"\s*+FAIL ++(?:\|\S++ ++)?(\S++ > .+)",  # Vitest
            r"rspec \S++ # (.+)",
            r"(?!> Task)(\S.{0,300}? > .+) FAILED$",  # Gradle
            r"\[  FAILED  \] (\w[\w/]*+\.[\w/]++)",  # GoogleTest
            r"\s*+not ok \d++ (?:- )?((?!.*# (?:TODO|SKIP)).+)",  # TAP
            r"\s*+(?:Failed|X) (\S.*) \[(?:[\d< ]++(?:m?s|[mh]))++\]$",  # dotnet
            r"Failed {3}(\w\S++(?:\(.*)?)$|\s*+failed (\w++\..+) \((?:\d++\w++ ?)++\)$",
            r"\s*+(\w++\.\S.*) \[FAIL\]$",  # xUnit.net
            r"(\w[\w:]*+#test_.*?)(?: \[\S+\])?:$",  # Minitest
            r"\[info\] - (.+) \*\*\* FAILED \*\*\*",  # ScalaTest
            r"\s*+Test (?![\w.$]++ FAILED$)(\S.*) FAILED(?: \(\S+\))?$",  # Gradle's test logger
            r"(?:FAIL|ERROR) in \((\S+)\)",  # Clojure
            r"(?:Failure|Error): (test\w*+\([\w:]++\))",  # Test::Unit
            r"(//\S++) ++FAILED in ",  # Bazel
            r"\s*+✖ (.+) \([\d.]++ms\)$",  # Node's own runner
            r"\s*+[A-Z][\w ]{3,30} \d[\d.]*+ \([^()]*+\) ([^:]+) FAILED$",  # Karma
        )
    )
)
_SUREFIRE = re.compile(r"(?:\[ERROR\] )?(?!Tests run:)(\S.*?) ++(?:-- )?Time elapsed.*<<< [FE]")
_SUREFIRE_CLASS = re.compile(r"<<< (?:FAILURE|ERROR)! ++--? in (\S++)")
_SUREFIRE_SUMMARY = re.compile(r"(?:\[ERROR\] )?(?:Failures|Errors|Failed tests|Tests in error):")
_SUREFIRE_LISTED = re.compile(
    r"(?:\[ERROR\] |Failed tests: )? {2}(\w++\([\w.$]++\)|\w[\w$]*+(?:>[\w$]++)?\.\w++)"
)
_RARE = re.compile(
    "|".join(
        (
            r"=== FAIL: \S++ (\S++) \(",  # gotestsum
            r"\s*+#\s++Failed test '(.+)'$",  # Perl
            r"Test Case '(?:-\[)?([^'\]]++)\]?' failed",  # XCTest
            r"\(fail\) (.+?)(?: \[[\d.]++m?s\])?$",  # Bun
            r"(\S.*) \.\.\. FAILED \(\d++m?s\)$",  # Deno
            r"\s*+\[FAIL\] (.+ \[It\] .+)",  # Ginkgo
            r"\s*+FAILED ++(\w++\\\S++ > .+?)(?: {3}.*)?$",  # Pest
            r"── (?:\d++\. )?(?:Failure|Error) \(.*?\): (.+?) ─",  # testthat
        )
    )
)
_CROSSED = re.compile(
    r"\s*+[✘✗✕] ++(?:\[fail\]: )?(?!\[|\d++ (?:tests?|problems?)\b)(.+?)"
    r"(?: Error thrown in test| Rejected promise returned by test| \(\d++ ?ms\))?$"
)
_TESTS_FAILED = re.compile(r"(?i)\b[1-9]\d*+ tests? failed|^Tests: .*(?:fail|error)")
_CTEST = re.compile(
    r"\s++\d++ - (\S++) \((?:Failed|SEGFAULT|ILLEGAL|Timeout|Not Run|\w++ (?:aborted|killed))\)"
)
_TESTNG = re.compile(r'FAILED: (?:"[^"]*+" - )?([\w.$]++)')
_WHOLE_CLASS = re.compile(r"\s*+Test ([\w.$]++) FAILED$")
_PLAYWRIGHT = re.compile(
    r"\s*+(?:\d++\) |[✓✘x-] ++\d++ |ok ++\d++ )?"
    r"((?:\[[^\]]++\] \u203a )?[^\s:]++):\d++:\d++ \u203a ([^─]++)"
)
# Rust adds a test's mode to its result line, but not to the title of its report.
_RUST_MODE = re.compile(r"(\S++|.+ \(line \d++\)) - (?:should panic|compile(?: fail)?)")
# Parameters are one word, since `op[+]` and `op[-]` are two tests.
_WORD = re.compile(r"\w++|(?<=\w)\[[^\[\]]*+\]")

Words = tuple[str, ...]


def failing_tests(outputs: Sequence[Output], most: int | None = MOST_TESTS) -> tuple[str, ...]:
    runners = (_pytest, _one_line, _ctest, _surefire, _ant, _testng, _numbered, _playwright)
    names = (
        name.strip()
        for output in outputs
        for name in [name for runner in runners for name in runner(output)] or _last_resort(output)
    )
    return tuple(dict.fromkeys(names))[:most]


def _last_resort(output: Output) -> Iterator[str]:
    """Layouts that other output resembles, or that a runner above prints beside its own."""
    counted = any(_TESTS_FAILED.search(line[:WIDTH]) for line in output.lines[-40:])
    for line in _suspects(output):
        if match := _RARE.match(line) or (_CROSSED.match(line) if counted else None):
            yield playwright_name(line) or match[match.lastindex or 0]
    for place, line in pairwise(output.lines):
        if line == "Failed example:" and ", in " in place:  # doctest
            yield place[:_LONGEST_NAME].rpartition(", in ")[2]


def _suspects(output: Output) -> Iterator[str]:
    return (line[:_LONGEST_NAME] for line, _ in output.suspects)


def _pytest(output: Output) -> list[str]:
    """Full names come from the summary or from `-v`, and a report's title is the fallback."""
    lines = list(_suspects(output))
    listed = [
        _forward_slashes(match[1] or match[2])
        for line in lines
        if (match := _PYTEST_LISTED.match(line))
    ]
    ends = {_title_of(name) for name in listed}
    titles = [match[1] for line in lines if (match := _PYTEST_TITLE.match(line))]
    titles = [title for title in titles if "test" in title.lower()]
    return listed + ([] if len(ends) >= len(set(titles)) else [t for t in titles if t not in ends])


def _forward_slashes(name: str) -> str:
    path, separator, rest = name.partition("::")
    return path.replace("\\", "/") + separator + rest


def _title_of(name: str) -> str:
    return name.partition("::")[2].replace("::", ".") or name


def _one_line(output: Output) -> Iterator[str]:
    for line in _suspects(output):
        if match := _ONE_LINE.match(line):
            yield next(group for group in match.groups() if group)


def _ctest(output: Output) -> Iterator[str]:
    if any("tests FAILED" in line for line, _ in output.suspects):
        yield from (match[1] for line in output.lines if (match := _CTEST.match(line)))


def _surefire(output: Output) -> list[str]:
    names, suite = [], ""
    for line in _suspects(output):
        if "<<< " not in line:
            continue
        if match := _SUREFIRE_CLASS.search(line):
            suite = match[1]
        elif match := _SUREFIRE.match(line):
            # TestNG reports all its classes as one suite.
            qualified = "." in match[1] or suite in ("", "TestSuite")
            names.append(match[1] if qualified else f"{suite}.{match[1].removesuffix('()')}")
    return names or list(_surefire_summary(output.lines))


def _surefire_summary(lines: list[str]) -> Iterator[str]:
    inside = False
    for line in lines:
        if line.startswith(("[ERROR] ", "Failed tests", "Tests in error")):
            inside = inside or bool(_SUREFIRE_SUMMARY.match(line))
        inside = inside and "Tests run:" not in line
        if inside and (match := _SUREFIRE_LISTED.match(line)):
            yield re.sub(r">[\w$]++", "", match[1])


def _ant(output: Output) -> Iterator[str]:
    """A test's line reads the same whether it passed or not: the verdict may be on the next."""
    suite, named = "", set()
    if not any("Test" in line for line, _ in output.suspects):
        return
    for line, clue in zip(output.lines, output.clues, strict=True):
        if line.startswith("Testsuite: "):
            suite = line[:_LONGEST_NAME].split()[1]
        elif clue is Clue.TEST and line.startswith("Testcase: "):
            name = line[:_LONGEST_NAME].split()[1].removesuffix(":")
            named.add(suite)
            yield f"{name}({suite})" if suite and "(" not in name else name
        elif clue >= Clue.HINT and (whole := _WHOLE_CLASS.match(line)) and whole[1] not in named:
            yield whole[1]


def _testng(output: Output) -> Iterator[str]:
    """Ninja also prints `FAILED: name`, for a file that does not build."""
    for line, clue in output.suspects:
        if clue is Clue.TEST and (match := _TESTNG.match(line)):
            yield match[1]


def _playwright(output: Output) -> Iterator[str]:
    for line in _suspects(output):
        if NUMBERED.match(line) and (name := playwright_name(line)):
            yield name


def playwright_name(line: str) -> str:
    """Without the test's line number, which a patch may move. Empty for any other line."""
    match = _PLAYWRIGHT.match(line[:_LONGEST_NAME]) if "\u203a" in line else None
    if not match:
        return ""
    title = re.sub(
        r"(?: \(retry #\d++\))?(?: \([\d.]++m?s?\))?$", "", match[2].partition("  ")[0].rstrip(" =")
    )
    return f"{match[1]} \u203a {title}"


def _numbered(output: Output) -> Iterator[str]:
    """Mocha spreads a name over lines that end in a colon. The others keep it on one."""
    lines, mocha = output.lines, False
    if Clue.TEST not in output.clues:
        return
    for i, line in enumerate(lines):
        mocha = mocha or (line.endswith(" failing") and line.split()[0].isdigit())
        if output.clues[i] is not Clue.TEST or not NUMBERED.match(line) or playwright_name(line):
            continue
        parts = [line.partition(") ")[2], *(part.strip() for part in lines[i + 1 : i + 10])]
        last = next((n for n, part in enumerate(parts) if part.endswith(":")), 0) if mocha else 0
        name = " ".join(parts[: last + 1]).removesuffix(":")[:_LONGEST_NAME]
        if name not in ("Failure", "Error"):
            yield re.sub(r"(?<=with data set #\d) \(.*|^(?:Failed|Error) : ", "", name)


def name_words(name: str) -> Words:
    """One test's name is punctuated differently in a summary, a verbose line and a report."""
    if match := re.fullmatch(r"(\w++) ?\((\w++(?:\.\w++)++)\)", name):
        name = f"{match[2].removesuffix('.' + match[1])}.{match[1]}"
    elif match := _RUST_MODE.fullmatch(name):
        name = match[1]
    return tuple(_WORD.findall(name.replace(".py::", "::")))


def _endings(words: Words) -> Iterator[Words]:
    """Without up to 20 leading words, which is more than a path or a package has."""
    return (words[n:] for n in range(min(len(words), 21)))


class Names:
    """A set of tests, in which a name that lacks its file or package matches the full one."""

    def __init__(self, names: Iterable[str]) -> None:
        self._whole = set(map(name_words, names))
        self._endings = {ending for words in self._whole for ending in _endings(words)}

    def __contains__(self, name: str) -> bool:
        words = name_words(name) if self._whole else ()
        return words in self._endings or not self._whole.isdisjoint(_endings(words))
