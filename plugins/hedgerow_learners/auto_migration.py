"""The pool that goes on from the nine members of version 1."""

import math

import numpy as np

from hedgerow.sdk import Array
from hedgerow_learners import auto_forecasts, auto_losses
from hedgerow_learners.auto_judge import MEMORY, ROUNDING
from hedgerow_learners.auto_pool import MEMBERS, Pool, start_pool
from hedgerow_learners.auto_scale import Scale

# Of a member's charge, in units. Version 1 did not keep it.
ROUND_VARIANCE = 0.1


def migrate_pool(vectors: Array, scalars: Array, rounds: float) -> Pool:
    """Each old member hands its point and its weight to the most similar new one, so their mixture stays as it was."""
    (prior, centre, ridge), sketch, sums, points = np.split(vectors, [3, 9, 18])
    weights, _, noise = scalars[5:].reshape(3, -1)
    pool = start_pool(prior / prior.sum(), centre / centre.sum())  # Newcomers had left them above 1.
    pool.sketch, pool.ridge, pool.age = sketch, ridge, rounds
    if sketch.any():
        heirs, sharpness, first_odds = [1, 2, 2, 2, 3, 3, 3, 3, 3], auto_forecasts.SHARPNESS, 1.0
        pool.sums[:2], pool.best_blend = sums[:2], points[0]
    else:
        heirs, sharpness = [1, 1, 2, 2, 2, 3, 3, 4, 5], auto_losses.SHARPNESS
        first_odds, similar = max(rounds / auto_losses.PATIENCE, 1) ** 2, [0, 4, 5, 7, 8]
        pool.sums, pool.widths = sums[similar], np.sqrt(noise[similar])

    shares = np.eye(MEMBERS)[heirs].T * (weights + ROUNDING)
    judge = pool.judge
    judge.weights = np.maximum(shares.sum(axis=1), ROUNDING)
    pool.points[1 : max(heirs) + 1] = (shares @ points / judge.weights[:, None])[1 : max(heirs) + 1]
    # The record that gives those weights. It is as long as the stream's, or a few rounds of luck would overturn it.
    error = math.sqrt(ROUND_VARIANCE * min(rounds + 1, MEMORY / 2))
    judge.variance = np.full(MEMBERS, error**2)
    judge.excess = -np.log(judge.weights) * error / sharpness
    judge.excess[0] += math.log(first_odds) * error / sharpness
    # The old unit was the largest round. The new one falls from there.
    if unit := scalars[0]:
        pool.scale = Scale(math.log(unit), math.log(unit), rounds)
    return pool
