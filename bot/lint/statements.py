"""Code as a list of statements that reads the same however it was formatted.

Every rule and the fingerprint work on this form. Comments, wrapping, quote style, trailing commas
and needless parentheses are gone, and every language's blocks open with "{" and close with "}".
"""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, partial

from tree_sitter import Node

from bot.domain.languages import Language
from bot.lint import grammar
from bot.lint.grammar import Scope


class Role(Enum):
    CODE = auto()
    IMPORT = auto()
    ROW = auto()
    """One case in a table of test cases."""


@dataclass(frozen=True)
class Statement:
    tokens: tuple[str, ...]
    scope: Scope = ()
    line: int = field(default=0, compare=False)
    headers: tuple[str, ...] = field(default=(), compare=False)
    """The text of the statements that open the blocks around this one, outermost first."""
    role: Role = field(default=Role.CODE, compare=False)
    span: tuple[int, int] = field(default=(0, 0), compare=False)
    """Where its bytes start and end in a parsed file."""

    @cached_property
    def text(self) -> str:
        """The tokens, with a space only where two words meet."""
        return join(self.tokens)

    @cached_property
    def code(self) -> str:
        """`text` with its strings emptied, so that prose is never taken for code."""
        return join(tuple('""' if token.endswith('"') else token for token in self.tokens))

    @property
    def header(self) -> str:
        return self.headers[-1] if self.headers else ""

    @property
    def is_punctuation(self) -> bool:
        return not self.text.strip("{}()[],;")

    @property
    def is_bare_condition(self) -> bool:
        """An `if` without braces. It governs the next statement, which has no header for it."""
        return self.tokens[0] == "if" and self.tokens[-1] != "{"


@dataclass(frozen=True)
class Outline:
    statements: tuple[Statement, ...] = ()
    comments: tuple[Statement, ...] = ()
    definitions: tuple[Scope, ...] = ()
    """A name that is defined twice is here twice."""
    functions: tuple[Scope, ...] = ()
    """The definitions that are functions, methods or tests."""


def join(tokens: tuple[str, ...]) -> str:
    return re.sub(r'(?<=[\w"])\0(?=[\w"])', " ", "\0".join(tokens)).replace("\0", "")


def outline(data: bytes, language: Language) -> Outline:
    return _Reader(data, language).read(grammar.parse(language, data))


_Step = Callable[[], object]


class _Reader:
    """Walks with its own stack, because real expressions nest deeper than Python recurses."""

    def __init__(self, data: bytes, language: Language) -> None:
        self.grammar = language
        self.language = language.family
        self.line_starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
        self.statements: list[Statement] = []
        self.comments: list[Statement] = []
        self.definitions: list[Scope] = []
        self.functions: list[Scope] = []
        self.steps: list[_Step] = []
        self.tokens: list[str] = []
        self.headers: tuple[str, ...] = ()
        self.scope: Scope = ()
        self.role = Role.CODE
        self.position = self.start = self.end = 0

    def read(self, root: Node) -> Outline:
        self.steps.append(partial(self.visit, root, root))
        while self.steps:
            self.steps.pop()()
        self.end_statement()
        return Outline(
            tuple(self.statements),
            tuple(self.comments),
            tuple(self.definitions),
            tuple(self.functions),
        )

    def visit(self, node: Node, parent: Node) -> None:
        self.position = node.start_byte
        if grammar.is_comment(node, parent):
            line = bisect_right(self.line_starts, self.position)
            span = (node.start_byte, node.end_byte)
            self.comments.append(Statement((grammar.text(node),), self.scope, line, span=span))
        elif (token := grammar.token(node, parent, self.language)) is not None:
            self.emit(token)
            self.end = node.end_byte
        else:
            self.steps += reversed(self.expand(node, parent))

    def expand(self, node: Node, parent: Node) -> list[_Step]:
        steps: list[_Step] = []
        is_table = grammar.is_table(node, parent)
        for child in grammar.children(node, self.language):
            visit = partial(self.visit, child, node)
            if is_table and child.type == ",":
                continue
            is_word = not child.is_named or child.is_extra
            name = "" if is_word else grammar.defined_name(child, node)
            if (name or child.type in self.grammar.functions) and (
                function := grammar.function_name(child, node, self.grammar)
            ):
                self.functions.append((*self.scope, function))
            if is_word:
                steps.append(partial(self.punctuate, child, node))
            elif name:
                steps += self.apart(visit, (*self.scope, name), Role.CODE)
                if child.type != "attribute_item":
                    self.definitions.append((*self.scope, name))
            elif is_table or child.type in grammar.IMPORTS:
                steps += self.apart(visit, self.scope, Role.ROW if is_table else Role.IMPORT)
            elif grammar.is_statement(child, node):
                steps += self.apart(visit, self.scope, self.role)
            else:
                steps.append(visit)
        if self.language == "python" and node.type == "block":
            return [self.open_block, *steps, self.close_block]
        if grammar.needs_parentheses(node, parent, self.language):
            return [partial(self.emit, "("), *steps, partial(self.emit, ")")]
        return steps

    def apart(self, visit: _Step, scope: Scope, role: Role) -> list[_Step]:
        return [partial(self.enter, scope, role), visit, partial(self.enter, self.scope, self.role)]

    def enter(self, scope: Scope, role: Role) -> None:
        self.end_statement()
        self.scope, self.role = scope, role

    def punctuate(self, node: Node, parent: Node) -> None:
        if parent.type in grammar.BLOCKS and node.type == "{":
            self.open_block()
        elif parent.type in grammar.BLOCKS and node.type == "}":
            self.close_block()
        else:
            self.visit(node, parent)

    def open_block(self) -> None:
        if self.tokens[-1:] == [":"]:
            self.tokens.pop()
        self.emit("{")
        self.end_statement()
        self.headers = (*self.headers, self.statements[-1].text)

    def close_block(self) -> None:
        self.end_statement()
        self.headers = self.headers[:-1]
        self.emit("}")
        self.end_statement()

    def emit(self, token: str) -> None:
        if not self.tokens:
            self.start = self.position
        if token:
            self.tokens.append(token)

    def end_statement(self) -> None:
        if self.tokens:
            line = bisect_right(self.line_starts, self.start)
            tokens, self.tokens = tuple(self.tokens), []
            self.statements.append(
                Statement(tokens, self.scope, line, self.headers, self.role, (self.start, self.end))
            )
