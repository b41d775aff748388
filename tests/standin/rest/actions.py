"""CI results: check runs, statuses, workflow runs, jobs, logs, artifacts and re-runs."""

import operator
import re
import secrets
import time

from starlette.responses import JSONResponse, RedirectResponse, Response

from tests.standin import payloads
from tests.standin.dispatch import dispatch
from tests.standin.rest.routing import Api, commit_of, moment
from tests.standin.state import DAY, Refusal, by_id, found

api = Api()
READ, WRITE = "actions:read", "actions:write"
_BOUNDS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


def _run(call):
    return by_id(call.repo.ci.runs, call["run_id"])


def _job(call):
    return by_id((check for check in call.repo.ci.checks if check.run), call["job_id"])


@api("GET R/commits/{ref:path}/check-runs", "checks:read", "CheckRun", under="check_runs")
def list_checks(call):
    sha, query = commit_of(call, call["ref"]), call.query
    checks = [check for check in call.repo.ci.checks if check.head_sha == sha]
    if query.get("filter", "latest") == "latest":
        checks = list({(check.suite_id, check.name): check for check in checks}.values())
    return [
        check.payload()
        for check in reversed(checks)
        if query.get("check_name") in (None, check.name)
        and query.get("status") in (None, check.status)
    ]


@api("GET R/check-runs/{check_run_id}", "checks:read", "CheckRun")
def get_check(call):
    return by_id(call.repo.ci.checks, call["check_run_id"]).payload()


@api("GET R/check-runs/{check_run_id}/annotations", "checks:read", "CheckAnnotation")
def list_annotations(call):
    return by_id(call.repo.ci.checks, call["check_run_id"]).annotations


@api("GET R/commits/{ref:path}/status", "statuses:read", "CombinedCommitStatus")
def get_combined_status(call):
    sha = commit_of(call, call["ref"])
    latest = {status.context: status for status in call.repo.ci.statuses if status.sha == sha}
    states = {status.state for status in latest.values()}
    state = "success" if states == {"success"} else "pending"
    return {
        "sha": sha,
        "state": "failure" if "failure" in states else state,
        "total_count": len(latest),
        "statuses": [status.payload() for status in latest.values()],
        "repository": payloads.repository(call.repo),
    }


@api("GET R/commits/{ref:path}/statuses", "statuses:read", "Status")
def list_statuses(call):
    sha = commit_of(call, call["ref"])
    return [status.payload() for status in reversed(call.repo.ci.statuses) if status.sha == sha]


def _created_within(when: int, wanted: str) -> bool:
    """GitHub's search syntax for dates: `>=A`, `<A`, `A..B`, or one day."""
    if bound := re.fullmatch(r"([<>]=?)(.+)", wanted):
        when = when if "T" in wanted else when // DAY * DAY
        return _BOUNDS[bound[1]](when, moment(bound[2]))
    first, _, last = wanted.partition("..")
    bounds = (f">={first}", f"<={last or first}")
    return all(_created_within(when, bound) for bound in bounds if "*" not in bound)


def _matching_runs(call, runs) -> list[dict]:
    def wanted(run) -> bool:
        facts = {
            "head_sha": [run.head_sha],
            "branch": [run.head_branch],
            "event": [run.event],
            "actor": [run.trigger.actor],
            "status": [run.status, run.conclusion],
            "check_suite_id": [str(run.suite_id)],
        }
        created = call.query.get("created")
        if call.repo.ci.lagging(run) and facts.keys() & call.query.keys():
            return False
        return all(call.query[key] in facts[key] for key in facts if key in call.query) and (
            not created or _created_within(run.created_at, created)
        )

    newest_first = sorted(filter(wanted, runs), key=lambda run: (-run.created_at, -run.id))
    return [run.payload() for run in newest_first[:1000]]


@api("GET R/actions/runs", READ, "WorkflowRun", under="workflow_runs")
def list_runs(call):
    return _matching_runs(call, call.repo.ci.runs)


@api("GET R/actions/workflows", READ, "Workflow", under="workflows")
def list_workflows(call):
    workflows = {run.workflow.id: run.workflow for run in call.repo.ci.runs}.values()
    return [{"id": w.id, "name": w.name, "path": w.path, "state": "active"} for w in workflows]


