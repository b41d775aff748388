"""The languages that Chronos parses: their suffixes, their grammars and what those call things."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module

import tree_sitter


@dataclass(frozen=True)
class Language:
    family: str
    """Names resolve only within a family: TypeScript may call JavaScript, but not Go."""
    grammar: str
    functions: frozenset[str]
    classes: frozenset[str]
    values: frozenset[str]
    imports: frozenset[str]
    declares: str
    """A pattern for the names that a file may define: far faster than a parse, which confirms."""


def _language(
    family: str, grammar: str, functions: str, classes: str, values: str, imports: str, *rules: str
) -> Language:
    a, b, c, d = (frozenset(kinds.split()) for kinds in (functions, classes, values, imports))
    return Language(family, grammar, a, b, c, d, "|".join(rules))


_TYPED_FUNCTION = (
    r"\n[ \t]*+(?!return\b|else\b|throw\b|new\b)"
    r"(?:[\w<>\[\],?@~]++[ \t*&:]++){1,12}(\w++)[ \t]*+\("
)
_PYTHON = _language(
    "python",
    "python.language",
    "function_definition",
    "class_definition",
    "assignment",
    "import_statement import_from_statement",
    r"\n(?:[ \t]*+(?:async def|def|class) ++(\w+)|(\w++) *+[=:])",
)
_JAVASCRIPT, _TYPESCRIPT, _TSX = (
    _language(
        "javascript",
        grammar,
        "function_declaration generator_function_declaration method_definition",
        "class_declaration abstract_class_declaration interface_declaration enum_declaration",
        "variable_declarator assignment_expression type_alias_declaration field_definition"
        " public_field_definition pair",
        "import_statement",
        r"\b(?:function\*?|class|interface|enum|type) ++(\w+)",
        r"\n(?:export )?(?:const|let|var) ++(\w+)",
        r"\n[ \t]*+(?:[a-z]++ ){0,4}#?(\w++)(?:<[^\n(]{0,80})?\((?:\n|[^\n]{0,200}\{\r?(?=\n))",
        r"\b(\w++)(?: ?=|:) ?(?:async |function|\()",
    )
    for grammar in (
        "javascript.language",
        "typescript.language_typescript",
        "typescript.language_tsx",
    )
)
_GO = _language(
    "go",
    "go.language",
    "function_declaration method_declaration",
    "type_spec",
    "const_spec var_spec",
    "import_spec",
    r"\n(?:func (?:\([^)\n]*+\) )?|type |var |const )(\w+)",
    r"\n\t(\w++) ++(?:=|struct|interface)",
)
_RUST = _language(
    "rust",
    "rust.language",
    "function_item macro_definition",
    "struct_item enum_item trait_item impl_item union_item",
    "const_item static_item type_item",
    "use_declaration",
    r"\b(?:fn|struct|enum|trait|union|type|const(?! fn)|static|macro_rules!) ++(\w+)",
)
_JAVA = _language(
    "java",
    "java.language",
    "method_declaration constructor_declaration",
    "class_declaration interface_declaration enum_declaration record_declaration",
    "",
    "import_declaration",
    r"\b(?:class|interface|enum|record) ++(\w+)",
    _TYPED_FUNCTION,
)
_C, _CPP = (
    _language(
        "c",
        grammar,
        "function_definition preproc_function_def",
        "struct_specifier class_specifier enum_specifier union_specifier",
        "preproc_def init_declarator type_definition",
        "preproc_include",
        r"\b(?:struct|class|enum|union|define) ++(\w+)",
        r"\nTEST\w*+\(\w++, *+(\w+)",
        r"\n(?:\} *+)?(\w++) *+[(;]",
        _TYPED_FUNCTION,
    )
    for grammar in ("c.language", "cpp.language")
)
_RUBY = _language(
    "ruby",
    "ruby.language",
    "method singleton_method",
    "class module",
    "assignment",
    "",
    r"\n[ \t]*+(?:(?:private )?(?:def|class|module) ++(?:\w++(?:\.|::))*+(\w+)|([A-Z]\w*+) *+=)",
)
_BY_SUFFIX = {
    suffix: language
    for suffixes, language in (
        ("py pyi", _PYTHON),
        ("js jsx mjs cjs", _JAVASCRIPT),
        ("ts mts cts", _TYPESCRIPT),
        ("tsx", _TSX),
        ("go", _GO),
        ("rs", _RUST),
        ("java", _JAVA),
        ("c", _C),
        ("h cc cpp cxx hh hpp hxx", _CPP),
        ("rb rake", _RUBY),
    )
    for suffix in suffixes.split()
}


def language_of(path: str) -> Language | None:
    """None for a file that takes part only as text."""
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


@cache
def load_grammar(name: str) -> tree_sitter.Language:
    package, _, function = name.partition(".")
    return tree_sitter.Language(getattr(import_module(f"tree_sitter_{package}"), function)())
