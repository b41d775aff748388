"""Frozen domain values as versioned JSON."""

import json
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, overload

from pydantic import TypeAdapter

VERSION = 1

T = TypeVar("T")


class FormatError(Exception):
    """Stored data that this version of Chronos cannot read."""


def dumps(value: object) -> bytes:
    """Equal values give equal bytes. Defaults are left out, so fields can be added freely."""
    kind: type = type(value)
    data = _adapter(kind).dump_python(value, exclude_defaults=True)
    # The standard library's encoder, because it alone keeps file names that are not UTF-8.
    text = json.dumps({"v": VERSION, "type": kind.__name__, "data": data}, separators=(",", ":"))
    return text.encode()


@overload
def loads(kind: type[T], data: bytes) -> T: ...
@overload
def loads(kind: UnionType, data: bytes) -> Any: ...
def loads(kind: Any, data: bytes) -> Any:
    """`kind` is a type, or a union such as `Event`, whose members are told apart by name."""
    members = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    try:
        stored = json.loads(data)
        if stored["v"] > VERSION:
            raise FormatError(f"stored by a newer Chronos, in format {stored['v']}")
        member = {member.__name__: member for member in members}[stored["type"]]
        return _adapter(member).validate_python(stored["data"])
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        expected = " or ".join(member.__name__ for member in members)
        raise FormatError(f"the stored data is not a readable {expected}") from error


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
