"""The pool on forecasts. Errors cancel, so the best answer is a blend: members blend, and are blended in turn."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.sdk import Array, Feedback, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.vectors import dot, extent, total
from hedgerow_learners.auto_judge import MEMORY, ROUNDING, normalise, reweigh
from hedgerow_learners.auto_newton import absorb, descend
from hedgerow_learners.auto_pool import Pool, fade_centre, mix
from hedgerow_learners.auto_scale import rescale

# These learners' rows of sums. Their points come one later, after the centre.
NEWTON, MATCHER, INVERSE = range(3)
BLENDS = 4
MATCHER_MEMORY, INVERSE_MEMORY = 256, 4
TRUNCATION = 10.0
# In units. It keeps sums finite, and limits how long an outlier is remembered.
MAX_OUTLIER = 1e12
SHARPNESS = 1.5
# The part of a member's charge that is its own loss, not the gradient. With all, the best member would beat any blend.
OWN_PART = 0.25


class Loss(NamedTuple):
    """The loss as the members model it: weight·error², or with a quantile, weight times the pinball loss."""

    quantile: float
    weight: float


@compiled
def _slope(loss: Loss, error: float) -> float:
    if not loss.quantile or abs(error) < ROUNDING:
        return 2 * loss.weight * error
    return loss.weight * ((error > 0) - loss.quantile)


@compiled
def _value(loss: Loss, error: float) -> float:
    return error * _slope(loss, error) / (1 if loss.quantile else 2)


@compiled_apart
def learn_forecasts(pool: Pool, feedback: Feedback, quantile: float, x: Array) -> None:
    """Teach the members a round, and replace x with their mixture."""
    n, (low, high) = len(x), extent(feedback.errors)
    largest, mean_loss = max(high, -low), total(feedback.own_loss) / len(x)
    if low == high or not mean_loss > 0:
        return
    size, unit = rescale(pool.scale, mean_loss, TRUNCATION)
    space = np.empty(2 * n + BLENDS)
    errors, scratch, charges = space[:n], space[n:-BLENDS], space[-BLENDS:]
    for i in range(n):
        errors[i] = feedback.errors[i] / largest
        scratch[i] = _value(Loss(quantile, 1.0), errors[i])
    loss, curvature = Loss(quantile, size * n / total(scratch)), size * n / dot(errors, errors)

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
    _count_outliers(pool, feedback.own_loss, unit, size, size < mean_loss / unit)
    fade_centre(pool)
    centre, outliers = pool.centre, pool.outliers
    pool.points[0] = 1.0
    for k in range(BLENDS):
        point = pool.points[k]
        for i in range(n):
            # Least squares goes on from its own point, so leaning it each round would compound.
            point[i] = (point[i] + ROUNDING) * (1.0 if k == 1 + NEWTON else centre[i]) / (1 + outliers[i])
        normalise(point)
    mix(pool, BLENDS, x)


@compiled
def _count_outliers(pool: Pool, own_loss: Array, unit: float, size: float, truncated: bool) -> None:
    """Truncation hides a faulty forecaster from the members, so the mean of what it cuts off damps its weight."""
    outliers, rate = pool.outliers, 1 / min(pool.scale.rounds, MEMORY)
    for i in range(len(outliers)):
        cut = min(max(own_loss[i] / unit - size, 0.0), MAX_OUTLIER) if truncated else 0.0
        outliers[i] += rate * (cut - outliers[i])


@compiled
def _least_squares(pool: Pool, loss: Loss, curvature: float, errors: Array, bend: Array) -> None:
    """Model the round as a parabola around the member's own forecast, which is exact for the squared loss."""
    sums, point = pool.sums[NEWTON], pool.points[1 + NEWTON]
    error = dot(point, errors)
    slope, root = _slope(loss, error), math.sqrt(curvature)
    for i in range(len(errors)):
        sums[i] += slope * (errors[i] - error)
        bend[i] = root * (errors[i] - error)
    absorb(pool.sketch, pool.ridge, bend)
    descend(sums, pool.sketch, pool.ridge, point)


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
    paid = pool.widths[INVERSE] = keep * pool.widths[INVERSE] + price
    for i in range(len(errors)):
        sums[i] = keep * sums[i] + (own_loss[i] - price)
        point[i] = 1 / max(sums[i] + paid, ROUNDING) ** 2
    normalise(point)
