"""Puts a Failure together from a log's failed steps and whatever else the check reported."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from io import BufferedIOBase, BytesIO
from itertools import chain, islice
from pathlib import Path

from bot.domain.failure import Category, Failure, Frame, Suggestion
from bot.signals.logs import advice, diffs, fixits
from bot.signals.logs import junit as junit_xml
from bot.signals.logs.category import categorise
from bot.signals.logs.causes import Cause, find_causes, is_certain
from bot.signals.logs.drift import moved_versions
from bot.signals.logs.excerpt import Findings, shorten, write_excerpt
from bot.signals.logs.frames import Paths, find_frames
from bot.signals.logs.line_kinds import WIDTH, Clue
from bot.signals.logs.output import Output, judged
from bot.signals.logs.signatures import outline, signature, stable
from bot.signals.logs.steps import ERROR_MARK, Step, failed_steps
from bot.signals.logs.test_names import MOST_TESTS, failing_tests
from bot.signals.logs.text import PROBE, clean, read
from bot.signals.redaction import redact

_MOST_FRAMES = 50
_MOST_SUGGESTED = 300_000
_PRINTERS_OF_FIXES = (
    *(diffs.unified, diffs.rustfmt),
    *(fixits.code_frames, fixits.c_compilers, fixits.codespell, fixits.eslint_prettier),
)


def read_log(
    log: Path,
    paths: Collection[str] = (),
    *,
    annotations: Sequence[Frame] = (),
    junit: Sequence[bytes] = (),
    green_log: Path | None = None,
    check: str = "",
    folder: str = "",
) -> Failure:
    """`paths` are the repository's files, and `green_log` is the same job's last passing log.

    `folder` is where the failing step started, such as its `working-directory`.
    """
    lines = _lines(log)
    green = _lines(green_log) if green_log else []
    failure = _read(lines, Paths(paths), annotations, junit, set(map(outline, green)), check)
    failure = replace(failure, folder=folder)
    if not green:
        return failure
    return replace(failure, notes=tuple(map(redact, moved_versions(green, lines, failure.excerpt))))


def read_stream(stream: BufferedIOBase) -> Failure:
    return _read(read(stream).lines, Paths(()))


def read_text(
    text: str, paths: Collection[str] = (), *, annotations: Sequence[Frame] = (), check: str = ""
) -> Failure:
    """For another CI's output, a job with no log, or an issue, where any place named counts."""
    lines, known = read(BytesIO(text.encode(errors="replace"))).lines, Paths(paths)
    failure = _read(lines, known, annotations, check=check)
    return replace(failure, frames=_distinct([*failure.frames, *find_frames(lines[:2000], known)]))


def _lines(log: Path) -> list[str]:
    with log.open("rb") as stream:
        return read(stream).lines


def _read(
    lines: list[str],
    paths: Paths,
    annotations: Sequence[Frame] = (),
    junit: Sequence[bytes] = (),
    familiar: Collection[str] = (),
    check: str = "",
) -> Failure:
    steps, around = failed_steps(lines)
    outputs = [judged(step.lines, familiar) for step in steps]
    findings = [(output, find_causes(output)) for output in outputs]
    tests = failing_tests(outputs)
    failed_cases = [case for case in junit_xml.results(junit) if case.report is not None]
    tests = tests or tuple(case.name for case in failed_cases[:MOST_TESTS])
    findings = _with_surroundings(_with_reports(findings, annotations, failed_cases), around)

    output, causes = findings[0]
    clue = causes[0].clue if causes else Clue.PLAIN
    ending = _last_words(output)
    report = [output.lines[i][: 2 * WIDTH] for i in causes[0].core[:10]] if causes else ending[-3:]
    headline = shorten(causes[0].headline if causes else "".join(ending[-1:]).strip(), 300)
    excerpt = write_excerpt(findings, headline, lines)
    step, cause = steps[0], "\n".join(report)
    hint = f"{step.command or step.name} {check}"[:1000]
    category = categorise(clue, cause, "\n".join(ending), hint, tests=bool(tests))

    in_code = bool(tests) or clue in (Clue.TEST, Clue.DIAGNOSTIC)
    blocked = "" if in_code else advice.blocked(cause)
    paperwork = "" if in_code else advice.paperwork(excerpt, f"{check}\n{step.name[:200]}")
    category = Category.INFRASTRUCTURE if blocked else Category.OTHER if paperwork else category
    suggestions = _suggestions(steps, outputs, paths)
    frames = _frames(findings, annotations, paths)
    facts = _facts(causes, tests, frames) or [headline or check.partition(" (")[0], step.name]
    return Failure(
        signature=signature(map(stable, facts)),
        category=category,
        headline=headline,
        excerpt=excerpt,
        failing_tests=tuple(map(redact, tests)),
        frames=frames,
        step=redact(step.name[:4000])[:200],
        step_number=step.number,
        command=redact(step.command[:8000])[:2000],
        suggestions=suggestions,
        remedy="" if suggestions or tests or _needs_an_edit(causes) else advice.remedy(excerpt),
        unpatchable=blocked or paperwork,
    )


