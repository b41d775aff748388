"""The protocol without tools: "rewrite this function", answered with a fenced block."""

import re
import textwrap
from collections.abc import Sequence
from difflib import SequenceMatcher

from bot.domain.attempt import Purpose, Verdict
from bot.domain.context import Piece
from bot.domain.diagnosis import Standing
from bot.domain.failure import Failure
from bot.domain.paths import is_test
from bot.reasoning.edits import Edit
from bot.reasoning.functions import Function, functions, indent
from bot.reasoning.idea import Unusable
from bot.reasoning.prompt import Briefing
from bot.reasoning.submission import Guess, Step, Submission
from bot.reasoning.workspace import Workspace
from bot.signals.logs.text import PROBE

_BLOCK = re.compile(r"(?ms)^[ \t]*(`{3,})([^\n`]*)\n(.*?)\n[ \t]*\1`*[ \t]*$")
_IMPORT = re.compile(r"(import|use|from \S+ import) .*[^({,]$")
_ERROR_LINE = re.compile(r"E\s|>\s")
_LONGEST_FUNCTION = 3000
_LONGEST_FILE = 20_000


def targets(workspace: Workspace, briefing: Briefing, count: int) -> list[Piece]:
    """The suspect functions to show. Never a test, which a small model would gladly rewrite."""
    found: dict[tuple[str, int], Piece] = {}
    for piece in (*briefing.material.pieces, *briefing.material.more):
        path = piece.path
        if is_test(path) or not briefing.case.scope.allows(path):
            continue
        lines = (workspace.text(path) or "").split("\n")
        for function in functions(lines):
            text = textwrap.dedent("\n".join(lines[function.start : function.end]))
            if _within(function, piece) and len(text) <= _LONGEST_FUNCTION:
                whole = Piece(path, function.start + 1, function.end, function.name, text, ())
                found.setdefault((path, function.start), whole)
    failure = briefing.case.open_failure
    frames = failure.frames if failure else ()
    ranked = sorted(
        (piece for piece in found.values() if not piece.symbol.startswith("test")),
        key=lambda p: not any(f.path == p.path and p.start <= f.line <= p.end for f in frames),
    )
    # Every second failure moves on to the next suspects.
    first = briefing.case.attempt_count // 2 * count % (len(ranked) or 1)
    return list(workspace.redacted(ranked[first : first + count]))


def plain_prompt(briefing: Briefing, shown: Sequence[Piece]) -> str:
    tried = (a for a in reversed(briefing.attempts) if a.verdict in (Verdict.RED, Verdict.REFUSED))
    wrong = (a for a in tried if a.proposal.patch and not (a.is_probe or a.partial))
    last = next(wrong, None)
    latest = briefing.case.last
    return briefing.render(
        "plain",
        scale=0.25,
        pieces=shown,
        error=_error(briefing.case.open_failure),
        fix=next((x for x in briefing.lessons if x.standing is Standing.TRUSTED), None),
        last=last,
        last_error=_error(latest.failure) if latest else "",
    )


def understand(
    reply: str, workspace: Workspace, briefing: Briefing, shown: Sequence[Piece] = ()
) -> Submission:
    """The submission that a reply in plain text amounts to."""
    reply = reply.replace("\r\n", "\n")
    prose = _BLOCK.sub("\n", reply)
    if briefing.task.purpose is Purpose.REPRODUCTION:
        return _new_test(reply, prose, workspace, briefing)
    material = briefing.material
    pieces = [*shown, *material.pieces, *material.more]
    suspects = dict.fromkeys([*(piece.path for piece in pieces), *material.files[:10]])
    rewritten: dict[str, tuple[str, str]] = {}
    for block in _BLOCK.finditer(reply):
        code = textwrap.dedent(block[3]).split("\n")
        caption = "\n".join([*reply[: block.start()].strip().split("\n")[-1:], block[2], code[0]])
        named = [word.removeprefix("./") for word in re.findall(r"[\w./-]*\w\.\w+", caption)]
        for path in (path for path in [*named, *suspects] if not is_test(path)):
            original = workspace.text(path) or ""
            text = rewritten[path][1] if path in rewritten else original
            new = _rewrite(text.split("\n"), code, path, path in named, pieces) if text else None
            if new is not None:
                if _substance(new) != _substance(original.split("\n")):
                    rewritten[path] = original, "\n".join(new)
                break
    if not rewritten:
        raise Unusable("The reply held no changed function in a code block.")
    edits = [_edit(path, *texts) for path, texts in rewritten.items()]
    return _submission(edits, prose, briefing)


def _error(failure: Failure | None) -> str:
    """Where a runner prints the test's source around the error, only the error."""
    if not failure:
        return ""
    lines = failure.excerpt.split("\n")
    marked = [line for line in lines if _ERROR_LINE.match(line) or PROBE in line]
    tests = {n for f in functions(lines) if "test" in f.name.lower() for n in range(f.start, f.end)}
    rest = [line for number, line in enumerate(lines) if number not in tests]
    return "\n".join(dict.fromkeys([failure.headline, *(marked or rest)]))


def _within(function: Function, piece: Piece) -> bool:
    return function.start < piece.end and piece.start <= function.end


def _substance(lines: list[str]) -> tuple[list[str], list[str]]:
    """The words and their indents. A copy that differs only in other spacing is no patch."""
    return " ".join(lines).split(), [indent(line) for line in lines if line.strip()]


