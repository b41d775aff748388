"""A note such as "the rest stays as it is", written where code has been deleted.

The rule reads lines, so that it holds in a file of any language. A note matters only where the
patch loses code. There it is refused if it says that something is left out. In any other words, it
is sent back if it stands for a whole function or several lines, and does not say why they went.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from bot.domain.patch import Finding
from bot.domain.paths import is_test
from bot.lint.revision import Revision, differences
from bot.lint.source import Source

_SEVERAL_LINES = 4
_MOST_CHARACTERS = 500
_LONGEST_NOTE = 20
"""In words. A longer comment is an explanation."""
_LONGEST_LABEL = 8
"""The same, for a note whose wording does not give it away."""

_COMMENT = re.compile(r"\s*(?:#(?![\w!\[])|//|/\*|\* |<!--|-- |;|% |\{[#%/])")
_BARE_NOTE = re.compile(r"\s*(?:<!--|[(\[<]?(?:\.{3}|…)(?![\w.(\[]))")
_STUB = re.compile(r"(?:\.{3}|(?:todo|unimplemented)!\(.*\)|TODO\(.*\));?")
_FILLER = re.compile(r"pass|raise NotImplemented.*|\.{3}|end|fi|done")
_ELLIPSIS = re.compile(
    r"^\W*(?:\.{3}|…)(?!\W*(?:and|but|or|then|so|unless|which)\b.*[^.…]\.?$)"
    r"|^(?:\S+ ){0,4}\S*(?:\.{3}|…)\W*$"
)
_CODE = (
    r"(?:code|logic|checks?|guards?|validations?|functions?|methods?|helpers?|class(?:es)?|body"
    r"|implementations?|file|module|imports?|tests?|cases|branches|handl(?:ers|ing)|definitions"
    r"|set-?up|config\w*|settings|content|fields|lines|steps|parts?|sections?|stuff)\b"
)
_OTHER = r"(?:existing|rest|remain(?:ing|der)|others?|previous|original|same|everything|all else)\b"
_UNCHANGED = re.compile(
    r"\bun(?:changed|modified|touched|altered)|\bno (?:other )?changes?\b|\bnot (?:changed|shown)"
    r"|\bas[ -](?:is|before|above|previously|(?:it|they) (?:is|was|are|were)|in the original)"
    r"|\b(?:stays?|remains?|is|are) (?:exactly )?(?:the same|identical|intact)|\b(?:go|goes) here"
    r"|\bomitted|\belided|\btruncated|\bbrevity|\bsnip|\bleft (?:out|alone)"
    r"|\b(?:code|logic|implementation) here$"
)
_LEFT_OUT = re.compile(
    rf"^(?:todo )?(?:(?:keep|insert|add|your|the|all|of) )*{_OTHER}(?: of| the| this)*"
    rf"(?: \w+)?(?: {_CODE}(?: \w+)?)$|^(?:the rest|etc|and so on|todo(?: implement\w*)?)$"
    # "Unchanged" and "omitted", as other languages say them.
    r"|unverändert|wie (?:bisher|zuvor|gehabt)|inchangé|sin cambios|sem alterações|inalterad"
    r"|invariat[oaie]\b|ongewijzigd|без изменений|不变|不變|省略|変更なし|생략"
)
_EXPLAINS = re.compile(
    r"\b(?:remov|delet|drop|mov|replac|deprecat|obsolet|inlin|handl)ed\b|\bno(?:t| longer)? need"
    r"|\b(?:no longer|now|because|since|instead|already|unnecessary|intentionally|deliberately"
    r"|on purpose|nothing|so|must|never|cannot|don t|do not|see)\b"
)


@dataclass(frozen=True)
class _Line:
    code: str
    note: str
    number: int = field(compare=False)


def check_placeholders(revision: Revision) -> Iterator[Finding]:
    is_test_data = not revision.language and is_test(revision.path)
    if is_test_data or not (revision.before.data and revision.after.data):
        return
    old, new = _lines(revision.before), _lines(revision.after)
    hunks = [([old[i] for i in a], [new[j] for j in b]) for a, b in differences(old, new)]
    written = {line.code for _, come in hunks for line in come}
    old_notes = {line.note for gone, _ in hunks for line in gone}
    for gone, come in hunks:
        notes = [each for each in _notes(come) if each.note not in old_notes]
        lost = _unmatched([each for each in gone if each.code not in written], come)
        is_rewrite = len(lost) == 1 and _code_count(come) >= _code_count(gone)
        for note in notes if lost else ():
            # Beside a rewritten line, "the list is unchanged" describes what the new code does.
            if _says_left_out(note.note) or (_says_unchanged(note.note) and not is_rewrite):
                yield revision.refuse(
                    "placeholder",
                    f"Line {note.number} is a placeholder where the patch deletes code. "
                    "Keep that code, written out in full.",
                )
            elif not _unmatched(come, gone) and _stands_for_much(revision, lost, note):
                yield revision.send_back(
                    "placeholder",
                    f"Line {note.number} is a comment in the place of {len(lost)} deleted lines, "
                    "and does not say why they went.",
                )


def _lines(source: Source) -> list[_Line]:
    """The lines that hold code or a note. Brackets alone would only mislead the comparison."""
    notes = {each.line: each.text for each in source.outline.comments} if source.language else {}
    marker = _BARE_NOTE if source.is_prose else _COMMENT
    found = []
    for number, line in enumerate(source.code_lines, 1):
        code, note = " ".join(line.split()), notes.get(number, "")
        is_comment = not source.language and (marker.match(line) or _BARE_NOTE.match(line))
        if is_comment:
            code, note = "", code
        elif _STUB.fullmatch(code) and not source.path.endswith(".pyi"):
            code, note = "", f"... {note}"
        elif _FILLER.fullmatch(code) or not re.search(r"\w", code):
            code = ""
        if code or note:
            found.append(_Line(code, note[:_MOST_CHARACTERS], number))
    return found


def _notes(lines: Sequence[_Line]) -> Iterator[_Line]:
    """Comment lines that follow each other are one note."""
    for is_note, group in groupby(lines, lambda line: not line.code):
        run = list(group)
        if is_note:
            yield _Line("", "\n".join(line.note for line in run), run[0].number)
        else:
            yield from (line for line in run if line.note)


def _unmatched(lines: Sequence[_Line], others: Sequence[_Line]) -> list[_Line]:
    """The code that is not among the others, whether edited, rewrapped or commented out."""
    words = {word for other in others for word in re.findall(r"\w+", other.code)}
    notes = " ".join(other.note for other in others)

    def is_kept(code: str) -> bool:
        own = re.findall(r"\w+", code)
        return 2 * sum(word in words for word in own) > len(own) or code in notes

    return [line for line in lines if line.code and not is_kept(line.code)]


def _code_count(lines: Sequence[_Line]) -> int:
    return sum(bool(line.code) for line in lines)


def _says_left_out(note: str) -> bool:
    lines = [re.sub(r"""^[\s#/*"'<!;%-]+|[\s/*"'>-]+$""", "", line) for line in note.split("\n")]
    words = _words(note)
    if len(words.split()) > _LONGEST_NOTE:
        return any(re.fullmatch(r"(?:\.{3}|…).*\w.*(?:\.{3}|…)", line) for line in lines)
    return bool(_LEFT_OUT.search(words) or _ELLIPSIS.search(" ".join(lines)))


def _says_unchanged(note: str) -> bool:
    words = _words(note)
    if len(words.split()) > _LONGEST_NOTE:
        return False
    is_about_code = len(words.split()) <= 3 or re.search(rf"\b(?:{_CODE}|{_OTHER})", words)
    return bool(is_about_code and _UNCHANGED.search(words) and not _EXPLAINS.search(words))


def _stands_for_much(revision: Revision, lost: Sequence[_Line], note: _Line) -> bool:
    words = _words(note.note)
    if not revision.language or note.code or _EXPLAINS.search(words):
        return False
    before, numbers = revision.before.outline, {line.number for line in lost}
    functions = set(before.functions) - set(revision.after.outline.definitions)
    loses_function = any(s.scope in functions and s.line in numbers for s in before.statements)
    return len(words.split()) <= _LONGEST_LABEL and (loses_function or len(lost) >= _SEVERAL_LINES)


def _words(note: str) -> str:
    return " ".join(re.findall(r"\w+", note.casefold()))
