class Violation(AssertionError):
    """The message is the rule that was broken."""


def require(holds: object, rule: str) -> None:
    if not holds:
        raise Violation(rule)
