"""Every call to GitHub. Its replies come back as the small records in `records`."""

from bot.github.app import App
from bot.github.client import Client
from bot.github.connection import Refused
from bot.github.limits import RateLimit

__all__ = ["App", "Client", "RateLimit", "Refused"]
