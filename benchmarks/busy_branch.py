"""What pushes to the default branch cost while cases are open.

    python -m benchmarks.busy_branch [--pushes 100] [--checks 300]

`chronos serve` runs with no model against the GitHub stand-in. First it counts the calls of one
push, with ten pull requests' cases parked. Then it weighs Redis for one case whose commits have
many checks: a pull request's, and then one on the default branch, which has to read every push.
Only the workflow's own run sends webhooks, since equal notices merge anyway.
"""

import argparse

from benchmarks.soak import BROKEN, FILES, TEST, kind_of
from tests.faults.fleet import Fleet, a_fleet
from tests.standin import Repo

PARKED = 10
BREAK = {"calculator.py": BROKEN}


def a_repository(fleet: Fleet) -> Repo:
    fleet.environment |= {"OPENAI_BASE_URL": "", "CHRONOS_SCAN_SECONDS": "3600"}
    fleet.listen("serve")
    repo = fleet.repo("acme/busy", FILES, TEST, mode="comment", open_cases=PARKED * 2)
    fleet.settle()
    return repo


def calls_with_parked_cases(fleet: Fleet) -> int:
    repo = a_repository(fleet)
    for n in range(PARKED):
        repo.open_pull(f"change-{n}", BREAK | {"number": str(n)})
    fleet.wait_for(lambda: sum(bool(case.outcome) for case in fleet.cases) == PARKED)
    fleet.settle()
    fleet.github.calls.clear()
    repo.push("main", {"notes.md": "A note.\n"})
    fleet.settle()
    return sum(kind_of(call) in ("API, cases", "API, scans") for call in fleet.github.calls)


def push(fleet: Fleet, repo: Repo, branch: str, files: dict[str, str], checks: int) -> None:
    github = fleet.github
    with github.lock:
        if branch == "main":
            sha = repo.push(branch, files)
        else:
            sha = repo.open_pull(branch, files).head_sha
        address, github.webhook_url = github.webhook_url, ""
        for n in range(checks - 1):
            repo.ci.post_check(sha, f"test (shard {n})", "success")
        github.webhook_url = address
    fleet.settle()


def kilobytes(fleet: Fleet, branch: str, pushes: int, checks: int) -> tuple[float, float]:
    """All that Redis holds, and the part of that which is cached replies."""
    repo = a_repository(fleet)
    push(fleet, repo, branch, BREAK, checks)
    fleet.wait_for(lambda: fleet.cases and fleet.cases[0].outcome)
    for n in range(pushes):
        push(fleet, repo, "main", {"notes.md": f"Note {n}\n"}, checks)
    (case,) = fleet.cases
    assert case.phase != "closed", case.outcome
    sizes = {key: fleet.redis.memory_usage(key, samples=0) or 0 for key in fleet.redis.scan_iter()}
    return sum(sizes.values()) / 1000, sum(n for k, n in sizes.items() if b":cache:" in k) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--pushes", type=int, default=100)
    parser.add_argument("--checks", type=int, default=300)
    args = parser.parse_args()
    with a_fleet() as fleet:
        print(f"counted calls, {PARKED} parked cases: {calls_with_parked_cases(fleet)}", flush=True)
    for name, branch in (("a pull request", "change"), ("the default branch", "main")):
        with a_fleet() as fleet:
            held, cached = kilobytes(fleet, branch, args.pushes, args.checks)
        print(f"a case on {name}: {held:.0f} KB, of which {cached:.0f} cached replies", flush=True)


if __name__ == "__main__":
    main()
