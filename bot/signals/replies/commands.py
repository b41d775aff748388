"""Reads a comment as an instruction to Chronos, if it is one."""

import re
from dataclasses import replace

from markdown_it import MarkdownIt

from bot.domain.steering import Instruction, Scope, Verb
from bot.signals.redaction import redact
from bot.signals.replies.scopes import scope_of

MAX_TEXT = 4000
_MOST_CALLS = 20
_MAX_BODY = 65_536  # GitHub's own limit

_MARKDOWN = MarkdownIt("commonmark").disable("inline")
_KINDS = {"fence": "code", "code_block": "code", "blockquote_open": "quote"}
_MARKED = re.compile(r"[\s\d.)*+-]*[>/@]")
_MAIL_TAIL = re.compile(
    r"^(?:On .{0,200}\d.{0,200}(?:\n.{0,200})?\bwrote:|-- |_{10,}|-+ ?Original Message ?-+"
    r"|From: .+\n(?:Sent|Date): .+|Sent from my .{1,40}|Get Outlook for .+"
    r"|(?:Am|Le|El) .{0,200}\d.{0,200} (?:schrieb .{0,200}|a écrit ?|escribió):"
    r"|Reply to this email directly.*)[ \t]*$",
    re.MULTILINE,
)
_CODE_SPAN = r"(?<!`)(?P<ticks>`++)(?s:.{1,2000}?)(?<!`)(?P=ticks)(?!`)"
_HTML = r"(?is:<!--.*?(?:-->|\Z)|<(?P<tag>blockquote|pre|code)\b.*?(?:</(?P=tag)>|\Z))"
_SPAN_OR_HTML = re.compile(f"{_CODE_SPAN}|{_HTML}")
_SOMEONE_ELSE = re.compile(r"(?i)(?:(?:hey|hi|hello|cc|ping|thanks|fyi)\W+)?@\w|/[a-z-]+(?:\s|$)")
_COURTESY = re.compile(
    r"(?i)(?::[\w+-]+:|\+1|\W|\b(?:"
    # Thanks and praise.
    r"thank you|thanks?|thx|ty|cheers|lgtm|sgtm|ok|okay|hi|hey|hello|to me|nice|great|good|cool"
    r"|looks? (?:good|great|fine|right)|awesome|perfect|neat|wow|work|job|catch|find|bot|chronos"
    r"|fix|one|a lot|so much|very much|well done|now|for (?:the|this|that|your)(?: help)?"
    r"|(?:this|that|it) (?:works|worked)|approved?|ship it"
    # Thinking aloud.
    r"|got it|makes sense|hm+|huh|ah|oh|oops|lol|haha|interesting|weird|odd|i see|sorry|noise|bump"
    # What the person has done, or will do, themselves.
    r"|(?:(?:i'?ll|i will|will|let me) (?:(?:take|have) a )?(?:look|check|review|merge)"
    r"|merging|merged|closing)(?: at| into)?(?: it| this| that)?"
    r"|(?:fixed|superseded|replaced) (?:in|by) #\d+"
    r"|later|today|tonight|tomorrow|soon|(?:this|next) week|on \w+day|after (?:the )?\w+"
    r")\b)*+"
)
_AUTO_REPLY = re.compile(
    r"(?i)\b(?:i am|i'm|i will be|i'll be) (?:currently )?out of (?:the )?office\b"
    r"|\bauto(?:matic|mated)?[ -](?:reply|response):|\bthis is an auto\w*[ -](?:reply|response)"
)
_YES = (
    r"(?:\+1|:\+1:|:shipit:|\U0001f44d|\b(?:yes|yeah|yep|yup|sure|ok|okay|fine|lgtm|sgtm|agreed"
    r"|approved?|go(?: ahead| for it| on)?|proceed|(?:do|push|ship|apply|try)(?: it| this| that)"
    r"|push|(?:looks?|sounds?|seems?) (?:good|great|fine|right|reasonable))\b)"
)
_ASSENT_FILLER = (
    r"(?:\W|\b(?:please|thanks|thank you|(?:to|by|with|for) me|that'?s|that is|this is|it'?s|that"
    r"|this|it|with|i|you can|feel free to|let'?s|and|then|now|(?:the|this) patch)\b)"
)
_EXPLAIN = r"(?:explain|tell|say|show|clarify|describe|summari[sz]e|list|elaborate|confirm)\b"
_QUESTION = re.compile(
    r"(?i)(?:(?:so|but|and|ok|hmm+|wait)\W+)?(?:why|(?:what|how|where|which|who|when)"
    r"(?:'s| (?:is|are|was|were|do|does|did|would|will|can|many|much|else))"
    r"|how \w+ (?:is|are)|(?:is|are|was|were|does|did) (?:it|this|that|the|there|you)"
    r"|(?:please |(?:can|could|would) you (?:please )?)?(?:explain|tell me|clarify))\b"
)
_REQUEST = re.compile(
    rf"(?i)(?:(?:so|but|and|ok|hmm+)\W+)?(?:(?:(?:can|could|would|will) (?:you|we)|please) "
    rf"(?!(?:please )?{_EXPLAIN})|(?:how|what) about |why not |why don'?t (?:you|we) "
    r"|(?:maybe|perhaps|try|use|don'?t|do not|keep|leave|only)\b)"
)
_POLITE = r"(?:(?:please|pls|(?:can|could|would) you|let'?s|ok|now)[\s,]+)*"
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_TRY = re.compile(
    rf"(?is){_POLITE}(?:try|go with|follow)\s+(?:hypothesis |option |number |no\. ?|#|the )*"
    rf"([0-9]{{1,3}}|(?<=the )(?:{'|'.join(_ORDINALS)}))(?: one| hypothesis| option)?"
    r"(?:\s+(?:please|instead|next|first))*"
    r"(?:[ \t]*(?:$|[\n,;:]|[.!?](?!\d))|\s+(?=but |and |with |using |-))(.*)"
)
_ITS_WORK = (
    r"(?:(?:working|commenting|spamming|posting|trying(?: to fix)?|fixing|investigating)"
    r"(?: on)?(?: it| (?:this|that|my|the) ?(?:pr|pull request|case|issue|branch|one)?| here| me)?"
    r"|pushing(?: to (?:my|this|the) (?:branch|pr|pull request))?|everything)"
)
_STOP = re.compile(
    rf"(?i){_POLITE}stop(?: {_ITS_WORK})?(?:\W+(?:please|now))*(?:\W*$|(?P<why>[,.!;]| -| I\b))"
)
"""Words that end the case, with or without the reason that follows."""
_STOP_DOING = re.compile(r"(?i)(?!working|pushing|everything)\w+ing \S")
"""As in "stop editing the tests", which is guidance."""
_CONDITION = re.compile(r"(?i)\?|\b(?:but|if|once|when|after|until|unless|only|except|provided)\b")
_AS_A_NOUN = re.compile(r"(?i) (?:is|was|looks|seems|works|worked|did|does)(?:n't)?\b")
_WANTS_IT_APPLIED = re.compile(
    rf"(?i){_POLITE}(?:just )?(?:push|commit|apply|put|add) (?:it|this|that|the (?:fix|patch))"
    r"(?: directly| straight)? (?:to|on|onto|into) (?:my|this|the) (?:branch|pr|pull request)"
    r"(?:\W+(?:please|directly|instead|thanks))*\W*"
)
_BARE_VERBS = (Verb.STOP, Verb.EXPLAIN, Verb.FORGET, Verb.HELP)
_EDGE = " \t\n,:;.!-\u2013\u2014"
_PUNCTUATION = re.compile(r"\A(?:[\s,:;]|[.!\u2013\u2014-]+(?:\s|$))*")


