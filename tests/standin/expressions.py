"""The everyday part of Actions' `${{ }}` language. Anything else raises, and fails the test."""

import ast
import json
import operator
import re

_TOKEN = re.compile(r"'(?:[^']|'')*'|&&|\|\||!=|!|[A-Za-z_][\w.*-]*\(?")
_WORDS = {"&&": " and ", "||": " or ", "!": " -", "!=": "!="}  # minus binds as tightly as `!`
_CONSTANTS = {"true": True, "false": False, "null": None}
_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_STATUS_CALL = re.compile(r"\b(always|success|failure|cancelled)\(")


def text(value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _look_up(context, dotted: str):
    name, _, rest = dotted.partition(".")
    if name == "*":
        items = context.values() if isinstance(context, dict) else context or []
        return [_look_up(item, rest) if rest else item for item in items]
    value = context.get(name) if isinstance(context, dict) else None
    return _look_up(value, rest) if rest else value


def _as_python(token: str, context: dict) -> str:
    if token.startswith("'"):
        return repr(token[1:-1].replace("''", "'"))
    if token in _WORDS or token.endswith("("):
        return _WORDS.get(token, token.lower())
    return repr(_CONSTANTS[token] if token in _CONSTANTS else _look_up(context, token))


def _folded(value):
    return value.lower() if isinstance(value, str) else value


def _value(node: ast.expr, functions: dict):
    match node:
        case ast.BoolOp(op, values):
            for part in values:
                if bool(result := _value(part, functions)) == isinstance(op, ast.Or):
                    break
            return result
        case ast.UnaryOp(ast.USub(), operand):
            return not _value(operand, functions)
        case ast.Compare(left, [op], [right]):
            one, other = (_folded(_value(side, functions)) for side in (left, right))
            if isinstance(one, int) or isinstance(other, int):  # loosely, as numbers
                one, other = float(one or 0), float(other or 0)
            return _COMPARISONS[type(op)](one, other)
        case ast.Call(ast.Name(name), args):
            return functions[name](*(_value(arg, functions) for arg in args))
    return ast.literal_eval(node)


def evaluate(expression: str, context: dict, status: str = "success"):
    source = _TOKEN.sub(lambda token: _as_python(token[0], context), expression)
    functions = {
        "always": lambda: True,
        "cancelled": lambda: status == "cancelled",
        "success": lambda: status == "success",
        "failure": lambda: status == "failure",
        "contains": lambda whole, part: text(part).lower() in text(whole).lower(),
        "startswith": lambda whole, part: text(whole).lower().startswith(part.lower()),
        "endswith": lambda whole, part: text(whole).lower().endswith(part.lower()),
        "fromjson": json.loads,
        "tojson": json.dumps,
        "join": lambda items, between=",": between.join(map(text, items)),
        "format": lambda template, *values: template.format(*map(text, values)),
    }
    return _value(ast.parse(f"({source})", mode="eval").body, functions)


def expand(template, context: dict) -> str:
    pattern = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
    return pattern.sub(lambda found: text(evaluate(found[1], context)), text(template))


def holds(condition, context: dict, status: str) -> bool:
    """An `if:`, which implies `success()` unless it asks about the status itself."""
    source = "true" if condition is None else text(condition).strip()
    source = source.removeprefix("${{").removesuffix("}}")
    if status != "success" and not _STATUS_CALL.search(source):
        return False
    return bool(evaluate(source, context, status))
