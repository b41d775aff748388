"""Calls to a model's server."""
