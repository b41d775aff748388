"""Takes secrets out of text before it reaches a model, a comment, a log or the store."""

import re
from collections.abc import Collection

MASK = "[redacted]"
_SHORTEST_SECRET = 8

# Each kind has words, in lower case, one of which it must hold. Looking for those is far quicker.
# Where a pattern has a group named `secret`, only that part goes, so the line still makes sense.
_KNOWN_SHAPES = {
    "private key": (
        "-----begin",
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----BEGIN )[\s\S]){0,16000}?-----END [A-Z ]{0,40}-----"
        r"|(?:(?:\s|\\n)++[A-Za-z0-9+/=]{16,}+)++)",
    ),
    "GitHub token": (
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        r"(?:gh[pousr]_[A-Za-z0-9][\w.-]{18,}[\w-]|github_pat_\w{20,})",
    ),
    "GitLab token": ("glpat-", r"glpat-[\w-]{20,}"),
    "AWS access key": ("akia asia", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    "API key": (
        "sk- k_live_ k_test_",
        r"(?<![\w-])sk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}|\b[sr]k_(?:live|test)_\w{16,}",
    ),
    "Google API key": ("aiza", r"AIza[\w-]{35}"),
    "Slack token": (
        "xox hooks.slack",
        r"xox[abeprs]-[\w-]{10,}|hooks\.slack\.com/services/[\w/]{20,}",
    ),
    "registry token": (
        "npm_ hf_ pypi-",
        r"\b(?:npm_[A-Za-z0-9]{36}|hf_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,})",
    ),
    "JSON web token": ("eyj", r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*"),
    "password in a URL": ("://", r"://[^\s/:@]{0,100}:(?P<secret>[^\s/@]{3,2000})@"),
    "authorization header": (
        "authorization bearer",
        r"(?i:authorization[\"']?\s{0,4}[:=]\s{0,4}[\"']?(?:bearer|basic|token) "
        r"|\bbearer (?=\S{20}))(?P<secret>[\w.~+/=-]{8,})",
    ),
    "signed URL": (
        "sig= signature=",
        r"(?i:[?&](?:sig|(?:x-amz-)?signature)=)(?P<secret>[\w%.~+/-]{16,})",
    ),
}
_PATTERNS = [
    (word, kind, re.compile(shape))
    for kind, (words, shape) in _KNOWN_SHAPES.items()
    for word in words.split()
]
_ASSIGNED_TO = ("secret", "token", "passw", "credential", "key")
_ASSIGNED = re.compile(
    r"(?i:(?:secret|token|passw(?:or)?d|credentials?|(?:api|access|private|secret)[_-]?key)"
    r"[\"']?[ \t]{0,4}[:=][ \t]{0,4})(?P<quote>[\"']?)(?P<secret>[\w+/=.~!@#%^&*-]{8,}+)(?![(\[])"
)
_PLACEHOLDER = re.compile(r"(?i)^[$%{<]|^(.)\1*$|^\[redacted\]$|^(?:pass(?:word)?|secret|token)$")
_CODE = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+|[a-z]+\d*(?:_[a-z]+\d*|_\d+)+")

_own_secrets: tuple[str, ...] = ()


def register_secret(value: str) -> None:
    """Have `redact` remove one of the server's own keys, whatever its shape."""
    global _own_secrets
    parts = {value.strip(), *(line.strip() for line in value.splitlines())}
    usable = {part for part in parts if len(part) >= _SHORTEST_SECRET and part[-5:] != "-----"}
    _own_secrets = tuple(sorted({*_own_secrets, *usable}, key=len, reverse=True))


def redact(text: str) -> str:
    """The text with each secret replaced by a mask. Code that only names a secret is unchanged."""
    pieces, position = [], 0
    for start, end, _ in sorted(_find(text)):
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def secrets_in(text: str, names: Collection[str] = ()) -> list[str]:
    """The kinds of the secrets found, each once. `names` are identifiers, where text is code."""
    return list(dict.fromkeys(kind for _, _, kind in _find(text, names)))


def _find(text: str, names: Collection[str] = ()) -> list[tuple[int, int, str]]:
    found = [
        (*match.span(), "one of the server's keys")
        for secret in _own_secrets
        if secret in text
        for match in re.finditer(re.escape(secret), text)
    ]
    lower = text.lower()
    for kind, pattern in {kind: shape for word, kind, shape in _PATTERNS if word in lower}.items():
        part: str | int = "secret" if "secret" in pattern.groupindex else 0
        found += [
            (*match.span(part), kind)
            for match in pattern.finditer(text)
            if not _PLACEHOLDER.search(match[part])
        ]
    if any(word in lower for word in _ASSIGNED_TO):
        found += [
            (*match.span("secret"), "password or token")
            for match in _ASSIGNED.finditer(text)
            if _looks_random(match["secret"], quoted=bool(match["quote"]))
            and (match["quote"] or re.split(r"\W", match["secret"].lstrip("&*"))[0] not in names)
        ]
    return found


def _looks_random(value: str, *, quoted: bool) -> bool:
    """Tell a credential from `token = lexer.current2` or `password: required`."""
    if _PLACEHOLDER.search(value) or (not quoted and _CODE.fullmatch(value)):
        return False
    return any(c.isdigit() for c in value) and any(c.isalpha() for c in value)
