"""Reads a commit's checks, and why they failed."""
