"""Calls to a model's server: one file for each API, behind the typed turns of `turns`."""
