"""Tells a gate, a reporter and a check on paperwork from a job that judges the code.

Only the workflow's structure is read. In doubt, a job judges the code.
"""

import re
from collections.abc import Sequence

from bot.domain.facts import Role
from bot.signals.workflows.conditions import EXPRESSION
from bot.signals.workflows.jobs import Job, Step
from bot.signals.workflows.triggers import PULL_EVENTS
from bot.signals.workflows.workflow import Workflow

_RESULTS = re.compile(r"\bneeds\b\S{0,100}\.result\b|tojson\(\s*needs\s*\)", re.IGNORECASE)
_AFTER_TROUBLE = re.compile(r"\b(?:always|failure|cancelled)\s*\(", re.IGNORECASE)
_OUTPUTS = re.compile(r"\bsteps\.[\w-]++\.(?:outcome|conclusion|outputs)|GITHUB_(?:ENV|OUTPUT)")
_OTHER_RUN = re.compile(r"\bworkflow_run\.conclusion\b")
_PAPERWORK = re.compile(
    r"\b(?:pull_request|pr)\.(?:title|body|labels|milestone|assignees|draft)\b"
    r"|\bgh pr view\b.{0,200}\b(?:title|body|labels|milestone|closingIssuesReferences)\b"
)
_BRANCH = re.compile(r"(?i)\bgithub[._](?:head_ref|ref_name|ref)\b|\bpull_request\.head\.ref\b")
_BRANCH_ACTIONS = re.compile(r"branch-?(?:nam(?:e|ing)|lint)", re.IGNORECASE)
_READS_FILES = re.compile(
    r"(?<!\|)(?<!\| )\b(?:grep|jq|wc|cut)\b(?!.*<<<)|(?:\[|test|!) -[defsx] |\bfor |(?<!<)<(?!<)"
)
_GATE_ACTIONS = re.compile(r"alls?-green|workflow-conclusion|check-all-.{0,20}jobs", re.IGNORECASE)
_WAITING_ACTIONS = re.compile(
    r"merge-gatekeeper|wait-(?:for|on)-(?:status-)?check|wait-other-jobs|allcheckspassed",
    re.IGNORECASE,
)
_PAPERWORK_ACTIONS = re.compile(
    r"(?<![a-z])(?:(?:auto)?label(?:s|l?er)?|title|milestone|dco|cla|wip|commitlint|committed|gitlint"
    r"|semantic-(?:pr|pull-request)|(?:pr|commit)-(?:lint|message|description|body)|sign-?off"
    r"|conventional-(?:commits?|pr)|linked-issues?|task-list|checklist)(?![a-z])",
    re.IGNORECASE,
)
_REPORTING_ACTIONS = re.compile(
    r"download-artifact|report|test-result|comment|codecov|coveralls|slack", re.IGNORECASE
)
_PREPARING_ACTIONS = ("actions/checkout", "step-security/harden-runner")
_SCRIPT_ACTION = "actions/github-script"

