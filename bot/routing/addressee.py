"""Which comments are a maintainer talking to Chronos."""

from collections.abc import Sequence
from dataclasses import replace

from bot.control import steering
from bot.domain.case import Case
from bot.domain.notice import Notice, Topic
from bot.domain.steering import Instruction, Reply, Scope, Verb
from bot.effects.comments import STATUS
from bot.github.records import Authored, Comment, Issue
from bot.repo_access import RepoAccess
from bot.signals.redaction import redact
from bot.signals.replies import asks_to_keep, is_assent, own_words, parse_reply, quoted_lines
from bot.store import marker

SHORTEST_QUOTE = 15
CONTEXT_COMMENTS = 3
CONTEXT_LENGTH = 1200


async def reply_in(
    access: RepoAccess, notice: Notice, comment: Comment, issue: Issue | None, case: Case | None
) -> Reply | None:
    """`issue` is the issue or pull request that the comment is on, and `case` the case there."""
    if comment.by_bot or comment.state == "PENDING":
        return None
    addressed = parse_reply(comment.body, mention=access.github.slug, implicit=False)
    instruction = addressed or parse_reply(comment.body, mention=access.github.slug, implicit=True)
    if (not instruction or instruction.verb is Verb.GUIDE) and is_assent(comment.body):
        instruction = replace(instruction or Instruction(Verb.GUIDE), is_assent=True)
    if not (instruction and steering.heeds(case, instruction)):
        return None
    awaited = steering.awaits_an_answer(case)
    if not (addressed or await _is_meant_for_us(access, notice, comment, issue, awaited)):
        return None
    if not await access.github.can_write(comment.author):
        return None
    lines = (comment.start_line or comment.line, comment.line)
    if comment.path and comment.line and asks_to_keep(comment.body):
        instruction = await _keeping(access, instruction, comment, lines)
    return Reply(
        f"{notice.topic}:{comment.id}",
        comment.author,
        comment.created_at or comment.submitted_at,
        replace(instruction, text=redact(instruction.text)),
        notice.number,
        "" if notice.number else comment.commit_id,
        comment.html_url,
        comment.path,
        lines,
        await _context(access, notice, comment) if instruction.text else "",
    )


async def _context(access: RepoAccess, notice: Notice, comment: Comment) -> str:
    """The last few things said in the same thread, by Chronos or by people with write access."""
    github = access.github
    if notice.topic is Topic.REVIEW or (comment.path and not comment.in_reply_to_id):
        return ""
    if notice.topic is Topic.REVIEW_COMMENT:
        thread = await _above_in_thread(access, notice, comment)
    else:
        thread = await github.comments(notice.number or comment.commit_id)
    said, before = [], [other for other in thread if other.id < comment.id][-CONTEXT_COMMENTS:]
    ours = [other for other in before if other.author == github.login]
    for other in before:
        if other in ours[:-1] and marker.key_of(other.body).startswith(STATUS):
            continue  # The news that follows a status comment repeats it.
        if other.author == github.login:
            said.append(f"Chronos: {marker.text_of(other.body).partition('<details')[0].strip()}")
        elif not other.by_bot and await github.can_write(other.author):
            said.append(f"{other.author}: {own_words(other.body).strip()}")
    return "\n\n".join(redact(text)[:CONTEXT_LENGTH] for text in said)


async def _above_in_thread(access: RepoAccess, notice: Notice, comment: Comment) -> list[Comment]:
    return [
        other
        for other in await access.github.inline_comments(notice.number)
        if comment.in_reply_to_id in (other.id, other.in_reply_to_id) and other.id < comment.id
    ]


async def _is_meant_for_us(
    access: RepoAccess, notice: Notice, comment: Comment, issue: Issue | None, awaited: bool
) -> bool:
    """Whether plain words that name nobody are for Chronos, rather than for another person."""
    github = access.github
    is_ours = issue is not None and issue.author == github.login
    if notice.topic is Topic.REVIEW_COMMENT and comment.in_reply_to_id:
        above = await _above_in_thread(access, notice, comment)
        speakers = _other_speakers(above, comment, github.login)
        return speakers[-1] == github.login if speakers else is_ours
    if notice.topic in (Topic.REVIEW, Topic.REVIEW_COMMENT):
        return is_ours and comment.state != "APPROVED"
    quotes = [line for line in quoted_lines(comment.body) if len(line) >= SHORTEST_QUOTE]
    is_our_turf = is_ours or awaited or not issue
    if not (quotes or is_our_turf):
        return False
    thread = await github.comments(notice.number or comment.commit_id)
    earlier: list[Authored] = [issue] if issue else []
    earlier += [other for other in thread if other.id < comment.id]
    if source := _first_to_say(quotes, earlier, github.login):
        return source == github.login
    return is_our_turf and _other_speakers(earlier, comment, github.login)[-1:] == [github.login]


def _other_speakers(earlier: Sequence[Authored], comment: Comment, login: str) -> list[str]:
    """Whom the comment could be answering, in order: other people and Chronos, but no other bot."""
    return [
        other.author
        for other in earlier
        if other.author != comment.author and (other.author == login or not other.by_bot)
    ]


def _first_to_say(quotes: list[str], earlier: list[Authored], login: str) -> str:
    """Chronos repeats people's guidance, even in texts that are older, since it edits those."""
    for text in sorted(earlier, key=lambda text: text.author == login):
        own_words = set(text.body.splitlines()) - {f"> {line}" for line in quoted_lines(text.body)}
        if any(quote in line for quote in quotes for line in own_words):
            return text.author
    return ""


async def _keeping(
    access: RepoAccess, instruction: Instruction, comment: Comment, lines: tuple[int, int]
) -> Instruction:
    """An inline "keep this" means the lines that it points at."""
    sha = comment.commit_id
    mirror = await access.fetch(sha)
    if comment.side == "LEFT":  # A removed line, numbered as it was before the pull request.
        base = (await access.github.pull(comment.number)).base_sha
        sha = (await access.fetch(base)).merge_base(base, sha) or base
    content = mirror.read(sha, comment.path) or b""
    code = b"\n".join(content.splitlines()[lines[0] - 1 : lines[1]]).decode(errors="replace")
    if instruction.verb is not Verb.GUIDE or not code.strip():
        return instruction
    scope: Scope = replace(instruction.scope, keep=(*instruction.scope.keep, redact(code.strip())))
    return replace(instruction, scope=scope, is_guess=False)
