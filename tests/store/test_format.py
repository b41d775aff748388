"""What version 1 stored must keep its meaning. `format_1.json` lists its names and defaults."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from bot.domain.case import Case
from bot.domain.effects import Effect
from bot.domain.events import Event
from bot.domain.notice import Notice
from bot.memory import Lesson
from bot.store.queues import Streak
from bot.store.schedule import Lease

REQUIRED = "(required)"


def stored_names() -> dict[str, object]:
    """Each field with its default, and each member of an enumeration."""
    schema = TypeAdapter(Case | Effect | Event | Notice | Lesson | Streak | Lease).json_schema()
    names: dict[str, object] = {}
    for kind, shape in schema["$defs"].items():
        names |= {f"{kind}.{member}": member for member in shape.get("enum", ())}
        for name, field in shape.get("properties", {}).items():
            default = field.get("default")
            # A nested value's own fields are listed with its kind.
            default = {} if isinstance(default, dict) else default
            names[f"{kind}.{name}"] = REQUIRED if name in shape.get("required", ()) else default
    return names


def test_no_stored_name_or_default_changes_without_a_migration():
    then = json.loads(Path(__file__).with_name("format_1.json").read_bytes())
    now = stored_names()

    assert {name: now.get(name, "(gone)") for name in then} == then
    kinds = {name.partition(".")[0] for name in then}
    added = (name for name in now.keys() - then.keys() if name.partition(".")[0] in kinds)
    assert [name for name in added if now[name] == REQUIRED] == []
