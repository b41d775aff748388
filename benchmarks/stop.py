"""How soon `/chronos stop` is answered while every model slot is stuck.

    python -m benchmarks.stop

`chronos serve` runs with its default slots against the GitHub stand-in. Half of the red pull
requests are stopped, one by one, and the others keep the slots full. The baseline is the answer to
`/chronos help` on the idle server. Exits 1 if a stopped case gets a draft once the model answers.
"""

import statistics
import sys
import time

from benchmarks.soak import BROKEN, FILES, TEST
from bot.domain.settings import Settings
from tests.faults.fleet import Fleet, a_fleet
from tests.scenarios.talk import answers_to
from tests.scripted_model import Gate, edit, patch
from tests.standin import Issue, Pull

SLOTS = Settings.model_fields["worker_slots"].default


def seconds_to_answer(fleet: Fleet, thread: Issue | Pull, command: str) -> float:
    began = time.monotonic()
    reply = thread.comment(f"/chronos {command}")
    fleet.wait_for(lambda: answers_to(thread.repo, reply))
    return time.monotonic() - began


def main() -> int:
    with a_fleet() as fleet:
        fleet.model.always(gate := Gate(patch(edit("calculator.py", "a // b", "a / b"))))
        fleet.listen("serve")
        # One installation cannot fill every slot.
        repos = [fleet.repo(f"owner{n}/r", FILES, TEST, open_cases=1000) for n in range(2)]
        fleet.settle()
        idle = [seconds_to_answer(fleet, repos[0].open_issue("Hello"), "help") for _ in range(5)]
        pulls = [
            repos[n % 2].open_pull(f"change-{n}", {"calculator.py": f"{BROKEN}# {n}\n"})
            for n in range(2 * SLOTS)
        ]
        fleet.wait_for(lambda: len(fleet.model.requests) == SLOTS)
        stuck = [seconds_to_answer(fleet, pull, "stop") for pull in pulls[:SLOTS]]
        gate.release()
        fleet.wait_for(lambda: sum(case.outcome == "fixed" for case in fleet.cases) == SLOTS, 300)
        fleet.settle()
        drafted = {draft.base for repo in repos for draft in repo.drafts}
    usual, median = statistics.median(idle), statistics.median(stuck)
    print(f"idle: {usual:.2f} s; stuck: {median:.2f} s, {median / usual:.1f} times as long")
    print(f"the longest of {len(stuck)}: {max(stuck):.2f} s")
    return int(drafted != {pull.head for pull in pulls[SLOTS:]})


if __name__ == "__main__":
    sys.exit(main())
