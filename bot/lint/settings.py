"""Configuration files as flat lists of keys and values, whatever their format."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

import yaml

from bot.domain.paths import matches

Setting = tuple[tuple[str, ...], str]
"""The keys down to a value, and the value. Each item of a list is a setting of its own."""

_MOST_SETTINGS = 100_000  # YAML aliases can make a small file endless
_JSON_EXTRAS = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])')


def read_settings(path: str, text: str) -> list[Setting] | None:
    """None for a file in no known format. Raises ValueError for a malformed one."""
    load = next((load for globs, load in _FORMATS if matches(path.lower(), globs.split())), None)
    if load is None:
        return None
    settings: list[Setting] = []
    try:
        for setting in _flatten(load(text), ()):
            settings.append(setting)
            if len(settings) > _MOST_SETTINGS:
                raise ValueError(f"more than {_MOST_SETTINGS} values")
    except (yaml.YAMLError, configparser.Error, ElementTree.ParseError, RecursionError) as error:
        raise ValueError(str(error)) from error
    return settings


def _flatten(value: object, keys: tuple[str, ...]) -> Iterator[Setting]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _flatten(item, (*keys, str(key)))
    elif isinstance(value, list) and value:
        for item in value:
            yield from _flatten(item, keys)
    else:
        yield keys, str(value).lower() if isinstance(value, bool) else str(value)


def _commented_json(text: str) -> object:
    return json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_EXTRAS.sub(r"\1", text)))


def _yaml(text: str) -> object:
    # The base loader builds only strings, lists and mappings, and accepts any application's tags.
    return list(yaml.load_all(text, yaml.BaseLoader))


def _ini(text: str) -> object:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True, default_section="")
    parser.read_string(text)
    return {
        section: {key: (value or "").strip().split("\n") for key, value in parser.items(section)}
        for section in parser.sections()
    }


def _xml(text: str) -> object:
    return _element(ElementTree.fromstring(text))


def _element(element: ElementTree.Element) -> object:
    name = element.tag.rpartition("}")[2]
    if artifact := element.findtext("{*}artifactId") if name != "project" else None:
        name += f":{artifact.strip()}"
    content = [*map(_element, element)] or [(element.text or "").strip()]
    return {name: [element.attrib, *content] if element.attrib else content}


_FORMATS: tuple[tuple[str, Callable[[str], object]], ...] = (
    ("*.jsonc tsconfig*.json jsconfig*.json .*rc.json .vscode/*.json", _commented_json),
    ("devcontainer.json deno.json pyrightconfig.json", _commented_json),
    ("*.json", json.loads),
    ("*.toml pipfile", tomllib.loads),
    ("*.yml *.yaml", _yaml),
    ("*.ini setup.cfg .coveragerc .flake8 .pylintrc pylintrc", _ini),
    ("*.xml", _xml),
)
