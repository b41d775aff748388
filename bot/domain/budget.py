"""What a case may spend on a model. The controller, the server and `chronos fix` all ask here."""

from enum import StrEnum

from bot.domain.case import Case, Spend
from bot.domain.policy import Policy
from bot.domain.subject import Kind, Place


class Limit(StrEnum):
    """Each is named as the setting that raises it."""

    MODEL_CALLS = "model_calls"
    TOKENS = "tokens"
    DAILY_TOKENS = "daily_tokens"
    DEFAULT_BRANCH_SHARE = "default_branch_share"


def ceiling(case: Case) -> Spend:
    """The totals at which the case's present allowance ends."""
    start = case.allowance.spend
    return Spend(start.tokens + case.policy.tokens, start.calls + case.policy.model_calls)


def limit_passed(most: Spend, spent: Spend, tokens: int) -> Limit | None:
    """The case's own limit that one more call of this size would pass."""
    if spent.calls >= most.calls:
        return Limit.MODEL_CALLS
    return Limit.TOKENS if spent.tokens + tokens > most.tokens else None


def refusal(policy: Policy, limit: Limit) -> str:
    what = {
        Limit.MODEL_CALLS: f"this case's {policy.model_calls:,} model calls",
        Limit.TOKENS: f"this case's {policy.tokens:,} tokens",
        Limit.DAILY_TOKENS: f"the repository's {policy.daily_tokens:,} tokens for today",
        Limit.DEFAULT_BRANCH_SHARE: "the daily tokens not kept for the default branch",
    }[limit]
    return f"Another model call would pass {what} (`{limit}`)."


def may_use_reserve(case: Case) -> bool:
    """Issues and flaky tests are fixed on the default branch too, but do not make it red."""
    return case.subject.kind is Kind.BRANCH and case.place is Place.DEFAULT_BRANCH


def unreserved(policy: Policy, amount: int) -> int:
    """The part of a repository's limit that is not kept for a red default branch."""
    return amount - int(round(amount * policy.default_branch_share, 6))
