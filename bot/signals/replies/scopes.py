"""Finds the limits that a maintainer's words put on a patch, or take off it."""

import re
from collections.abc import Iterable, Iterator

from bot.domain.steering import ANYWHERE, Scope

_MOST = 20
_NOT = (
    r"(?:don'?t|do not|never|(?:must|should)(?:n'?t| not)|not to|without|stop|avoid|no|let'?s not"
    r"|(?:you|we) (?:can'?t|can ?not|may not)|not allowed to|refrain from"
    r"|(?:rather|prefer)(?: that| if)?(?: you| we)? (?:didn'?t|did not|not))"
)
_FILLER = r"(?:(?:ever|even|please|you|to|want|make|making|any|more) ){0,5}"
_CHANGE = (
    r"(?:touch(?:ing)?|chang(?:es?|ing)|edit(?:s|ing)?|modify(?:ing)?|alter(?:ing)?"
    r"|updat(?:e|ing)|rewrit(?:e|ing)|patch(?:ing)?|mess(?:ing)? with)"
)
_CHANGED = r"(?:changed|touched|edited|modified|altered)"
_REMOVE = r"(?:remov(?:e|ing)|delet(?:e|ing)|drop(?:ping)?|tak(?:e|ing) out|get(?:ting)? rid of)"
_LEAD = (
    r"(?:(?:the|any|anything|all|our|my|that|this|of|to|in|inside|under|within|files?|code"
    r"|folder|directory|existing) ){0,5}"
)
_NOUN = r"(?:folder|directory|dir|package|module|files?)"
_ITEM = rf"(?:`[^`\n]+`|[\"']?[\w.*\[\]/\\-]{{0,200}}[\w*/\]][\"']?)(?: {_NOUN}\b)?"
_AND = r"(?:,? (?:and|or|nor) |, )"
_NO_CLAUSE = r"(?! (?:is|are|was|has|have|looks|seems|needs)\b)"
_NEXT_ITEM = rf"(?>{_AND})(?!(?:{_NOT}|keep|leave|only|stay) )(?>{_LEAD}{_ITEM}){_NO_CLAUSE}"
_LIST = rf"{_LEAD}(?P<items>{_ITEM}(?:{_NEXT_ITEM}){{0,{_MOST}}})"
_UNTOUCHED = r"(?:alone|untouched|unchanged|intact|as is|as it is|as they are)"


def _phrases(*patterns: str) -> list[re.Pattern[str]]:
    start = r"(?:(?<![^\s(])|(?<![^\s*_][*_])(?<=[*_])(?![*_]))"  # of a word, perhaps in bold
    return [re.compile(start + pattern, re.IGNORECASE) for pattern in patterns]


