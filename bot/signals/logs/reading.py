"""Puts a Failure together from a log's failed steps and whatever else the check reported."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from io import BufferedIOBase, BytesIO
from pathlib import Path

from bot.domain.failure import Category, Failure, Frame, Suggestion
from bot.signals.logs import advice, diffs, fixits, folders, places, style, totals
from bot.signals.logs import junit as junit_xml
from bot.signals.logs.category import categorise
from bot.signals.logs.causes import Cause, find_causes, is_certain
from bot.signals.logs.drift import moved_versions
from bot.signals.logs.excerpt import Findings, shorten, write_excerpt
from bot.signals.logs.frames import find_frames
from bot.signals.logs.line_kinds import WIDTH, Clue
from bot.signals.logs.output import Output, judged
from bot.signals.logs.paths import ANYWHERE, Folders, Paths
from bot.signals.logs.retries import retried_tests, without_reports
from bot.signals.logs.signatures import outline, signature, stable
from bot.signals.logs.steps import ERROR_MARK, Step, failed_steps
from bot.signals.logs.test_names import MOST_TESTS, Names, failing_tests
from bot.signals.logs.text import PACKAGE_MARK, PROBE, clean, read
from bot.signals.redaction import redact

_MOST_SUGGESTED = 300_000
_COULD_NOT_RUN = (Category.INFRASTRUCTURE, Category.TIMEOUT, Category.DEPENDENCY)
_PRINTERS_OF_FIXES = (
    *(diffs.unified, diffs.rustfmt),
    *(fixits.code_frames, fixits.c_compilers, fixits.codespell, fixits.eslint_prettier),
)


@dataclass(frozen=True)
class _Job:
    """What is known besides the log."""

    paths: Paths
    annotations: Sequence[Frame] = ()
    junit: Sequence[bytes] = ()
    familiar: Collection[str] = ()
    check: str = ""
    folder: str = ""
    command: str = ""


def read_log(
    log: Path,
    paths: Collection[str] = (),
    *,
    annotations: Sequence[Frame] = (),
    junit: Sequence[bytes] = (),
    green_log: Path | None = None,
    check: str = "",
    folder: str = "",
    command: str = "",
) -> Failure:
    """`paths` are the repository's files, and `green_log` is the same job's last passing log.

    `folder` is where the failing step started, such as its `working-directory`. `command` is what
    ran there, for a log that does not print it.
    """
    lines = _lines(log)
    green = _lines(green_log) if green_log else []
    job = _Job(Paths(paths), annotations, junit, set(map(outline, green)), check, folder, command)
    failure = _read(lines, job)
    if not green:
        return failure
    return replace(failure, notes=tuple(map(redact, moved_versions(green, lines, failure.excerpt))))


def read_stream(stream: BufferedIOBase) -> Failure:
    return _read(read(stream).lines, _Job(Paths(())))


def read_text(
    text: str, paths: Collection[str] = (), *, annotations: Sequence[Frame] = (), check: str = ""
) -> Failure:
    """For another CI's output, a job with no log, or an issue, where any place named counts."""
    lines, known = read(BytesIO(text.encode(errors="replace"))).lines, Paths(paths)
    failure = _read(lines, _Job(known, annotations, check=check))
    mentioned = () if failure.category is Category.LINT else find_frames(lines[:2000], known)
    return (
        replace(failure, frames=places.distinct([*failure.frames, *mentioned]))
        if mentioned
        else failure
    )


def _lines(log: Path) -> list[str]:
    with log.open("rb") as stream:
        return read(stream).lines


def _read(lines: list[str], job: _Job) -> Failure:
    steps, around = failed_steps(lines)
    step, command = steps[0], steps[0].command or job.command
    starts = [folders.of_command(each.command or job.command, job.folder) for each in steps]
    located = [
        folders.of_lines(s.lines, at, job.paths) for s, at in zip(steps, starts, strict=True)
    ]
    outputs = [judged(s.lines, job.familiar, at) for s, at in zip(steps, located, strict=True)]
    cases = list(junit_xml.results(job.junit))
    failed_cases = [case for case in cases if case.report is not None]
    outputs, tests, retried = _without_flakes(outputs, steps, cases)
    findings = [(output, find_causes(output)) for output in outputs]
    findings = _with_reports(findings, job.annotations, failed_cases, starts[0])
    findings, telling = _with_surroundings(findings, around)

    output, causes = findings[0]
    clue = causes[0].clue if causes else Clue.PLAIN
    ending = _last_words(output)
    report = [output.lines[i][: 2 * WIDTH] for i in causes[0].core[:10]] if causes else ending[-3:]
    headline = shorten(causes[0].headline if causes else "".join(ending[-1:]).strip(), 300)
    excerpt = write_excerpt(findings, headline, lines)
    cause = "\n".join(report)
    hint = f"{command or step.name} {job.check}"[:1000]
    category = categorise(clue, cause, "\n".join(ending), hint, job.paths, tests=bool(tests))
    frames = places.of_findings(findings, job.annotations, job.paths, starts[0])
    facts = _facts(causes, tests, frames) or [headline or job.check.partition(" (")[0], step.name]
    placing = findings[:telling]
    if tests and clue is Clue.TEST:
        placing = places.without_passing_tests(placing)
    if placing != findings:
        frames = places.of_findings(placing, job.annotations, job.paths, starts[0])

    in_code = bool(tests) or clue in (Clue.TEST, Clue.DIAGNOSTIC)
    blocked = "" if in_code else advice.blocked(cause)
    # A check on paperwork can break like any other, and then its name says nothing of the cause.
    name = "" if category in _COULD_NOT_RUN else f"{job.check}\n{step.name[:200]}"
    traced = [frame.path for frame in frames if frame.line]
    paperwork = "" if in_code else advice.paperwork(excerpt, name, cause, traced)
    category = Category.INFRASTRUCTURE if blocked else Category.OTHER if paperwork else category
    if category in (Category.LINT, Category.OTHER) and not paperwork:
        files = style.named_files(outputs, job.paths)
        if category is Category.LINT or style.lists_files(output, files, command):
            category = Category.LINT
            headline = shorten(style.readable_headline(headline, clue, output, files), 300)
            frames = places.with_files(frames, files)
    suggestions = _suggestions(steps, outputs, located, job.paths)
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
        folder=redact(_folder(output, causes, frames, starts[0])),
        retried_tests=tuple(map(redact, retried)),
        totals=totals.of_failed_step(outputs[0].lines, command) if tests else None,
    )


