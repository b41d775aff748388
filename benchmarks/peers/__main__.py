"""Chronos beside mini-swe-agent and aider. The endpoint's key is read from OPENAI_API_KEY.

python -m benchmarks.peers WORK cases cases.jsonl --bugs BUGS --restraint
python -m benchmarks.peers WORK run cases.jsonl LABEL --endpoint URL --model NAME
python -m benchmarks.peers WORK report LABEL
"""

import argparse
import re
import sys
from pathlib import Path

from benchmarks import bugs
from benchmarks.peers import restraint_set, runs
from benchmarks.peers.cases import NAME, BenchmarkError, Case, read_cases, write_cases
from benchmarks.peers.report import report
from benchmarks.peers.tools import TOOLS


def make_cases(args: argparse.Namespace) -> int:
    cases = []
    for name in bugs.bug_ids(args.bugs) if args.bugs else ():
        bug = bugs.build(args.bugs, name, args.built or args.work / "bugs", squash=True)
        package = name.rpartition("-")[0]
        cases.append(Case(id=name, repo=bug.repo, command=bug.command, package=package))
    if args.restraint:
        cases += [restraint_set.build(recipe, args.work) for recipe in restraint_set.recipes()]
    if not cases:
        raise BenchmarkError("Give --bugs, --restraint or both.")
    write_cases(args.file, cases)
    print(*(case.id for case in cases))
    return 0


def check(args: argparse.Namespace) -> int:
    recipes, unfit = {recipe.id: recipe for recipe in restraint_set.recipes()}, False
    for case in _chosen(args):
        if case.id in recipes:
            faults = list(restraint_set.faults(recipes[case.id], case, args.work))
            print(f"{case.id}: {'; '.join(faults) or 'sound'}", flush=True)
            unfit |= bool(faults)
    return int(unfit)


def run(args: argparse.Namespace) -> int:
    if bool(args.model) != bool(args.endpoint):
        raise BenchmarkError("Give --endpoint and --model, or --no-model alone.")
    tools = args.tools or (list(TOOLS) if args.model else ["chronos"])
    if args.no_model and tools != ["chronos"]:
        raise BenchmarkError("Only Chronos runs with no model.")
    for case in _chosen(args):
        for tool in tools:
            result = runs.run(tool, case, args.work, args.label, args.endpoint, args.model)
            verdict = f"{result.verdict.outcome}. {result.verdict.reason}"
            print(f"{tool} on {case.id}: {verdict} Claim: {result.claim}.", flush=True)
    return 0


def print_report(args: argparse.Namespace) -> int:
    if not (results := runs.saved_results(args.work, args.label)):
        raise BenchmarkError(f"{args.work} holds no results labelled {args.label}.")
    print(report(args.label, results))
    return 0


def _chosen(args: argparse.Namespace) -> list[Case]:
    cases = {case.id: case for case in read_cases(args.file)}
    if unknown := set(args.ids) - set(cases):
        raise BenchmarkError(f"{args.file} has no case {', '.join(sorted(unknown))}.")
    return [cases[name] for name in args.ids or cases]


def _label(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise argparse.ArgumentTypeError("use letters, digits, dots and dashes")
    return text


def _folder(text: str) -> Path:
    return Path(text).expanduser().resolve()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.peers",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("work", type=_folder, help="holds environments, cases and results")
    commands = parser.add_subparsers(required=True)

    making = commands.add_parser("cases", help="build cases and write their file")
    making.set_defaults(act=make_cases)
    making.add_argument("file", type=Path)
    making.add_argument("--bugs", type=_folder, help="the folder of repair.jsonl and cases.py")
    making.add_argument("--built", type=_folder, help="where the bugs are built (WORK/bugs)")
    making.add_argument("--restraint", action="store_true", help="needs node, go and cargo")

    checking = commands.add_parser("check", help="prove that the restraint cases are sound")
    checking.set_defaults(act=check)
    running = commands.add_parser("run", help="run tools on cases, and save each result")
    running.set_defaults(act=run)
    for command in (checking, running):
        command.add_argument("file", type=Path)
        command.add_argument("--ids", nargs="+", default=[], metavar="ID", help="default: all")
    running.add_argument("label", type=_label)
    running.add_argument("--tools", nargs="+", choices=TOOLS, help="default: all")
    running.add_argument("--endpoint", default="", metavar="URL", help="ends in /v1, as a rule")
    models = running.add_mutually_exclusive_group(required=True)
    models.add_argument("--model")
    models.add_argument("--no-model", action="store_true")

    reporting = commands.add_parser("report", help="print a label's results as Markdown")
    reporting.set_defaults(act=print_report)
    reporting.add_argument("label", type=_label)
    return parser


if __name__ == "__main__":
    arguments = _parser().parse_args()
    try:
        arguments.work.mkdir(parents=True, exist_ok=True)
        sys.exit(arguments.act(arguments))
    except (BenchmarkError, OSError, UnicodeError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
