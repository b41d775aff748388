"""The fields that a decision may change, so that mypy checks each name and value."""

from typing import TypedDict

from bot.domain.attempt import Attempt, Hypothesis, Proposal, Regression, Verdict
from bot.domain.case import (
    Allowance,
    ApplyRequest,
    Escalation,
    Excuse,
    Guard,
    Outcome,
    Phase,
    Spend,
)
from bot.domain.command import CommandRun, Fixer
from bot.domain.diagnosis import Diagnosis
from bot.domain.facts import Check, Draft, Facts
from bot.domain.failure import Failure
from bot.domain.marks import Mark
from bot.domain.policy import Policy
from bot.domain.steering import Reply
from bot.domain.subject import Place


class CaseChanges(TypedDict, total=False):
    base: str
    asked_by: str
    asked_on: str
    phase: Phase
    outcome: Outcome | None
    reason: str
    last_word: str
    updated_at: float
    since: float
    deadline: float
    turn: int
    busy: bool
    faults: int
    facts: Facts | None
    policy: Policy
    place: Place
    targets: tuple[Check, ...]
    excused: tuple[Excuse, ...]
    diagnosis: Diagnosis | None
    diagnosed: str
    done: tuple[Mark, ...]
    superseded: tuple[int, ...]
    not_before: float
    attempts: tuple[Attempt, ...]
    kept: int | None
    kept_for: str
    following_up: bool
    setback: Escalation | None
    rechecked: str
    offer_waits: bool
    retesting: int | None
    commands: tuple[CommandRun, ...]
    asked_to_run: Fixer | None
    apply: ApplyRequest | None
    applied: str
    hypotheses: tuple[Hypothesis, ...]
    regression: Regression | None
    model_stop: Escalation | None
    escalation: Escalation | None
    last_guard: Guard | None
    draft: Draft | None
    former_drafts: tuple[int, ...]
    branch_tip: str
    taken_over: bool
    allowance: Allowance
    ci_runs: int
    spend: Spend
    guidance: tuple[Reply, ...]
    heard: tuple[str, ...]
    stopped_at: float
    unread: tuple[str, ...]
    open_threads: tuple[str, ...]
    requested: bool


class AttemptChanges(TypedDict, total=False):
    proposal: Proposal
    verdict: Verdict
    at: float
    lesson: str
    checks: tuple[Check, ...]
    failure: Failure | None
    progress: bool
    confirmed: bool
    runs: int
    passes: int
    approver: str
    partial: bool
    newer_base: bool
    unproved: tuple[str, ...]
