"""The pool on losses. They are linear, so the best answer is one action: members follow leaders, and one is picked."""

import math

import numpy as np

from hedgerow.sdk import Array, Feedback, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.domains import Domain, marginal
from hedgerow.sdk.vectors import dot
from hedgerow_learners.auto_judge import ROUNDING, normalise, reweigh
from hedgerow_learners.auto_pool import MEMBERS, Pool, confine, fade_centre, mix
from hedgerow_learners.auto_scale import record, rescale

MEMORIES = (math.inf, 64.0, 16.0, 4.0, 1.0)
TRUNCATION, PROBATION = 3.0, 20.0
SHARPNESS = 8.0
# A leader shares with the actions that are within about this many standard errors.
SOFTNESS = 0.4
# A member pays this part of the gap between the round's loss at its old point and its new, so chasing noise loses.
MOVING_FEE = 0.3
# The prior's odds are (age/PATIENCE)², which outgrows any lead that is only luck: on noise, movement fades.
PATIENCE = 40


@compiled_apart
def learn_losses(pool: Pool, feedback: Feedback, width: float, domain: Domain, x: Array) -> None:
    """Teach the members a round whose losses have this range, and replace x with their mixture."""
    unit, limit = rescale(pool.scale, width, TRUNCATION)
    size, rounds, cost = min(width / unit, limit), pool.scale.rounds, pool.faults.cost
    space = np.empty(2 * len(x) + MEMBERS)
    loss, scratch, charges = space[: len(x)], space[len(x) : -MEMBERS], space[-MEMBERS:]
    for i in range(len(x)):
        loss[i] = feedback.loss[i] / width * size
        scratch[i] = feedback.loss[i] / unit - limit
    record(pool.faults, scratch, unit, rounds, PROBATION)
    for k in range(MEMBERS):
        charges[k] = feedback.members[k] / width * size

    fade_centre(pool)
    # The judge sees only cut losses, so even the first member must heed faults, or it would win by ignoring them.
    for i in range(len(x)):
        scratch[i] = rounds * cost[i]
    _follow(scratch, limit, pool.centre, domain, pool.points[0])
    for k in range(MEMBERS - 1):
        keep, sums, point = 1 - 1 / MEMORIES[k], pool.sums[k], pool.points[k + 1]
        price = dot(point, loss)
        for i in range(len(x)):
            sums[i] = keep * sums[i] + (loss[i] - price)
            scratch[i] = (loss[i] - price) ** 2
        pool.widths[k] = math.sqrt((keep * pool.widths[k]) ** 2 + dot(point, scratch))
        for i in range(len(x)):
            scratch[i] = sums[i] + rounds * cost[i]
        _follow(scratch, SOFTNESS * pool.widths[k] + ROUNDING, pool.centre, domain, point)
        charges[k + 1] += MOVING_FEE * abs(dot(point, loss) - price)

    pool.age += 1 / (1 + feedback.delay)
    reweigh(pool.judge, charges, feedback.delay, rounds, SHARPNESS, (pool.age / PATIENCE) ** 2)
    mix(pool, MEMBERS, x)


@compiled
def _follow(sums: Array, width: float, centre: Array, domain: Domain, point: Array) -> None:
    """Follow the leader and those within `width` of it. The tail keeps the rest in order, should it be absent.

    Under a cap several actions lead, and the race is with the last of them.
    """
    level = marginal(domain, sums)
    for i in range(len(sums)):
        behind = (sums[i] - level) / width
        point[i] = centre[i] * ((1 + max(-behind, 0.0)) / (1 + max(behind, 0.0))) ** 4
    normalise(point)
    confine(domain, point)
