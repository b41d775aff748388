"""95% confidence intervals."""

import math
import random
from collections.abc import Sequence

_Z = 1.959964
_RESAMPLES = 4000


def wilson(successes: int, trials: int) -> tuple[float, float]:
    centre = successes + _Z**2 / 2
    margin = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    return max(0, (centre - margin) / (trials + _Z**2)), min(
        1, (centre + margin) / (trials + _Z**2)
    )


def ratio(pairs: Sequence[tuple[float, float]]) -> float:
    """The sum of the first numbers over the sum of the second."""
    above, below = map(sum, zip(*pairs, strict=True))
    return above / below if below else math.inf


def bootstrap(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The percentile interval of `ratio`, resampling whole cases. It may have no upper bound."""
    chance = random.Random(0)
    ratios = sorted(ratio(chance.choices(pairs, k=len(pairs))) for _ in range(_RESAMPLES))
    tail = _RESAMPLES // 40
    return ratios[tail], ratios[-tail - 1]
