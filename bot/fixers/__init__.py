"""Finds the command that mends a red check, and judges what a command leaves behind."""
