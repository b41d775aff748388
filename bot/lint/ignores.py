"""Checks that a patch switches off from inside the code: by a comment, an attribute or a cast."""

import re
from collections import Counter
from collections.abc import Iterator

from bot.domain.patch import Finding
from bot.lint.revision import Revision
from bot.lint.source import Source

_IGNORE_COMMENT = re.compile(
    r"(?i)\bnoqa\b|\bnosec\b|\b(?:type|pyright|ty|pyrefly|ruff): ?ignore|doctest: ?\+SKIP"
    r"|\bpylint: ?(?:disable|skip)|\bmypy: ?(?:ignore|disable|allow|no-)"
    r"|pragma:? ?no ?(?:cover|branch)|\b(?:fmt|isort|yapf): ?(?:off|skip|disable)"
    r"|(?:es|ts|ox|style)lint[-:]disable|\beslint .*\b(?:off|0)\b"
    r"|@ts-(?:ignore|nocheck|expect-error)|\$FlowFixMe"
    r"|\b(?:prettier|biome|deno-lint|istanbul|[cv]8|coverage|codespell)[-: ]ignore"
    r"|\bnolint\b|lint:(?:file-)?ignore|go:build ignore|```(?:\w+,)?(?:ignore|no_run|should_panic)"
    r"|\bNOSONAR|\bNOPMD|CHECKSTYLE[:.]OFF|spotless:off|\bnosemgrep|LCOV_EXCL"
)
_IGNORE_CODE = re.compile(
    r"#!?\[(?:cfg_attr\(.*)?(?:allow|expect|coverage)\([^)]*|rustfmt::skip|@Suppress\w*Warnings"
    r'|@(?:typing\.)?no_type_check|\b(?:filterwarnings|simplefilter)\("ignore'
)
_CAST_TO_ANY = re.compile(r"\bas any\b|(?:\breturn|(?<!\w))<any>|\bcast\((?:typing\.)?Any,")
_TYPED_ANY = re.compile(r"(?::|->)(?:typing\.)?[aA]ny\b(?!\()")
_DENIAL = re.compile(r"#!?\[(?:deny|forbid)\(")


def check_ignores(revision: Revision) -> Iterator[Finding]:
    if not revision.language:
        return
    in_code = [each.line for each in revision.gained(_IGNORE_CODE, strings=True)]
    denied = [
        sum(bool(_DENIAL.match(each.code)) for each in side)
        for side in (revision.removed, revision.added)
    ]
    if lines := [*_new_comments(revision), *in_code, *_lost_types(revision)]:
        yield revision.refuse(
            "check-silenced", f"Line {lines[0]} silences a check, so fix what the check reports."
        )
    elif denied[0] > denied[1] and revision.change.after is not None:
        yield revision.refuse("check-silenced", "The patch removes a lint that was denied.")


def _lost_types(revision: Revision) -> list[int]:
    """Lines of the product that cast to `any`, or put it in the place of a real type."""
    found = revision.gained(_CAST_TO_ANY)
    for old, new in revision.rewritten:
        annotations = [sum(token in (":", "->") for token in each.tokens) for each in (old, new)]
        vague = [len(_TYPED_ANY.findall(each.code)) for each in (old, new)]
        if vague[1] > vague[0] and annotations[1] <= annotations[0]:
            found.append(new)
    return [each.line for each in found if not revision.after.in_tests(each.scope)]


def _new_comments(revision: Revision) -> list[int]:
    """Lines with an ignore comment that the file has more of than it had, the new ones first."""
    old, new = _ignores(revision.before), _ignores(revision.after)
    extra = Counter(mark for mark, _ in new) - Counter(mark for mark, _ in old)
    known, text = set(revision.before.text.split("\n")), revision.after.text.split("\n")
    return sorted((n for mark, n in new if mark in extra), key=lambda n: text[n - 1] in known)


def _ignores(source: Source) -> list[tuple[tuple[str, str], int]]:
    """Each ignore comment, once for every rule that it names, or for "" when it names none."""
    found = []
    for comment in source.outline.comments:
        for match in _IGNORE_COMMENT.finditer(comment.text):
            listed = re.match(
                r"(?:-next-line|-line)?[ :=\[]+([\w/@-]+(?:, ?[\w/@-]+)*)",
                comment.text[match.end() :],
            )
            rules = re.split(", ?", listed[1]) if listed and "@ts" not in match[0] else [""]
            found += [((match[0].lower().replace(" ", ""), rule), comment.line) for rule in rules]
    return found
