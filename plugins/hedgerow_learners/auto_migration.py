"""The pool that goes on from the nine members of version 1."""

import math

import numpy as np

from hedgerow.sdk import Array
from hedgerow_learners import auto_forecasts, auto_losses
from hedgerow_learners.auto_judge import ROUNDING
from hedgerow_learners.auto_pool import MEMBERS, Pool, start_pool


def migrate_pool(vectors: Array, scalars: Array, rounds: float) -> Pool:
    """Each old member hands its point and its weight to the most similar new one, so their mixture stays as it was."""
    (prior, centre, ridge), sketch, sums, points = np.split(vectors, [3, 9, 18])
    weights, _, noise = scalars[5:].reshape(3, -1)
    pool = start_pool(prior / prior.sum(), centre / centre.sum())  # Newcomers had left them above 1.
    pool.sketch, pool.ridge, pool.age = sketch, ridge, rounds
    if sketch.any():
        heirs, sharpness, first_odds = [1, 2, 2, 2, 3, 3, 3, 3, 3], auto_forecasts.SHARPNESS, 1.0
        pool.sums[:2] = sums[:2]
    else:
        heirs, sharpness = [1, 1, 2, 2, 2, 3, 3, 4, 5], auto_losses.SHARPNESS
        first_odds, similar = max(rounds / auto_losses.PATIENCE, 1) ** 2, [0, 4, 5, 7, 8]
        pool.sums, pool.widths = sums[similar], np.sqrt(noise[similar])

    shares = np.eye(MEMBERS)[heirs].T * (weights + ROUNDING)
    judge = pool.judge
    judge.weights = np.maximum(shares.sum(axis=1), ROUNDING)
    pool.points[1 : max(heirs) + 1] = (shares @ points / judge.weights[:, None])[1 : max(heirs) + 1]
    # The record that gives those weights, with the variance of a few rounds.
    judge.variance = np.ones(MEMBERS)
    judge.excess = -np.log(judge.weights) / sharpness
    judge.excess[0] += math.log(first_odds) / sharpness
    # The old unit was the largest round. The new one settles within a few dozen rounds.
    if unit := scalars[0]:
        pool.scale.log_unit, pool.scale.rounds = math.log(unit), rounds
    return pool
