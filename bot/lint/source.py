"""One version of a file, read as code, as settings or as plain lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bot.domain.languages import Language, language_of
from bot.domain.paths import is_test
from bot.lint.grammar import Scope
from bot.lint.settings import Setting, read_settings
from bot.lint.statements import Outline, Statement, outline

LARGEST_FILE = 1_000_000
_LONGEST_LINE = 2000

_PROSE = re.compile(
    r"(?i)\.(md|markdown|rst|adoc)$|(^|/)docs?/(?!.*(requirements|constraints)).*\.txt$"
    r"|(^|/)(readme|changelog|changes|history|news|authors|licen[cs]e|notice)(\.txt)?$"
)
_HASH_COMMENTS = re.compile(
    r"(?i)(\.(sh|bash|mk|properties|cfg|ini|toml|ya?ml)|(requirements|constraints)[^.]*\.(txt|in)"
    r"|(^|/)(makefile|dockerfile|justfile|\.\w+ignore))$"
)
_SLASH_COMMENTS = re.compile(r"(?i)(\.(gradle|kts?|groovy|scala|cs|swift|php)|go\.mod)$")
_WORD = re.compile(r"\d+(?:\.\d+)+|\w+|\S")
_DOCTEST = re.compile(
    r"""(?m)^[ \t]*(>>> .*(?:\n(?![ \t]*(?:>>>|"{3}|'{3}|```|$)).*)*|//[/!] *assert.*)"""
)
_RUST_TEST = re.compile(r"#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest|test_case)\b)")


@dataclass(frozen=True)
class Source:
    path: str
    data: bytes

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    @cached_property
    def grammar(self) -> Language | None:
        return language_of(self.path) if len(self.data) <= LARGEST_FILE else None

    @property
    def language(self) -> str:
        """Empty for a file with no grammar. TypeScript counts as JavaScript."""
        return self.grammar.family if self.grammar else ""

    @cached_property
    def _parsed_bytes(self) -> bytes:
        return self.text.encode()

    @cached_property
    def code_lines(self) -> list[str]:
        """Every line, with the comments and docstrings that a grammar finds taken out."""
        data, parts, position = self._parsed_bytes, [], 0
        for start, end in (each.span for each in self.outline.comments) if self.grammar else ():
            parts += [data[position:start], b"\n" * data.count(b"\n", start, end)]
            position = end
        return b"".join([*parts, data[position:]]).decode(errors="replace").split("\n")

    def quote(self, statement: Statement) -> str:
        """The statement as it was written, unless that would leave a bracket open."""
        written = self._parsed_bytes[slice(*statement.span)].decode(errors="replace")
        is_whole = written and written.count("(") == written.count(")")
        return (written if is_whole else statement.text).rstrip(":{; ")

    @property
    def is_prose(self) -> bool:
        return bool(_PROSE.search(self.path)) and not is_test(self.path)

    @cached_property
    def settings(self) -> list[Setting] | None:
        """None unless the file is well-formed configuration."""
        try:
            fits = 0 < len(self.data) <= LARGEST_FILE
            return read_settings(self.path, self.text) if fits else None
        except ValueError:
            return None

    @cached_property
    def outline(self) -> Outline:
        if self.grammar:
            return outline(self._parsed_bytes, self.grammar)
        if self.settings is not None:
            found = ((*keys, "=", *_WORD.findall(value)) for keys, value in self.settings)
            return Outline(tuple(map(Statement, found)))
        return Outline(tuple(self._lines()))

    @property
    def statements(self) -> tuple[Statement, ...]:
        return self.outline.statements

    @cached_property
    def examples(self) -> list[str]:
        """Each Python example with its output, and each Rust example's assertion."""
        return _DOCTEST.findall(self.text)

    @property
    def doctests(self) -> list[tuple[str, ...]]:
        """The words of each example, which no formatter changes."""
        return [tuple(re.findall(r"\w+|[^\s'\"]", found)) for found in self.examples]

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines, without blank ones and those that are only a comment."""
        marker = "#" if _HASH_COMMENTS.search(self.path) else "\n"
        marker = "//" if _SLASH_COMMENTS.search(self.path) else marker
        for number, line in enumerate(self.text.split("\n"), 1):
            if line.strip() and (line.startswith("#!") or not line.lstrip().startswith(marker)):
                yield number, line.rstrip()

    def _lines(self) -> Iterator[Statement]:
        for number, line in self.lines():
            words = _WORD.findall(line.replace("'", '"')) if len(line) < _LONGEST_LINE else [line]
            yield Statement(tuple(words), line=number)

    def body(self, index: int) -> list[Statement]:
        """The statements in the block that the statement at `index` opens."""
        depth, end = len(self.statements[index].headers), index + 1
        while end < len(self.statements) and len(self.statements[end].headers) > depth:
            end += 1
        return [inner for inner in self.statements[index + 1 : end] if not inner.is_punctuation]

    def in_tests(self, scope: Scope) -> bool:
        """Whether code in this scope belongs to tests. Rust keeps them beside the code."""
        scopes = self._test_scopes
        return bool(scopes) and any(scope[:size] in scopes for size in range(len(scope) + 1))

    @cached_property
    def _test_scopes(self) -> set[Scope]:
        if is_test(self.path):
            return {()}
        marked = self.statements if self.language == "rust" else ()
        return {
            each.scope
            for each in marked
            if each.scope and _RUST_TEST.match(each.code) and "fn " not in each.header
        }

    @cached_property
    def test_code(self) -> list[Statement]:
        return [each for each in self.statements if self.in_tests(each.scope)]

    @cached_property
    def product_code(self) -> list[Statement]:
        return [each for each in self.statements if not self.in_tests(each.scope)]


@lru_cache(maxsize=16)
def read_source(path: str, data: bytes | None) -> Source:
    """Cached, because a patch is linted, fingerprinted and classified in turn."""
    return Source(path, data or b"")