def parse_reply(body: str, *, mention: str, implicit: bool) -> Instruction | None:
    """`mention` is the App's slug. `implicit` says that the place itself addresses Chronos."""
    names = "|".join(map(re.escape, {mention.removesuffix("[bot]") or "chronos", "chronos"}))
    at_name = rf"@(?:{names})(?:\[bot\])?(?![\w/-]|\.\w)"
    text, prose = _own_words(body)
    opening = rf"(?im)^ {{0,3}}(?:(?P<slash>/chronos(?![\w/-]|\.\w))|{at_name})[ \t,:]*"
    calls = list(re.finditer(opening, prose))
    for call in calls[:_MOST_CALLS]:
        if command := _command(text[: call.start()], text[call.end() :], bool(call["slash"])):
            return command
    by_name = r"(?:(?:hey|hi|hello) chronos\b[,:!]?|chronos[,:]|chronos(?= stop\W*$))"
    address = rf"(?im)^ {{0,3}}{by_name}[ \t]*|(?:^(?:hey|hi) )?(?<![\w/]){at_name}[ \t,:]*"
    if called := next(iter(calls), None) or re.search(address, prose):
        before, after = text[: called.start()], text[called.end() :]
        opens_elsewhere = _SOMEONE_ELSE.match(prose.lstrip()) and before.strip()
        if opens_elsewhere and not before.endswith("\n"):
            return None  # it only speaks of Chronos
        return _plain(after if opens_elsewhere else before + after, addressed=True)
    # Showing a colleague a command is not guidance, which would set a held patch aside.
    shows_a_command = re.search(r"(?i)(?<![\w.])/chronos +[a-z]", text)
    if implicit and not shows_a_command and not _SOMEONE_ELSE.match(prose.lstrip()):
        return _plain(text, addressed=False)
    return None