@api("GET R/actions/workflows/{workflow_id}/runs", READ, "WorkflowRun", under="workflow_runs")
def list_workflow_runs(call):
    runs = [run for run in call.repo.ci.runs if run.workflow.is_called(call["workflow_id"])]
    return _matching_runs(call, runs)


@api("POST R/actions/workflows/{workflow_id}/dispatches", WRITE)
def dispatch_workflow(call):
    body = call.body
    if "return_run_details" in body and call.repo.ci.enterprise_server:
        raise Refusal(422, 'Invalid request.\n\n"return_run_details" is not a permitted key.')
    inputs = body.get("inputs", {})
    run = dispatch(call.repo, call["workflow_id"], body["ref"], inputs, call.github.bot)
    if not body.get("return_run_details"):
        return Response(None, 204)
    return JSONResponse({"workflow_run_id": run.id, "run_url": run.url, "html_url": run.html_url})


@api("POST R/actions/runs/{run_id}/cancel", WRITE, "EmptyObject", status=202)
def cancel_run(call):
    _run(call).cancel(by=call.github.bot)
    return {}


@api("GET R/actions/runs/{run_id}", READ, "WorkflowRun")
def get_run(call):
    return _run(call).payload()


@api("GET R/actions/runs/{run_id}/jobs", READ, "Job", under="jobs")
def list_jobs(call):
    run = _run(call)
    jobs = run.all_jobs if call.query.get("filter") == "all" else run.jobs
    return [job.job_payload() for job in jobs]


@api("GET R/actions/runs/{run_id}/attempts/{attempt_number:int}/jobs", READ, "Job", under="jobs")
def list_attempt_jobs(call):
    run, attempt = _run(call), call["attempt_number"]
    if not 1 <= attempt <= run.attempt:
        raise Refusal(404, "Not Found")
    return [job.job_payload() for job in run.all_jobs if job.attempt == attempt]


@api("GET R/actions/jobs/{job_id}", READ, "Job")
def get_job(call):
    return _job(call).job_payload()


def _redirect(call, content: bytes) -> Response:
    if call.repo.ci.logs_expired:
        raise Refusal(410, "Gone")
    key = secrets.token_hex(16)
    call.github.downloads[key] = (time.monotonic() + 60, content)
    return RedirectResponse(f"{call.github.downloads_url}/downloads/{key}", 302)


def download(call) -> Response:
    if "authorization" in call.request.headers:
        call.github.violations.append("A token was sent along to the download host")
        raise Refusal(401, "Server failed to authenticate the request.")
    valid_until, content = found(call.github.downloads.get(call["key"]))
    if time.monotonic() > valid_until:
        raise Refusal(403, "Signed expiry time has passed.")
    kind = "application/zip" if content.startswith(b"PK") else "text/plain"
    return Response(content, headers={"content-type": kind})


@api("GET R/actions/jobs/{job_id}/logs", READ)
def get_log(call):
    return _redirect(call, found(_job(call).log).encode())


@api("GET R/actions/runs/{run_id}/artifacts", READ, "Artifact", under="artifacts")
def list_artifacts(call):
    artifacts = _run(call).artifacts
    return [each.payload() for each in artifacts if call.query.get("name") in (None, each.name)]


@api("GET R/actions/artifacts/{artifact_id}/zip", READ)
def get_artifact(call):
    artifacts = (artifact for run in call.repo.ci.runs for artifact in run.artifacts)
    return _redirect(call, by_id(artifacts, call["artifact_id"]).archive)


@api("POST R/actions/runs/{run_id}/rerun", WRITE, "EmptyObject")
def rerun(call):
    _run(call).rerun(by=call.github.bot)
    return {}


@api("POST R/actions/runs/{run_id}/rerun-failed-jobs", WRITE, "EmptyObject")
def rerun_failed_jobs(call):
    _run(call).rerun(failed_only=True, by=call.github.bot)
    return {}


@api("POST R/actions/jobs/{job_id}/rerun", WRITE, "EmptyObject")
def rerun_job(call):
    job = _job(call)
    if job.attempt != job.run.attempt:
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    call.repo.ci.rerun(job.run, [job], call.github.bot)
    return {}
