"""JUnit XML reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree


@dataclass(frozen=True)
class Result:
    name: str
    skipped: bool
    report: str | None
    """What a failed test said and printed. None unless it failed."""


def results(reports: Sequence[bytes]) -> Iterator[Result]:
    """A report that is cut short or is not XML has no results: the log still speaks."""
    for report in reports:
        try:
            root = ElementTree.fromstring(report.lstrip())
        except (ElementTree.ParseError, ValueError, LookupError):
            continue
        for case in root.iter("testcase"):
            suite, name = case.get("classname", ""), case.get("name", "")
            full = name if name.startswith(suite) else f"{suite}.{name}"
            yield Result(full, case.find("skipped") is not None, _report(case))


def _report(case: ElementTree.Element) -> str | None:
    problem = next((child for child in case if child.tag in ("failure", "error")), None)
    if problem is None:
        return None
    text, message = problem.text or "", problem.get("message", "")
    said = message.partition("\n")[0] in text
    return "\n".join(("" if said else message, text, case.findtext("system-out") or ""))
