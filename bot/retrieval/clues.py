"""What a failure or an issue says about where to look."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.failure import Frame
from bot.retrieval.index import Index, Node
from bot.retrieval.layout import module_of
from bot.retrieval.roles import Role
from bot.retrieval.terms import count_terms

_LONGEST_TEXT = 40_000
_MOST_TESTS = 8
_MOST_FRAMES = 30
_TEMPLATE = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
_FENCED = re.compile(r"```.*?```", re.DOTALL)
_NOT_PROSE = re.compile(r"^(?:[ \t]|>>>|File |#).*", re.MULTILINE)
_DOTTED = re.compile(r"\b[A-Za-z_]\w*+(?:(?:\.|::)[A-Za-z_]\w*+)*+")
_CODE_LIKE = re.compile(r"_|\.|::|[a-z][A-Z]|[A-Z]{2}[a-z]")
_PATH = re.compile(r"(?<![\w-])[\w-]++(?:[./\\][\w-]++)++")


@dataclass(frozen=True)
class Clues:
    text: str
    terms: dict[str, float]
    """The query. Repeating a term adds less and less."""
    title_terms: frozenset[str]
    names: dict[str, float]
    """What looks like code in the text, such as `Cart.total`, and how much each is stressed."""
    paths: dict[str, float]
    """Files that the text names, by path or as modules."""
    frames: tuple[Frame, ...]
    tests: tuple[Node, ...]


def read_clues(index: Index, text: str, frames: Sequence[Frame], tests: Sequence[str]) -> Clues:
    text = _TEMPLATE.sub("", text[:_LONGEST_TEXT]).strip()
    known = tuple(dict.fromkeys(frame for frame in frames if frame.path in index.blobs))
    names = dict.fromkeys(name.partition("[")[0] for name in tests)
    found = [node for name in list(names)[:40] for node in _find_test(index, name, known)]
    failing = tuple(dict.fromkeys(found))[:_MOST_TESTS]
    title = " ".join([text.partition("\n")[0][:300], *(node.symbol.name for node in failing)])
    prose = _NOT_PROSE.sub("", _FENCED.sub("", text))
    code = " ".join(node.symbol.terms for node in failing).split()
    counts: defaultdict[str, float] = defaultdict(float)
    # Pasted code, traces and version lists are long, and say less than a person's own words.
    for weight, terms in (
        (3, _terms(title)),
        (0.8, _terms(prose)),
        (0.2, _terms(text)),
        (0.6, Counter(code)),
    ):
        for term, count in terms.items():
            counts[term] += weight * count
    return Clues(
        text=text,
        terms={term: count * 9 / (count + 8) for term, count in counts.items()},
        title_terms=frozenset(_terms(title)),
        names=_names(text),
        paths=_paths(index, text),
        frames=known[:_MOST_FRAMES],
        tests=failing,
    )


def _terms(text: str) -> Counter[str]:
    return count_terms(text.encode(errors="replace"))


def _names(text: str) -> dict[str, float]:
    names: dict[str, float] = {}
    title = text.partition("\n")[0][:300]
    for match in _DOTTED.finditer(text):
        name, after = match[0], text[match.end() : match.end() + 1]
        in_title = match.start() < len(title)
        if len(name) < 200 and (_CODE_LIKE.search(name) or after in {"(", "`"} or in_title):
            names.setdefault(name, 1.0 if in_title else 0.4)
    return dict(list(names.items())[:80])


def _paths(index: Index, text: str) -> dict[str, float]:
    """Each mention gives one point, shared among the files whose path ends like it."""
    mentions = [re.split(r"[./\\]", found) for found in dict.fromkeys(_PATH.findall(text))]
    words = {word for mention in mentions for word in mention}
    homes: dict[tuple[str, ...], list[str]] = {}
    for path in index.blobs:
        if path.rpartition("/")[2].partition(".")[0] in words or path.startswith("."):
            parts = re.split(r"[./]", path)
            for whole in (parts, module_of(path).split("/")):
                for start in range(len(whole) - 1):
                    homes.setdefault(tuple(whole[start:]), []).append(path)
    named: dict[str, float] = {}
    for mention in mentions:
        mention = mention[-12:]
        spans = [(a, b) for b in range(len(mention), 1, -1) for a in range(b - 1)]
        paths = next(filter(None, (homes.get(tuple(mention[a:b])) for a, b in spans)), [])
        for path in paths:
            named[path] = max(named.get(path, 0), 1 / len(paths))
    return named


def _find_test(index: Index, name: str, frames: Sequence[Frame]) -> list[Node]:
    """The code of a test, from any runner's name for it."""
    words = re.findall(r"\w+", name)
    paths = [word for word in re.split(r"::|[\s:]", name) if word in index.blobs]
    paths += [frame.path for frame in frames if index.role(frame.path) is Role.TEST]
    declared = [path for word in reversed(words[-4:]) for path in index.lexicon.declaring(word)]
    declared.sort(key=lambda path: -len(set(words) & set(re.findall(r"\w+", path))))
    paths += declared[:6]
    if " " in name:  # A title in prose, as Jest, Mocha and RSpec have.
        terms = count_terms(" ".join(words[-4:]).encode())
        paths += index.lexicon.containing(terms, index.layout.having[Role.TEST])[:6]
    best: list[Node] = []
    top = 0
    for path in dict.fromkeys(paths):
        for node in index.nodes(path):
            title = node.symbol.name
            if (
                node.symbol.kind == "function"
                and (title in words or " " in title)
                and title in name
            ):
                score = len(title) + 2 * (node.symbol.owner in name) + (path in name)
                score += 50 * (index.role(path) is Role.TEST)
                if score > top:
                    best, top = [node], score
    return best
