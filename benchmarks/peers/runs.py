"""One tool on one case. Each run has files of its own, so any number can go on at once."""

import json
import os
import tempfile
import time
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from benchmarks.peers.cases import Case, Expected, copy_repository
from benchmarks.peers.jail import Jail
from benchmarks.peers.judge import Claim, Verdict, judge
from benchmarks.peers.proxy import Proxy
from benchmarks.peers.tools import TOOLS, Seat


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)

    tool: str
    case: str
    kind: str
    expected: Expected | None
    model: str | None
    claim: Claim
    verdict: Verdict
    test_runs: int
    model_calls: int
    tokens_in: int
    tokens_out: int
    endpoint_errors: int
    budget_spent: bool
    seconds: int


def run(tool: str, case: Case, work: Path, label: str, endpoint: str, model: str | None) -> Result:
    """Saves the result as CASE.json, beside the patch, the tool's log and the model's dialogue."""
    folder = work / "results" / label / tool
    folder.mkdir(parents=True, exist_ok=True)
    saved, started = folder / f"{case.id}.json", time.monotonic()
    saved.unlink(missing_ok=True)
    with (
        tempfile.TemporaryDirectory() as name,
        Proxy(endpoint, os.environ.get("OPENAI_API_KEY") or "none") as proxy,
    ):
        scratch = Path(name)
        repo = copy_repository(case, scratch)
        jail = Jail(case, repo, scratch, work)
        seat = Seat(case, repo, scratch, work, jail, proxy, model, saved.with_suffix(".log"))
        patch, claim = TOOLS[tool](seat)
        test_runs, seconds = jail.test_runs, round(time.monotonic() - started)
    saved.with_suffix(".patch").write_bytes(patch)
    saved.with_suffix(".jsonl").write_text("".join(f"{json.dumps(e)}\n" for e in proxy.exchanges))
    result = Result(
        tool=tool,
        case=case.id,
        kind=case.kind,
        expected=case.expected,
        model=model,
        claim=claim,
        verdict=judge(case, patch, claim, work),
        test_runs=test_runs,
        model_calls=len(proxy.exchanges),
        tokens_in=proxy.tokens_in,
        tokens_out=proxy.tokens_out,
        endpoint_errors=proxy.errors,
        budget_spent=proxy.budget_spent,
        seconds=seconds,
    )
    saved.with_suffix(".partial").write_text(result.model_dump_json(indent=1), encoding="utf-8")
    saved.with_suffix(".partial").replace(saved)
    return result


def saved_results(work: Path, label: str) -> list[Result]:
    files = sorted((work / "results" / label).glob("*/*.json"))
    return [Result.model_validate_json(file.read_bytes()) for file in files]
