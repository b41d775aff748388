"""JUnit XML reports."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from xml.etree import ElementTree

# Runners copy a test's output into the report as it is, though XML forbids control characters.
_NOT_XML = re.compile(
    r"(?:\x1b|&#0*+27;|&#x0*+1[bB];)\[[0-9;]*+[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#0*+(?:[1-8]|1[124-9]|2\d|3[01]|6553[45])?;|&#x0*+(?i:[1-8bcef]|1[\da-f]|fff[ef])?;"
)


@dataclass(frozen=True)
class Result:
    name: str
    skipped: bool
    report: str | None
    """What a failed test said and printed. None unless it failed."""
    retried: bool = False
    """It failed, and passed on a later try."""


def results(reports: Sequence[bytes]) -> Iterator[Result]:
    """A report that is cut short or is not XML has no results: the log still speaks."""
    for root in map(_parse, reports):
        for suite in () if root is None else root.iter():
            yield from _last_tries(suite)


def _parse(report: bytes) -> ElementTree.Element | None:
    try:
        return ElementTree.fromstring(report.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError):
        text = _NOT_XML.sub("", report.decode("utf-8-sig", "replace"))
    try:
        return ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError):
        return None


def _last_tries(suite: ElementTree.Element) -> Iterator[Result]:
    """Some runners write a `testcase` for each try, and others note the failed tries inside one."""
    last: dict[str, Result] = {}
    for case in suite.iterfind("testcase"):
        group, name = case.get("classname", ""), case.get("name", "")
        name = name if name.startswith(group) else f"{group}.{name}"
        result = Result(name, case.find("skipped") is not None, _report(case))
        before = last.get(name)
        if before and (result.skipped or (before.report is not None and _is_title(group, name))):
            continue
        flaked = any(child.tag in ("flakyFailure", "flakyError") for child in case)
        if flaked or (before and (before.retried or before.report is not None)):
            result = replace(result, retried=result.report is None)
        last[name] = result
    yield from last.values()


def _is_title(group: str, name: str) -> bool:
    """Unlike a function's name, a title may be shared, as by the rows of Jest's `test.each`."""
    is_function = name.endswith("()") or " " not in re.split(r"[(\[]", name)[0]
    return not is_function or bool(re.search(r"\.[cm]?[jt]sx?$", group))


def _report(case: ElementTree.Element) -> str | None:
    problem = next((child for child in case if child.tag in ("failure", "error")), None)
    if problem is None:
        return None
    text, message = problem.text or "", problem.get("message", "")
    said = message.partition("\n")[0] in text
    return "\n".join(("" if said else message, text, case.findtext("system-out") or ""))
