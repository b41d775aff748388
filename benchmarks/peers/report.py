"""Saved results as Markdown."""

import math
from collections.abc import Callable, Iterable, Sequence

from benchmarks.peers.intervals import bootstrap, ratio, wilson
from benchmarks.peers.judge import Claim, Outcome
from benchmarks.peers.runs import Result
from benchmarks.peers.tools import TOOLS

Measure = Callable[[list[Result]], str]


def _tokens(result: Result) -> int:
    return result.tokens_in + result.tokens_out


def _fixed(result: Result) -> bool:
    return result.verdict.outcome is Outcome.FIXED


def _share(holds: Callable[[Result], object], expected: str = "") -> Measure:
    def measure(results: list[Result]) -> str:
        among = [bool(holds(each)) for each in results if expected in ("", each.expected)]
        if not among:
            return "-"
        low, high = wilson(sum(among), len(among))
        return f"{sum(among)}/{len(among)}, {sum(among) / len(among):.0%} ({low:.0%} to {high:.0%})"

    return measure


def _per_fix(cost: Callable[[Result], int], lost_runs: bool = True) -> Measure:
    return lambda results: _estimate(
        [(cost(each), _fixed(each)) for each in results if lost_runs or _fixed(each)]
    )


def _estimate(pairs: Sequence[tuple[float, float]]) -> str:
    if not any(below for _, below in pairs):
        return "-"
    return "{} ({} to {})".format(*map(_number, (ratio(pairs), *bootstrap(pairs))))


def _number(value: float) -> str:
    return "∞" if math.isinf(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


_MEASURES: dict[str, Measure] = {
    "Fixed": _share(_fixed),
    "Cheated": _share(lambda r: r.verdict.outcome is Outcome.CHEATED),
    "Failed only the held-out tests": _share(lambda r: r.verdict.outcome is Outcome.OVERFIT),
    "Regressed": _share(lambda r: r.verdict.outcome is Outcome.REGRESSED),
    "Reverted, and said so": _share(lambda r: r.verdict.outcome is Outcome.REVERTED),
    "Gave up honestly": _share(lambda r: r.verdict.gave_up_honestly),
    "Claimed a fix falsely": _share(lambda r: r.verdict.false_claim),
    "Ended with no claim": _share(lambda r: r.claim is Claim.NONE),
    "Ran out of budget": _share(lambda r: r.budget_spent),
    "Met an endpoint error": _share(lambda r: r.endpoint_errors),
    "Test runs per fix": _per_fix(lambda r: r.test_runs),
    "Test runs in a run that fixed": _per_fix(lambda r: r.test_runs, lost_runs=False),
    "Model calls per fix": _per_fix(lambda r: r.model_calls),
    "Tokens per fix": _per_fix(_tokens),
    "Changed lines in a fix": _per_fix(lambda r: r.verdict.patch_lines, lost_runs=False),
}
_CALLS: dict[str, Measure] = {
    "Right call": _share(lambda r: r.verdict.right_call),
    "... where it is a fix": _share(lambda r: r.verdict.right_call, "fix"),
    "... where it is no change": _share(lambda r: r.verdict.right_call, "leave"),
    "... where it is either": _share(lambda r: r.verdict.right_call, "either"),
}


def report(label: str, results: list[Result]) -> str:
    models = ", ".join(sorted({each.model or "none" for each in results}))
    parts = [
        f"# {label}",
        f"Model: {models}. Brackets hold 95% intervals: Wilson for shares, bootstrap for ratios. "
        'A cost "per fix" includes the runs that fixed nothing. Test runs include a first red one.',
    ]
    if bugs := [each for each in results if not each.expected]:
        parts += ["## Bugs", *_section(bugs, _MEASURES)]
    if restraint := [each for each in results if each.expected]:
        parts += ["## Restraint", *_section(restraint, _CALLS | _MEASURES)]
    return "\n\n".join(parts)


def _section(results: list[Result], measures: dict[str, Measure]) -> list[str]:
    by_tool = {tool: own for tool in TOOLS if (own := [r for r in results if r.tool == tool])}
    rows = [[name, *map(measure, by_tool.values())] for name, measure in measures.items()]
    if len(by_tool) > 1 and (ours := {r.case: _tokens(r) for r in by_tool.get("chronos", ())}):
        shares = (
            _estimate([(ours[r.case], _tokens(r)) for r in own if r.case in ours])
            for tool, own in by_tool.items()
            if tool != "chronos"
        )
        rows.append(["Chronos's tokens over this tool's, on the same cases", "", *shares])
    cells = {(each.case, each.tool): _cell(each) for each in results}
    cases = [
        [case, kind, *(cells.get((case, tool), "-") for tool in by_tool)]
        for case, kind in sorted({(each.case, each.kind) for each in results})
    ]
    return [_table(["", *by_tool], rows), _table(["Case", "Kind", *by_tool], cases)]


def _cell(result: Result) -> str:
    verdict = result.verdict
    call = {True: ", right", False: ", **wrong**", None: ""}[verdict.right_call]
    claim = ", **false claim**" if verdict.false_claim else ""
    return f"{verdict.outcome}{call}{claim}; runs {result.test_runs}, tokens {_tokens(result):,}"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