_LONGEST_SIMPLE_SCRIPT = 5000
_PRINTING = frozenset(("echo", "printf", "exit", "true", "false", "set"))
_COMPARING = _PRINTING | {"[", "test", "for", "case", "grep", "jq", "wc", "tr", "cut"}
_QUOTED = re.compile(r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|(?<!\S)#.*+|\d?>&\d|\$\{[^}]*+\}""")
_CASE_PATTERN = re.compile(r"(?:\bin|;;)\s++\(?[^\s()|;]++(?: *+\| *+[^\s()|;]++)*+ *+\)")
_COMMAND = re.compile(
    r"(?:^|[;&|({`])[ \t]*+(?:(?:if|then|elif|else|fi|do|done|esac|!|\w++=\S*+)(?![^\s;])[ \t]*+)*+"
    r"([^\s;&|(){}`]++)",
    re.MULTILINE,
)


def role_of(workflow: Workflow, job_name: str, event: str, step_name: str = "") -> Role:
    """What a red job judged. `step_name` is its failed step, if that is known.

    A gate is only the shape of one: the caller must see that some other job did not pass.
    """
    roles = {_role(workflow, job, event, step_name) for job in workflow.jobs_shown_as(job_name)}
    return roles.pop() if len(roles) == 1 else Role.CODE


def _role(workflow: Workflow, job: Job, event: str, step_name: str) -> Role:
    steps = job.steps_shown_as(step_name) or _working_steps(job)
    if not steps:
        return Role.CODE
    if all(_sums_up(job, step) for step in steps):
        return Role.GATE
    if event == "workflow_run" and all(_reports(job, step) for step in steps):
        return Role.REPORTER
    if event in PULL_EVENTS and all(_reads_paperwork(workflow, job, event, s) for s in steps):
        return Role.PAPERWORK
    if event in (*PULL_EVENTS, "push") and all(_reads_the_branch_name(job, s) for s in steps):
        return Role.PAPERWORK
    return Role.CODE


def _working_steps(job: Job) -> Sequence[Step]:
    """Those that could have failed: not the checkout, nor one that only prints."""
    return [
        step
        for step in job.steps
        if step.action not in _PREPARING_ACTIONS
        and not _runs_only(step, _PRINTING - {"exit", "false"})
    ]


def _sums_up(job: Job, step: Step) -> bool:
    if _WAITING_ACTIONS.search(step.action):
        return True
    if not job.needs:
        return False
    if _GATE_ACTIONS.search(step.action) or _RESULTS.search(step.given):
        return True
    conditions = " ".join((job.condition, *step.conditions))
    return _runs_only(step, _PRINTING) and bool(
        _RESULTS.search(conditions) or _AFTER_TROUBLE.search(conditions)
    )


def _reports(job: Job, step: Step) -> bool:
    if _REPORTING_ACTIONS.search(step.action) or _OTHER_RUN.search(step.given):
        return True
    return _only_reads_the_event(job, step)


def _reads_paperwork(workflow: Workflow, job: Job, event: str, step: Step) -> bool:
    if _PAPERWORK_ACTIONS.search(step.action.partition("/")[2]):
        return True
    trigger = workflow.on(event)
    types = set(trigger.types if trigger and not workflow.on("push") else ())
    follows_edits = bool(types & {"edited", "unlabeled"})
    has_no_code = not (_checks_out(job) or job.needs)
    if _PAPERWORK.search(step.given):
        # A test may be handed the title for its dashboard, or a label that widens it.
        reruns_on_change = "unlabeled" if ".labels" in step.given else "edited"
        is_simple = _runs_only(step, _COMPARING) or step.action == _SCRIPT_ACTION
        return is_simple or has_no_code or reruns_on_change in types
    if _runs_only(step, _PRINTING) and _PAPERWORK.search(f"{job.condition} {step.conditions}"):
        return True
    is_for_paperwork = "labeled" in types or event == "pull_request_target"
    return has_no_code and (
        follows_edits or (is_for_paperwork and _only_reads_the_event(job, step))
    )


def _reads_the_branch_name(job: Job, step: Step) -> bool:
    if _BRANCH_ACTIONS.search(step.action):
        return True
    if not _BRANCH.search(step.given) or job.needs or _OUTPUTS.search(step.given):
        return False
    if step.action == _SCRIPT_ACTION:
        return not _checks_out(job)
    return _runs_only(step, _COMPARING) and not _READS_FILES.search(_QUOTED.sub("$text", step.run))


def _only_reads_the_event(job: Job, step: Step) -> bool:
    return not _checks_out(job) and (step.action == _SCRIPT_ACTION or _runs_only(step, _COMPARING))


def _checks_out(job: Job) -> bool:
    return any(
        re.search(r"checkout|^\./|\bgit (?:clone|fetch)\b", step.action or step.run)
        for step in job.steps
    )


def _runs_only(step: Step, allowed: frozenset[str]) -> bool:
    """Whether the step is a shell script that calls nothing else."""
    if not 0 < len(step.run) <= _LONGEST_SIMPLE_SCRIPT:
        return False
    script = EXPRESSION.sub("$value", step.run).replace("\\\n", " ")
    substituted = re.findall(r"\$\(\s*+([\w./-]++)", script)
    script = re.sub(r"\[\[.{0,1000}?\]\]", "test", _QUOTED.sub("$text", script))
    script = _CASE_PATTERN.sub(";", script)
    return allowed.issuperset((*substituted, *_COMMAND.findall(script)))