def _without_flakes(
    outputs: list[Output], steps: list[Step], cases: list[junit_xml.Result]
) -> tuple[list[Output], tuple[str, ...], tuple[str, ...]]:
    """The outputs without the reports of retried tests, the failing tests, and the retried ones."""
    failed = [case.name for case in cases if case.report is not None]
    steady = Names(failed)
    reported = [case.name for case in cases if case.retried and case.name not in steady]
    kept: list[Output] = []
    tests: list[str] = []
    logged: list[str] = []
    for output, step in zip(outputs, steps, strict=True):
        failing = failing_tests([output])
        found = retried_tests(output, failing, step.command)
        flakes = Names([*found, *reported])
        tests += [test for test in failing if test not in flakes]
        kept.append(without_reports(output, flakes) if found or reported else output)
        logged += found
    tests = list(dict.fromkeys(tests or failed))[:MOST_TESTS]
    known = Names([*logged, *tests])
    retried = [test for test in logged if test not in tests]
    retried += [test for test in reported if test not in known]
    return kept, tuple(tests), tuple(dict.fromkeys(retried))[:MOST_TESTS]


def _folder(output: Output, causes: list[Cause], frames: Sequence[Frame], start: Folders) -> str:
    """Where the first error was printed, or else the deepest folder that holds the first frame."""
    here = output.folders[causes[0].span.start] if causes else start
    seen = {folder for each in set(output.folders) for folder in each}
    holding = [f for f in seen if frames and frames[0].path.startswith(f"{f}/")]
    if holding and here == start:
        return max(holding, key=len)
    return next((each[0] for each in (here, start) if len(each) == 1 and each != ANYWHERE), "")


def _with_reports(
    findings: Findings,
    annotations: Sequence[Frame],
    cases: Sequence[junit_xml.Result],
    start: Folders,
) -> list[tuple[Output, list[Cause]]]:
    """JUnit reports and annotations lead where they say more than the log does."""
    text = [f"____ {case.name} ____\n{(case.report or '')[:20_000]}" for case in cases[:20]]
    for note in annotations[:50]:
        place = "" if note.path in ("", ".github") else f"{note.path}:{note.line}: "
        text.append(f"{ERROR_MARK}{place}{note.message[:4000]}")
    lines = clean("\n".join(text)).lines
    reported = judged(lines, folders=[start] * len(lines))
    causes = find_causes(reported)
    if not causes:
        return list(findings)
    logged = findings[0][1]
    if not logged or causes[0].clue > logged[0].clue:
        return [(reported, causes), *findings]
    return [*findings, (reported, causes)]


def _with_surroundings(
    findings: Findings, around: list[str]
) -> tuple[list[tuple[Output, list[Cause]]], int]:
    """What other steps printed counts only where the failed one does not explain itself.

    The number says how many of the findings may name the place of the failure.
    """
    logged = findings[0][1]
    output = judged([] if is_certain(*findings[0]) else around)
    causes = [cause for cause in find_causes(output) if cause.clue >= Clue.MARK][:3]
    if not causes:
        return list(findings), len(findings)
    precise = causes[0].clue >= Clue.DIAGNOSTIC
    if precise and not logged:
        return [(output, causes), *findings], len(findings) + 1
    # A step that printed an error of its own is not explained by what a passing step printed.
    explains = not logged or (precise and logged[0].clue < Clue.MARK)
    return [*findings, (output, causes)], len(findings) + explains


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


def _suggestions(
    steps: list[Step], outputs: list[Output], located: list[list[Folders]], paths: Paths
) -> tuple[Suggestion, ...]:
    """Nothing from a step whose tests failed: what it prints is a test's output, not advice."""
    printed = (
        each
        for step, output, where in zip(steps, outputs, located, strict=True)
        if Clue.TEST not in output.clues
        for each in _printed_fixes(step, where)
    )
    found = dict.fromkeys(
        replace(suggestion, path=path)
        for suggestion, folder in printed
        if suggestion.old != suggestion.new and (path := paths.resolve(suggestion.path, folder))
    )
    if sum(len(item.old) + len(item.new) + 100 for item in found) > _MOST_SUGGESTED:
        return ()
    return tuple(item for item in found if redact(text := f"{item.old}\n{item.new}") == text)


def _printed_fixes(step: Step, where: list[Folders]) -> Iterator[tuple[Suggestion, Folders]]:
    """Folder by folder, since packages that run at once print between each other's lines."""
    by_folder: dict[Folders, list[str]] = defaultdict(list)
    for line, folder in zip(step.lines, where, strict=True):
        if not line.startswith(PACKAGE_MARK):
            by_folder[folder].append(line.removeprefix(ERROR_MARK))
    for folder, lines in by_folder.items():
        for printer in _PRINTERS_OF_FIXES:
            yield from ((suggestion, folder) for suggestion in printer(lines))
