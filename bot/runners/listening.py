"""Which comments are a maintainer talking to Chronos."""

from dataclasses import replace

from bot.domain.notice import Notice, Topic
from bot.domain.steering import Instruction, Reply, Scope, Verb
from bot.github.client import Thread
from bot.github.records import Comment
from bot.runners.site import Site
from bot.signals.redaction import redact
from bot.signals.replies import asks_to_keep, parse_reply, quoted_lines

SHORTEST_QUOTE = 15


async def reply_in(
    site: Site, notice: Notice, comment: Comment, *, is_ours: bool, awaited: bool
) -> Reply | None:
    """`is_ours`: Chronos opened the thread. `awaited`: its case there has asked for a person."""
    if comment.by_bot or comment.state == "PENDING":
        return None
    slug = site.github.slug
    instruction = parse_reply(comment.body, mention=slug, implicit=False)
    if not instruction:
        instruction = parse_reply(comment.body, mention=slug, implicit=True)
        if not (instruction and await _is_meant_for_us(site, notice, comment, is_ours, awaited)):
            return None
    if not await site.github.can_write(comment.author):
        return None
    lines = (comment.start_line or comment.line, comment.line)
    if comment.path and comment.line and asks_to_keep(comment.body):
        instruction = await _keeping(site, instruction, comment, lines)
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
    )


async def _is_meant_for_us(
    site: Site, notice: Notice, comment: Comment, is_ours: bool, awaited: bool
) -> bool:
    """Whether plain words that name nobody are for Chronos, rather than for another person."""
    github = site.github
    if notice.topic is Topic.REVIEW_COMMENT and comment.in_reply_to_id:
        first = await github.comment(notice.topic, comment.in_reply_to_id, notice.number)
        return first.author == github.login or (is_ours and first.author == comment.author)
    if notice.topic in (Topic.REVIEW, Topic.REVIEW_COMMENT):
        return is_ours and comment.state != "APPROVED"
    quotes = [line for line in quoted_lines(comment.body) if len(line) >= SHORTEST_QUOTE]
    thread: Thread = notice.number or comment.commit_id
    if not (quotes or is_ours or awaited or not notice.number):
        return False
    earlier = [other for other in await github.comments(thread) if other.id < comment.id]
    ours = [other.body for other in earlier if other.author == github.login]
    if quotes and any(quote in body for quote in quotes for body in ours):
        return True
    if any(quote in other.body for quote in quotes for other in earlier):
        return False
    others = [
        o
        for o in earlier
        if o.author != comment.author and (o.author == github.login or not o.by_bot)
    ]
    follows_us = others[-1].author == github.login if others else is_ours
    return follows_us and (is_ours or awaited or not notice.number)


async def _keeping(
    site: Site, instruction: Instruction, comment: Comment, lines: tuple[int, int]
) -> Instruction:
    """An inline "keep this" means the lines that it points at."""
    content = (await site.fetch(comment.commit_id)).read(comment.commit_id, comment.path) or b""
    code = b"\n".join(content.splitlines()[lines[0] - 1 : lines[1]]).decode(errors="replace")
    if instruction.verb is not Verb.GUIDE or not code.strip():
        return instruction
    scope: Scope = replace(instruction.scope, keep=(*instruction.scope.keep, redact(code.strip())))
    return replace(instruction, scope=scope)
