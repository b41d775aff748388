"""Finds lessons by term, at a cost that does not grow with their number.

An index is one sorted set of "term:age:lesson id", ordered as text. So a term's newest lessons are
one range with a limit, and its frequency is one count, each in logarithmic time.
"""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b

from redis.asyncio import Redis

from bot.domain.diagnosis import Standing
from bot.domain.subject import Repo
from bot.memory.lesson import Lesson
from bot.memory.similarity import rarity, traits

EVERYTHING = "everything"
REJECTED = "rejected"
_FAN_OUT = 48
_END_OF_TIME = 0xFFFFFFFFF


def own_index(repo: Repo) -> str:
    return f"chronos:r{repo.id}:memory:index"


def shared_index(repo: Repo) -> str:
    """Holds the lessons of one installation's public repositories."""
    return f"chronos:i{repo.installation}:memory:index"


def signed(signature: str, standing: Standing) -> str:
    return f"signature {standing} {signature}"


def from_case(case_id: str) -> str:
    return f"case {case_id}"


def merged_via(number: int) -> str:
    return f"via {number}"


def entries(lesson: Lesson) -> dict[str, list[str]]:
    """The members that stand for a lesson, by index."""
    terms = [EVERYTHING, signed(lesson.failure.signature, lesson.standing), *traits(lesson.failure)]
    own_terms = [from_case(lesson.case_id)]
    if lesson.standing is Standing.REJECTED:
        own_terms.append(REJECTED)
    if lesson.standing is Standing.CANDIDATE and lesson.via:
        own_terms.append(merged_via(lesson.via))
    suffix = f":{_END_OF_TIME - int(lesson.at):09x}:{lesson.id}"
    members = [_hashed(term) + suffix for term in terms]
    found = {own_index(lesson.repo): members + [_hashed(term) + suffix for term in own_terms]}
    if not lesson.repo.private:
        found[shared_index(lesson.repo)] = members
    return found


async def newest(redis: Redis, index: str, terms: Sequence[str], limit: int = -1) -> list[str]:
    """The ids of each term's newest lessons. A negative limit is none."""
    pipeline = redis.pipeline(transaction=False)
    for term in terms:
        pipeline.zrangebylex(index, *_span(term), start=0, num=limit)
    return [_id(member) for members in await pipeline.execute() for member in members]


async def search(
    redis: Redis, indexes: Sequence[str], terms: Sequence[str], limit: int
) -> tuple[list[str], dict[str, float]]:
    """The ids of the lessons that share the most telling terms, and each term's weight."""
    pipeline = redis.pipeline(transaction=False)
    for term in (EVERYTHING, *terms):
        for index in indexes:
            pipeline.zlexcount(index, *_span(term))  # type: ignore[no-untyped-call]
            pipeline.zrangebylex(index, *_span(term), start=0, num=_FAN_OUT)
    replies = iter(await pipeline.execute())
    everything, *postings = [
        [(next(replies), next(replies)) for _ in indexes] for _ in (EVERYTHING, *terms)
    ]
    total = sum(count for count, _ in everything)

    weights: dict[str, float] = {}
    scores: dict[str, float] = defaultdict(float)
    for term, found in zip(terms, postings, strict=True):
        weights[term] = rarity(sum(count for count, _ in found), total)
        for member in dict.fromkeys(member for _, members in found for member in members):
            scores[_id(member)] += weights[term]
    return sorted(scores, key=scores.__getitem__, reverse=True)[:limit], weights


async def withdraw(redis: Redis, repo: Repo) -> None:
    """Take a repository out of the shared index, even if its lessons are gone already."""
    index = shared_index(repo)
    members = [m async for m, _ in redis.zscan_iter(index, match=f"*:{repo.id}-*", count=2000)]
    if members:
        await redis.zrem(index, *members)


def _hashed(term: str) -> str:
    return blake2b(term.encode(errors="replace"), digest_size=6).hexdigest()


def _span(term: str) -> tuple[str, str]:
    prefix = _hashed(term)
    return f"[{prefix}:", f"({prefix};"


def _id(member: bytes) -> str:
    return member.decode().split(":", 2)[2]
