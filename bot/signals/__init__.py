"""Reads logs, annotations, issues, workflows and settings into facts that the rest can use."""
