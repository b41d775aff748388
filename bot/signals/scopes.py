"""Finds the limits that a maintainer's words put on a patch."""

import re
from collections.abc import Iterator

from bot.domain.steering import Scope

_MOST = 20
_NOT = r"(?:don'?t|do not|never|(?:must|should)(?:n'?t| not)|not to|without|stop|avoid|no)"
_FILLER = r"(?:(?:ever|even|please|you|to|make|making|any|more) ){0,5}"
_CHANGE = (
    r"(?:touch(?:ing)?|chang(?:es?|ing)|edit(?:s|ing)?|modify(?:ing)?|alter(?:ing)?"
    r"|updat(?:e|ing)|rewrit(?:e|ing)|patch(?:ing)?|mess(?:ing)? with)"
)
_REMOVE = r"(?:remov(?:e|ing)|delet(?:e|ing)|drop(?:ping)?|tak(?:e|ing) out|get(?:ting)? rid of)"
_LEAD = (
    r"(?:(?:the|any|anything|all|our|my|that|this|of|to|in|inside|under|within|files?|code"
    r"|folder|directory|existing) ){0,5}"
)
_NOUN = r"(?:folder|directory|dir|package|module|files?)"
_ITEM = rf"(?:`[^`\n]+`|[\"']?[\w.*\[\]/\\-]{{0,200}}[\w*/\]][\"']?)(?: {_NOUN}\b)?"
_AND = r"(?:,? (?:and|or|nor) |, )"
_NO_CLAUSE = r"(?! (?:is|are|was|has|have|looks|seems|needs)\b)"
_LIST = rf"{_LEAD}(?P<items>{_ITEM}(?:{_AND}(?>{_LEAD}{_ITEM}){_NO_CLAUSE}){{0,{_MOST}}})"
_UNTOUCHED = r"(?:alone|untouched|unchanged|intact|as is|as it is|as they are)"


def _phrases(*patterns: str) -> list[re.Pattern[str]]:
    start = r"(?:(?<![^\s(])|(?<![^\s*_][*_])(?<=[*_])(?![*_]))"  # of a word, perhaps in bold
    return [re.compile(start + pattern, re.IGNORECASE) for pattern in patterns]


_AVOID = _phrases(
    rf"{_NOT} {_FILLER}{_CHANGE} (?:(?:or|and) {_CHANGE} )?{_LIST}",
    rf"(?:leave|keep) {_LIST} {_UNTOUCHED}",
    rf"(?:(?:stay|keep) (?:out of|away from)|hands off|avoid) {_LIST}",
    rf"{_LIST} (?:(?:is|are) off[ -]limits|(?:must|should)(?:n'?t| not) (?:change"
    rf"|be (?:changed|touched)))",
)
_ONLY = _phrases(
    rf"(?:only {_CHANGE}|{_CHANGE} only|(?:stay|keep it) (?:in|inside|within)) {_LIST}",
    rf"{_CHANGE} {_LIST} only\b",
    rf"(?:limit|restrict|confine|keep) (?:\w+ ){{0,2}}(?:changes?|patch|fix|edits|yourself"
    rf"|it) (?:to|in|within|inside) {_LIST}",
    rf"(?:{_NOT} {_FILLER}{_CHANGE} (?:anything |any files? |files )?|{_CHANGE} nothing )"
    rf"(?:outside|except|but|other than) (?:for )?{_LIST}",
)
_KEEP_WORDS = (
    rf"(?:keep|preserve|retain|{_NOT} {_FILLER}{_REMOVE})"
    r"(?! (?:going|trying|looking|working|on|in mind|out|away|an eye|it (?:in|simple|small"
    r"|short))\b)"
)
_KEEP = _phrases(
    rf"{_KEEP_WORDS} (?:(?!but |and |remove |drop )[\w-]+ ){{0,4}}?(?=`){_LIST}",
    rf"(?=`){_LIST} (?:\w+ ){{0,2}}(?:(?:must|should|has to|needs to) (?:stay|remain)|stays)\b",
)
_KEEP_THIS = re.compile(
    rf"\b(?:{_KEEP_WORDS}\b|{_NOT} {_FILLER}{_CHANGE} (?:this|that|these|those|it)\b"
    rf"|leave (?:this|that|these|those|it)\b(?! out| to| for)"
    r"|(?:must|should|has to|needs to) (?:stay|remain)\b|we (?:still )?need (?:this|that"
    r"|these)\b(?! to)"
    r"|(?:is|are) (?:still )?(?:needed|intentional|deliberate|(?:there |here )?on purpose))",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"(?i)(?:\b(?:not|never|no need|no reason|why)|n'?t)"
    r"(?: (?:need|have|want|to|think|do|did|we|you))* $"
)
_PATH = re.compile(r"[\w.*\[\]/@+-]*(?:/|\*|\.[a-z][a-z0-9]{0,9}$)[\w.*\[\]/@+ -]*|[A-Z]\w+file")
_TESTS = ("test/", "tests/", "__tests__/", "test_*", "*_test.*", "*.test.*", "*.spec.*")