_AVOID = _phrases(
    rf"{_NOT} {_FILLER}{_CHANGE} (?:(?:or|and) {_CHANGE} )?{_LIST}",
    rf"(?:leave|keep) {_LIST} {_UNTOUCHED}",
    rf"(?:(?:stay|keep) (?:out of|away from)|hands off) {_LIST}",
    rf"(?:can|may|free to) {_CHANGE} (?:anything|any files?) (?:except|but|other than) {_LIST}",
    rf"{_LIST} (?:(?:is|are)(?: still)? (?:off[ -]limits|frozen|out of scope)"
    rf"|(?:(?:must|should)(?:n'?t| not)|cannot|can'?t) (?:change|be {_CHANGED})"
    rf"|(?:must|should|has to|needs to) (?:stay|remain) {_UNTOUCHED})",
)
_SHUN = _phrases(rf"avoid {_LIST}")
"""Of a path, this is a limit. Of code, it is a wish to have none, and never to keep it."""
_ONLY = _phrases(
    rf"(?:only {_CHANGE}|{_CHANGE} only|(?:stay|keep it) (?:in|inside|within)) {_LIST}",
    rf"{_CHANGE} {_LIST}(?: only\b|(?:,| and) nothing else)",
    rf"(?:changes?|patch|fix|edits) (?:should|must) be (?:limited|restricted|confined) to {_LIST}",
    rf"only {_LIST} (?:should|may|must|needs? to) (?:change|be {_CHANGED})",
    rf"(?:limit|restrict|confine|keep) (?:\w+ ){{0,2}}(?:changes?|patch|fix|edits|yourself"
    rf"|it) (?:to|in|within|inside) {_LIST}",
    rf"(?:{_NOT} {_FILLER}{_CHANGE} (?:anything |any files? |files )?|{_CHANGE} nothing )"
    rf"(?:outside|except|but|other than) (?:for )?{_LIST}",
)
_ANY_PATH = r"(?:anything|any files?|whatever(?: files?)? you (?:need|want|like)(?: to)?)"
_MAY = (
    r"(?:you (?:can|may)|you(?:'re| are)(?: now)? (?:allowed|free) to|feel free to|go ahead and"
    r"|(?:it'?s |it is )?(?:now )?(?:ok|okay|fine) to)(?: now| also)?"
)
# To lift a limit, a phrase must be a whole clause: other words around it could mean anything.
_CLAUSE = (
    r"(?:^|(?<=[,;:!.] )|(?<=[-\u2013\u2014] ))(?:(?:ok|okay|yes|actually|but|and|so|now) ){{0,3}}"
    r"(?:{})(?: (?:now|again|too|as well|after all|then))*"
    r"(?=$|[,;]|[.!](?: |$)| but | [-\u2013\u2014])"
)
_LIFT_ALL = re.compile(
    _CLAUSE.format(
        rf"{_MAY} {_CHANGE} {_ANY_PATH}"
        r"|(?:lift|drop|ignore|forget) (?:all )?(?:the|my|all) (?:earlier |previous )?"
        r"(?:path (?:limits?|restrictions?)|(?:limits?|restrictions?) on (?:paths|files))"
    ),
    re.IGNORECASE,
)
_LIFT = [
    re.compile(_CLAUSE.format(phrase), re.IGNORECASE)
    for phrase in (
        rf"{_MAY} {_CHANGE} {_LIST}",
        rf"{_LIST} (?:(?:is|are) (?:now )?(?:fair game|(?:ok|okay|fine) to {_CHANGE}"
        rf"|no longer off[ -]limits)|(?:can|may) (?:now )?be {_CHANGED})",
        rf"{_CHANGE} {_LIST} is (?:now )?(?:ok|okay|fine|allowed)",
        rf"(?:lift|drop|ignore|forget) (?:the|my) (?:limit|restriction|ban) on {_LIST}",
        rf"(?:ignore|forget|never ?mind) what i said about {_LIST}",
    )
]
_IF_NEEDED = re.compile(
    r"(?i),? if (?:needed|necessary|need be|you (?:need to|have to|must|want|like)"
    r"|(?:it|that) helps)(?![ \w])"
)
_CONDITION = re.compile(
    r"(?i)\?|\b(?:if|once|when|after(?! all)|until|unless|later|yet|tomorrow|next|provided|long as"
    r"|except|not|but only|(?:anything|files?) but|other than|maybe|(?<!i )said|says)\b"
)
_MARKUP = re.compile(
    r"(?<![^\s(])(?:\*\*(?=\w)([^\n*]{1,200})\*\*(?!/)|\[([^]\n]{1,200})\]\(https?:[^)\s]*\))"
)
"""Bold text or a link, and the words in it."""
_BULLETS = re.compile(r"(?m):\n+((?: ?[-*+] .+(?:\n|\Z))+)")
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
_DESCRIBES = re.compile(
    r"(?i)(?:^|[.!?\n] ?)(?:you|it|this|(?:the|this|your) (?:patch|fix)) \0only"
    r"|(?:n'?t|\b(?:cannot|not|never|no way|impossible|fails?))\b[^,.;:!?\n]*\0without"
)
"""Says what a patch did or what a fix takes, which is no limit. NUL marks the phrase's start."""
_NO_NAME = re.compile(
    r"(?i)an?|one|two|few|single|same|other|another|these|those|such|new|current|necessary|needed"
    r"|required|relevant|affected|related|unrelated|failing|broken|changed|right|source|lock"
)
"""Words before "file" or "folder" that describe it, and do not name it."""
_PATH = re.compile(r"[\w.*\[\]/@+-]*(?:/|\*|\.[a-z][a-z0-9]{0,9}$)[\w.*\[\]/@+ -]*|[A-Z]\w+file")
_TESTS = ("test/", "tests/", "__tests__/", "test_*", "*_test.*", "*.test.*", "*.spec.*")


