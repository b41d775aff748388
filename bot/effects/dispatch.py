"""Runs commands through the repository's own workflow, so that the server runs none of its code."""

import asyncio
import hashlib
import tempfile
import time
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bot.ci import failures
from bot.domain.case import Case
from bot.domain.command import COMMAND_WORKFLOW, CommandError, CommandResult, Fixer
from bot.domain.errors import Retryable
from bot.domain.facts import Check, DraftState, Role, State, Status
from bot.domain.failure import Category
from bot.domain.policy import Policy
from bot.domain.subject import BRANCH_PREFIX
from bot.fixers.choice import fixer_of_check
from bot.fixers.dispatching import check_workflow, inputs_for
from bot.fixers.files import Files
from bot.fixers.results import Leftovers, changes_of, judge
from bot.fixers.step_output import step_output
from bot.fixers.workflow import ARTIFACT, OUTPUT_BYTES, workflow_text
from bot.github import Refused
from bot.github.records import WorkflowRun
from bot.repo_access import RepoAccess
from bot.store import codec
from sandbox import patches, remote
from sandbox.capture import LARGEST_DIFF
from sandbox.remote import PushRefused
from sandbox.repository import AUTHOR, Change

LISTING_SECONDS = 30
"""How long GitHub may take to list a run that it has accepted."""
KEPT_DAYS = 30
TO_INSTALL = f"Add a step that installs it to `{COMMAND_WORKFLOW}`."


async def with_fixers(access: RepoAccess, status: Status, policy: Policy) -> Status:
    checks = [
        replace(check, fixer=await _fixer(access, status.sha, check, policy))
        if check.state is State.FAILED and check.role is Role.CODE
        else check
        for check in status.checks
    ]
    return replace(status, checks=tuple(checks))


async def can_run(access: RepoAccess, default_tip: str) -> bool:
    return (await access.fetch(default_tip)).read(default_tip, COMMAND_WORKFLOW) is not None


async def workflow_offer(access: RepoAccess, default_tip: str) -> str:
    """The text of COMMAND_WORKFLOW for this repository, ready to commit."""
    mirror = await access.fetch(default_tip)
    return await asyncio.to_thread(lambda: workflow_text(Files.of(mirror, default_tip)))


async def start(access: RepoAccess, case: Case, tree_sha: str) -> None:
    """Starts the case's last command on that commit. Safe to repeat. Raises CommandError."""
    run, sent = case.commands[-1], _sent(case)
    # A dispatch has no idempotency key, so after a kill or a wipe only the list of runs can tell.
    if await _workflow_run(access, case):
        return
    if not await access.note(sent) and await access.github.tip(_branch(case)):
        await access.set_note(sent, str(time.time()), KEPT_DAYS)
    if (left := float(await access.note(sent) or 0) + LISTING_SECONDS - time.time()) > 0:
        raise Retryable("GitHub may have the command already.", min(left, 5))
    mirror, diff = await access.fetch(run.base), ""
    if not (commit := _draft_tip_with(case, mirror.commit(tree_sha).tree)):
        commit = run.base
        diff = await asyncio.to_thread(lambda: patches.to_diff(mirror.changes(commit, tree_sha)))
    inputs = inputs_for(commit, diff, run.fixer)
    await access.store.yield_to_replies(case)
    await _push_branch(access, case)
    await access.set_note(sent, str(time.time()), KEPT_DAYS)
    try:
        await access.github.dispatch(Path(COMMAND_WORKFLOW).name, _branch(case), inputs)
    except Refused as refusal:
        await clean_up(access, case)
        raise CommandError(
            f"GitHub would not start `{COMMAND_WORKFLOW}`. {refusal} Check that the workflow is "
            "enabled, and that the organisation lets Apps start workflows."
        ) from refusal


async def read(access: RepoAccess, case: Case) -> CommandResult:
    """How the case's last command stands."""
    run, note = case.commands[-1], f"command:{_name(case)}"
    if known := await access.store.note(access.repo.id, note):
        return codec.loads(CommandResult, known)
    found = await _workflow_run(access, case)
    if not found:
        is_sent = bool(await access.note(_sent(case)))
        return CommandResult(run.id, started=False, finished=False, is_sent=is_sent)
    if found.status != "completed":
        started = found.status == "in_progress"
        return CommandResult(run.id, started=started, finished=False, url=found.html_url)
    try:
        left = await _leftovers(access, found)
        result = await asyncio.to_thread(judge, run, left, case.policy.protected_paths, TO_INSTALL)
    except CommandError as error:
        result = CommandResult(run.id, exit_code=1, problem=str(error))
    result = replace(result, url=found.html_url)
    await clean_up(access, case)
    await access.store.set_note(access.repo.id, note, codec.dumps(result), KEPT_DAYS)
    return result


async def changes(access: RepoAccess, case: Case, tree_sha: str) -> list[Change]:
    """What the last command did to that commit, within its fixer's paths. Raises CommandError."""
    if not (found := await _workflow_run(access, case)):
        raise CommandError("The command's run has been deleted.")
    diff, allowed = (await _leftovers(access, found)).diff, case.commands[-1].fixer.paths
    return await asyncio.to_thread(changes_of, access.mirror, tree_sha, diff, allowed)


