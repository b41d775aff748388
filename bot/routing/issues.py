"""Opens a case for an issue that a maintainer has labelled."""

from dataclasses import replace

from bot.domain.notice import Notice, Topic
from bot.domain.subject import LABEL, Kind, Subject
from bot.effects import comments, open_case
from bot.effects.open_case import is_open, new_case
from bot.repo_access import RepoAccess
from bot.routing.linked_runs import with_linked_runs
from bot.signals.redaction import redact

EDITED = (
    "This issue was edited after it was labelled, and Chronos works only from text that a "
    "maintainer has seen. If it reads right as it is now, reply `/chronos fix`."
)


async def on_label(access: RepoAccess, notice: Notice) -> None:
    github = access.github
    issue = await github.issue(notice.number)
    if issue.state != "open" or LABEL not in issue.labels or issue.pull_url:
        return
    subject = Subject(access.repo, Kind.ISSUE, str(issue.number))
    previous = await open_case.latest(access, subject)
    events = [] if is_open(previous) else await github.issue_events(issue.number)
    labelled = [e for e in events if e.event == "labeled" and e.label.lower() == LABEL]
    if not labelled or (previous and f"label:{labelled[-1].id}" in previous.heard):
        return
    label = labelled[-1]
    if label.actor.endswith("[bot]") or not await github.can_write(label.actor):
        return
    await github.react(Topic.ISSUE, issue.number)
    edited = await was_edited(access, issue.number, label.created_at)
    report = notice.text if edited else redact(f"{issue.title}\n\n{issue.body}")
    if not report:
        await comments.say(access, issue.number, f"edited-{label.id}", EDITED)
        return
    case = new_case(subject, await github.tip(access.repo.default_branch), previous)
    report, heard = await with_linked_runs(access, report), (f"label:{label.id}",)
    await open_case.start(access, replace(case, report=report, asked_by=label.actor, heard=heard))


async def was_edited(access: RepoAccess, number: int, since: float) -> bool:
    """Times are in whole seconds, so an edit in the same second may have come later."""
    events = await access.github.issue_events(number)
    renamed = max((event.created_at for event in events if event.event == "renamed"), default=0)
    return max(renamed, await access.github.last_edited(number)) >= since
