"""The unit in which `auto` learns, and its rule for outliers.

The members learn from a round that is cut to a limit. What is cut off counts against the action that caused it, in
full, but only while that action is on probation: briefly after one fault, and for long if its faults go on.
"""

import math
from dataclasses import dataclass

from hedgerow.sdk import Array, compiled
from hedgerow_learners.auto_judge import MEMORY

SHORT_MEMORY, LONG_MEMORY = 16, 1000
# An action that has had no fault for this many rounds starts afresh.
RECORD = 20_000
# In units. It keeps sums finite.
MAX_OUTLIER = 1e12


@dataclass
class Scale:
    recent: float = 0.0
    usual: float = 0.0
    """Mean logarithms of the rounds' sizes, which an outlier hardly moves: over the short memory and the long."""
    rounds: float = 0.0


@dataclass
class Faults:
    cut: Array
    """What was cut off each action's losses, a round. It is kept as it was paid, since the unit changes."""
    cost: Array
    """The same in today's units while it is on probation, and else 0."""
    span: Array
    """The rounds from its first fault to its latest, or 0 if it has none on record."""
    clean: Array
    """The rounds since its latest."""


@compiled
def rescale(scale: Scale, size: float, truncation: float) -> tuple[float, float]:
    """Count a round of positive size. Returns the unit, and the limit in units, which is truncation·√t.

    One outlier then weighs about as much as the noise so far. The unit is the greater of the recent size and the
    usual one, so that it soon follows a rise, and a quiet spell counts for as little as it costs.
    """
    if not scale.rounds:
        scale.recent = scale.usual = math.log(size)
    scale.rounds += 1
    log_unit, limit = max(scale.recent, scale.usual), truncation * math.sqrt(scale.rounds)
    log_size = min(math.log(size), log_unit + math.log(limit))
    scale.recent += (log_size - scale.recent) / min(scale.rounds, SHORT_MEMORY)
    scale.usual += (log_size - scale.usual) / min(scale.rounds, LONG_MEMORY)
    return math.exp(log_unit), limit


@compiled
def record(faults: Faults, cut: Array, unit: float, rounds: float, probation: float) -> None:
    """Count the units that a round had cut off each action. Probation is `probation` times its faults' span."""
    mean, span, clean, rate = faults.cut, faults.span, faults.clean, 1 / min(rounds, MEMORY)
    for i in range(len(cut)):
        mean[i] += rate * (min(max(cut[i], 0.0), MAX_OUTLIER) * unit - mean[i])
        clean[i] += 1
        if cut[i] > 0:
            span[i], clean[i] = span[i] + clean[i] if span[i] else 1.0, 0.0
        if clean[i] > RECORD:
            span[i] = mean[i] = 0.0
        faults.cost[i] = min(mean[i] / unit, MAX_OUTLIER) if clean[i] <= probation * span[i] else 0.0
