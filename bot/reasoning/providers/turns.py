"""A dialogue with a model, in terms that belong to no one API."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Prompt:
    """What Chronos says to the model."""

    text: str


@dataclass(frozen=True)
class Result:
    """What a tool gave for one call."""

    call_id: str
    text: str


@dataclass(frozen=True)
class Completion:
    """What the model said."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    truncated: bool = False
    opaque: Mapping[str, Any] = field(default_factory=dict)
    """What the server wants back untouched, such as signed reasoning, under the API's name."""
    warning: str = ""
    """A fault of the server that a maintainer should hear of."""


Turn = Prompt | Result | Completion


@dataclass(frozen=True)
class Request:
    turns: Sequence[Turn]
    most_tokens: int
    """The limit on the reply, with its reasoning."""
    system: str = ""
    tools: Sequence[Tool] = ()


@dataclass(frozen=True)
class Usage:
    """Tokens as the server counted them, cached ones included. 0 if it did not say."""

    read: int = 0
    written: int = 0
