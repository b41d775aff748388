"""Syntax errors that a patch introduces. One that the file already had is not held against it."""

import re
import warnings
from collections.abc import Iterator

from tree_sitter import Node

from bot.domain.patch import Finding
from bot.domain.paths import is_test, matches
from bot.lint import grammar
from bot.lint.revision import Revision
from bot.lint.settings import read_settings
from bot.lint.source import Source

_NEWER_PYTHON = re.compile(
    r"^\s*(type \w+|(async )?def \w+\[|class \w+\[|except \w.*,)|\b[ft][\"']"
)
_NEWER_JAVASCRIPT = {
    r"\bexport type \*": "export *",
    r"""(?<=[<|&] |.<)(?:typeof )?import\(["'][^"'\n]*["']\)""": "Module",
    r"(?<=\s)(?:class|for)=": "name=",
    r"([<,](?:\s|/\*[^\n]*?\*/|//[^\n]*\n)*)(?:in out|in|out) (?=[A-Z])": r"\1",
    "&": "|",  # JSX allows a bare one in text and attributes. As operators, both parse alike.
}
_BEYOND_THE_GRAMMAR = {
    "javascript": _NEWER_JAVASCRIPT,
    "rust": {r"\bsafe (?=fn |static )": ""},
    "go": {r'\bnew\((?=[\d"]|(?!func\b)[\w.]+\()': "call("},
    "java": {r"\b(case|instanceof) (?:final )?(?:\w+\.)*(?=\w+[( ])": r"\1 "},
}
"""Valid code that the grammars reject, and a form of each that they accept."""
_SAMPLES = ("fixtures/", "__fixtures__/", "testdata/")
_CONFLICT = re.compile(r"(?m)^(<{7}|>{7}) ")

# Compiling someone's file must not print its invalid escapes as if they were ours.
warnings.filterwarnings("ignore", module="<patch>")


def check_syntax(revision: Revision) -> Iterator[Finding]:
    is_sample = is_test(revision.path) and matches(revision.path, _SAMPLES)
    if revision.change.after is None or (is_sample and revision.change.before is None):
        return  # A new sample may be malformed on purpose.
    errors = _errors(revision.after)
    had = _errors(revision.before) if errors and revision.change.before is not None else []
    if len(errors) > len(had):
        yield revision.refuse("syntax", f"The patched file no longer parses: {errors[0]}.")


def _errors(source: Source) -> list[str]:
    errors = ["it has a merge conflict marker" for _ in _CONFLICT.finditer(source.text)]
    if source.grammar and source.language != "c":  # macros defeat the C grammars
        lines = _error_lines(grammar.parse(source.grammar, _in_older_syntax(source)))
        found = [f"invalid syntax on line {line}" for line in lines]
        return errors + (_python_errors(source, found) if source.language == "python" else found)
    is_template = "{{" in source.text and source.path.endswith((".yml", ".yaml"))
    # Test data is often malformed on purpose.
    if not is_template and not is_test(source.path):
        try:
            read_settings(source.path, source.text)
        except ValueError as error:
            errors.append(" ".join(str(error).split())[:120].rstrip("."))
    return errors


def _in_older_syntax(source: Source) -> bytes:
    text = source.text
    for newer, older in _BEYOND_THE_GRAMMAR.get(source.language, {}).items():
        text = re.sub(newer, older, text)
    return text.encode()


def _python_errors(source: Source, by_grammar: list[str]) -> list[str]:
    """The compiler sees bad indentation, which the grammar misses, but not newer syntax."""
    try:
        compile(source.data, "<patch>", "exec", dont_inherit=True)
    except SyntaxError as error:
        is_indentation = isinstance(error, IndentationError)
        if not by_grammar and not is_indentation and _may_be_newer(error):
            return []
        return [f"{error.msg} on line {error.lineno or 1}", *by_grammar]
    except (ValueError, RecursionError, MemoryError):
        return ["Python cannot compile it"]
    return []


def _may_be_newer(error: SyntaxError) -> bool:
    return error.msg.startswith("f-string") or bool(_NEWER_PYTHON.search(error.text or ""))


def _error_lines(root: Node) -> list[int]:
    lines, pending = [], [root] if root.has_error else []
    while pending:
        node = pending.pop()
        broken = [child for child in node.children if child.has_error]
        if node.is_error or not broken:
            lines.append(node.start_point[0] + 1)
        else:
            pending += broken
    return sorted(lines)
