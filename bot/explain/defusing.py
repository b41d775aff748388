"""Takes out of outside text whatever a terminal, GitHub or a CI service would act on."""

import re
import unicodedata

from bot.signals.redaction import redact

_JOINER = "\u2060"
# A secret must be whole to be recognised, so text is cut only roughly before it is redacted.
_LONGEST_SECRET = 17_000
_MESSAGE_LENGTH = 4000
_HIDDEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_UNUSUAL = re.compile(r"[^\t\n -~]")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")

_SKIP_CI = r"\[(?=[\w -]{0,20}(?:skip|no[ _-]?ci))([\w -]{1,40})\]"
# These act even inside code: on the raw body, or on a squash commit that is made from it.
_ACTIVE = re.compile(
    r"(?=(?:clos(?:e[sd]?|ing)|fix(?:e[sd])?|resolve[sd]?)[\s:]*+(?:[\w./-]{0,200}#\d|gh-\d|https?:)"
    rf"|{_SKIP_CI}|no_ci\*|skip-checks|(?:co-authored|signed-off)-by|<!--\s*+chronos).",
    re.IGNORECASE,
)
_MESSAGE_REWRITES = [
    (re.compile(pattern, re.IGNORECASE | re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"(?<![a-z0-9])@++(?=\w)", ""),
        (r"(?:https?://|www\.)\S{1,300}?/(?:issues|pull|discussions)/(\d+)\S*", r"no. \1"),
        (r"(?<=\w)#(?=\d)", " no. "),
        (r"#(?=\d)", "no. "),
        (r"(gh)-(?=\d)", r"\1 "),
        (_SKIP_CI, r"(\1)"),
        (r"\*(no)_(ci)\*", r"*\1 \2*"),
        (r"(skip)-(checks)", r"\1 \2"),
        (r"<!--", "<! --"),
        (r"^[ \t]*[a-z-]+-by[ \t]*:.*\n?", ""),
        (r"(?<=\n)([ \t]*(?:[a-z]+(?:-[a-z]+)+|breaking change))[ \t]*:", r"\1 -"),
    )
]


def clean(text: str, limit: int) -> str:
    """Redacted, at most `limit` characters long, and with nothing that cannot be seen."""
    text = _TERMINAL_CODE.sub("", text[: limit + _LONGEST_SECRET])
    text = re.sub(r"\r\n?|[\v\f\x85\u2028\u2029]", "\n", text)
    return _shortened(redact(_UNUSUAL.sub(lambda c: "" if _hides(c[0]) else c[0], text)), limit)


def clean_line(text: str, limit: int) -> str:
    return re.sub(r"\s+", " ", clean(text, limit))


def revealed(code: str) -> str:
    """Redacted, with hidden characters spelled out: whoever approves a patch must see them."""
    code = redact(code.replace("\r\n", "\n"))
    return _UNUSUAL.sub(lambda c: ascii(c[0])[1:-1] if _hides(c[0]) else c[0], code)


def excerpt(text: str, limit: int, *, exact: bool) -> tuple[str, int]:
    """The whole lines that fit in `limit` characters, and how many more there are."""
    start = text[: limit + _LONGEST_SECRET]
    safe = (revealed(start) if exact else clean(start, len(start) * 2)).rstrip("\n")
    if len(safe) <= limit and start == text:
        return safe, 0
    shown = safe[:limit].rpartition("\n")[0] or _shortened(safe, limit)
    return shown, max(1, text.rstrip("\n").count("\n") - shown.count("\n"))


def inert(text: str) -> str:
    """Looks the same, but closes no issue, skips no CI and is not Chronos's hidden marker."""
    return _ACTIVE.sub(lambda found: found[0] + _JOINER, text)


def commit_message(text: str) -> str:
    """A message that mentions nobody, refers to no issue, skips no CI and has no trailers."""
    message, before = clean(text, _MESSAGE_LENGTH), None
    while message != before:  # one rewrite can uncover work for another
        before = message
        for pattern, replacement in _MESSAGE_REWRITES:
            message = pattern.sub(replacement, message)
        subject, _, body = "\n".join(map(str.rstrip, message.strip().split("\n"))).partition("\n")
        message = redact(re.sub(r"\n{3,}", "\n\n", f"{subject}\n\n{body}").strip())
    return message or "Address the failing checks"


def title(text: str) -> str:
    """A title is no Markdown, and becomes a commit's subject when its pull request is merged."""
    return commit_message(clean_line(text, 120))


def _hides(character: str) -> bool:
    return unicodedata.category(character) in _HIDDEN


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"
