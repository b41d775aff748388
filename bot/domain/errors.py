"""Errors that cross layers. Their messages are fit to show a maintainer."""


class Retryable(Exception):
    """An outage or a rate limit: the same effect can succeed later."""

    def __init__(self, message: str, after: float = 0) -> None:
        super().__init__(message)
        self.after = after


class BudgetSpent(Exception):
    """A model call would pass a bound, so it was not made."""


class ModelError(Exception):
    """The model could not be reached, or refused the request."""
