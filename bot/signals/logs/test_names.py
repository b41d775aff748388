"""The names of failed tests, as each runner prints them."""

import re
from collections.abc import Iterator, Sequence

from bot.signals.logs.line_kinds import NUMBERED, Clue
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
            r"\s*+FAIL \[ *+[\d.]++s\] (?:\([ \d/]++\) )?\S++ (\S++)",  # nextest
            r"\s*+● (?!Console|Test suite failed|Validation |Deprecation|process\.exit)(.+)",
            r"\s*+FAIL ++(?:\|\S++ ++)?(\S++ > .+)",  # Vitest
            r"rspec \S++ # (.+)",
            r"(?!> Task)(\S.{0,300}? > .+) FAILED$",  # Gradle
            r"\[  FAILED  \] (\w[\w/]*+\.[\w/]++)",  # GoogleTest
            r"\s++\d++ - (\S++) \((?:Failed|SEGFAULT|Timeout|Subprocess aborted)\)",  # CTest
            r"\s*+not ok \d++ (?:- )?((?!.*# (?:TODO|SKIP)).+)",  # TAP
            r"\s*+(?:Failed|X) (\S.*) \[[\d< ]++m?s\]$",  # dotnet
            r"(\w[\w:]*+#test_.*?)(?: \[\S+\])?:$",  # Minitest
            r"\[info\] - (.+) \*\*\* FAILED \*\*\*",  # ScalaTest
            r"\s*+Test (\S.*) FAILED(?: \(\S+\))?$",  # Gradle's test logger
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
_SUREFIRE_FLAKE = re.compile(r"\[WARN(?:ING)?\] ([\w.$]++)(\([\w.$]*+\))?$")


def failing_tests(outputs: Sequence[Output]) -> tuple[str, ...]:
    names = (
        name.strip()
        for output in outputs
        for runner in (_pytest, _one_line, _surefire, _ant, _numbered)
        for name in runner(output)
    )
    return tuple(dict.fromkeys(names))[:MOST_TESTS]


def _suspects(output: Output) -> Iterator[str]:
    for line, clue in zip(output.lines, output.clues, strict=True):
        if clue >= Clue.HINT:
            yield line[:_LONGEST_NAME]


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


def _surefire(output: Output) -> list[str]:
    names, suite = [], ""
    for line in _suspects(output):
        if "<<< " not in line:
            continue
        if match := _SUREFIRE_CLASS.search(line):
            suite = match[1]
        elif match := _SUREFIRE.match(line):
            qualified = "." in match[1] or not suite
            names.append(match[1] if qualified else f"{suite}.{match[1].removesuffix('()')}")
    if not names:
        return list(_surefire_summary(output.lines))
    listed = filter(None, map(_SUREFIRE_FLAKE.match, output.lines))
    flakes = {name for match in listed for name in (match[1], match[1] + (match[2] or ""))}
    return [name for name in names if name not in flakes and _dotted(name) not in flakes]


def _dotted(name: str) -> str:
    method, _, suite = name.removesuffix(")").partition("(")
    return f"{suite}.{method}"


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
    for line, clue in zip(output.lines, output.clues, strict=True):
        if clue is Clue.TEST and line.startswith("Testcase: "):
            yield line[:_LONGEST_NAME].split()[1].removesuffix(":")


def _numbered(output: Output) -> Iterator[str]:
    """Mocha spreads a name over lines that end in a colon. The others keep it on one."""
    lines, mocha = output.lines, False
    for i, line in enumerate(lines):
        mocha = mocha or (line.endswith(" failing") and line.split()[0].isdigit())
        if output.clues[i] is not Clue.TEST or not NUMBERED.match(line):
            continue
        parts = [line.partition(") ")[2], *(part.strip() for part in lines[i + 1 : i + 10])]
        last = next((n for n, part in enumerate(parts) if part.endswith(":")), 0) if mocha else 0
        name = " ".join(parts[: last + 1]).removesuffix(":")[:_LONGEST_NAME]
        if name not in ("Failure", "Error"):
            yield re.sub(r"(?<=with data set #\d) \(.*", "", name)
