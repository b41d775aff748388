"""Reads a workflow's `if:` as far as the known facts allow: true, false, or cannot tell."""

import re
from collections import deque
from collections.abc import Mapping

# By lower-case name. A name ending in "." stands for everything under it.
Facts = Mapping[str, str | bool]

EXPRESSION = re.compile(r"\$\{\{(?:(?!\$\{\{).)*?\}\}", re.DOTALL)
_TOKEN = re.compile(r"'(?:[^']|'')*'|[\w.*-]+|&&|\|\||[=!<>]=|\S")
_LITERALS: Facts = {"true": True, "false": False, "null": ""}


class _Truthy:
    """A value that is true, though it is not known what it is."""


_Value = str | bool | _Truthy | None  # None: cannot tell


def may_hold(condition: str, facts: Facts) -> bool:
    """False only where the facts rule the condition out."""
    text = condition.strip()
    if text.startswith("${{") and text.endswith("}}"):
        text = text[3:-2]
    if "${{" in text or not text:
        return True  # GitHub takes text around an expression for a non-empty string
    value = _value(text, facts)
    return value is None or bool(value)


def filled_in(template: str, facts: Facts) -> str:
    """The text with each expression's value, where the facts give one."""

    def fill(expression: re.Match[str]) -> str:
        value = _value(source := expression[0][3:-2].strip(), facts)
        return value if isinstance(value, str) else f"${{{{ {source} }}}}"

    return EXPRESSION.sub(fill, template)


def value_of(expression: str, facts: Facts) -> str | bool | None:
    """None where the facts do not settle it."""
    value = _value(expression, facts)
    return None if isinstance(value, _Truthy) else value


def _value(expression: str, facts: Facts) -> _Value:
    reader = _Reader(expression, facts)
    try:
        value = reader.either()
    except (IndexError, ValueError, RecursionError):
        return None
    return None if reader.tokens else value


class _Reader:
    """Recursive descent, one method for each level of precedence."""

    def __init__(self, text: str, facts: Facts) -> None:
        self.tokens = deque(_TOKEN.findall(text))
        self._facts = {**facts, **_LITERALS}

    def _take(self, *tokens: str) -> str:
        return self.tokens.popleft() if self.tokens and self.tokens[0] in tokens else ""

    def either(self) -> _Value:
        left = self._both()
        while self._take("||"):
            right = self._both()
            if left is None:
                left = _Truthy() if right else None
            elif not left:
                left = right
        return left

    def _both(self) -> _Value:
        left = self._comparison()
        while self._take("&&"):
            right = self._comparison()
            if left is None:
                left = None if right is None or right else False
            elif left:
                left = right
        return left

    def _comparison(self) -> _Value:
        left = self._term()
        while operator := self._take("==", "!=", "<", ">", "<=", ">="):
            same = _equal(left, self._term())
            left = None if same is None else {"==": same, "!=": not same}.get(operator)
        return left

    def _term(self) -> _Value:
        token = self.tokens.popleft()
        if token == "!":
            value = self._term()
            return None if value is None else not value
        if token == "(":
            (value,) = self._arguments()
            return value
        if token.startswith("'"):
            return str(token[1:-1].replace("''", "'"))
        if self._take("("):
            return _call(token.lower(), self._arguments())
        name = token.lower()
        groups = (key for key in self._facts if key.endswith(".") and f"{name}.".startswith(key))
        return self._facts.get(name if name in self._facts else next(groups, name))

    def _arguments(self) -> list[_Value]:
        values = []
        while not self._take(")"):
            values.append(self.either())
            self._take(",")
        return values


def _equal(left: _Value, right: _Value) -> bool | None:
    if isinstance(left, str) and isinstance(right, str):
        return left.lower() == right.lower()
    if isinstance(left, bool) and isinstance(right, bool):
        return left == right
    if {left, right} in ({"", True}, {"", False}):
        return not (left or right)  # null equals false
    return None


def _call(function: str, arguments: list[_Value]) -> _Value:
    texts = [argument.lower() for argument in arguments if isinstance(argument, str)]
    match function, texts:
        case _ if len(texts) != len(arguments):
            return None
        case "startswith", [text, part]:
            return text.startswith(part)
        case "endswith", [text, part]:
            return text.endswith(part)
        case "contains", [text, part]:
            return part in text
        case "fromjson", [text] if text.lstrip().startswith("["):
            return text  # as text, a list contains at least its items
        case "format", [template, *values]:
            for number, value in enumerate(values):
                template = template.replace(f"{{{number}}}", value)
            return template
    return None