def scope_of(text: str) -> Scope:
    text = re.sub(r"(?ms)^ *```.*?(?:^ *```|\Z)", "", text).replace("\u2019", "'")
    text = re.sub(r"[ \t]+", " ", text)
    untouchable = list(_items(_AVOID, text))
    avoid = [glob for item in untouchable for glob in _globs(item)]
    # Code that is not to be touched is code to keep. A bare name may be either code or a file.
    quoted = (item.split("`")[1] for item in (*untouchable, *_items(_KEEP, text)) if "`" in item)
    keep = [code for code in quoted if not _is_path(code)]
    only = [glob for item in _items(_ONLY, text) if _is_place(item) for glob in _globs(item)]
    return Scope(avoid=_distinct(avoid), only=_distinct(only), keep=_distinct(keep))


def asks_to_keep(text: str) -> bool:
    """Whether an inline comment wants the lines that it points at to stay."""
    return next(_affirmed(_KEEP_THIS, text.replace("\u2019", "'")), None) is not None


def _affirmed(phrase: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    for found in phrase.finditer(text):
        if not _DENIED.search(text[max(0, found.start() - 40) : found.start()]):
            yield found


def _items(phrases: list[re.Pattern[str]], text: str) -> Iterator[str]:
    for phrase in phrases:
        for found in _affirmed(phrase, text):
            for item in re.finditer(rf"(?i){_AND}?{_LEAD}({_ITEM})", found["items"]):
                if not item[1].startswith("`") and not _globs(item[1]):
                    break  # the list has ended, and another clause begun
                yield item[1]


def _name(item: str) -> tuple[str, str]:
    """An item's bare name, and the noun that follows it."""
    noun = re.search(rf"(?i) ({_NOUN})$", item)
    name = item[: noun.start()] if noun else item
    return name.strip("`\"' ").replace("\\", "/"), noun[1].lower() if noun else ""


def _globs(item: str) -> list[str]:
    name, noun = _name(item)
    if name.lower() in ("tests", "test") and not item.startswith("`"):
        return list(_TESTS)
    if _PATH.fullmatch(name) and name.lower() not in ("and/or", "e.g", "i.e"):
        return [re.sub(r"^\./", "/", name)]
    if not re.fullmatch(r"[\w.-]+", name):
        return []
    if noun in ("folder", "directory", "dir", "package"):
        return [f"{name}/"]
    return (
        [name, f"{name}.*"] if noun or item.startswith("`") or name in ("README", "LICENSE") else []
    )


def _is_place(item: str) -> bool:
    """An "only" on something that is no path, such as a function, would refuse every patch."""
    name, noun = _name(item)
    return bool(noun) or _is_path(name) or name.lower() in ("src", "lib", "docs", "tests")


def _is_path(name: str) -> bool:
    """Stricter than `_PATH`, which also admits code such as `self.cache`."""
    files = (
        r"py|pyi|[cm]?[jt]sx?|go|rs|java|kt|rb|cs|c|h|cc|cpp|hpp|php|swift|sh|sql|vue|css|html"
        r"|json|ya?ml|toml|cfg|ini|xml|md|rst|txt|lock|mod|proto|gradle"
    )
    return bool(_PATH.fullmatch(name) and re.search(rf"[/*]|\.(?:{files})$|^[A-Z]\w+file$", name))


def _distinct(texts: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, texts))))[: _MOST * 2]
