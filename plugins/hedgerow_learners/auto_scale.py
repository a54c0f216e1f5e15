"""The unit in which `auto` learns: the size of a typical recent round."""

import math
from dataclasses import dataclass

from hedgerow.sdk import compiled

MEMORY = 16


@dataclass
class Scale:
    log_unit: float = 0.0
    """The mean logarithm of recent sizes, which an outlier hardly moves."""
    rounds: float = 0.0


@compiled
def rescale(scale: Scale, size: float, truncation: float) -> tuple[float, float]:
    """Count a round of positive size. Returns that size in the unit, truncated at truncation·√t, and the unit.

    One outlier then weighs about as much as the noise so far, and large rounds that recur come to count in full.
    """
    if not scale.rounds:
        scale.log_unit = math.log(size)
    scale.rounds += 1
    unit, limit = math.exp(scale.log_unit), truncation * math.sqrt(scale.rounds)
    scale.log_unit += min(math.log(size) - scale.log_unit, math.log(limit)) / min(scale.rounds, MEMORY)
    return min(size / unit, limit), unit
