"""What the nodes of each tree-sitter grammar mean, and which of them are only layout."""

import re

from tree_sitter import Node, Parser

from bot.domain.languages import Language, load_grammar

Scope = tuple[str, ...]
"""The names of the definitions around some code, outermost first."""


def _words(names: str) -> frozenset[str]:
    return frozenset(names.split())


BLOCKS = _words(
    "module program source_file translation_unit block statement_block statement_list class_body"
    " constructor_body interface_body declaration_list field_declaration_list switch_body"
    " switch_block match_block expression_switch_statement type_switch_statement select_statement"
    " compound_statement body_statement import_spec_list"
)
IMPORTS = _words(
    "import_statement import_from_statement future_import_statement import_declaration"
    " use_declaration"
)
_DEFINITIONS = _words(
    "function_definition class_definition function_declaration generator_function_declaration"
    " class_declaration abstract_class_declaration method_definition method_declaration"
    " constructor_declaration interface_declaration enum_declaration record_declaration"
    " function_item mod_item struct_item enum_item trait_item method class"
)
_CLAUSES = _words(
    "decorator annotation marker_annotation switch_case switch_default expression_case"
    " default_case type_case communication_case"
)
_STRINGS = _words(
    "string concatenated_string template_string string_literal raw_string_literal"
    " interpreted_string_literal char_literal character_literal rune_literal"
)
_NUMBERS = _words("integer float number")
_OPERATIONS = _words(
    "binary_operator boolean_operator comparison_operator not_operator unary_operator lambda await"
    " conditional_expression named_expression binary_expression unary_expression await_expression"
    " ternary_expression as_expression cast_expression type_cast_expression range_expression"
    " assignment_expression sequence_expression reference_expression instanceof_expression yield"
)
_ACCESSES = _words(
    "attribute call subscript member_expression call_expression subscript_expression field_access"
    " selector_expression index_expression field_expression method_invocation try_expression"
)
_PLAIN_PARENTHESES = _words(
    "parenthesized_expression import_from_statement with_clause import_spec_list"
)
_TUPLES = _words(
    "tuple tuple_pattern tuple_expression tuple_type subscript expression_list pattern_list"
    " expression_statement"
)
_LISTS = _words("list tuple array array_expression literal_value element_value_array_initializer")
_TABLE_OWNER = re.compile(
    rb"(?is)[\w.]*(parametrize|\.each)\s*\(|@?\w+Source\b|(\[\]|map\[\w+\])\s*struct\b"
    rb"|(let\s+)?\w*(cases|tests|examples)\s*="
)
_JS_TEST = re.compile(r"[xf]?(it|test|specify|describe|context|suite)\b(?!\.(step|extend|use))")
_HEX_ESCAPE = re.compile(r"(?<=\\x)\w{2}|(?<=\\u)\w{4}|(?<=\\U)\w{8}")
_FUNCTIONS = _words("arrow_function function_expression func_literal")


def parse(language: Language, data: bytes) -> Node:
    return Parser(load_grammar(language.grammar)).parse(data).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def is_comment(node: Node, parent: Node) -> bool:
    if node.type == "expression_statement" and parent.type in ("module", "block"):
        kinds = [child.type for child in node.children]
        return kinds in (["string"], ["concatenated_string"])  # a docstring
    return node.type.endswith("comment")


def is_statement(node: Node, parent: Node) -> bool:
    if node.type in _CLAUSES or node.type.endswith("_statement"):
        return True
    return parent.type in BLOCKS and not parent.type.endswith("_statement")


def is_table(node: Node, parent: Node) -> bool:
    """Whether the node lists the cases of a parametrized or table-driven test."""
    if node.type not in _LISTS or parent.type in _LISTS:
        return False
    in_call = parent.type.endswith(("arguments", "argument_list", "element_value_pair"))
    owner = parent.parent if in_call else parent
    if owner and owner.type == "annotation_argument_list":
        owner = owner.parent
    return bool(owner and _TABLE_OWNER.match(owner.text or b""))


def token(node: Node, parent: Node, language: str) -> str | None:
    """The one spelling of a node that is a single token, else None."""
    kind = node.type
    if kind in _STRINGS and node.is_named:
        content = _string(node)
        is_key = language == "javascript" and parent.child_by_field_name("key") == node
        return content[1:-1] if is_key and content[1:-1].isidentifier() else content
    if node.child_count or kind == "block":
        return None
    if kind in _NUMBERS:
        return re.sub(r"^\.", "0.", re.sub(r"\.$", ".0", text(node).lower()))
    return " ".join(text(node).split()) if kind != "line_continuation" else ""


def _string(node: Node) -> str:
    if node.type == "concatenated_string":
        parts = [_string(part).partition('"') for part in node.children if part.type in _STRINGS]
        prefix = max((part[0] for part in parts), default="")
        return prefix + '"' + "".join(part[2][:-1] for part in parts) + '"'
    match = re.fullmatch(r"""(?s)(\w*)#*("{3}|'{3}|["'`])(.*)\2#*""", text(node))
    if not match:
        return text(node)
    prefix, content = match[1].lower().replace("u", ""), match[3]
    if "r" not in prefix:
        content = re.sub(r"""\\(["'])|(\\.)""", r"\1\2", content)
        content = _HEX_ESCAPE.sub(lambda escape: escape[0].lower(), content)
    for child in node.children:
        if child.type in ("interpolation", "template_substitution"):
            inner = text(child)
            tight = re.sub(r"""('[^']*'|"[^"]*"|:.*|\b \b)|\s""", r"\1", inner)
            content = content.replace(inner, tight.replace("'", '"'))
    return f'{prefix}"{content}"'