def is_assent(body: str) -> bool:
    """Whether a comment says yes, and nothing that a patch would have to follow."""
    words = re.sub(r"(?i)[/@]?chronos[\w-]*(?:\[bot\])?", "", _own_words(body)[0])[:MAX_TEXT]
    rest, yeses = re.subn(f"(?i){_YES}", " ", words)
    return yeses > 0 and "?" not in words and not re.sub(f"(?i){_ASSENT_FILLER}", "", rest)


def own_words(body: str) -> str:
    """A comment without what it quotes, which may be a stranger's."""
    return _own_words(body)[0]


def quoted_lines(body: str) -> list[str]:
    """The lines that a comment quotes, without their marks."""
    lines = (re.sub(r"^[\s>]+", "", line).strip() for kind, line in _lines(body) if kind == "quote")
    return [line for line in lines if line]


def _lines(body: str) -> list[tuple[str, str]]:
    """Each line, and whether it is a quote, code or prose."""
    body = re.sub(r"\r\n?", "\n", body[:_MAX_BODY]).replace("\xa0", " ")
    body = re.sub(r"[\x00-\x08\x0b-\x1f\ufeff\u200b]", "", body).replace("\u2019", "'")
    lines = body.split("\n")
    kinds = ["prose"] * len(lines)
    for token in _MARKDOWN.parse(body):
        if token.map and (kind := _KINDS.get(token.type)):
            block = slice(*token.map)
            kinds[block] = [kind if outer == "prose" else outer for outer in kinds[block]]
    # Markdown takes the line right under a quote for more of it. Such words are the writer's own,
    # but what GitHub shows as quoted is never a command.
    return [
        ("prose" if kind == "quote" and not _MARKED.match(line) else kind, line)
        for kind, line in zip(kinds, lines, strict=True)
    ]


def _own_words(body: str) -> tuple[str, str]:
    """What the person wrote, and the same with all code blotted out, position for position."""
    own = [(kind, line) for kind, line in _lines(body) if kind != "quote"]
    text = "\n".join(line for _, line in own)
    prose = "\n".join("\0" * len(line) if kind == "code" else line for kind, line in own)
    if tail := _MAIL_TAIL.search(prose):
        text, prose = text[: tail.start()], prose[: tail.start()]
    texts, proses, position = [], [], 0
    for found in _SPAN_OR_HTML.finditer(prose):
        is_code = found["ticks"] or (found["tag"] or "").lower() in ("pre", "code")
        kept = text[found.start() : found.end()] if is_code else ""
        texts += [text[position : found.start()], kept]
        proses += [prose[position : found.start()], "\0" * len(kept)]
        position = found.end()
    return "".join(texts) + text[position:], "".join(proses) + prose[position:]


def _command(before: str, after: str, slash: bool) -> Instruction | None:
    line, _, below = after.partition("\n")
    line = re.sub(r"^`(\w+)`", r"\1", line) if slash else line
    word, rest = re.split(r"(?![\w'/-])", line, maxsplit=1)
    word, argument = word.lower(), re.sub(r"(?i)\b(?:please|now|thanks)\b", "", rest).strip(_EDGE)
    if word in (Verb.RETRY, Verb.FIX) and (slash or not _AS_A_NOUN.match(rest)):
        words = _PUNCTUATION.sub("", rest) if argument else ""
        return _instruction(Verb(word), f"{before}{words}\n{below}")
    if tried := _TRY.fullmatch(after):
        return _try(tried, before)
    if word == Verb.APPROVE:
        return _approval(argument)
    if word == Verb.APPLY and _adds_nothing(argument):
        return Instruction(Verb.APPLY)
    if word == Verb.RUN and slash:
        command = _shell_command(f"{rest}\n{below}")
        return Instruction(Verb.RUN, command) if command else Instruction(Verb.UNKNOWN, word)
    if _STOP.match(line) or (word == Verb.STOP and slash and not _STOP_DOING.match(argument)):
        return Instruction(Verb.STOP)
    # "forget the parser" and "explain: why x?" are plain words. "forget, it was wrong" is not.
    gives_a_reason = word in (Verb.STOP, Verb.FORGET) and rest.lstrip()[:1] in _EDGE
    is_bare = argument.lower() in ("", "it", "this", "this case", "?") or gives_a_reason
    if word in _BARE_VERBS and is_bare:
        return Instruction(Verb(word))
    if slash and not line.strip(_EDGE + "?") and not (before + below).strip():
        return Instruction(Verb.HELP)
    if slash and word and not rest.strip(_EDGE) and not _COURTESY.fullmatch(word) and word != "why":
        return _instruction(Verb.UNKNOWN, word)
    return None


