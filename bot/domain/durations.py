"""Lengths of time, in seconds."""

MINUTE = 60
HOUR = 3600
DAY = 86_400


def in_words(number: float, unit: str) -> str:
    return f"{number:g} {unit}{'' if number == 1 else 's'}"