def _rewrite(
    lines: list[str], code: list[str], path: str, named: bool, pieces: Sequence[Piece]
) -> list[str] | None:
    """The file with the block as its content or as some of its functions; None if it is neither."""
    old, new = functions(lines), functions(code)
    if named and path in code[0] and code[0] not in lines:
        code, new = code[1:], functions(code[1:])
    if (old or named) and _is_whole_file(lines, old, code, new):
        return [*code, ""]
    pairs = {}
    for function in new:
        namesakes = [known for known in old if known.name == function.name]
        seen = [k for p in pieces if p.path == path for k in namesakes if _within(k, p)]
        if namesakes and (len(namesakes) == 1 or seen):
            pairs[(seen or namesakes)[0]] = function
    if not pairs:
        return None
    bodies = "\n".join(line for f in pairs.values() for line in code[f.start : f.end])
    added = [f for f in new if f.name in bodies and all(f.name != known.name for known in old)]
    lines = list(lines)
    for known, function in sorted(pairs.items(), key=lambda pair: -pair[0].start):
        depth = indent(lines[known.start])
        text = _indented(code, function, depth)
        for extra in added:
            beside = indent(code[extra.start]) == indent(code[function.start])
            text += ["", *_indented(code, extra, depth)] if beside else []
        lines[known.start : known.end], added = text, []
    return _with_imports(lines, code[: new[0].start])


def _is_whole_file(
    lines: list[str], old: Sequence[Function], code: list[str], new: Sequence[Function]
) -> bool:
    if not {f.name for f in old} <= {f.name for f in new} or sum(map(len, lines)) > _LONGEST_FILE:
        return False
    was, now = _outside(lines, old), _outside(code, new)
    return bool(was) and SequenceMatcher(None, was, now, autojunk=False).ratio() >= 0.66


def _outside(lines: list[str], found: Sequence[Function]) -> list[str]:
    inside = {number for function in found for number in range(function.start, function.end)}
    return " ".join(line for number, line in enumerate(lines) if number not in inside).split()


def _indented(code: list[str], function: Function, depth: str) -> list[str]:
    text = textwrap.dedent("\n".join(code[function.start : function.end]))
    return textwrap.indent(text, depth).split("\n")


def _with_imports(lines: list[str], preamble: list[str]) -> list[str]:
    missing = [line for line in preamble if _IMPORT.match(line) and line not in lines]
    imports = [number + 1 for number, line in enumerate(lines) if _IMPORT.match(line)]
    position = imports[-1] if imports else 0
    return lines[:position] + missing + lines[position:]


def _edit(path: str, old: str, new: str) -> Edit:
    """One edit around the lines that differ, so that the rest keeps its exact bytes."""
    was, now = old.splitlines(keepends=True), new.splitlines(keepends=True)
    steps = [s for s in SequenceMatcher(None, was, now).get_opcodes() if s[0] != "equal"]
    start, tail = steps[0][1], len(was) - steps[-1][2]
    while (start or tail) and old.count("".join(was[start : len(was) - tail])) != 1:
        start, tail = max(start - 1, 0), max(tail - 1, 0)
    search, replacement = was[start : len(was) - tail], now[start : len(now) - tail]
    return Edit(path=path, search="".join(search), replace="".join(replacement))


def _submission(edits: Sequence[Edit], prose: str, briefing: Briefing) -> Submission:
    first, failure = edits[0], briefing.case.open_failure
    sentences = re.findall(r"(?m)(?:^|(?<=\. ))[A-Z`][^\n]{15,300}?\.(?=\s|$)", prose)
    cause = next(iter(sentences), f"The fault is in `{first.path}`.")
    gone = [line for line in first.search.split("\n") if line not in (first.replace or "")]
    chain = (
        [Step(claim="The run fails with this error.", quote=failure.headline)] if failure else []
    )
    chain += [
        Step(claim="The model changed this line.", quote=q, path=first.path) for q in gone[:1]
    ]
    logging = briefing.task.purpose is Purpose.LOGGING
    guess = Guess(cause=cause, chain=chain, prediction=PROBE if logging else "")
    message = f"{'Log values in' if logging else 'Fix'} {first.path}\n\n{cause}"
    return Submission(hypotheses=[guess], edits=edits, message=message)


def _new_test(reply: str, prose: str, workspace: Workspace, briefing: Briefing) -> Submission:
    path, text = briefing.material.nearby_test or ("", "")
    lines = text.rstrip("\n").split("\n")
    old = functions(lines)
    prints = re.search(r"(?im)^\W*prints\W*?:[\s*`\"]*(.+?)[`\"]*$", prose)
    for block in _BLOCK.finditer(reply):
        code = textwrap.dedent(block[3]).split("\n")
        new = [f for f in functions(code) if all(f.name != known.name for known in old)]
        if path and new and prints:
            # After the last test, at its depth, so that it lands in the same class or suite.
            end, depth = (old[-1].end, indent(lines[old[-1].start])) if old else (len(lines), "")
            marks = [line for line in code[: new[0].start] if line.lstrip().startswith(("@", "#["))]
            test = ["", *(depth + m.strip() for m in marks), *_indented(code, new[0], depth)]
            after = _with_imports([*lines[:end], *test, *lines[end:], ""], code[: new[0].start])
            return Submission(
                hypotheses=[Guess(cause="The reported bug is real.", prediction=prints[1])],
                edits=[_edit(path, text, "\n".join(after))],
                message="Add a test for the reported bug",
                test=new[0].name,
            )
    raise Unusable('The reply held no new test in a code block, or no "Prints:" line.')
