"""The one thing that a person can do next."""

import json

from bot.control import autonomy, holds
from bot.domain import marks
from bot.domain.case import Case, Guard, Outcome, Phase
from bot.domain.command import COMMAND_WORKFLOW
from bot.domain.subject import Kind, Place
from bot.explain import links
from bot.explain.document import Block, Code, Fold, Line, Listing, labelled, sentence
from bot.explain.summary import asks_for_a_decision, choices, is_wordless, lacks_reproduction

_STEER = "Nothing is needed. To steer, reply `/chronos` and a sentence, or `/chronos stop`."
_ANSWER = "Reply `/chronos` and a sentence with what you know, or `/chronos retry`."
_ANSWER_ON_ISSUE = (
    "Chronos listens only to people with write access. One of them can reply `/chronos` and the "
    "answer, or remove the label and add it again once the issue has been edited."
)
_AFTER_GUARD = {
    Guard.STEERING: "If it may go, reply `/chronos approve`. If not, `/chronos retry` or a hint.",
    Guard.UNVERIFIED: "Once CI has run on the draft, Chronos reads the result by itself. After "
    "changing a workflow or the base, reply `/chronos retry`.",
    Guard.FORBIDDEN: "Make that change yourself, or allow it as described above.",
    Guard.FAULT: "Once that is mended, reply `/chronos retry`.",
}
_CHOOSE = "Reply `/chronos try N` with the number of your choice, or answer in words."
_SPEAK_UP = "Have it put its output in a check run, or list it in `ignore_checks`."
_SEARCH = "Reply `/chronos fix` to have Chronos look for the smallest revert that passes."
_ADAPT = "Reply `/chronos approve` to have Chronos adapt the calling code."
_RETRY = "Reply `/chronos retry` to have Chronos start again."
_PATCH = "Reply `/chronos fix` to have Chronos attempt a patch."
_NEXT = {
    None: _STEER,
    Outcome.SUGGESTED: "Read the patch, and apply it yourself if it looks right.",
    Outcome.INHERITED: "Nothing for now. Chronos will say when the base branch is mended.",
    Outcome.MISCONFIGURED: "Correct `.github/chronos.yml` on the default branch.",
    Outcome.ESCALATED: _ANSWER,
    Outcome.STOPPED: _RETRY,
    Outcome.DECLINED: _RETRY,
}


def line(case: Case, *, on_draft: bool = False) -> Line:
    return "" if links.is_local(case) else labelled("Next", _next(case, on_draft))


def _next(case: Case, on_draft: bool) -> Line:
    if case.phase is Phase.CLOSED:
        return ""
    if case.taken_over:
        return "The branch is yours now. Chronos will not push to it again."
    if case.outcome is Outcome.INHERITED and case.facts and case.facts.upstream_url:
        follow = links.link(case, "the base branch's case", case.facts.upstream_url)
        return ("Follow ", follow, ". Chronos will say here when that is mended.")
    if case.phase is Phase.HELD and case.last:
        approve = Code(f"/chronos approve {case.last.proposal.code}")
        return ("Read the patch, then reply ", approve, " to push it, or say what to change.")
    if case.applied:
        return "Nothing is needed."
    if case.proven:
        return _merge(case, on_draft)
    if case.escalation and case.escalation.guard in _AFTER_GUARD:
        return _AFTER_GUARD[case.escalation.guard]
    if case.outcome is Outcome.IGNORED and is_wordless(case):
        return _SPEAK_UP
    if case.outcome is Outcome.ESCALATED and lacks_reproduction(case):
        return _ANSWER_ON_ISSUE
    if asks_for_a_decision(case):
        return _CHOOSE if choices(case) else "Answer the question in a reply."
    return _go_further(case) if case.outcome is Outcome.DIAGNOSED else _NEXT.get(case.outcome, "")


def _go_further(case: Case) -> str:
    """Only a command that would change something is offered."""
    if case.failure and case.failure.remedy:
        return ""
    if case.facts and not case.facts.has_model:
        may_revert = case.place is Place.PULL and case.policy.mode == "fix" and not case.asked_by
        return _SEARCH if may_revert and case.subject.starts_red else ""
    has_asked_the_model = marks.told(0) in case.done
    if case.asked_by or has_asked_the_model or not case.subject.starts_red:
        return _ANSWER
    return _ADAPT if case.place is Place.DEPENDENCY_BOT else _PATCH


def _merge(case: Case, on_draft: bool) -> Line:
    if not case.draft:
        return ""
    draft = "this draft" if on_draft else links.draft(case, case.draft)
    if case.draft.do_not_merge:
        return ("Do not merge ", draft, " yet: it still carries the pull request's own commits.")
    if case.draft.conflicts:
        return (
            "The base now conflicts with ",
            draft,
            ". Reply `/chronos retry` to prove it again.",
        )
    if case.apply and case.apply.awaits_approval and case.last:
        approve = Code(f"/chronos approve {case.last.proposal.code}")
        return ("Reply ", approve, " to add it all the same, or merge ", draft, ".")
    if case.setback and case.setback.guard is Guard.STEERING:
        return _AFTER_GUARD[Guard.STEERING]
    if case.outcome is Outcome.MITIGATED:
        return ("Merge ", draft, " to get back to green, or correct the change and close it.")
    if case.subject.kind is Kind.PULL and autonomy.of(case).applies and not case.apply:
        name = (case.facts and case.facts.branch) or case.draft.target
        return (
            ("Review and merge ", draft, ", or reply `/chronos apply` to have it on "),
            (Code(name) if on_draft else "this branch", "."),
        )
    return ("Review and merge ", draft, ". Closing it tells Chronos not to offer this again.")


def not_applied(case: Case) -> Line:
    is_refused = case.apply and case.apply.obstacle and case.phase is Phase.GREEN
    return (
        labelled("Not applied", sentence(case.apply.obstacle)) if case.apply and is_refused else ""
    )


def settings(case: Case) -> list[Block]:
    """What the repository can add, so that Chronos need not stop here next time."""
    blocks: list[Block] = []
    if links.is_local(case):
        return blocks
    if (
        case.phase is Phase.HELD
        and case.last
        and holds.deployments(case, case.last.proposal.deployments)
    ):
        jobs = dict.fromkeys((*case.policy.allow_deployments, *case.last.proposal.deployments))
        blocks += [
            "To let drafts start that job unasked, put this line in `.github/chronos.yml`:",
            Listing(f"allow_deployments: {json.dumps(list(jobs), ensure_ascii=False)}", "yaml"),
        ]
    offer = case.diagnosis.workflow_offer if case.diagnosis else ""
    if offer and case.outcome and not case.proven and case.phase is not Phase.CLOSED:
        how = ("Commit this as ", Code(COMMAND_WORKFLOW), ", or run `chronos init`.")
        blocks.append(Fold("Let Chronos run such commands itself", [how, Listing(offer, "yaml")]))
    return blocks
