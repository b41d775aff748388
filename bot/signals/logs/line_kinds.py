"""What one line of a log says about a failure.

Patterns see a few hundred characters of a line, and are anchored or possessive. One that starts
with `.*` goes on with a literal, which `re` finds without trying the rest at every position.
"""

import re
from enum import IntEnum

from bot.signals.logs.steps import ERROR_MARK
from bot.signals.logs.text import PROBE

WIDTH = 400


class Clue(IntEnum):
    """From PLAIN upwards, a larger value is likelier to be the cause."""

    NOISE = -3
    """What a tool prints after any failure."""
    PROGRESS = -2
    """Something passed or began, so any report before it is over."""
    FRAME = -1
    PLAIN = 0
    WARNING = 2
    HINT = 3
    VERDICT = 4
    """A count of failures, or a wrapper that passes one on."""
    MARK = 6
    ERROR = 8
    REPORTED = 9
    """Something is listed as failed, or the CI marks the line as an error."""
    DIAGNOSTIC = 10
    TEST = 11
    """The first line of a runner's report on one test."""
    STOP = 12
    """The CI or the runner ended the job."""


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_LEVEL = r"(?:\[(?:ERROR|error|INFO|info|WARNING|WARN|warn)\] *+)?"
_NOISE = _any(
    r"##\[(?:endgroup|debug|group)\]|::(?:end)?group::|travis_(?:time|fold):|\[command\]",
    r"Process completed with exit code|The process '[^']*+' failed with exit code",
    _LEVEL + r"[-=_*#~.+⎯─━═ ]*+(?:\[\d++/\d++\]⎯)?$",
    r"\[ERROR\] ++(?:-> \[Help|\[Help \d|To see the full stack|Re-run Maven|For more information"
    r"|After correcting|mvn <|Please refer to|See (?:/|dump files))",
    r"\[error\] Total time|\[INFO\] (?:Total time|Finished at|Final Memory|Reactor Summary"
    r"|BUILD FAILURE)",
    r"\* (?:Try:|Get more help|Exception is:)|(?:> )?(?:Run with --|Get more help at)",
    r"FAILURE: Build |BUILD FAILED|\d++ actionable tasks?:|Deprecated Gradle|You can use '--warn",
    r"(?:Use '--warning-mode|(?:See|For more on this, please refer to) https://docs\.gradle)",
    r"npm (?:ERR!|error)(?: *+$| ++(?:code ELIFE|errno|Exit status|Failed at the|This is probably"
    r"|A complete log|Test failed|\S++ \S++ `|\S*/_logs/|Lifecycle script|command (?:failed|sh)))",
    r"npm ERR! ++(?:(?:Linux|Darwin) \d|argv |(?:node|npm) ++v\d|npm (?:bugs|owner) |Or if that"
    r"|Tell the author|Make sure you have|If you do, |not with npm|Please include|There is likely)",
    r"npm notice|info Visit https://yarnpkg|error Command failed with exit code| ?ELIFECYCLE",
    r"(?:g|mingw32-)?make(?:\[\d++\])?: (?:Leaving|Entering|\*\*\* Waiting)",
    r"note: (?:[Rr]un with `RUST_BACKTRACE|Some details are omitted)|error: aborting due to",
    r"For more information about (?:this|an) error|To learn more, run the command again",
    r"warning: build failed, waiting|-- Docs: https://docs\.pytest|Node\.js v\d",
    r"(?:_ )++_?$|Hint: make sure your test modules|\[gw\d++\] \w++ -- Python",
    r"store build cache|nothing changed$|changes? detected|uploading \S*+$|cache uploaded"
    r"|Done\. Your",
    r".*travis_jigger",
    r"Your build has been stopped|\(See full trace by running|Check the details on how to adjust",
)
_STOP = _any(
    r"No output has been received in the last|The job exceeded the maximum",
    r"The job (?:running on runner .{0,100} )?has exceeded the maximum execution time",
    r"The action (?:'.{0,200}' )?has timed out|Too long with no output|Build timed out",
    r"ERROR: Job failed: execution took longer|panic: test timed out after",
    r"The runner has received a shutdown signal|The (?:self-)?hosted runner.{0,100} lost comm",
    r"The job was not (?:started|acquired)|The log length has exceeded",
    r"\+++ Timeout \+++$",
)
_TEST = _any(
    r"_++ (?!summary|coverage:|_ )\S.{0,400} _++$",  # pytest
    r"FAIL: (?:Doctest: )?\S++(?: \(| *+$)"  # unittest
    r"|ERROR: (?:[\w.]++ \([\w.]++\)|[\w.]*test[\w.]*+$|Failure: )",
    r"(?:FAIL|ERROR) in \(|\s*+#\s++Failed test|\S+:\d++: (?:FAILED:|Failure)$"
    r"|• (?:Failure|\[FAILED)",
    r"\s*+(?:Chrome|Firefox|Headless|Phantom|Safari|Electron)\w*+ .{1,350} FAILED$",  # Karma
    r"\s++\d++\) (?:\[[^\]]++\] \u203a |\S++:\d++:\d++ \u203a )",  # Playwright
    r"Testcase: \S++\s++(?:FAILED|Caused an ERROR)",  # Ant
    r"\[error\] Test \S++ failed: ",  # JUnit under sbt
    r"FAILED: (?:\"[^\"]*+\" - [\w.$]++\(|[a-z][\w$.]*[A-Z_][\w$]*+(?:\.[a-z]\w*+)?\(.*\)$)",
    r"FAILED: (?:test\w*+|[a-z][a-z\d]*+[A-Z]\w*+|[a-z][\w.]*\.[A-Z][\w$]*+\.\w\w{3,}+)$",  # TestNG
    r"\s*+\w++\.\S.{0,350} \[FAIL\]$|Failed {3}\w++\.\S",  # .NET
    r"\s*+failed \w++\.\S.{0,350} \(\d[\w ]*(?<=s)\)$|\d++\) (?:Failed|Error) : ",
    r"\s*+Failed \w[\w.]*+(?:\(.{0,350}\))? \[[\d<]",
    r"\s*+--- FAIL: ",  # go
    r"---- .{1,300} stdout ----$",  # cargo
    r"\s*+● (?!Console|Validation Warning|Deprecation)",  # Jest
    r"\s*+FAIL ++\S.{0,300}(?: > | \[ )",  # Vitest
    r"(?!.{0,10}Tests run:).{1,350}<<< (?:FAILURE|ERROR)!",  # Surefire
    r"(?!> Task)\S.{0,300}? > .{0,400} FAILED$",  # Gradle
    r"\s*+\d++\) (?:Failure|Error):$|Failure:$|\w[\w:]*+#test_.*:$",  # Minitest
    r"\s*+not ok \d++(?!.*# (?:TODO|SKIP))",  # TAP
    r"\s*+(?:\[-\] |\[ *+(?:FAILED|ERROR|FAIL|Fail) *+\] (?!\d++ (?:test|error))(?<=.{11}))\S",
    r".{1,300}\*\*\* FAILED \*\*\*|\s*+(?:Failed (?:test )?|X )\S++ \[\d",
    r"\s*+\d++[.)] (?:Failure|Error): |── (?:\d++\. )?(?:Failure|Error)[ :]",
)
NUMBERED = re.compile(r"\s{0,4}\d{1,4}\)(?: \S|$)")
"""Mocha, RSpec, PHPUnit, ExUnit and others number their reports, but so does prose."""
_REPORTED = _any(
    r"(?:\[gw\d++\] \[[ \d]++%\] )?(?:FAILED|ERROR) [^\s:]++::",
    r"[^\s:]++::\S.{0,300} (?:FAILED|ERROR)\b",
    r"test .{1,300} \.\.\. FAILED|rspec \S++ # ",
    _LEVEL + r"(?:Failures|Errors|Failed tests|Tests in error|Failed examples):",
    r"\* What went wrong|\[ERROR\] (?:Failed to execute goal(?!.{0,300}test failures)|Plugin )",
    r"Test Summary Report|The following (?:tests FAILED|build commands failed)"
    r"|Failing (?:tests|Scen)",
)
_PATH = r"(?:[A-Za-z]:)?[^\s:(\[]{1,250}+"
_DIAGNOSTIC = _any(
    rf"(?:npm (?:ERR!|error)|{_LEVEL})\s*+{_PATH}(?::\d++(?::\d++|-\d++)?|\(\d++(?:,\d++)?\))"
    r"(?::| -) ?(?i:(?:fatal )?error)\b",
    rf"\s*+(?!\d\d:){_PATH}:\d++:\d++:? (?!(?i:warning|note|info|help|remark)\b| )\S",
    rf"{_PATH}:\d++: (?:\S++ ==> |\[?[CEFRW]\d{{3,4}}\b|syntax error)",
    rf"\[(?:ERROR|error)\] {_PATH}:\[?\d++|(?:\[ant:\w++\] )\[ERROR\] |e: (?:file:)?/",
    r"error\[[\w-]++\]: |\s++\d++:\d++ ++(?:error|✖) ",
    r"(?i:would reformat):? |Diff in \S|unformatted: |CMake Error",
    r".*undefined reference to|.*Imports are incorrectly sorted",
)
TOTAL = re.compile(
    r"(?i:(?!.{0,200}error:).{0,80}?(?<![\w.:/-])[1-9]\d*+ (?:\w++ )?"
    r"(?:failed|failing|failures?|errors?|problems?|offenses?|would be reformatted)\b)"
)
_VERDICT = _any(
    r"(?:g|mingw32-)?make(?:\[\d++\])?: \*\*\* (?!No rule)|\S++ recipe for target|ninja: build st",
    r"(?:error: (?:[Cc]ould not compile|build failed|test failed|Bad exit status)|collect2: )",
    r"subprocess\.CalledProcessError|[\w.]*Error: (?:Command failed|Process completed)",
    r"ERROR: InvocationError|ERROR: Job failed|nox > |(?i:(?:\*\* )?(?:build|tests?) failed\W*+$)",
    r"rake aborted|The operation was canceled|The command \"|Command failed|exit status \d",
    r"(?:> Task )?:\S++ FAILED|FAIL(?:$|\t)|FAILED \(|test result: FAILED|Found \d++ errors?",
    _LEVEL + r"(?:Tests run: .{0,200}(?:Failures|Errors): [1-9]|COMPILATION ERROR)",
    r"failures:$|Ran \d++ tests? in |Result: FAIL|Execution halted|Exited with code",
    r"=++ (?:FAILURES|ERRORS|short test summary)",
    r"\[ERROR\] Failed to execute goal \S*(?:surefire|failsafe).{0,200}test failures",
    TOTAL.pattern,
)
RESULT = _any(
    r"[\s\d/\[\]():|#]*+(?:FAIL(?:ED)?\b[\s\]:|]++(?!\d++ )\S|[✕✖✗✘] \S)",
    r".+FAIL(?<=[\s.\[(]FAIL)(?:ED)?(?:[\]) |]*+$| ++(?:in )?[(\[]?\d++[.m ]?\d*+ ?m?s)",
    r".+\.\.\. ?Failed\b|.+\*\*\*(?:Failed|Exception|Timeout)\b",
)
"""Whatever the runner, a verdict stands at one end of a line and the name at the other."""
_PROGRESS = _any(
    r"\s*+(?:[✓✔√]|PASS\b|ok\b|OK\b|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT)|\[\+\]|\?\s++\S)",
    r"\s*+(?:SKIP\b|EXPECTED FAIL)",
    r"\s*+\[ *+(?:OK|RUN|PASSED|SKIPPED|-++) *+\]|\[ *+\d++(?:%|/\d++| of \d++)\] ",
    r"\s*+(?:Compiling|Checking|Download(?:ing|ed)|Collecting|Installing|Fetching|Unpacking) ",
    r"\s++(?:Running|Finished|Fresh) [`\w]|\[info\] (?:Done |Compiling|Resolving|Updating|Loading)",
    r"\s++(?:CC|CXX|LD|AR|GEN|CCLD|CXXLD) ++\S++$|[0-9a-f]{12}: |Unable to find image '",
    r"(?:Requirement already|Setting up |Get:\d|Using \S++ \d|go: downloading|> Task |Progress )",
    r"\[INFO\] (?:Running|Building|Download|Tests run|---|.{0,100} (?:SUCCESS|SKIPPED)\b)",
    r"Running \S++$|Tests run: \d++, Failures: 0, Errors: 0|(?:checking|-- (?:Looking|Perf))",
    r"\s*+(?:[Pp]assed|Start) ++\S|Test [Cc]ase .{1,350} (?:passed|started)",
    r".*PASS(?<!\wPASS)(?:ED)?\b|.*SKIPPED\b|.*X(?:FAIL|PASS)\b|.* (?:OK|ok)(?:$| ++\(?\d)",
    r".*\.\. *+(?:ok|OK|Passed|ignored|skipped)\b",
)
FRAME = _any(
    _LEVEL + r"\s*+(?:at \S.{0,300}(?:\)|:\d++|\])$|\.\.\. \d++ (?:more|common frames))",
    r"\s*+(?:File \"[^\"]*+\", line \d|(?:# |from )?\S+:\d++:in (?!.*\(LoadError\)$)"
    r"|\u276f (?:\S++ )?\S+:\d++:\d++$)",
    r"\s*+(?:stack (?:traceback|backtrace):|#\d++ ++(?:0x|/)|\S+:\d++: in (?:function|main chunk))",
    r"\S+\.py:\d++: in |\s++\d++: ++(?:0x|<?\w++::)|\t\S+\.go:\d++",
)
EXCEPTION = re.compile(
    r"(?<![\w.$\\])(?:[\w$]++(?:\.|::|\\))*+[\w$]*+"
    r"(?:(?<=Error)|(?<=Exception)|(?<=Failure)|(?<=Failed))(?::| \[\w++\]:|$| at \w)"
)
_OPENS_WITH_AN_ERROR = re.compile(
    r"(?:E {3})?\s*+(?:[\w.]*(?:Error|Exception)|error|fatal|panic): "
)
"""Its message may end as a pass does: "the response was not ok"."""
_ERROR = _any(
    r"(?:^|[\s\]:(])(?i:error|fatal(?: error)?|panic)(?: ?\[[\w-]++\]| [A-Z]++\d++)?:",
    r"^(?:E {3}|E: |npm (?:ERR!|error) |error |\*\* \(|\s*+[\xd7╰] ?[A-Z─]| ?ERR_PNPM|!!! )",
    r"^Traceback \(most|^Exception in thread|^! [A-Z]|^Error in |^ERROR in |Fatal error"
    r"|^Parse error",
    r"panicked at|command not found|[Ss]egmentation fault|^Killed|: line \d++: |^curl: \(\d",
    r"No rule to make target|Sanitizer: |\(\w{1,60}Error\)$|^Aborted|^Uncaught ",
    r"Assertion .{0,200}failed",
)
_MARK = _any(
    r"\b(?:FAIL(?:ED|URE)?|ERROR|FATAL|CRITICAL)\b|\[(?:error|fail)\]|[✕✖✗✘❌\xd7]",
    r"^\s*+(?:Failed|Could not|Couldn't|Cannot|Can't|Unable to|Error)\b|No such file or directory",
    r"^\s*+(?:[Ee]xpected\b|Failed asserting)|\b[Ee]xpected\b.{0,200}\b(?:but|got) ",
    r"(?i:timed out\b|permission denied)|^\[warn\] \S++$|\berror ?\(",
    r"^\s*+[\w./-]++(?<=[a-z]):\d++:(?!.{0,40}(?i:warning|note)) \S|\bat \S++ line \d++\.$",
)
_WARNING = re.compile(r"(?i:\bwarn(?:ing)?\b[\]: ])|Warning: |(?i:\bdeprecat)")
_HINT = re.compile(
    r"\b(?:errors?|fail(?:s|ed|ures?|ing)?|fatal|exception|(?:un)?expected|cannot|can't|couldn't"
    r"|could not|unable to|not (?:found|defined|met|match)|no such|denied|refused|invalid|missing"
    r"|undefined|unknown|unrecognized|does not|doesn't|must|aborted|violations?|conflicts?"
    r"|illegal|unsupported|mismatch(?:ed)?|incompatible|forbidden|exceeded|crashed|broken|wrong"
    r"|no match(?:ing)?|not (?:available|installed|allowed|supported|permitted|satisfied|valid)"
    r"|violated|unresolved|rejected|unauthorized|too (?:many|old|long|large)|out of \w{4,6})\b"
)
_NONE_FAILED = re.compile(
    r"(?i)\b(?:(?:0|no) (?:errors?|fail\w*+)|(?:errors?|fail\w*+)[:=] *+0(?![\w.:]| [!=<>]))"
)


