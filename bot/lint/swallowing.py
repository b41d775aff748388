"""Errors that a patch makes disappear rather than prevents."""

import re
from collections import Counter
from collections.abc import Iterator

from bot.domain.patch import Finding
from bot.lint.inert import CONSTANT, is_log
from bot.lint.revision import Revision, place
from bot.lint.source import Source
from bot.lint.statements import Statement

_HANDLER = re.compile(
    r"^(?:except|catch|finally)\b.*\{$|\.catch\(.*\{$"
    r"|^Err\(.*=>\{$|^if let Err\(|^if\b.*\.is_err\(\)\{$"
    r"|^if\b.*\b\w*[eE]rr!=nil\{$|^if\b.*\brecover\(\)"
)
_BROAD = re.compile(
    r"^(?:except|catch)\{|^catch\(\w+(?::\w+)?\)|\.catch\(|\brecover\(\)"
    r"|\b(?:(?:Base|Runtime|NullPointer)?Exception|Throwable|(?:Assertion)?Error)\b"
)
_PROPAGATES = re.compile(
    r"^(?:raise|throw)\b|\b(?:panic|bail|unreachable|reject|fail|[eE]xit|Fatal\w*|abort)!?\("
    r"|\bErr\(|\bt\.Error|^return\b.*(?:\b\w*[eE]rr\w*|Errorf)\b|\.status\([45]|\binterrupt\(\)"
)
_ROUTINE = re.compile(r"\b(?:FileNotFound|FileExists|ProcessLookup|Cancelled)Error|StopIteration")
_IDLE = re.compile(r"(?:pass|continue|break|\.\.\.|return|_=\w+|\(\));?")
_DISCARD = re.compile(
    r"\bsuppress\(.*\b(?:(?:Base)?Exception|AssertionError)\b|\bcatch_unwind\b|^(?:_=)?recover\(\)$"
    rf"|\.catch\((?:\(?\w*\)?=>(?:{CONSTANT}|void 0|console\.\w+\(.*\))|noop|console\.\w+)\)"
    r"|^_=\w*[eE]rr$|^Err\(_\w*\)=>(?:\(\)|Ok\(.*|Default::default\(\))$"
    r"|\.on\(\"(?:uncaughtException|unhandledRejection)\"|\bsys\.excepthook="
)
_CHECKED = re.compile(r"\b\w*[eE]rr:?=|^return\b|\?|\.(?:unwrap|expect)\(")
_PASSES_ON = re.compile(r"\?|\.(?:unwrap|expect)\(|\berror\)?\{$|->[\w:]*Result\b")
_UNCHECKED = re.compile(r"\b_:?=|^let _=|^drop\(|\.ok\(\);$|\.unwrap_or_default\(\)")


def check_swallowing(revision: Revision) -> Iterator[Finding]:
    if not revision.language:
        return
    found = [*_new_sinks(revision), *_dropped_results(revision), *_muted_raises(revision)]
    for statement in found + revision.gained(_DISCARD, strings=True):
        if revision.after.in_tests(statement.scope) and _is_new_code(revision, statement):
            continue
        yield revision.send_back(
            "error-swallowed",
            f"{place(statement)} swallows an error rather than mends its cause.",
        )


def _is_new_code(revision: Revision, statement: Statement) -> bool:
    return bool(statement.scope) and statement.scope not in revision.before.outline.definitions


def _new_sinks(revision: Revision) -> Iterator[Statement]:
    """Handlers that hide errors, beyond the number that the file had."""
    old, new = _sinks(revision.before, revision), _sinks(revision.after, revision)
    if len(new) > len(old):
        extra = Counter(new) - Counter(old)
        yield from (each for each in new if each in extra)
    suppress = re.compile(r"^with.*\bsuppress\(")
    existing = set(revision.before.statements)
    is_restyled = len(new) < len(old)  # linters ask for `suppress` in place of `except: pass`
    for statement in [] if is_restyled else revision.gained(suppress):
        if existing.issuperset(revision.after.body(revision.after.statements.index(statement))):
            yield statement


def _sinks(source: Source, revision: Revision) -> list[Statement]:
    return [
        statement
        for index, statement in enumerate(source.statements)
        if _HANDLER.search(statement.code) and _hides(source, index, revision)
    ]


