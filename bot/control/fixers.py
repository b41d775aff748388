"""When a command runs: a red check's fixer, `/chronos run`, or what the model asks for."""

from dataclasses import replace

from bot.control import autonomy, bounds, kept_patch
from bot.control.decision import Decision
from bot.domain.attempt import Attempt, Strategy, Verdict
from bot.domain.case import Case, Escalation, Guard
from bot.domain.command import Asker, CommandResult, CommandRun, Fixer
from bot.domain.durations import MINUTE, in_words
from bot.domain.effects import Investigate, RunCommand

MODEL_RUNS = 3
"""As the App, each of them costs a CI run and a new dialogue."""


def may_run(case: Case) -> bool:
    """One CI run is kept back, to prove the result."""
    allowed = case.policy.mode == "fix" and autonomy.may_use_model(case)
    return bool(case.facts and case.facts.can_run) and allowed and bounds.runs_left(case) > 1


def model_may_run(case: Case) -> bool:
    """On GitHub the command's job has a network, so the repository has to allow it."""
    allowed = case.policy.model_may_run or not autonomy.of(case).has_people
    asked = sum(run.asker is Asker.MODEL for run in case.commands)
    return allowed and may_run(case) and asked < MODEL_RUNS * (1 + len(case.guidance))


def run_what_was_asked(decision: Decision) -> None:
    case, fixer = decision.case, decision.case.asked_to_run
    decision.update(asked_to_run=None)
    if fixer and may_run(case):
        start(decision, fixer, Asker.PERSON, case.kept)
    elif fixer:
        run = CommandRun(f"{case.id}-{case.turn}", fixer, Asker.PERSON, case.base, decision.now)
        decision.update(commands=(*case.commands, run))
        _finish(decision, run, CommandResult(run.id, started=False, problem=why_not_run(case)))


def why_not_run(case: Case) -> str:
    if case.facts and not case.facts.can_run:
        return "This repository has no workflow to run commands in. `chronos init` writes one."
    if case.policy.mode == "comment":
        return "This repository lets Chronos only comment."
    if not autonomy.may_use_model(case):
        return "The fork has been pushed to since, so that needs a new request."
    return "Too few CI runs are left." if bounds.runs_left(case) <= 1 else ""


def run_next_fixer(decision: Decision) -> None:
    """Each red check's fixer runs once on each patch that no tool wrote, and on the bare commit."""
    case = decision.case
    on = len(case.attempts) - 1 if case.last and _needs_only_fixers(case, case.last) else case.kept
    red = case.targets if on is None else case.attempts[on].checks
    tried = [
        run.fixer
        for run in case.commands
        if run.base == case.base and _author(case, run.builds_on) == _author(case, on)
    ]
    fixers = (check.fixer for check in red if check.fixer)
    fixer = next((f for f in fixers if not any(_covers(other, f) for other in tried)), None)
    if fixer and may_run(case):
        start(decision, fixer, Asker.CHECK, on)


def _covers(earlier: Fixer, fixer: Fixer) -> bool:
    """A chain of checks complains of other files once the first are mended, and is run again."""
    is_same = (earlier.command, earlier.folder) == (fixer.command, fixer.folder)
    return is_same and (not earlier.paths or set(fixer.paths) <= set(earlier.paths))


def _needs_only_fixers(case: Case, attempt: Attempt) -> bool:
    is_red = attempt.verdict is Verdict.RED and not attempt.is_probe and bool(attempt.checks)
    is_current = attempt.proposal.base == case.base
    return is_red and is_current and all(check.fixer for check in attempt.checks)


def _author(case: Case, index: int | None) -> int | None:
    """The latest attempt in this patch that is not a fixer's."""
    steps = reversed(case.steps(index))
    return next(
        (n for n in steps if case.attempts[n].proposal.strategy is not Strategy.FIXER), None
    )


def start(decision: Decision, fixer: Fixer, asker: Asker, builds_on: int | None) -> None:
    case = decision.case
    run = CommandRun(f"{case.id}-{case.turn}", fixer, asker, case.base, decision.now, builds_on)
    reason = f"Running `{fixer.command}`."
    decision.update(commands=(*case.commands, run), ci_runs=case.ci_runs + 1, reason=reason)
    decision.ask(RunCommand())


def put_back(decision: Decision) -> None:
    """The last command never began, so it is still untried and cost no run."""
    case, run = decision.case, decision.case.commands[-1]
    asked = run.fixer if run.asker is Asker.PERSON else case.asked_to_run
    decision.update(commands=case.commands[:-1], asked_to_run=asked)
    bounds.give_back_run(decision)


def refused(decision: Decision, why: str) -> None:
    if run := decision.case.command:
        bounds.give_back_run(decision)
        _finish(decision, run, CommandResult(run.id, started=False, problem=why))


def await_result(decision: Decision, run: CommandRun) -> None:
    policy, seen = decision.case.policy, decision.facts.command
    seen = seen if seen and seen.run == run.id else CommandResult(run.id, False, False)
    minutes = policy.ci_minutes if seen.started else policy.ci_start_minutes
    if seen.finished:
        _finish(decision, run, seen)
    elif not seen.is_sent and policy.mode == "fix":
        _send_again(decision, run)
    elif not decision.wait(run.at + minutes * MINUTE, decision.case.reason):
        missed = "finish" if seen.started else "start"
        late = f"Its run did not {missed} in {in_words(minutes, 'minute')}."
        _finish(decision, run, CommandResult(run.id, seen.started, problem=late, url=seen.url))


def _send_again(decision: Decision, run: CommandRun) -> None:
    """It is counted already. What was seen of it goes, or it would be sent over and over."""
    commands = (*decision.case.commands[:-1], replace(run, at=decision.now))
    decision.update(commands=commands, facts=replace(decision.facts, command=None))
    decision.ask(RunCommand())


def _finish(decision: Decision, run: CommandRun, result: CommandResult) -> None:
    decision.end_command(result)
    if run.asker is Asker.MODEL:
        return  # The model reads the output in its next dialogue.
    if result.changed and not result.problem:
        decision.ask(Investigate(Strategy.FIXER, builds_on=run.builds_on))
    elif run.asker is Asker.PERSON and kept_patch.is_proven(decision.case):
        kept_patch.hand_over(decision, Escalation(Guard.NO_STRATEGY, trouble(decision.case), ""))


def trouble(case: Case) -> str:
    """Why the last fixer on this commit gave no patch, if it gave none."""
    runs = (run for run in reversed(case.commands) if run.asker is not Asker.MODEL)
    run = next((run for run in runs if run.base == case.base), None)
    if not (run and run.result) or (run.result.changed and not run.result.problem):
        return ""
    why = run.result.problem or "It changed nothing."
    return f"`{run.fixer.command}` gave no patch. {why}"
