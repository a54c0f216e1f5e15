"""The pool on forecasts. Errors cancel, so the best answer is a blend: members blend, and are blended in turn."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.sdk import Array, Feedback, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.domains import Domain
from hedgerow.sdk.vectors import copy, dot, extent, total
from hedgerow_learners.auto_judge import ROUNDING, normalise, reweigh
from hedgerow_learners.auto_newton import absorb, descend
from hedgerow_learners.auto_pool import Pool, confine, fade_centre, mix
from hedgerow_learners.auto_scale import record, rescale

# These learners' rows of sums. Their points come one later, after the centre.
NEWTON, MATCHER, INVERSE = range(3)
BLENDS = 4
MATCHER_MEMORY, INVERSE_MEMORY = 1024, 4
# A blend loses little by doing without one forecaster, so probation is longer than for losses.
TRUNCATION, PROBATION = 10.0, 500.0
SHARPNESS = 1.5
# The part of a member's charge that is its own loss, not the gradient. With all, the best member would beat any blend.
OWN_PART = 0.25
SQUARED, PINBALL, LOG = range(3)
SHAPES = {"squared": SQUARED, "absolute": PINBALL, "pinball": PINBALL, "percentage": PINBALL, "log": LOG}


class Loss(NamedTuple):
    """A round's loss as the members see it: a function of the error, in units and cut to the limit."""

    shape: int
    quantile: float
    weight: float
    least_likelihood: float
    """Where the log loss is cut."""


@compiled
def _likelihood(loss: Loss, error: float) -> float:
    return max(1 - abs(error), loss.least_likelihood)


@compiled
def _slope(loss: Loss, error: float) -> float:
    if loss.shape == LOG:
        return math.copysign(1 / _likelihood(loss, error), error)
    if loss.shape == SQUARED or abs(error) < ROUNDING:
        return 2 * loss.weight * error
    return loss.weight * ((error > 0) - loss.quantile)


@compiled
def _value(loss: Loss, error: float) -> float:
    if loss.shape == LOG:
        return -math.log(_likelihood(loss, error))
    return error * _slope(loss, error) / (2 if loss.shape == SQUARED else 1)


@compiled_apart
def learn_forecasts(pool: Pool, feedback: Feedback, shape: int, quantile: float, domain: Domain, x: Array) -> None:
    """Teach the members a round, and replace x with their mixture."""
    n, (low, high) = len(x), extent(feedback.errors)
    mean_loss = total(feedback.own_loss) / n
    if low == high or not mean_loss > 0:
        return
    unit, limit = rescale(pool.scale, mean_loss, TRUNCATION)
    space = np.empty(2 * n + BLENDS)
    errors, scratch, charges = space[:n], space[n:-BLENDS], space[-BLENDS:]
    largest = 1.0 if shape == LOG else max(high, -low)
    for i in range(n):
        errors[i] = feedback.errors[i] / largest
    if shape == LOG:
        # It has a unit of its own, and a rare event is no outlier: only a likelihood far below the best is cut.
        loss = Loss(shape, quantile, 1.0, math.exp(-extent(feedback.own_loss)[0]) / limit)
        curvature = _slope(loss, dot(pool.best_blend, errors)) ** 2 / 2
    else:
        size = _record_faults(pool, feedback, unit, limit, scratch)
        for i in range(n):
            scratch[i] = _value(Loss(shape, quantile, 1.0, 0.0), errors[i])
        loss, curvature = Loss(shape, quantile, size * n / total(scratch), 0.0), size * n / dot(errors, errors)

    for k in range(BLENDS):
        charges[k] = feedback.members[k] / largest
    weights = pool.judge.weights[:BLENDS]
    slope = _slope(loss, dot(weights, charges) / total(weights))
    for k in range(BLENDS):
        charges[k] = (1 - OWN_PART) * slope * charges[k] + OWN_PART * _value(loss, charges[k])
    reweigh(pool.judge, charges, feedback.delay, pool.scale.rounds, SHARPNESS, 1.0)

    _least_squares(pool, loss, curvature, errors, scratch)
    _match_regret(pool.sums[MATCHER], loss, errors, pool.points[1 + MATCHER])
    _invert_losses(pool, loss, errors, scratch)
    fade_centre(pool)
    centre, cost = pool.centre, pool.faults.cost
    pool.points[0] = 1.0
    for k in range(BLENDS):
        point = pool.points[k]
        for i in range(n):
            # Least squares needs no prior. A cost is like a variance, and a blend's is about 1/n units.
            point[i] = (point[i] + ROUNDING) * (1.0 if k == 1 + NEWTON else centre[i]) / (1 + n * cost[i])
        normalise(point)
        confine(domain, point)
    mix(pool, BLENDS, x)


@compiled
def _record_faults(pool: Pool, feedback: Feedback, unit: float, limit: float, cut: Array) -> float:
    """Returns the size at which the members learn from the round."""
    own_loss, rounding = feedback.own_loss, ROUNDING * extent(feedback.loss)[1]
    size, (best, worst) = total(own_loss) / len(own_loss) / unit, extent(own_loss)
    # A loss that is like the best forecaster's is the outcome's fault, however large.
    shared, repeated = 2 * best, False
    for i in range(len(cut)):
        # An absent forecaster has been given the blend's forecast, which another has spoilt.
        absent = own_loss[i] < worst and abs(feedback.loss[i] - feedback.paid) <= rounding
        cut[i] = (own_loss[i] - shared) / unit - limit if size > limit and not absent else 0.0
        repeated |= cut[i] > 0 and pool.faults.span[i] > 0
    record(pool.faults, cut, unit, pool.scale.rounds, PROBATION)
    # Least squares never forgets, so a fault that may be the only one must leave no mark there.
    return size if size <= limit else limit if repeated else 1.0


@compiled
def _least_squares(pool: Pool, loss: Loss, curvature: float, errors: Array, bend: Array) -> None:
    """Model the round as a parabola around the member's own forecast, which is exact for the squared loss."""
    sums, point = pool.sums[NEWTON], pool.best_blend
    error = dot(point, errors)
    slope, root = _slope(loss, error), math.sqrt(curvature)
    for i in range(len(errors)):
        sums[i] += slope * (errors[i] - error)
        bend[i] = root * (errors[i] - error)
    absorb(pool.sketch, pool.ridge, bend)
    descend(sums, pool.sketch, pool.ridge, point)
    normalise(point)
    copy(point, pool.points[1 + NEWTON])


@compiled
def _match_regret(sums: Array, loss: Loss, errors: Array, point: Array) -> None:
    """Regret matching (Hart and Mas-Colell 2000), on the gradient at the member's own point."""
    error = dot(point, errors)
    slope = _slope(loss, error)
    for i in range(len(errors)):
        sums[i] = (1 - 1 / MATCHER_MEMORY) * sums[i] + slope * (errors[i] - error)
        point[i] = max(-sums[i], 0.0)


@compiled
def _invert_losses(pool: Pool, loss: Loss, errors: Array, own_loss: Array) -> None:
    """Weigh each forecaster by the inverse square of its recent loss (after Bates and Granger 1969)."""
    sums, point, keep = pool.sums[INVERSE], pool.points[1 + INVERSE], 1 - 1 / INVERSE_MEMORY
    for i in range(len(errors)):
        own_loss[i] = _value(loss, errors[i])
    price = dot(point, own_loss)
    paid = pool.inverse_paid = keep * pool.inverse_paid + price
    for i in range(len(errors)):
        sums[i] = keep * sums[i] + (own_loss[i] - price)
        point[i] = 1 / max(sums[i] + paid, ROUNDING) ** 2
    normalise(point)