async def clean_up(access: RepoAccess, case: Case) -> None:
    """Deletes the last command's branch. `read` does so for a run that has finished."""
    if tip := await access.github.tip(branch := _branch(case)):
        with suppress(PushRefused):
            await access.git(lambda mirror, origin: remote.push(mirror, origin, None, branch, tip))


def _draft_tip_with(case: Case, tree: str) -> str:
    """The open draft's commit if it has that tree, so that no patch need be sent. Else empty."""
    tip = case.draft.tip if case.draft and case.draft.state is DraftState.OPEN else ""
    is_same = any((a.proposal.sha, a.proposal.tree) == (tip, tree) for a in case.attempts)
    return tip if is_same else ""


def _name(case: Case) -> str:
    return hashlib.sha256(f"{case.id} {case.commands[-1].id}".encode()).hexdigest()[:12]


def _sent(case: Case) -> str:
    """The note that holds the time at which the command may have been dispatched."""
    return f"dispatched:{_name(case)}"


def _branch(case: Case) -> str:
    return f"{BRANCH_PREFIX}run-{_name(case)}"


async def _push_branch(access: RepoAccess, case: Case) -> None:
    """A run may write the cache of its branch, and every branch reads the default branch's.

    So each run has a branch of its own. That also fixes which copy of the workflow runs.
    """
    tip, branch = await access.github.tip(access.repo.default_branch), _branch(case)
    mirror = await access.fetch(tip)
    check_workflow(Files((), lambda path: mirror.read(tip, path)).text("", COMMAND_WORKFLOW))
    for workflow in await access.workflows(tip):
        if workflow.on("create") and workflow.deploys():
            raise CommandError(f"A command needs a new branch, on which `{workflow.path}` deploys.")
    sha = mirror.write(tip, [], f"Run a command on {branch}\n\n[skip ci]\n", AUTHOR)
    await access.store.watch(case, sha)
    earlier = await access.github.tip(branch) or None
    try:
        await access.git(lambda mirror, origin: remote.push(mirror, origin, sha, branch, earlier))
    except PushRefused as refusal:
        raise CommandError(f"The command's branch could not be made. {refusal}") from refusal


async def _workflow_run(access: RepoAccess, case: Case) -> WorkflowRun | None:
    async for run in access.github.runs(event="workflow_dispatch", branch=_branch(case)):
        if run.path.partition("@")[0] == COMMAND_WORKFLOW:
            return run
    return None


async def _leftovers(access: RepoAccess, run: WorkflowRun) -> Leftovers:
    if run.conclusion != "success":
        how = {"cancelled": "was cancelled, or ran out of time", "startup_failure": "is not valid"}
        raise CommandError(
            f"The workflow `{COMMAND_WORKFLOW}` {how.get(run.conclusion, 'failed')}. "
            "Its run shows why."
        )
    uploads = [a for a in await access.github.artifacts(run.id) if a.name == ARTIFACT]
    if not uploads or uploads[0].expired:
        raise CommandError(f"The run of `{COMMAND_WORKFLOW}` has no artifact named `{ARTIFACT}`.")
    with tempfile.TemporaryDirectory(prefix="chronos-") as folder:
        try:
            await access.github.download_artifact(uploads[0].id, Path(folder, "zip"))
        except Refused as refusal:
            raise CommandError(f"The command's result cannot be read. {refusal}") from refusal
        return await asyncio.to_thread(_unpacked, Path(folder, "zip"))


def _unpacked(archive: Path) -> Leftovers:
    try:
        with zipfile.ZipFile(archive) as opened:
            status, output, diff = (
                opened.open(name).read(limit)
                for name, limit in (
                    ("status", 9),
                    ("output", OUTPUT_BYTES),
                    ("diff", LARGEST_DIFF + 1),
                )
            )
        return Leftovers(int(status), output.decode(errors="replace"), diff)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError) as error:
        raise CommandError(
            f"The artifact of `{COMMAND_WORKFLOW}` is malformed: "
            "it should hold `status`, `output` and `diff`."
        ) from error


async def _fixer(access: RepoAccess, sha: str, check: Check, policy: Policy) -> Fixer | None:
    settings = hashlib.sha256(repr(policy.fixers).encode()).hexdigest()[:12]
    note = f"fixer:{check.id}:{settings}"
    if known := await access.store.note(access.repo.id, note):
        return codec.loads(Fixer, known) if known != b"none" else None
    if not (failure := await failures.recall(access, check.id)):
        return None
    files = await asyncio.to_thread(Files.of, await access.fetch(sha), sha)

    def choose(output: str) -> Fixer | None:
        return fixer_of_check(check.name, failure, output, files, policy.fixers)

    # The excerpt may leave out a tool's summary, which says whether it has a fix.
    fixer = await asyncio.to_thread(choose, failure.excerpt)
    if check.run_id and (fixer or failure.remedy or failure.category is Category.LINT):
        with tempfile.TemporaryDirectory(prefix="chronos-") as folder, suppress(Refused):
            await access.github.download_log(check.id, log := Path(folder, "log"))
            fixer = await asyncio.to_thread(lambda: choose(step_output(log)))
    stored = codec.dumps(fixer) if fixer else b"none"
    await access.store.set_note(access.repo.id, note, stored, KEPT_DAYS)
    return fixer
