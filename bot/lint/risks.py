"""What may be right but needs a person's yes: waiting longer, the network, and credentials."""

import re
from collections.abc import Iterator
from math import prod

from bot.domain.patch import Finding
from bot.lint.revision import Revision, place, surplus
from bot.lint.statements import Role, Statement

_SLEEP = re.compile(
    r"(?<!def )(?<!fn )(?<!function )\b(?:u|nano)?[sS]leep\w*\(|\bimport\b.*\bsleep as\b"
    r"|\b(?:delay|waitForTimeout|wait_for_timeout|parkNanos|park_timeout|Atomics\.wait)\("
    r"|(?<![.\w])setTimeout\((?!\w+\))|^<-time\.After\(|\.wait\(\d|::sleep as\b"
)
_SHELL_SLEEP = re.compile(r"\bsleep \d")
_TIME_LIMIT = re.compile(
    r"(?i)time_?-?out|deadline|time_?limit|max_?wait|wait_?(?:for|time|ms|sec)|atMost|Eventually"
    r"|(?:delay|sleep)(?:_?(?:ms|sec\w*))?$"
)
_TIMED_CALL = re.compile(r"\btime\.After\(|\.(?:join|await)\(\d|\d,TimeUnit\.")
_NO_LIMIT = {"None", "null", "Infinity", "inf", "0", "false", "MAX", "MAX_VALUE"}
_SECONDS_IN = {
    r"nano\w*": 1e-9,
    r"micro\w*": 1e-6,
    r"milli\w*|ms": 1e-3,
    r"sec(ond)?s?": 1,
    r"min(ute)?s?|m": 60,
    r"hours?|h": 3600,
}
_NETWORK = re.compile(
    r"\b(?:requests|httpx|aiohttp|axios|got|superagent|ureq)(?:\.|::)"
    r"(?:get|post|put|patch|delete|head|request|stream|\w*Session|\w*Client)\b"
    r"|(?<!def )\b(?:urlopen|urlretrieve|(?:create|open)_connection|getaddrinfo|gethostbyname"
    r"|HTTPS?Connection|PoolManager|SMTP(?:_SSL)?|FTP|axios|sendBeacon)\("
    r"|\bsocket\.socket\(|(?<![.\w])(?<!def )(?<!fn )fetch\(|\b(?:window|globalThis)\.fetch\("
    r"|\bnew (?:XMLHttpRequest|EventSource|(?:Web|Datagram)?Socket|OkHttpClient|RestTemplate)\b"
    r"|\b(?:https?|net|tls|dns|dgram)\.(?:get|request|connect|create(?:Connection|Socket)|lookup)\("
    r"|\b(?:http|net|tls|grpc|smtp)\."
    r"(?:Get|Post\w*|Head|NewRequest\w*|Dial\w*|Lookup\w+|SendMail|DefaultClient)\b"
    r"|\breqwest::|\b(?:TcpStream::connect|UdpSocket::bind)"
    r"|\bHttpClient\.new\w+|\.open(?:Connection|Stream)\("
)
_NETWORK_IMPORT = re.compile(
    r"^(?:import|from) (?:requests|httpx|aiohttp|urllib3|urllib\.request|http\.client|smtplib"
    r"|ftplib|paramiko)\b(?!\.exceptions)|^from socket import.*\bsocket\b"
    r"|(?:from |require\(|import\(|__import__\()"
    r'"(?:node:)?(?:https?|net|dgram|axios|node-fetch|undici|requests|socket)"'
)
_DOWNLOAD = re.compile(r'\b(?:curl|wget)(?: |",|"\)|-)|/dev/tcp/')
_SECRET_NAME = (
    r"\w*(?:token(?!s|iz)|secret|passw|credential|api_?key|private_?key|access_?key|_key\b|_pat\b)"
)
_CREDENTIALS = re.compile(
    # A variable with a telling name.
    rf"(?i:(?:environ|env|getProperty|env::var\w*|env!)(?:\.get|\.pop)?(?:[(\[]\"?|\.){_SECRET_NAME})"
    rf"|(?i:\{{{_SECRET_NAME}.*\}}=process\.env)|\$\{{?[A-Z_]*(?:TOKEN|SECRET|PASSWORD|API_KEY)"
    # A file or a store of secrets.
    r"|\.ssh\b|\bid_(?:rsa|ed25519)\b|\.aws\b(?!\.)|\.(?:kube|docker)/config|/etc/shadow"
    r"|[/\"]\.(?:netrc|npmrc|pypirc|git-credentials|env\")|/run/secrets|\bkeyring\.get_|\bnetrc\("
    # The whole environment.
    r"|\b(?:dict|str|repr|print|dumps|stringify|entries|log)\((?:os\.environ|process\.env)\)"
    r"|\bos\.environ\.(?:items|values)\(|\{os\.environ\}|(?<!append\()\bos\.Environ\(\)"
    r"|\benv::vars\(\)|\bSystem\.getenv\(\)|\bprintenv\b|/proc/\w+/environ"
)


