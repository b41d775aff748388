"""Chronos beside mini-swe-agent and aider: the same cases, endpoint, isolation and judge."""
