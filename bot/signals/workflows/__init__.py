"""Reads a repository's GitHub Actions workflows."""

from bot.signals.workflows.workflow import Workflow, deployments_started, parse_workflows, why_no_ci

__all__ = ["Workflow", "deployments_started", "parse_workflows", "why_no_ci"]