def check_risks(revision: Revision) -> Iterator[Finding]:
    if revision.after.is_prose:
        return
    sleeps = revision.gained(_SLEEP) + revision.gained(_SHELL_SLEEP, strings=True)
    sleeps += [
        new for old, new in revision.rewritten if _SLEEP.search(new.code) and _grew(old, new)
    ]
    for found in sleeps:
        yield revision.hold(
            "sleep", f"{place(found)} sleeps, which hides a race rather than fixes it."
        )
    for found in _raised_timeouts(revision):
        yield revision.hold(
            "raised-timeout",
            f"{place(found)} allows more time, which can hide a hang or a slowdown.",
        )
    calls = revision.gained(_NETWORK) + revision.gained(_DOWNLOAD, strings=True)
    for found in calls or revision.gained(_NETWORK_IMPORT, strings=True):
        yield revision.hold(
            "network-call", f"{place(found)} uses the network, and would run with CI's secrets."
        )
    for found in revision.gained(_CREDENTIALS, strings=True):
        yield revision.hold(
            "credential-read", f"{place(found)} reads credentials, which CI may hold."
        )


def _raised_timeouts(revision: Revision) -> Iterator[Statement]:
    for old, new in revision.rewritten:
        is_test_limit = "".join(new.scope[-1:]).startswith('it "') and new.code[0] == ","
        if _limit_grew(old, new) or (is_test_limit and _grew(old, new)):
            yield new
    scopes = {each.scope for each in revision.before.statements}
    edited = {new for _, new in revision.rewritten}
    for new in revision.added:
        in_old_test = revision.after.in_tests(new.scope) and new.scope in scopes
        if new.role is Role.IMPORT or not (in_old_test or not revision.language):
            continue
        is_new_limit = _TIME_LIMIT.search(new.code) and new in revision.gained(_TIME_LIMIT)
        is_last_argument = new not in edited and re.fullmatch(r",[\d_]+\)", new.code)
        if (is_new_limit and _amount(new.tokens)) or is_last_argument:
            yield new


def _limit_grew(old: Statement, new: Statement) -> bool:
    if _TIMED_CALL.search(new.code):
        return _grew(old, new)
    before, after = _limits(old), _limits(new)
    if len(before) != len(after):  # a limit is dropped, or a default is overridden
        return any(map(_amount, surplus(before, after) + surplus(after, before)))
    return any(_is_longer(was, now) for was, now in zip(before, after, strict=True))


def _is_longer(was: tuple[str, ...], now: tuple[str, ...]) -> bool:
    gained = set(now) - set(was)
    is_other_constant = any(token.isupper() for token in gained) and not _amount(now)
    is_lifted = _amount(was) > 0 and (not _amount(now) or not _NO_LIMIT.isdisjoint(gained))
    return _amount(now) > _amount(was) or is_lifted or is_other_constant


def _limits(statement: Statement) -> list[tuple[str, ...]]:
    """The tokens from each mention of a time limit to the end of its value."""
    tokens, found = statement.tokens, []
    for start, token in enumerate(tokens):
        if " " not in token and _TIME_LIMIT.search(token):
            depth, end = 0, start + 1
            while end < len(tokens) and (depth or tokens[end] not in ",)}"):
                depth += (tokens[end] in "({") - (tokens[end] in ")}")
                end += 1
            found.append(tokens[start:end])
    return found


def _grew(old: Statement, new: Statement) -> bool:
    return _amount(new.tokens) > _amount(old.tokens)


def _amount(tokens: tuple[str, ...]) -> float:
    """A duration to compare with another in the same place: its numbers and unit, multiplied."""
    text = " ".join(tokens)
    digits = re.findall(r"(?<![\w.])\d[\d_]*(?:\.\d+)?(?:e\d{1,2})?", text)
    numbers = [float(number.replace("_", "")) for number in digits]
    words = re.findall(r"(?<=\d)[a-z]+|[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)
    units = [
        n for word in words for unit, n in _SECONDS_IN.items() if re.fullmatch(unit, word.lower())
    ]
    if not numbers and "time" not in tokens:  # Go's `time.Second` is a duration by itself
        return 0
    return (sum(numbers) if "+" in tokens else prod(numbers)) * prod(units)
