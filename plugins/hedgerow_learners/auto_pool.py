"""The pool behind `auto`: the prior, a learner that remembers everything, and some that forget.

Every loss here is in the unit of `auto_scale`, so squares neither overflow nor vanish.
"""

from dataclasses import dataclass

import numpy as np

from hedgerow.sdk import Array, compiled
from hedgerow_learners.auto_judge import Judge
from hedgerow_learners.auto_newton import RANK
from hedgerow_learners.auto_scale import Scale

MEMBERS = 6
CENTRE_MEMORY = 100


@dataclass
class Pool:
    prior: Array
    centre: Array
    """Members lean towards it. It is the prior, but for a while after a takeover."""
    points: Array
    """A row a member. The first is the centre."""
    sums: Array
    """A row for each other member: each action's losses, less what that member paid."""
    widths: Array
    """For the same members: what sets the scale of those sums."""
    judge: Judge
    scale: Scale
    sketch: Array
    ridge: Array
    outliers: Array
    """These three are for forecasts. The last is each forecaster's mean loss that truncation has cut off."""
    age: float = 0.0
    """In rounds, where those that were open together count as one."""


def start_pool(prior: Array, decision: Array) -> Pool:
    n, others = len(decision), MEMBERS - 1
    judge = Judge(np.full(MEMBERS, 1 / MEMBERS), *np.zeros((3, MEMBERS)))
    members = np.tile(decision, (MEMBERS, 1)), np.zeros((others, n)), np.zeros(others)
    return Pool(prior, decision, *members, judge, Scale(), np.zeros((RANK, n)), np.zeros(n), np.zeros(n))


def regroup_pool(pool: Pool, kept: int) -> None:
    """A newcomer gets the mean weight in every point. Sums are relative to what was paid, so its zeros are right."""
    for point in pool.prior, pool.centre, *pool.points:
        point[kept:] = point[:kept].mean()
        point[:] = point / point.sum() if point.any() else 1 / len(point)


@compiled
def fade_centre(pool: Pool) -> None:
    prior, centre = pool.prior, pool.centre
    for i in range(len(centre)):
        centre[i] += (prior[i] - centre[i]) / CENTRE_MEMORY


@compiled
def mix(pool: Pool, count: int, x: Array) -> None:
    """Replace x with the mixture of the first `count` members."""
    x[:] = 0.0
    for k in range(count):
        weight, point = pool.judge.weights[k], pool.points[k]
        for i in range(len(x)):
            x[i] += weight * point[i]
