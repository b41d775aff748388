"""The state machine and its guards: no clock, network or randomness."""

from bot.control.machine import decide

__all__ = ["decide"]