def _shell_command(text: str) -> str:
    """A fenced block, a span of code, or the rest of the line. Empty where it is not clear."""
    text = text.strip(" \t").removeprefix(":")
    if fenced := re.match(r"\s*```\w*\n(.+?)\n```", text, re.DOTALL):
        return fenced[1].strip()
    line = re.split(r"(?<!\\)\n", text, maxsplit=1)[0].strip()
    if not line.startswith("`"):
        return line
    quoted = re.fullmatch(r"(`+)([^`]+)\1([^`]*)", line)
    return quoted[2].strip() if quoted and not _CONDITION.search(quoted[3]) else ""


def _adds_nothing(argument: str) -> bool:
    """Whether the words after `apply` only point at the patch, or are polite."""
    rest = re.sub(r"(?i)^(?:(?:the|this|your) (?:patch|fix|change)|it|this)\b", "", argument)
    return bool(re.fullmatch(r"(?i)(?::[\w+-]++:?|[^\w?]|thank you)*+", rest))


def _try(tried: re.Match[str], before: str = "") -> Instruction:
    which = tried[1].lower()
    number = _ORDINALS.index(which) + 1 if which in _ORDINALS else int(which)
    return _instruction(Verb.TRY, before + _PUNCTUATION.sub("", tried[2]), number)


def _approval(argument: str) -> Instruction:
    """A mistyped code or a condition must not become an approval of whatever is held."""
    code = re.match(r"(?i)`?([0-9a-f]{7,40})`?(?:[,.;!]|\s+[^\w\s]|$)", argument)
    if code and not _CONDITION.search(argument):
        return Instruction(Verb.APPROVE, code=code[1].lower())
    if argument.lower() in ("", "it", "this"):
        return Instruction(Verb.APPROVE)
    return _instruction(Verb.UNKNOWN, f"approve {argument}")


def _plain(text: str, *, addressed: bool) -> Instruction | None:
    text = text.strip()
    if addressed and text.lower().strip(_EDGE) in ("approve", "approved"):
        return Instruction(Verb.UNKNOWN, text)  # its answer shows the command
    if _COURTESY.fullmatch(text) or (not addressed and _AUTO_REPLY.search(text)):
        return None
    if addressed and re.fullmatch(rf"(?i){_POLITE}fix(?: it| this| that)?(?:\W+please)?\W*", text):
        return Instruction(Verb.FIX)
    if (stop := _STOP.match(text)) and (addressed or not stop["why"]):
        return Instruction(Verb.STOP)
    if bare := re.fullmatch(rf"(?i){_POLITE}(retry|try again|explain|help)(?:\W+please)?\W*", text):
        return Instruction(Verb(bare[1].lower().replace("try again", "retry")))
    if tried := _TRY.fullmatch(text):
        return _try(tried)
    if _WANTS_IT_APPLIED.fullmatch(text[:MAX_TEXT]):
        return Instruction(Verb.UNKNOWN, Verb.APPLY)  # its answer shows the command
    words = _instruction(Verb.ASK if _is_question(text[:MAX_TEXT]) else Verb.GUIDE, text)
    return replace(words, is_guess=words.scope == Scope(), names_chronos=addressed)


def _is_question(text: str) -> bool:
    """Whether some sentence asks, and none requests a change or states a limit."""
    sentences = [sentence.strip() for sentence in re.split(r"(?<=[.?!])\s+|\n", text)]
    asks = {s for s in sentences if s.rstrip("!) ").endswith("?") or _QUESTION.match(s)}
    scope = scope_of("\n".join(sentence for sentence in sentences if sentence not in asks))
    return bool(asks) and scope == Scope() and not any(map(_REQUEST.match, sentences))


def _instruction(verb: Verb, text: str, number: int = 0) -> Instruction:
    text = "" if _COURTESY.fullmatch(text) else redact(text.strip())[:MAX_TEXT]
    if verb in (Verb.ASK, Verb.UNKNOWN):
        return Instruction(verb, text)
    return Instruction(verb, text, number=number, scope=scope_of(text))
