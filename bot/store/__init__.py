"""Cases, leases and budgets in Redis."""
