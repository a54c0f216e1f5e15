"""Weights for the members of a pool: exponential in how many standard errors each is ahead of their mixture."""

import math
from dataclasses import dataclass

import numpy as np

from hedgerow.sdk import Array, compiled
from hedgerow.sdk.vectors import dot, exp, extent, total

# In rounds, or in delays if that is longer.
MEMORY, MEMORY_IN_DELAYS = 10_000, 100
# No learner falls behind by more than a factor of t to this power, so any can come back after a long calm.
# The first member is no learner, and its odds would outgrow that limit.
MAX_DEFICIT = 3.0
# A lesser share is dropped. It would decide nothing but the order of the actions that trail, and that badly.
LEAST_SHARE = 1e-6
# Differences below this many units are rounding.
ROUNDING = 1e-10


@dataclass
class Judge:
    weights: Array
    excess: Array
    """What each member was charged beyond the mixture."""
    variance: Array
    """Of `excess`."""
    recent: Array
    """The excess of about the last `delay` rounds."""


@compiled
def reweigh(judge: Judge, charges: Array, delay: int, rounds: float, sharpness: float, first_odds: float) -> None:
    """Charge as many members as there are charges. Before any, the first has `first_odds` against each other."""
    count = len(charges)
    weights, excess, variance, recent = judge.weights[:count], judge.excess, judge.variance, judge.recent
    keep, overlap = 1 - 1 / max(MEMORY, MEMORY_IN_DELAYS * delay), delay / (1 + delay)
    mean, squares = dot(weights, charges) / total(weights), np.empty(count)
    for k in range(count):
        charge = charges[k] - mean
        excess[k] = keep * excess[k] + charge
        recent[k] = overlap * recent[k] + charge
        # Rounds that were open together are one piece of evidence, as far as their charges are correlated.
        squares[k] = max(charge**2, (1 - overlap**2) * recent[k] ** 2)

    deficit, pooled = MAX_DEFICIT * math.log(1 + rounds), dot(weights, squares)
    for k in range(count):
        variance[k] = keep**2 * variance[k] + squares[k] + pooled
        tau = (math.sqrt(variance[k]) + ROUNDING) / sharpness
        if k:
            excess[k] = min(excess[k], deficit * tau)
        weights[k] = -excess[k] / tau
    best = extent(weights)[1]
    for k in range(count):
        weights[k] = exp(weights[k] - best)
    weights[0] *= first_odds
    mass = total(weights)
    for k in range(count):
        weights[k] = max(weights[k] / mass - LEAST_SHARE, 0.0)
    normalise(weights)


@compiled
def normalise(x: Array) -> None:
    share = 1 / total(x)
    for i in range(len(x)):
        x[i] *= share