def _with_reports(
    findings: Findings, annotations: Sequence[Frame], cases: Sequence[junit_xml.Result]
) -> list[tuple[Output, list[Cause]]]:
    """JUnit reports and annotations lead where they say more than the log does."""
    text = [f"____ {case.name} ____\n{(case.report or '')[:20_000]}" for case in cases[:20]]
    for note in annotations[:50]:
        place = "" if note.path in ("", ".github") else f"{note.path}:{note.line}: "
        text.append(f"{ERROR_MARK}{place}{note.message[:4000]}")
    reported = judged(clean("\n".join(text)).lines)
    causes = find_causes(reported)
    if not causes:
        return list(findings)
    logged = findings[0][1]
    if not logged or causes[0].clue > logged[0].clue:
        return [(reported, causes), *findings]
    return [*findings, (reported, causes)]


def _with_surroundings(findings: Findings, around: list[str]) -> list[tuple[Output, list[Cause]]]:
    """What other steps printed counts only where the failed one does not explain itself."""
    logged = findings[0][1]
    if is_certain(*findings[0]):
        return list(findings)
    output = judged(around)
    causes = [cause for cause in find_causes(output) if cause.clue >= Clue.MARK][:3]
    if causes and not logged and causes[0].clue >= Clue.DIAGNOSTIC:
        return [(output, causes), *findings]
    return [*findings, (output, causes)] if causes else list(findings)


def _needs_an_edit(causes: list[Cause]) -> bool:
    return any(c.clue is Clue.DIAGNOSTIC and not advice.remedy(c.headline) for c in causes)


def _last_words(output: Output) -> list[str]:
    last = zip(output.lines[-60:], output.clues[-60:], strict=True)
    said = [line[:WIDTH] for line, clue in last if clue >= Clue.PLAIN and PROBE not in line]
    return said[-10:]


def _facts(causes: list[Cause], tests: Sequence[str], frames: Sequence[Frame]) -> list[str]:
    """What tells this failure from another: every test or diagnostic, or else the one error."""
    if not causes:
        return list(tests)
    first = causes[0]
    if first.clue in (Clue.TEST, Clue.DIAGNOSTIC):
        peers = [cause.headline for cause in causes if cause.clue is first.clue]
        files = [] if tests else [frame.path.rpartition("/")[2] for frame in frames]
        return [*tests, *peers, *files]
    place = [f"{frame.path.rpartition('/')[2]} {frame.symbol}" for frame in frames[:1]]
    return [*tests, first.headline, *place]


def _frames(findings: Findings, annotations: Sequence[Frame], paths: Paths) -> tuple[Frame, ...]:
    reports = (
        output.lines[cause.span.start : cause.span.stop]
        for output, causes in findings
        for cause in causes[:_MOST_FRAMES]
        if cause.clue >= min(causes[0].clue, Clue.ERROR)
    )
    logged = chain.from_iterable(find_frames(report, paths) for report in reports)
    noted = (
        replace(note, path=path)
        for note in annotations
        if note.path not in ("", ".github") and (path := paths.resolve(note.path))
    )
    return _distinct([*islice(logged, 10 * _MOST_FRAMES), *noted])


def _distinct(frames: Sequence[Frame]) -> tuple[Frame, ...]:
    by_place: dict[tuple[str, int], Frame] = {}
    for frame in frames:
        by_place.setdefault((frame.path, frame.line), frame)
    return tuple(
        Frame(redact(frame.path), frame.line, redact(frame.symbol), shorten(frame.message, 300))
        for frame in islice(by_place.values(), _MOST_FRAMES)
    )


def _suggestions(steps: list[Step], outputs: list[Output], paths: Paths) -> tuple[Suggestion, ...]:
    """Nothing from a step whose tests failed: what it prints is a test's output, not advice."""
    printed = (
        suggestion
        for step, output in zip(steps, outputs, strict=True)
        if Clue.TEST not in output.clues
        for suggestion in _printed_fixes(step)
    )
    found = dict.fromkeys(
        replace(suggestion, path=path)
        for suggestion in printed
        if suggestion.old != suggestion.new and (path := paths.resolve(suggestion.path))
    )
    if sum(len(item.old) + len(item.new) + 100 for item in found) > _MOST_SUGGESTED:
        return ()
    return tuple(item for item in found if redact(text := f"{item.old}\n{item.new}") == text)


def _printed_fixes(step: Step) -> Iterator[Suggestion]:
    lines = [line.removeprefix(ERROR_MARK) for line in step.lines]
    for printer in _PRINTERS_OF_FIXES:
        yield from printer(lines)
