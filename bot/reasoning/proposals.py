"""A strategy's idea as a proposal: built into a commit, linted and fingerprinted."""

from collections.abc import Sequence
from dataclasses import replace

from bot.domain.attempt import Proposal, Purpose, Strategy
from bot.domain.case import Case
from bot.domain.effects import Investigate
from bot.domain.patch import Finding, Severity
from bot.domain.paths import is_test
from bot.domain.subject import Kind
from bot.explain import commit_message
from bot.lint import deleted_functions, fingerprint, lint
from bot.reasoning.commits import Commits, Start
from bot.reasoning.idea import Idea
from bot.signals.redaction import redact
from sandbox import patches
from sandbox.repository import Change, GitError

MOST_TEST_FILES = 5


def proposal_of(
    commits: Commits, start: Start, case: Case, task: Investigate, idea: Idea
) -> Proposal:
    """`idea.changes` are made on `start.sha`."""
    proposal = Proposal(
        task.strategy,
        task.purpose,
        start.base,
        idea.hypotheses,
        hunks=task.hunks,
        test=idea.test,
        problem=idea.problem,
        abstention=idea.abstention,
        question=idea.question,
        command=idea.command,
        reason=idea.reason,
        forbidden=idea.forbidden,
        notes=idea.notes,
    )
    if not idea.changes:
        return proposal
    message = _message(case, start, task, idea.message or proposal.cause)
    try:
        result = commits.with_changes(start.sha, idea.changes)
        built = commits.build(start, result, message)
    except GitError as error:
        return replace(proposal, problem=str(error))
    findings = _findings(commits, start, case, task, idea.changes)
    if start.builds_on is not None and any(f.severity is Severity.FLAG for f in findings):
        # Changing a test that the kept patch added updates none of the author's.
        whole = _findings(commits, start, case, task, commits.repo.changes(start.root, result))
        theirs = {finding.path for finding in whole}
        findings = tuple(f for f in findings if f.severity is not Severity.FLAG or f.path in theirs)
    own, is_part = _own_changes(commits, start, case, result)
    has_a_secret = any(finding.rule == "secret" for finding in findings)
    return replace(
        proposal,
        patch=redact(built.patch) if has_a_secret else built.patch,
        own_patch=patches.to_diff(own) if is_part and not has_a_secret else "",
        builds_on=start.builds_on,
        merged_with=built.merged_with,
        message=message,
        sha=built.sha,
        tree=commits.repo.commit(built.sha).tree,
        fingerprint=fingerprint(own or idea.changes),
        paths=tuple(change.path for change in idea.changes),
        lines=_lines_changed(idea.changes),
        findings=findings,
        deleted=deleted_functions(commits.repo.changes(start.root, result)),
    )


def carried(commits: Commits, case: Case, index: int) -> Proposal | None:
    """An earlier attempt's patch on today's base. None if it no longer applies."""
    earlier, start = case.attempts[index].proposal, commits.start(case, index)
    if start.builds_on is None:
        return None
    built = commits.build(start, start.sha, earlier.message)
    whole = commits.repo.changes(start.root, start.sha)
    now_protected = (
        finding
        for finding in lint(whole, protected=case.policy.protected_paths, by_tool=True)
        if finding.rule == "protected-path"
    )
    known = (finding for step in case.proposals(index) for finding in step.findings)
    return replace(
        earlier,
        base=start.base,
        carried=True,
        patch=built.patch,
        merged_with=built.merged_with,
        sha=built.sha,
        unsigned="",
        tree=commits.repo.commit(built.sha).tree,
        findings=tuple(dict.fromkeys((*now_protected, *(f for f in known if f.rule != "deploys")))),
    )


def changed_test_alone(commits: Commits, case: Case, task: Investigate) -> Proposal | None:
    """The reproducing test as an attempt changed it, without that attempt's fix."""
    assert case.reproduction and task.builds_on is not None, "there is a test, and a change to it"
    start, test = commits.start(case, task.builds_on), case.reproduction.proposal
    changes = tuple(c for c in commits.repo.changes(start.root, start.sha) if c.path in test.paths)
    if start.builds_on is None or not changes:
        return None
    bare = replace(start, sha=start.root, builds_on=None)
    idea = Idea(test.hypotheses, changes, test.message, test.test)
    return replace(proposal_of(commits, bare, case, task, idea), carried=True)


def _message(case: Case, start: Start, task: Investigate, words: str) -> str:
    """The draft is one commit, so its message lists all that it holds, a tool's work last."""
    words = words or "Mend the failing check"
    if start.builds_on is None or task.purpose is not Purpose.FIX:
        return commit_message(words)
    under = case.proposals(start.builds_on)
    first, then = under[-1].message, words
    if not task.strategy.is_tool and all(proposal.strategy.is_tool for proposal in under):
        first, then = then, first
    return _both(first, then)


def _both(first: str, then: str) -> str:
    """A subject or a body that the message has already is not said again."""
    subject, _, body = commit_message(then).partition("\n")
    lines = first.strip().splitlines()
    said = {line.removeprefix("Also: ").rstrip(".").casefold() for line in lines}
    if subject.rstrip(".").casefold() not in said:
        return commit_message(f"{first.strip()}\n\nAlso: {then.strip()}")
    return commit_message(first if body.strip() in first else f"{first.strip()}\n{body}")


def _own_changes(
    commits: Commits, start: Start, case: Case, result: str
) -> tuple[list[Change], bool]:
    """All that was done since the fix for another failure, and whether there is such a fix."""
    partial = [case.attempts[n] for n in case.steps(start.builds_on) if case.attempts[n].partial]
    if partial and (under := commits.with_patch(start.root, partial[-1].proposal.patch)):
        return commits.repo.changes(under, result), True
    under = start.sha if start.builds_on is None else commits.with_reproduction(case, start.root)
    return commits.repo.changes(under, result), False


def _findings(
    commits: Commits, start: Start, case: Case, task: Investigate, changes: Sequence[Change]
) -> tuple[Finding, ...]:
    test = None if task.purpose is Purpose.REPRODUCTION else case.reproduction
    repo, diagnosis = commits.repo, case.diagnosis
    began_at = diagnosis.intent.began_at if diagnosis and diagnosis.intent else ""
    earlier = [sha for sha in (diagnosis and diagnosis.last_green, began_at) if sha]
    return lint(
        changes,
        protected=case.policy.protected_paths,
        test_sources=_test_sources(commits, start, case),
        restoring=task.strategy is Strategy.REVERT,
        purpose=task.purpose,
        frozen=(commits.placed(start.root, test.proposal.patch) or ()) if test else (),
        frozen_name=test.proposal.test if test else "",
        by_tool=task.strategy.is_tool,
        on_pull_request=case.subject.kind is Kind.PULL,
        failure=case.open_failure,
        trusted=lambda path: [repo.read(sha, path) for sha in earlier if repo.has(sha)],
    )


def _test_sources(commits: Commits, start: Start, case: Case) -> list[str]:
    failure = case.reproduction.failure if case.reproduction else case.open_failure
    if not failure:
        return []
    named = [test.partition("::")[0] for test in failure.failing_tests]
    paths = dict.fromkeys(filter(is_test, [*(frame.path for frame in failure.frames), *named]))
    found = (commits.repo.read(start.sha, path) for path in list(paths)[:MOST_TEST_FILES])
    return [data.decode("utf-8-sig", errors="replace") for data in found if data]


def _lines_changed(changes: Sequence[Change]) -> int:
    lines = patches.to_diff(changes).splitlines()
    return sum(line[:1] in "+-" and line[:4] not in ("+++ ", "--- ") for line in lines if line)