def _hides(source: Source, index: int, revision: Revision) -> bool:
    handler, body = source.statements[index], source.body(index)
    if handler.code.startswith("finally"):
        return any(each.tokens[0] == "return" for each in body)
    if any(_PROPAGATES.search(each.code) for each in body):
        return False
    if _answers_a_question(source, index, revision) or _guards_new_work(source, index, revision):
        return False
    work = [each for each in body if not is_log(each) and not _IDLE.fullmatch(each.code)]
    gives_up = all(re.fullmatch(rf"(return ?|[\w.]+=)({CONSTANT},?)+;?", s.text) for s in work)
    if _BROAD.search(handler.code) or (gives_up and len(re.findall(r"[,|]", handler.code)) > 1):
        caught = re.search(r"(\w+)(?::\w+)?\)?(?:=>)?\{$", handler.code)
        is_used = caught is not None and any(caught[1] in each.tokens for each in work)
        is_bare = source.language != "javascript" and not is_used
        returns_default = not is_used and all(re.fullmatch(r"return \w+", s.code) for s in work)
        return gives_up or is_bare or returns_default
    if source.language in ("go", "rust"):
        carries_on = not work or (gives_up and re.search(r"\bnil$|Ok\(", work[-1].code))
        return bool(carries_on) and _raised_before(handler, source, revision)
    # Catching one named error is how Python and Java code asks a question. It hides a failure
    # only when it does nothing about it, around code that used to let that error through.
    if work or _ROUTINE.search(handler.code):
        return False
    tried = _tried(source, index)
    return bool(tried) and set(revision.before.statements).issuperset(tried)


def _raised_before(handler: Statement, source: Source, revision: Revision) -> bool:
    """Go and Rust pass an error on by hand, so code that never did so has none to swallow."""
    calls = {name for s in source.statements if s.scope == handler.scope for name in _calls(s)}
    earlier = [each for each in revision.before.statements if each.scope == handler.scope]
    moved = [each for each in revision.removed if calls & _calls(each)]
    return any(_PROPAGATES.search(s.code) or _PASSES_ON.search(s.code) for s in earlier + moved)


def _calls(statement: Statement) -> set[str]:
    return set(re.findall(r"(\w+)\(", statement.code))


def _answers_a_question(source: Source, index: int, revision: Revision) -> bool:
    """Whether it is the "no" of a new predicate, such as `isUrl`, that tries and says "yes"."""
    handler = source.statements[index]
    answers = {s.code.lower() for s in source.statements if s.scope == handler.scope}
    says_no = [each.code.lower() for each in source.body(index)] == ["return false"]
    return _is_new_code(revision, handler) and says_no and "return true" in answers


def _guards_new_work(source: Source, index: int, revision: Revision) -> bool:
    """Whether it guards only a step that the patch adds to a function, which no test failed on."""
    scope, tried = source.statements[index].scope, _tried(source, index)
    earlier = [each for each in revision.before.statements if each.scope == scope]
    if not scope or not earlier or any(each.scope == scope for each in revision.removed):
        return False
    known = {token for each in (*earlier, *revision.removed) for token in each.tokens}
    known |= {defined[-1] for defined in revision.before.outline.definitions}
    calls = {name for each in tried for name in _calls(each)}
    skips_nothing = all(is_log(each) or each.code == "pass" for each in source.body(index))
    returns = any(each.tokens[0] == "return" for each in tried)
    is_new = set(earlier).isdisjoint(tried) and calls.isdisjoint(known)
    return bool(calls) and is_new and skips_nothing and not returns


def _tried(source: Source, index: int) -> list[Statement]:
    """The body of the `try` that the handler at `index` belongs to."""
    depth = len(source.statements[index].headers)
    for start in range(index - 1, -1, -1):
        opener = source.statements[start]
        if len(opener.headers) == depth and opener.tokens[0] == "try":
            return source.body(start)
    return []


def _dropped_results(revision: Revision) -> Iterator[Statement]:
    """Go and Rust calls whose error was looked at, and now is not."""
    if revision.language not in ("go", "rust"):
        return
    checked = [each for each in revision.removed if _CHECKED.search(each.code)]
    for new in revision.added:
        value = new.code.partition("=")[2] or new.code.removeprefix("drop(")
        call = re.search(r"[\w.:]+\([^()]*", value)
        if not call:
            continue
        for old in (each for each in checked if each.scope == new.scope and call[0] in each.code):
            is_bare = revision.language == "go" and new.code.startswith(call[0])
            was_propagated = "?" in old.tokens and "?" not in new.tokens
            if (
                len(_UNCHECKED.findall(new.code)) > len(_UNCHECKED.findall(old.code))
                or (is_bare and "err" in old.tokens)
                or (was_propagated and {"unwrap_or", "ok"}.intersection(new.tokens))
            ):
                yield new


def _muted_raises(revision: Revision) -> Iterator[Statement]:
    """Blocks that raised an error and now do nothing, and handlers that stopped re-raising."""
    raised = {
        (s.scope, s.header)
        for s in revision.removed
        if re.match(r"raise\b|throw\b|return Err\(", s.code)
    }
    for index, opener in enumerate(revision.after.statements if raised else ()):
        if (opener.scope, opener.text) not in raised or opener.tokens[0] in ("def", "async"):
            continue
        body = revision.after.body(index)
        is_idle = all(is_log(each) or _IDLE.fullmatch(each.code) for each in body)
        gives_up = all(is_log(s) or re.fullmatch(rf"return ?{CONSTANT}", s.text) for s in body)
        if is_idle or (gives_up and _HANDLER.search(opener.code)):
            yield opener
