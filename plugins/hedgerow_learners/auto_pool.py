"""The pool behind `auto`: the prior, a learner that remembers everything, and some that forget.

Every loss here is in the unit of `auto_scale`, so squares neither overflow nor vanish.
"""

from dataclasses import dataclass

import numpy as np

from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.domains import SIMPLEX, Domain, contains
from hedgerow.sdk.leader import lead
from hedgerow.sdk.regularizers import ENTROPY, to_dual
from hedgerow_learners.auto_judge import Judge
from hedgerow_learners.auto_newton import RANK
from hedgerow_learners.auto_scale import Faults, Scale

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
    """For the same members: the standard error of those sums."""
    judge: Judge
    scale: Scale
    faults: Faults
    sketch: Array
    ridge: Array
    best_blend: Array
    """These three are the least squares of forecasts: its curvature, and its answer before damping and caps."""
    inverse_paid: float = 0.0
    """What the member that inverts recent losses has paid lately."""
    age: float = 0.0
    """In rounds, where those that were open together count as one."""


def start_pool(prior: Array, decision: Array) -> Pool:
    n, others = len(decision), MEMBERS - 1
    judge = Judge(np.full(MEMBERS, 1 / MEMBERS), *np.zeros((3, MEMBERS)))
    members = np.tile(decision, (MEMBERS, 1)), np.zeros((others, n)), np.zeros(others)
    least_squares = np.zeros((RANK, n)), np.zeros(n), decision
    return Pool(prior, decision, *members, judge, Scale(), Faults(*np.zeros((4, n))), *least_squares)


def regroup_pool(pool: Pool, kept: int) -> None:
    """A newcomer gets the mean weight in every point. Sums are relative to what was paid, so its zeros are right."""
    for point in pool.prior, pool.centre, pool.best_blend, *pool.points:
        point[kept:] = point[:kept].mean()
        point[:] = point / point.sum() if point.any() else 1 / len(point)
    # Faults are not relative: with none on record, it would lead all those that have some.
    faults, cleanest = pool.faults, pool.faults.cost[:kept].argmin()
    for record in faults.cut, faults.cost, faults.span, faults.clean:
        record[kept:] = record[cleanest]


@compiled
def fade_centre(pool: Pool) -> None:
    prior, centre = pool.prior, pool.centre
    for i in range(len(centre)):
        centre[i] += (prior[i] - centre[i]) / CENTRE_MEMORY


@compiled
def confine(domain: Domain, point: Array) -> None:
    """Keep a member within floor and cap, so that it is judged by what could be played."""
    if domain != Domain(SIMPLEX, 0.0, 1.0):
        _project(domain, point)


@compiled_apart
def _project(domain: Domain, point: Array) -> None:
    """In relative entropy: the actions between floor and cap keep their proportions, so runners-up fill the room."""
    if not contains(domain, point, 0.0):
        dual = np.empty(len(point))
        for i in range(len(point)):
            dual[i] = to_dual(ENTROPY, point[i])
        lead(ENTROPY, domain, dual, np.zeros(len(point)), 1.0, point, dual)


@compiled
def mix(pool: Pool, count: int, x: Array) -> None:
    """Replace x with the mixture of the first `count` members."""
    x[:] = 0.0
    for k in range(count):
        weight, point = pool.judge.weights[k], pool.points[k]
        for i in range(len(x)):
            x[i] += weight * point[i]
