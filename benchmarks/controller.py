"""Random sequences of events against the controller, in the simulated world of tests/control.

    python -m benchmarks.controller [--sequences 100000] [--first 0] [--jobs 2]

Each seed is one case, from its first event until it is closed. Every decision is checked against
the rules in tests/control/referee.py, and one case in 100 is replayed through the store's codec.
"""

import argparse
import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from bot.domain.case import Outcome
from tests.control.chance import replay, simulate
from tests.control.game import Game

BATCH = 1000
REPLAY_EVERY = 100

Tally = Counter[tuple[str, str]]


def tally(game: Game) -> Tally:
    cases = [case for _, case, _ in game.log]
    # A case that nobody answers is withdrawn in the end, which says little about its work.
    outcomes = [case.outcome for case in cases if case.outcome not in (None, Outcome.WITHDRAWN)]
    return Counter(
        [
            ("last outcome before idling out", outcomes[-1] if outcomes else Outcome.WITHDRAWN),
            ("subjects", f"{game.world.kind} at {game.world.place}"),
            *{("cases escalated by", case.escalation.guard) for case in cases if case.escalation},
            *(("pushes", f"{p.strategy} {p.purpose}") for p in game.world.pushed),
            *(("events", type(event).__name__) for event, *_ in game.log),
        ]
    )


def run(seeds: range) -> tuple[Tally, list[str], float]:
    counts: Tally = Counter()
    failures, began = [], time.process_time()
    for seed in seeds:
        try:
            game = simulate(seed)
            if seed % REPLAY_EVERY == 0:
                replay(game)
            counts.update(tally(game))
        except Exception as error:
            failures.append(f"seed {seed}: {error!r}")
    return counts, failures, time.process_time() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sequences", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    if arguments.sequences < 1 or arguments.jobs < 1:
        parser.error("--sequences and --jobs must be at least 1")
    seeds = range(arguments.first, arguments.first + arguments.sequences)
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    counts: Tally = Counter()
    failed, seconds = 0, 0.0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for done, (more, failures, spent) in enumerate(pool.map(run, batches), 1):
            counts.update(more)
            failed, seconds = failed + len(failures), seconds + spent
            for failure in failures:
                print(failure, flush=True)
            if done % 10 == 0:
                print(f"{done} of {len(batches)} batches done", flush=True)
    for heading in sorted({heading for heading, _ in counts}):
        rows = [(name, count) for (of, name), count in counts.most_common() if of == heading]
        print(f"\n{heading}: {sum(count for _, count in rows):,}")
        for name, count in rows:
            print(f"  {name:28}{count:10,}")
    print(f"\n{len(seeds) - failed:,} of {len(seeds):,} sequences passed.", end=" ")
    print(f"{1000 * seconds / len(seeds):.1f} ms of CPU each.")
    return int(failed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