def children(node: Node, language: str) -> list[Node]:
    """The node's children, without the punctuation that a formatter adds or takes away."""
    kind, kept = node.type, node.children
    if kind in _PLAIN_PARENTHESES or _is_lone_parameter(node):
        kept = [child for child in kept if child.type not in ("(", ")")]
    code = [child for child in kept if not child.is_extra]
    dropped = [child for child in code if child.type == ";"] if kind in BLOCKS else []
    if code and code[-1].type == ";" and language != "rust":
        dropped.append(code[-1])
    if kind in ("object_type", "interface_body"):
        dropped += [child for child in code if child.type in (",", ";")]
    commas = [child for child in code if child.type == ","]
    makes_tuple = len(commas) == 1 and kind in _TUPLES
    ending = [child.type for child in code[-2:]]
    if not makes_tuple and (ending[-1:] == [","] or ending in ([",", c] for c in ")]}>")):
        dropped.append(commas[-1])
    if kind == "class_definition":
        dropped += [c for c in code if c.type == "argument_list" and not c.named_child_count]
    gone = {child.id for child in dropped}
    return [child for child in kept if child.id not in gone]


def _is_lone_parameter(node: Node) -> bool:
    if node.type != "formal_parameters" or node.named_child_count != 1:
        return False
    return node.parent is not None and node.parent.type == "arrow_function"


def needs_parentheses(node: Node, parent: Node, language: str) -> bool:
    """Written parentheses are dropped, and put back wherever one operation is inside another."""
    if node.type in ("expression_list", "pattern_list"):
        return language == "python"
    if node.type == "expression_statement":
        return language == "python" and any(child.type == "," for child in node.children)
    if node.type not in _OPERATIONS:
        return False
    while parent.type == "parenthesized_expression" and parent.parent:
        node, parent = parent, parent.parent
    is_first = parent.child(0) == node
    if parent.type in _ACCESSES:
        return is_first
    while node.type == "parenthesized_expression" and node.named_child_count == 1:
        node = node.named_children[0]
    if parent.type in ("conditional_expression", "ternary_expression", "assignment_expression"):
        return node.type == parent.type
    chained = is_first and node.type == parent.type and _operator(node) == _operator(parent)
    signed = node.type.startswith("unary") and not is_first
    return parent.type in _OPERATIONS and not signed and not (chained and _operator(node))


def _operator(node: Node) -> str:
    return text(node.child_by_field_name("operator"))


def defined_name(node: Node, parent: Node) -> str:
    """The name of the function, class or test that the node defines or annotates, else ""."""
    kind = node.type
    if kind == "attribute_item":
        owner: Node | None = node
        while owner and (owner.type == "attribute_item" or owner.is_extra):
            owner = owner.next_named_sibling
        return defined_name(owner, parent) if owner else ""
    if kind == "decorated_definition":
        inner = node.child_by_field_name("definition")
        return text(inner and inner.child_by_field_name("name"))
    if kind in _DEFINITIONS and parent.type != "decorated_definition":
        receiver = re.findall(r"\w+", text(node.child_by_field_name("receiver")))[1:2]
        name = node.child_by_field_name("name") or node.child_by_field_name("declarator")
        return ".".join([*receiver, text(name).partition("(")[0]])
    if kind == "impl_item":
        return " ".join(text(node.child_by_field_name(f)) for f in ("trait", "type")).strip()
    first = node.named_child(0) if node.named_child_count else None
    if first and kind == "lexical_declaration":
        value = first.child_by_field_name("value")
        return text(first.child_by_field_name("name")) if value and value.type in _FUNCTIONS else ""
    if first and kind == "expression_statement" and first.type == "call_expression":
        return _test_title(first)
    return ""


def function_name(node: Node, parent: Node, language: Language) -> str:
    """The name of the function, method or test that the node defines, else ""."""
    name = defined_name(node, parent)
    if node.type == "decorated_definition":
        node = node.child_by_field_name("definition") or node
    elif parent.type == "decorated_definition":
        return ""
    if node.type in language.functions:
        return name or text(node.child_by_field_name("name"))
    return name if name.startswith("it ") or node.type == "lexical_declaration" else ""


def _test_title(call: Node) -> str:
    """`it "adds"` for a test that is declared by a call, and `describe "sums"` for a suite."""
    callee, arguments = text(call.child_by_field_name("function")), call.children[-1]
    given = [child for child in arguments.named_children if not child.is_extra]
    if not given or not (_JS_TEST.match(callee) or callee == "t.Run"):
        return ""
    if given[0].type not in _STRINGS and (callee == "t.Run" or len(given) < 2):
        return ""
    title = _string(given[0]) if given[0].type in _STRINGS else f'"{text(given[0])[:80]}"'
    is_suite = re.match(r"(test\.)?[xf]?(describe|context|suite)", callee)
    return f"{'describe' if is_suite else 'it'} {title}"
