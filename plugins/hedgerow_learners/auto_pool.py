"""The pool behind `auto`: learners with memories from one round to all of them, and AdaHedge over those.

Every loss here is in the unit of `auto_scale`, so squares neither overflow nor vanish.
"""

import math
from dataclasses import dataclass

import numpy as np

from hedgerow.sdk import Array, Feedback, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.leader import mixability_gap
from hedgerow.sdk.vectors import copy, dot, exp, extent, total
from hedgerow_learners.auto_newton import RANK, absorb, descend
from hedgerow_learners.auto_scale import Scale, rescale

LEADER, HEDGE, MATCHER, NEWTON = range(4)
ALL = math.inf

# A member is a rule and a memory in rounds. The first row is for losses: they are linear, so the best answer is
# one action, and leaders are sharp. The second is for forecasts: errors cancel, so its members blend.
RULES = (
    (LEADER, HEDGE, LEADER, LEADER, LEADER, LEADER, LEADER, LEADER, LEADER),
    (NEWTON, MATCHER, MATCHER, MATCHER, LEADER, LEADER, LEADER, LEADER, LEADER),
)
MEMORIES = (
    (ALL, ALL, 729.0, 243.0, 81.0, 27.0, 9.0, 3.0, 1.0),
    (ALL, ALL, 81.0, 27.0, ALL, 27.0, 9.0, 3.0, 1.0),
)
SOFTNESS = (0.2, 4.0)
# C in AdaHedge's rate C/Δ: about ln(1/least prior weight) to find one member, and ln(members) to blend them.
REACH = (5.0, 2.0)
MEMBERS = len(RULES[0])

# Steady members come first, and the prior believes them until a restless one has earned its place.
MEMBER_PRIOR = tuple(1 / rank**2 for rank in range(1, MEMBERS + 1))
# A member pays this part of what its move did to the round's price: chasing noise is then a losing game.
MOVING_FEE = 0.15
# The part of the curvature that a member pays. With all of it, the best member would beat the best blend.
CURVATURE_FEE = 1 / 3
# What is kept each round of the members' records, so that a long calm does not rule out a change.
KEEP = 1 - 1 / 2000
# Differences below this many units are rounding.
ROUNDING = 1e-10

CENTRE_MEMORY = 100


@dataclass
class Pool:
    prior: Array
    centre: Array
    """Members lean towards it. It is the prior, but for a while after a takeover."""
    ridge: Array
    sketch: Array
    sums: Array
    points: Array
    """These two have a row a member, and the next three an entry."""
    weights: Array
    records: Array
    noise: Array
    scale: Scale
    gaps: float = 0.0


def start_pool(prior: Array, decision: Array) -> Pool:
    n, weights, zeros = len(decision), np.array(MEMBER_PRIOR) / sum(MEMBER_PRIOR), np.zeros(MEMBERS)
    sketch, sums, points = np.zeros((RANK, n)), np.zeros((MEMBERS, n)), np.tile(decision, (MEMBERS, 1))
    return Pool(prior, decision, np.zeros(n), sketch, sums, points, weights, zeros, zeros, Scale())


def regroup_pool(pool: Pool) -> None:
    """Sums are relative to what was paid, so a newcomer's zeros are right already. Points must sum to 1 again."""
    points = pool.points
    points += ROUNDING
    points /= points.sum(axis=1, keepdims=True)


