"""Cases, leases and budgets in Redis."""

from bot.store.store import Store

__all__ = ["Store"]
