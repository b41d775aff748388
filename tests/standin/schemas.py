"""Holds the stand-in to GitHub's published schemas, which githubkit's models carry.

A payload is cut down to the fields that its schema has, so that a client cannot come to rely on
one that GitHub lacks. Required boilerplate is filled in from the schema, and the result validated.
"""

import functools
import re
import types
import typing
from datetime import date, datetime

import msgspec
from pydantic import BaseModel, ValidationError

_BLANKS = {
    str: "",
    int: 0,
    float: 0.0,
    bool: False,
    datetime: "2020-01-01T00:00:00Z",
    date: "2020-01-01",
    list: [],
    dict: {},
}


class Violation(Exception):
    pass


@functools.cache
def _model(name: str) -> type[BaseModel] | None:
    from githubkit_schemas.latest import models  # slow, and a test that never calls is spared it

    return getattr(models, name, None)


def camel(words: str) -> str:
    return "".join(word.capitalize() for word in re.findall(r"[a-z0-9]+", words.lower()))


def _choices(annotation) -> list:
    origin = typing.get_origin(annotation)
    if origin is typing.Annotated:
        return _choices(typing.get_args(annotation)[0])
    if origin in (typing.Union, types.UnionType):
        return [choice for part in typing.get_args(annotation) for choice in _choices(part)]
    return [annotation]


def _inner_model(annotation) -> type[BaseModel] | None:
    """The model of a field's value, or of its items."""
    for choice in _choices(annotation):
        if typing.get_origin(choice) is list:
            choice = _inner_model(typing.get_args(choice)[0])
        if isinstance(choice, type) and issubclass(choice, BaseModel):
            return choice
    return None


def _blank(annotation):
    choices = _choices(annotation)
    if type(None) in choices:
        return None
    first, origin = choices[0], typing.get_origin(choices[0])
    if origin is typing.Literal:
        return typing.get_args(first)[0]
    if isinstance(first, type) and issubclass(first, BaseModel):
        return _shape(first, {})
    return _BLANKS.get(origin or first)


@functools.cache
def _plan(model: type[BaseModel]) -> tuple[dict, dict]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    blanks = {key: _blank(field.annotation) for key, field in fields.items() if field.is_required()}
    return blanks, {key: _inner_model(field.annotation) for key, field in fields.items()}


def _shape(model: type[BaseModel] | None, value):
    if model and isinstance(value, list):
        return [_shape(model, item) for item in value]
    if not model or not isinstance(value, dict):
        return value
    blanks, inner = _plan(model)
    keeps_all = model.model_config.get("extra") == "allow"
    return blanks | {
        key: _shape(inner.get(key), item)
        for key, item in value.items()
        if keeps_all or key in inner
    }


def conform(name: str, payload: dict) -> dict:
    """The payload as the schema of this name has it."""
    model = _model(name) or _model(f"{name}Oneof0")
    if model is None:
        raise Violation(f"GitHub has no schema named {name}")
    shaped = _shape(model, payload)
    try:
        model.model_validate_json(msgspec.json.encode(shaped), strict=True)
    except ValidationError as error:
        raise Violation(str(error)) from None
    return shaped


@functools.cache
def _body_models(method: str, path: str) -> list[type[BaseModel]]:
    stem = f"{camel(path)}{camel(method)}Body"
    endings = ["", *(f"{kind}{n}" for kind in ("Oneof", "Anyof") for n in range(3))]
    return [model for ending in endings if (model := _model(stem + ending))]


def check_request(method: str, path: str, body: dict) -> None:
    """`path` is the route as GitHub's reference spells it, which also names the schema."""
    problems = []
    for model in _body_models(method, path):
        try:
            model.model_validate_json(msgspec.json.encode(body), strict=True)
        except ValidationError as error:
            problems.append(str(error))
            continue
        if not (unknown := body.keys() - _plan(model)[1].keys()):
            return
        problems.append(f"{model.__name__} has no {sorted(unknown)}")
    if problems or body:
        raise Violation("; ".join(problems) or "this request takes no body")