def judge(line: str) -> Clue:
    """The clue in a line that is not blank."""
    if PROBE in line:
        return Clue.PLAIN
    marked = line.startswith(ERROR_MARK)
    clue = _judge(_abridged(line.removeprefix(ERROR_MARK)))
    if marked and clue not in (Clue.NOISE, Clue.VERDICT):
        return max(clue, Clue.REPORTED)
    return clue


def _abridged(line: str) -> str:
    """Both ends of a long line, since some runners put the result after a very long name."""
    return line if len(line) <= WIDTH else line[: WIDTH - 80] + line[-80:]


def _judge(line: str) -> Clue:
    for pattern, clue in _BY_SHAPE:
        if pattern.match(line):
            return clue
    if _PROGRESS.match(line) and not _OPENS_WITH_AN_ERROR.match(line):
        return Clue.PROGRESS
    lower = line.lower()
    if "warn" in lower[:60] and _WARNING.search(line[:60]) and "error:" not in lower:
        # Prettier lists the files that fail its check as warnings.
        return Clue.MARK if line.startswith("[warn] ") and _MARK.match(line) else Clue.WARNING
    if line.startswith(("+", "$ ")):
        return Clue.PLAIN  # The shell's echo of a command.
    if "0" in line or "no " in lower:
        line = _NONE_FAILED.sub("", line)
    if _ERROR.search(line) or (_names_exception(line) and EXCEPTION.search(line)):
        return Clue.ERROR
    if _MARK.search(line):
        return Clue.MARK
    if "warn" in lower and _WARNING.search(line):
        return Clue.WARNING
    return Clue.HINT if _HINT.search(line.lower()) else Clue.PLAIN


def _names_exception(line: str) -> bool:
    return "Error" in line or "Exception" in line or "Fail" in line


_BY_SHAPE = (
    (_NOISE, Clue.NOISE),
    (_STOP, Clue.STOP),
    (_TEST, Clue.TEST),
    (_REPORTED, Clue.REPORTED),
    (FRAME, Clue.FRAME),
    (_DIAGNOSTIC, Clue.DIAGNOSTIC),
    (_VERDICT, Clue.VERDICT),
    (RESULT, Clue.REPORTED),
)