@compiled_apart
def pool_step(pool: Pool, feedback: Feedback, size: float, hedged: Array, x: Array) -> None:
    """Teach the members a round of this size, and replace x with their mixture. `hedged` is AdaHedge's next point."""
    prior, centre, noise, kind = pool.prior, pool.centre, pool.noise, int(len(feedback.errors) > 0)
    unit, shrink = rescale(pool.scale, size)
    work, charges = np.zeros((4, len(x))), np.empty(MEMBERS)
    loss, own_loss, bend, scratch = work[0], work[1], work[2], work[3]
    _centre(feedback.loss, unit, x, loss)
    alone = _centre(feedback.own_loss, unit, x, own_loss)
    if kind:
        _bend(feedback.errors, alone, x, bend, scratch)
    for i in range(len(x)):
        centre[i] += (prior[i] - centre[i]) / CENTRE_MEMORY

    for k in range(MEMBERS):
        rule, keep = RULES[kind][k], shrink * (1 - 1 / MEMORIES[kind][k])
        sums, point = pool.sums[k], pool.points[k]
        price, offset = dot(point, loss), dot(point, bend) if kind else 0.0
        if rule == LEADER:
            noise[k] = keep**2 * noise[k] + _variance(point, own_loss, scratch)
            _lead(sums, keep, own_loss, SOFTNESS[kind] * math.sqrt(noise[k]), centre, point)
        elif rule == HEDGE:
            copy(hedged, point)
        elif rule == MATCHER:
            # Regret matching, on the gradient at the member's own point.
            for i in range(len(x)):
                sums[i] = keep * sums[i] + (loss[i] - price) + 2 * offset * (bend[i] - offset)
                point[i] = max(-sums[i], 0.0) + ROUNDING * centre[i]
        else:
            for i in range(len(x)):
                sums[i] = keep * sums[i] + loss[i]
            absorb(pool.sketch, pool.ridge, keep, bend)
            descend(sums, pool.sketch, pool.ridge, point)
        _normalise(point)
        charges[k] = price + CURVATURE_FEE * offset**2 + MOVING_FEE * abs(dot(point, loss) - price)

    weights = pool.weights
    pool.gaps = _reweigh(weights, pool.records, pool.gaps, KEEP * shrink, REACH[kind], charges)
    x[:] = 0.0
    for k in range(MEMBERS):
        weight, point = weights[k], pool.points[k]
        for i in range(len(x)):
            x[i] += weight * point[i]


@compiled
def _centre(values: Array, unit: float, x: Array, centred: Array) -> float:
    """Write the values in the unit, less their mean under x, and return that mean."""
    for i in range(len(x)):
        centred[i] = values[i] / unit
    mean = dot(x, centred)
    for i in range(len(x)):
        centred[i] -= mean
    return mean


@compiled_apart
def _bend(errors: Array, own_loss: float, x: Array, bend: Array, scratch: Array) -> None:
    """Model what a blend y costs beyond x as <loss, y> + <bend, y>², which is exact for the squared loss.

    Other losses get the parabola that has the forecasters' mean own loss at their mean squared error.
    """
    low, high = extent(errors)
    mean = _centre(errors, max(high, -low), x, bend)
    squares = mean**2 + _variance(x, bend, scratch)
    steepness = math.sqrt(own_loss / squares) if squares > ROUNDING**2 else 0.0
    for i in range(len(x)):
        bend[i] *= steepness


@compiled
def _variance(x: Array, values: Array, scratch: Array) -> float:
    mean = dot(x, values)
    for i in range(len(x)):
        scratch[i] = (values[i] - mean) ** 2
    return dot(x, scratch)


@compiled
def _lead(sums: Array, keep: float, loss: Array, width: float, centre: Array, point: Array) -> None:
    """Follow the leader and those within `width` of it. The tail keeps the rest in order, should it be absent."""
    for i in range(len(sums)):
        sums[i] = keep * sums[i] + loss[i]
    best, width = extent(sums)[0], max(width, ROUNDING)
    for i in range(len(sums)):
        point[i] = centre[i] * (width / (width + (sums[i] - best))) ** 4


@compiled
def _normalise(x: Array) -> None:
    mass = total(x)
    for i in range(len(x)):
        x[i] /= mass


@compiled
def _reweigh(weights: Array, records: Array, gaps: float, keep: float, reach: float, charges: Array) -> float:
    """A round of discounted AdaHedge over the members. Returns Δ."""
    least = extent(charges)[0]
    for k in range(MEMBERS):
        charges[k] -= least
        records[k] = keep * records[k] + charges[k]
    gap = mixability_gap(weights, charges, max(keep * gaps / reach, ROUNDING), np.empty(MEMBERS))
    gaps = keep * gaps + (dot(weights, charges) if math.isnan(gap) else gap)
    best, tau = extent(records)[0], max(gaps / reach, ROUNDING)
    for k in range(MEMBERS):
        records[k] -= best
        weights[k] = MEMBER_PRIOR[k] * exp(-records[k] / tau)
    _normalise(weights)
    return gaps
