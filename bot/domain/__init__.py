"""Frozen types that the layers share."""
