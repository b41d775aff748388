"""The debugging loop."""
