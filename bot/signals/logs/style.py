"""The files that a formatter or a linter complained of, and a headline for its complaint."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from bot.domain.failure import Frame
from bot.signals.logs.diffs import header_path
from bot.signals.logs.line_kinds import Clue
from bot.signals.logs.output import Output
from bot.signals.logs.paths import FROM_ROOT, Folders, Paths, unquoted

_PATH = r'(?P<path>"[^"]++"|(?:[A-Za-z]:)?[^\s:|│"][^:|│\t]{0,250}?)'
_NAMED = re.compile(
    r"\s*+(?:\[ant:\w++\] )?(?:\[(?i:error|warn|warning)\]\s++)?"
    r"(?:(?P<porcelain>[MADT]|\?\?) ++|(?:modified|deleted|new file): ++"
    r"|(?:(?i:would reformat|reformatted|fixing|fixed|formatting|rewriting):?|ERROR:|Diff in"
    r"|-->|==|[*-]|error: cannot format) )?"
    + _PATH
    + r"(?::[ \[]?(?P<line>\d{1,9})(?:[:,]\d++)?\]?(?::? (?P<message>.*)|:?$)"
    r"|:?$|: (?P<remark>.*)| ==$"
    r"| Imports are | at line \d| (?:format|organizeImports|assist|lint)\b.*━"
    r"| ++\| ++(?:\d++ [+-]|Bin ))"
)
_ONLY_A_WARNING = re.compile(r"(?:warning|note): (?!code should be clang)")
_FILE_NAME = re.compile(r"[^\s'`=,;{}<>]*(?<!\.)\.[A-Za-z]\w{0,9}")
_SAYS_LITTLE = re.compile(
    r"^(?:Diff in |The log shows|\[warn\] |npm |Failed:|(?:error )?[Cc]ommand |\S++$)|Failed$"
    r"|ERR_PNPM|Failed to execute goal|Execution failed for|files had format violations"
)
_GIT_DIFF_BODY = (" ", "+", "-", "@@", "\\", "index ", "new ", "old ", "deleted ")
_GIT_DIFF = re.compile(r'diff --git (?:"[ai]/.*" ("[bw]/.*")|[ai]/(.*) [bw]/\2)$')
_ROW = re.compile(r"\s++(\d{1,9}):\d++ ++(\S.*)")
_BIOME_TITLE = re.compile(r"(\S.*?) ++(?:FIXABLE ++)?━{3}")
_GIT_COMMAND = re.compile(r"\bgit (?:--no-pager )?(?:diff|status)")


def named_files(outputs: Sequence[Output], paths: Paths) -> list[Frame]:
    """One frame for each file, at the first complaint about it."""
    found: dict[str, Frame] = {}
    for folders, frame in chain.from_iterable(map(_printed, _by_folder(outputs))):
        rooted = frame.path.startswith(FROM_ROOT)
        # Without the list of files, only the look of a name tells it from a sentence.
        plausible = paths.known or _FILE_NAME.fullmatch(frame.path.rpartition("/")[2])
        path = paths.resolve(frame.path, folders) if plausible or rooted else None
        if path and (paths.known or rooted or " " not in path):
            found.setdefault(path, Frame(path, frame.line, message=frame.message))
    return list(found.values())


def lists_files(output: Output, files: Sequence[Frame], command: str) -> bool:
    """Whether the step failed on a bare list of files, as from `gofmt -l` or `git status`."""
    if files and _GIT_COMMAND.search(command):
        return Clue.ERROR not in output.clues
    if not files or any(file.line or file.message for file in files):
        return False
    if any(clue >= Clue.MARK and not _SAYS_LITTLE.search(line) for line, clue in output.suspects):
        return False
    plain = (
        line for line, clue in zip(output.lines, output.clues, strict=True) if clue is Clue.PLAIN
    )
    return sum(not line.startswith(("> ", "$ ", "+ ")) for line in plain) <= len(files) + 2


def readable_headline(headline: str, clue: Clue, output: Output, files: Sequence[Frame]) -> str:
    """A line that says only that something failed gives way to what was found in which file."""
    if not files:
        return headline
    for title, message in pairwise(output.lines):
        if message.startswith("  \xd7 ") and (biome := _BIOME_TITLE.match(title[:500])):
            if ":" in biome[1]:
                return f"{biome[1]}: {message[4:]}"
            break
    else:
        if clue >= Clue.MARK and not _SAYS_LITTLE.search(headline):
            return headline
    first = files[0]
    if first.message:
        return f"{first.path}:{first.line}".removesuffix(":0") + f": {first.message}"
    more = f" and {len(files) - 1} more" if len(files) > 1 else ""
    return f"The check asks for changes to {first.path}{more}."


def _by_folder(outputs: Sequence[Output]) -> Iterator[Output]:
    """Packages that run at once print between each other's lines."""
    for output in outputs:
        lines: dict[Folders, list[int]] = defaultdict(list)
        for i, folders in enumerate(output.folders):
            lines[folders].append(i)
        yield from map(output.part, lines.values())


def _printed(output: Output) -> Iterator[tuple[Folders, Frame]]:
    lines = [line[:600] for line in output.lines]
    in_git_diff = False
    for i, (line, following) in enumerate(pairwise([*lines, ""])):
        in_git_diff = in_git_diff and line.startswith(_GIT_DIFF_BODY)
        if git := _GIT_DIFF.match(line):
            in_git_diff = True
            yield output.folders[i], Frame(FROM_ROOT + (git[2] or unquoted(git[1])[2:]))
        elif in_git_diff or output.clues[i] < Clue.PLAIN:
            continue
        elif line.startswith("--- ") and following.startswith("+++ "):
            yield output.folders[i], Frame(header_path(line[4:]))
        elif (match := _NAMED.match(line)) and not _ONLY_A_WARNING.match(match["message"] or ""):
            said = match["message"] or match["remark"] or ""
            row = _ROW.match(following)
            number, message = row.groups() if row else (match["line"], said)
            path = (FROM_ROOT if match["porcelain"] else "") + unquoted(match["path"])
            yield (
                output.folders[i],
                Frame(path, int(number or 0), message=" ".join(message.split())),
            )
