"""`chronos memory`."""

import argparse
import json
import time
from collections.abc import AsyncIterator
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial

from bot.domain.diagnosis import Standing
from bot.effects.past_fixes import forget_lesson
from bot.explain.defusing import clean_line, revealed
from bot.memory import Lesson, Memory
from bot.store import Store
from handlers.commands import BadInput
from handlers.process import run_with_store


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, action, purpose in (
        ("list", _list, "one line for each lesson"),
        ("export", _export, "every lesson in full, one JSON object a line"),
    ):
        sub = actions.add_parser(name, help=purpose)
        sub.add_argument("--repo", metavar="OWNER/NAME", default="", help="only this repository's")
        sub.add_argument("--standing", type=str.lower, choices=[s.value for s in Standing])
        sub.set_defaults(action=action)
    for name, action, purpose in (
        ("show", _show, "a lesson with its patch"),
        ("forget", _forget, "delete a lesson; a rejected patch can then be offered again"),
    ):
        sub = actions.add_parser(name, help=purpose)
        sub.add_argument("id", metavar="ID", help="as `chronos memory list` prints it")
        sub.set_defaults(action=action)


def run(args: argparse.Namespace) -> int:
    return run_with_store(partial(_act, args))


async def _act(args: argparse.Namespace, store: Store) -> int:
    await args.action(store, args)
    return 0


async def _list(store: Store, args: argparse.Namespace) -> None:
    empty = True
    async for lesson in _chosen(store, args):
        empty = False
        headline = clean_line(lesson.failure.headline, 70)
        print(
            lesson.id,
            f"{lesson.standing:9}",
            _day(lesson),
            lesson.repo.full_name,
            headline,
            sep="  ",
        )
    if empty:
        print("No lessons.")


async def _export(store: Store, args: argparse.Namespace) -> None:
    async for lesson in _chosen(store, args):
        print(json.dumps({"id": lesson.id, **asdict(lesson)}))


async def _show(store: Store, args: argparse.Namespace) -> None:
    lesson = await _named(store, args.id)
    facts = {
        "Repository": lesson.repo.full_name,
        "Standing": f"{lesson.standing}, weight {lesson.weight(time.time()):.2f}",
        "Learnt": f"{_day(lesson)}, in case {lesson.case_id}",
        "Link": lesson.url,
        "Failure": lesson.failure.headline,
        "Tests": ", ".join(lesson.failure.failing_tests),
        "Cause": lesson.cause,
        "Note": lesson.note,
    }
    for name, fact in facts.items():
        if fact:
            print(f"{name + ':':12}{clean_line(fact, 1000)}")
    print("", revealed(lesson.patch), sep="\n")


async def _forget(store: Store, args: argparse.Namespace) -> None:
    lesson = await _named(store, args.id)
    await forget_lesson(store, lesson)
    print(f"Forgot {lesson.id} ({lesson.standing}).")


async def _chosen(store: Store, args: argparse.Namespace) -> AsyncIterator[Lesson]:
    name = args.repo.strip().lower()
    async for lesson in Memory(store.redis).everything():
        if name in ("", lesson.repo.full_name.lower()) and args.standing in (None, lesson.standing):
            yield lesson


async def _named(store: Store, id: str) -> Lesson:
    lesson = await Memory(store.redis).get(id.strip().lower())
    if not lesson:
        raise BadInput(f"there is no lesson {id!r}. `chronos memory list` shows their ids.")
    return lesson


def _day(lesson: Lesson) -> str:
    return datetime.fromtimestamp(lesson.at, UTC).date().isoformat()
