"""GitHub's words for a run, job, check or commit status that failed."""

RED = frozenset({"failure", "timed_out", "startup_failure", "error"})
"""Only a commit status says "error", and only a workflow run says "startup_failure"."""

MAYBE_RED = RED | {"cancelled"}
"""Actions calls a job that ran out of time cancelled. Only its annotations tell the two apart."""
