"""One file's text -> its symbols, the names that each uses, and its imports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tree_sitter import Node, Parser

from bot.domain.languages import Language, load_grammar
from bot.retrieval.terms import count_terms

Kind = Literal["function", "class", "value", "text"]

_TEXT_LINES = 30
_LONG_DOCSTRING = 10
_MOST_SYMBOLS = 20_000
_MOST_PUNCTUATION = 100_000
_NAMES = frozenset(
    {"identifier", "type_identifier", "field_identifier", "property_identifier", "constant"}
    | {"private_property_identifier", "shorthand_property_identifier"}
)
_CALLS = frozenset({"call", "call_expression"})
_LAMBDAS = frozenset({"arrow_function", "function_expression"})
_WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "template_declaration", "declaration"}
    | {"lexical_declaration", "variable_declaration", "expression_statement", "type_declaration"}
)
_PREAMBLES = frozenset({"comment", "line_comment", "block_comment", "attribute_item", "decorator"})
_PARENTS = frozenset(
    {"argument_list", "class_heritage", "extends_type_clause", "superclass", "super_interfaces"}
    | {"extends_interfaces", "base_class_clause"}
)
_SPEC = re.compile(rb"(?:RSpec\.)?(describe|context|suite|it|test|specify)\b")
_RECEIVER = re.compile(rb"(\w*)(?:\.|->|::)$")
_REQUIRE = re.compile(rb"""require(?:_relative)?[ (]+["']([^"'\n]+)""")
_QUOTED = re.compile(r"""["'<]([^"'<>\n]+)["'>]""")
_ALIAS = re.compile(r"\b(\w++) as (\w+)")
_WORD = re.compile(r"\w+")


class Symbol(NamedTuple):
    """A definition or a stretch of other text. A class spans its methods, but owns only the rest.

    Lists are strings joined by spaces, which load from the cache many times faster.
    """

    name: str
    owner: str
    kind: Kind
    start: int
    end: int
    uses: str
    """`name`, `receiver.name` or `.name`, followed by `(` where it is called."""
    bases: str
    terms: str
    doc_start: int
    doc_end: int
    """The lines of a long docstring, or 0."""

    @property
    def title(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner and self.name else self.name or self.owner


class Outline(NamedTuple):
    symbols: list[Symbol]
    modules: list[str]
    """What the file imports, as paths without a suffix."""
    imported: dict[str, str]
    """The names that imports bring in -> their original names."""


@dataclass
class _Draft:
    name: str
    owner: str
    kind: Kind
    start: int
    end: int
    bases: str = ""
    doc: tuple[int, int] = (0, 0)
    uses: dict[str, None] = field(default_factory=dict)


def outline(text: str, language: Language | None) -> Outline:
    data = text.encode()
    reader = _Reader(data, language) if language and not _is_machine_made(data) else None
    drafts = reader.read() if reader else []
    lines = data.split(b"\n")
    owners: list[_Draft | None] = [None] * len(lines)
    for draft in drafts:  # Outer ones come first, so the innermost keeps each line.
        owners[draft.start - 1 : draft.end] = [draft] * (draft.end - draft.start + 1)
    drafts += _claim_the_rest(lines, owners)
    owned: dict[int, list[bytes]] = {}
    for line, owner in zip(lines, owners, strict=False):
        owned.setdefault(id(owner), []).append(line)
    for row, use in reader.uses if reader else ():
        if owner := owners[row]:
            owner.uses[use] = None
    symbols = [_finish(draft, owned.get(id(draft), [])) for draft in drafts]
    symbols.sort(key=lambda symbol: (symbol.start, -symbol.end))
    return Outline(symbols, reader.modules if reader else [], reader.imported if reader else {})


def _is_machine_made(data: bytes) -> bool:
    """Minified code has no lines to point at, and a huge table's syntax tree takes gigabytes."""
    is_minified = len(data) > 500 * (data.count(b"\n") + 10)
    return is_minified or sum(map(data.count, b"(,;")) > _MOST_PUNCTUATION


def _claim_the_rest(lines: list[bytes], owners: list[_Draft | None]) -> list[_Draft]:
    stretches: list[_Draft] = []
    current = None
    for row, line in enumerate(lines):
        if owners[row]:
            current = None
        elif line.strip():
            if not current or row + 1 - current.start >= _TEXT_LINES:
                current = _Draft("", "", "text", row + 1, row + 1)
                stretches.append(current)
            current.end = row + 1
            owners[row] = current
    return stretches


def _finish(draft: _Draft, lines: list[bytes]) -> Symbol:
    counts = count_terms(b"\n".join(lines))
    terms = "".join(f"{term} " * min(count, 8) for term, count in counts.items())
    uses = " ".join(draft.uses)
    return Symbol(
        draft.name,
        draft.owner,
        draft.kind,
        draft.start,
        draft.end,
        uses,
        draft.bases,
        terms,
        *draft.doc,
    )


class _Reader:
    """Walks a syntax tree in Python: a tree-sitter query would hold the GIL for the whole file."""

    def __init__(self, data: bytes, language: Language) -> None:
        self._data = data
        self._language = language
        self.uses: list[tuple[int, str]] = []
        self.modules = [match[1].decode() for match in _REQUIRE.finditer(data)]
        self.imported: dict[str, str] = {}

    def read(self) -> list[_Draft]:
        data, drafts = self._data, list[_Draft]()
        # Reading through a callback lets other threads run during the parse.
        tree = Parser(load_grammar(self._language.grammar)).parse(
            lambda offset, _: data[offset : offset + 4096]
        )
        stack: list[tuple[Node, _Draft | None]] = [(tree.root_node, None)]
        while stack and len(drafts) < _MOST_SYMBOLS:
            node, outer = stack.pop()
            if node.type in self._language.imports:
                self._read_import(node)
                continue
            draft = self._define(node, outer)
            if draft:
                drafts.append(draft)
            if node.type in _NAMES or (draft and draft.kind != "class"):
                self._read_uses(node)
            else:
                stack += [(child, draft or outer) for child in reversed(node.named_children)]
        return drafts

    def _read_uses(self, root: Node) -> None:
        data, imports, stack = self._data, self._language.imports, [root]
        while stack:
            node = stack.pop()
            kind = node.type
            if kind in _NAMES:
                start, end = node.byte_range
                use = data[start:end].lstrip(b"#").rstrip(b"?!")
                if data[start - 1] in b".>:" and (
                    receiver := _RECEIVER.search(data, max(start - 40, 0), start)
                ):
                    use = receiver[1] + b"." + use
                call = "(" if data[end : end + 1] == b"(" else ""
                self.uses.append((node.start_point[0], use.decode() + call))
            elif kind in imports:
                self._read_import(node)
            else:
                stack += node.named_children

    def _read_import(self, node: Node) -> None:
        text = self._text(node)
        self.imported |= {word: word for word in _WORD.findall(text)}
        self.imported |= {alias: name for name, alias in _ALIAS.findall(text)}
        if self._language.family in {"javascript", "go", "c"}:
            self.modules += _QUOTED.findall(text)[:1]
        else:
            self.modules += self._dotted_modules(node)

    def _dotted_modules(self, node: Node) -> Iterator[str]:
        """`from ..a import b` gives `../a` and `../a/b`, since `b` may be a module too."""
        names = [
            re.split(r"[\s{*]", self._text(child))[0].replace("::", ".")
            for child in node.named_children
            if child.type not in _PREAMBLES
        ]
        if node.type == "import_from_statement" and names:
            names[1:] = [f"{names[0]}{'' if names[0].endswith('.') else '.'}{n}" for n in names[1:]]
        for name in filter(None, names):
            dots = len(name) - len(name.lstrip("."))
            prefix = "./" + "../" * (dots - 1) if dots else ""
            yield prefix + name.strip(".").replace(".", "/")

    def _define(self, node: Node, outer: _Draft | None) -> _Draft | None:
        kind, name = self._classify(node, outer)
        if not name:
            return None
        owner = outer.name if outer else ""
        if node.type == "method_declaration" and (receiver := node.child_by_field_name("receiver")):
            owner = "".join(_WORD.findall(self._text(receiver).partition("[")[0])[-1:])
        if node.type not in _CALLS:
            *scopes, name = _WORD.findall(re.split(r"[<(\[]", name)[0]) or [name]
            owner = next((scope for scope in reversed(scopes) if scope != "prototype"), owner)
        bases = self._bases(node) if kind == "class" else ""
        return _Draft(name, owner, kind, *_span(node), bases, _long_docstring(node))

    def _classify(self, node: Node, outer: _Draft | None) -> tuple[Kind, str]:
        language = self._language
        if node.type in language.functions:
            return "function", self._name(node)
        if node.type in language.classes:
            is_a_mention = node.type.endswith("_specifier") and not node.child_by_field_name("body")
            return "class", "" if is_a_mention else self._name(node)
        if node.type in language.values:
            value = node.child_by_field_name("value") or node.child_by_field_name("right")
            if value and value.type in _LAMBDAS:
                return "function", self._name(node)
            if value and value.type == "object" and self._has_methods(value):
                return "class", self._name(node)
            is_a_field = outer and not (language.family == "ruby" and self._name(node).isupper())
            return "value", "" if is_a_field else self._name(node)
        if node.type in _CALLS and language.family in {"javascript", "ruby"}:
            return self._classify_spec(node)
        return "text", ""

    def _classify_spec(self, node: Node) -> tuple[Kind, str]:
        """`describe("cart", ...)` is a class, and each `it("adds", ...)` a function."""
        spec = _SPEC.match(self._data, node.start_byte)
        arguments = node.child_by_field_name("arguments")
        if not spec or not arguments or not arguments.named_children:
            return "text", ""
        title = self._text(arguments.named_children[0]).strip("\"'`")[:200]
        return "function" if spec[1] in {b"it", b"test", b"specify"} else "class", title

    def _has_methods(self, node: Node) -> bool:
        members = (child.child_by_field_name("value") or child for child in node.named_children)
        return any(member.type in {"method_definition", *_LAMBDAS} for member in members)

    def _name(self, node: Node) -> str:
        """C hides a name under layers of declarators, and Rust's `impl` has only a type."""
        named = None
        while inner := node.child_by_field_name("declarator"):
            named = node = inner
        for label in () if named else ("name", "left", "key", "property", "type"):
            if named := node.child_by_field_name(label):
                break
        if named and named.type == "identifier" and self._text(named).startswith("TEST"):
            # GoogleTest's TEST(Suite, Name) parses as a function called TEST.
            macro = named.next_named_sibling
            if macro and macro.type == "parameter_list" and self._language.family == "c":
                return self._text(macro).strip("()")
        return self._text(named)[:200] if named and "pattern" not in named.type else ""

    def _bases(self, node: Node) -> str:
        parents = [child for child in node.named_children if child.type in _PARENTS]
        parents += node.children_by_field_name("trait")
        return " ".join(word for parent in parents for word in _WORD.findall(self._text(parent)))

    def _text(self, node: Node) -> str:
        return self._data[node.start_byte : node.end_byte].decode()


def _long_docstring(node: Node) -> tuple[int, int]:
    body = node.child_by_field_name("body")
    first = body.named_child(0) if body and body.named_child_count else None
    if first and first.type == "expression_statement" and first.children[0].type == "string":
        start, end = first.start_point[0] + 1, first.end_point[0] + 1
        if end - start >= _LONG_DOCSTRING:
            return start + 1, end
    return 0, 0


def _span(node: Node) -> tuple[int, int]:
    """A definition's lines, with its decorators and the comment just above it."""
    last = node.end_point[0] + (node.end_point[1] > 0)
    while (parent := node.parent) and parent.type in _WRAPPERS:
        if (
            parent.type != "decorated_definition"
            and parent.start_point[0] < node.start_point[0] - 1
        ):
            break
        node = parent
    while (above := node.prev_named_sibling) and above.type in _PREAMBLES:
        if (
            above.end_point[0] < node.start_point[0] - 1
            or above.start_point[1] != node.start_point[1]
        ):
            break
        node = above
    first = node.start_point[0] + 1
    return first, max(first, last)
