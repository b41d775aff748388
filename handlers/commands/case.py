"""`chronos case`."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.control import decide
from bot.domain.case import Case
from bot.domain.effects import Effect
from bot.domain.events import Event
from bot.domain.subject import BRANCH_PREFIX
from bot.explain import timeline
from bot.store import Store
from bot.store.codec import dumps
from handlers.commands import BadInput
from handlers.process import run_with_store

Steps = Sequence[tuple[Event, tuple[Effect, ...]]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the case's id, or the name of its branch")
    parser.add_argument("--json", action="store_true", help="print the whole audit log as JSON")
    parser.epilog = "Exits 0 if the replay makes the same decisions, and 1 if it does not."


def run(args: argparse.Namespace) -> int:
    return run_with_store(partial(_show, args.id.strip(), args.json))


async def _show(name: str, as_json: bool, store: Store) -> int:
    case_id = name.partition("-")[2] if name.startswith(BRANCH_PREFIX) else name
    try:
        first, steps, last = await store.history(case_id)
    except KeyError:
        newest = ", ".join(case.id for case in await store.recent(5)) or "none"
        raise BadInput(f"there is no case {name!r}. The newest cases: {newest}.") from None
    difference, lines = _replay(first, steps, last), timeline(first, steps)
    last = replace(last, spend=await store.spend(last))  # It also counts answers to questions.
    if as_json:
        report = {
            "id": last.id,
            "phase": last.phase,
            "outcome": last.outcome,
            "timeline": lines,
            "same_decisions": not difference,
            "difference": difference,
            "case": _plain(last),
            "steps": [
                {"event": _plain(event), "effects": [_plain(effect) for effect in effects]}
                for event, effects in steps
            ],
        }
        print(json.dumps(report))
    else:
        verdict = f"the decisions differ. {difference}" if difference else "the same decisions."
        events = "1 event" if len(steps) == 1 else f"{len(steps)} events"
        print(*lines, "", f"Replay of {events}: {verdict}", sep="\n")
    return 1 if difference else 0


def _replay(case: Case, steps: Steps, last: Case) -> str:
    """Where today's controller first parts from the audit log, or "" if it never does."""
    for number, (event, recorded) in enumerate(steps, 1):
        where = f"Event {number} ({type(event).__name__})"
        try:
            case, effects = decide(case, event)
        except Exception as error:
            return f"{where} now raises {error!r}."
        if tuple(effects) != recorded:
            return f"{where} led to {list(recorded)}, and now leads to {list(effects)}."
    changed = [name for name, value in vars(last).items() if getattr(case, name) != value]
    return f"The effects match, but not the final {', '.join(changed)}." if changed else ""


def _plain(value: object) -> dict[str, object]:
    stored = json.loads(dumps(value))
    return {"type": stored["type"], **stored["data"]}
