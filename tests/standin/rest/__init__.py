"""GitHub's REST routes, each spelled as its reference spells it."""