def scope_of(text: str) -> Scope:
    text = re.sub(r"(?ms)^ *```.*?(?:^ *```|\Z)", "", text).replace("\u2019", "'")
    text = _MARKUP.sub(r"\1\2", re.sub(r"[ \t]+", " ", text))
    text = _BULLETS.sub(_in_one_line, text)
    untouchable = list(_items(_AVOID, text))
    shunned = filter(_is_place, _items(_SHUN, text))
    avoid = [glob for item in (*untouchable, *shunned) for glob in _globs(item)]
    # Code that is not to be touched is code to keep. A bare name may be either code or a file.
    quoted = (item.split("`")[1] for item in (*untouchable, *_items(_KEEP, text)) if "`" in item)
    keep = [code for code in quoted if not _is_path(code)]
    only = [glob for item in _items(_ONLY, text) if _is_place(item) for glob in _globs(item)]
    return Scope(_distinct(avoid), _distinct(only), _distinct(keep), _distinct(_lifted(text)))


def asks_to_keep(text: str) -> bool:
    """Whether an inline comment wants the lines that it points at to stay."""
    return next(_affirmed(_KEEP_THIS, text.replace("\u2019", "'")), None) is not None


def _in_one_line(bullets: re.Match[str]) -> str:
    return " " + ", ".join(line.strip()[2:] for line in bullets[1].splitlines()) + "\n"


def _lifted(text: str) -> Iterator[str]:
    for sentence in re.split(r"(?<=[.?!]) |\n", _IF_NEEDED.sub("", text)):
        # "But don't touch x" is a limit of its own, and no condition.
        if not _CONDITION.search(re.sub(r"(?i)\bdo not\b", "", sentence)):
            if _LIFT_ALL.search(sentence.strip()):
                yield ANYWHERE
            yield from (glob for item in _items(_LIFT, sentence.strip()) for glob in _globs(item))


def _affirmed(phrase: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    for found in phrase.finditer(text):
        before = text[max(0, found.start() - 60) : found.start()]
        if not (_DENIED.search(before) or _DESCRIBES.search(f"{before}\0{found[0]}")):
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
    if not re.fullmatch(r"[\w.-]+", name) or ("`" not in item and _NO_NAME.fullmatch(name)):
        return []
    if noun in ("folder", "directory", "dir", "package"):
        return [f"{name}/"]
    return (
        [name, f"{name}.*"] if noun or item.startswith("`") or name in ("README", "LICENSE") else []
    )


def _is_place(item: str) -> bool:
    """An "only" on something that is no path, such as a function, would refuse every patch."""
    name, noun = _name(item)
    is_named = noun not in ("", "files")  # "Python files" are a kind of file
    return is_named or _is_path(name) or name.lower() in ("src", "lib", "docs", "test", "tests")


def _is_path(name: str) -> bool:
    """Stricter than `_PATH`, which also admits code such as `self.cache`."""
    files = (
        r"py|pyi|[cm]?[jt]sx?|go|rs|java|kt|rb|cs|c|h|cc|cpp|hpp|php|swift|sh|sql|vue|css|html"
        r"|json|ya?ml|toml|cfg|ini|xml|md|rst|txt|lock|mod|proto|gradle"
    )
    return bool(_PATH.fullmatch(name) and re.search(rf"[/*]|\.(?:{files})$|^[A-Z]\w+file$", name))


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, texts))))[: _MOST * 2]
