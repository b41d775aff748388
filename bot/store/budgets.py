"""Bounds that several cases or workers draw on, so that each check and its write are one step."""

import json
import time
from typing import Any

from bot.domain import budget
from bot.domain.case import Case, Spend
from bot.domain.errors import BudgetSpent
from bot.store.keys import TOTALS, Actor, repo_key

_CHARGE = """
local spend, day = unpack(KEYS)
local ask = cjson.decode(ARGV[1])
local function read(key, field) return tonumber(redis.call('HGET', key, field)) or 0 end
local tokens = math.max(read(spend, 'tokens'), ask.known_tokens) + ask.tokens
local calls = math.max(read(spend, 'calls'), ask.known_calls) + 1
if calls > ask.max_calls then return 'model_calls' end
if tokens > ask.max_tokens then return 'tokens' end
if read(day, 'default') + read(day, 'other') + ask.tokens > ask.daily then return 'daily_tokens' end
if ask.side == 'other' and read(day, 'other') + ask.tokens > ask.daily_other then
  return 'default_branch_share'
end
redis.call('HSET', spend, 'tokens', tokens, 'calls', calls, 'day', day, 'side', ask.side)
redis.call('HINCRBY', day, ask.side, ask.tokens)
redis.call('EXPIRE', day, 2 * 86400)
return false
"""
# The correction goes to the day that was charged, which may be over by now.
_SETTLE = """
local spend, totals = unpack(KEYS)
local day, side = unpack(redis.call('HMGET', spend, 'day', 'side'))
redis.call('HINCRBY', totals, 'model_tokens', ARGV[2])
if not day then return end
redis.call('HINCRBY', spend, 'tokens', ARGV[1])
if redis.call('EXISTS', day) == 1 then redis.call('HINCRBY', day, side, ARGV[1]) end
"""
_TAKE_SLOT = """
local slots, case, side = KEYS[1], ARGV[1], ARGV[2]
if redis.call('HEXISTS', slots, case) == 1 then return 1 end
local holders, others = redis.call('HVALS', slots), 0
for _, holder in ipairs(holders) do if holder == 'other' then others = others + 1 end end
if #holders >= tonumber(ARGV[3]) then return 0 end
if side == 'other' and others >= tonumber(ARGV[4]) then return 0 end
return redis.call('HSET', slots, case, side)
"""


class Budgets:
    def __init__(self, redis: Any) -> None:
        self.redis = redis

    async def charge(self, case: Case, tokens: int) -> None:
        """Count one model call before it is made, or raise BudgetSpent and count nothing."""
        policy, most = case.policy, budget.ceiling(case)
        ask = {
            "tokens": tokens,
            "side": _side(case),
            "known_tokens": case.spend.tokens,
            "known_calls": case.spend.calls,
            "max_tokens": most.tokens,
            "max_calls": most.calls,
            "daily": policy.daily_tokens,
            "daily_other": budget.unreserved(case.policy, policy.daily_tokens),
        }
        day = repo_key(case.subject.repo.id, time.strftime("spend:%Y-%m-%d", time.gmtime()))
        if bound := await self.redis.eval(_CHARGE, 2, _spend_key(case), day, json.dumps(ask)):
            raise BudgetSpent(budget.refusal(policy, budget.Limit(bound.decode())))

    async def settle(self, case: Case, charged: int, used: int) -> None:
        """Replace the last call's estimate by what it used."""
        await self.redis.eval(_SETTLE, 2, _spend_key(case), TOTALS, used - charged, used)

    async def spend(self, case: Case) -> Spend:
        tokens, calls = await self.redis.hmget(_spend_key(case), "tokens", "calls")
        known = case.spend
        return Spend(max(int(tokens or 0), known.tokens), max(int(calls or 0), known.calls))

    async def take_slot(self, case: Case) -> bool:
        """Whether the case may be one of the repository's `open_cases`. Closing frees its slot."""
        slots, limit = repo_key(case.subject.repo.id, "slots"), case.policy.open_cases
        arguments = (case.id, _side(case), limit, budget.unreserved(case.policy, limit))
        return bool(await self.redis.eval(_TAKE_SLOT, 1, slots, *arguments))

    async def free_slot(self, case: Case) -> None:
        await self.redis.hdel(repo_key(case.subject.repo.id, "slots"), case.id)


def _spend_key(case: Case) -> str:
    return Actor.of(case).key("spend")


def _side(case: Case) -> str:
    return "default" if budget.may_use_reserve(case) else "other"
