"""Reads a repository's GitHub Actions workflows."""

from bot.signals.workflows.differences import Occasion, what_differs
from bot.signals.workflows.folders import folder_of
from bot.signals.workflows.groups import Group, Start, groups_joined
from bot.signals.workflows.reading import parse_workflows
from bot.signals.workflows.roles import role_of
from bot.signals.workflows.triggers import PULL_EVENTS
from bot.signals.workflows.workflow import Workflow, deployments_started, why_no_ci

__all__ = [
    "PULL_EVENTS",
    "Group",
    "Occasion",
    "Start",
    "Workflow",
    "deployments_started",
    "folder_of",
    "groups_joined",
    "parse_workflows",
    "role_of",
    "what_differs",
    "why_no_ci",
]
