"""The pool on losses. They are linear, so the best answer is one action: members follow leaders, and one is picked."""

import math

import numpy as np

from hedgerow.sdk import Array, Feedback, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.vectors import copy, dot, extent
from hedgerow_learners.auto_judge import ROUNDING, normalise, reweigh
from hedgerow_learners.auto_pool import MEMBERS, Pool, fade_centre, mix
from hedgerow_learners.auto_scale import rescale

MEMORIES = (math.inf, 64.0, 16.0, 4.0, 1.0)
TRUNCATION = 3.0
SHARPNESS = 8.0
# A leader shares with the actions that are within about this many standard errors.
SOFTNESS = 0.4
# A member pays this part of what its move did to the round's price: chasing noise is then a losing game.
MOVING_FEE = 0.3
# The prior's odds are (age/PATIENCE)², which outgrows any lead that is only luck: on noise, movement ends.
PATIENCE = 40


@compiled_apart
def learn_losses(pool: Pool, feedback: Feedback, width: float, x: Array) -> None:
    """Teach the members a round whose losses have this range, and replace x with their mixture."""
    size, _ = rescale(pool.scale, width, TRUNCATION)
    space = np.empty(2 * len(x) + MEMBERS)
    loss, scratch, charges = space[: len(x)], space[len(x) : -MEMBERS], space[-MEMBERS:]
    for i in range(len(x)):
        loss[i] = feedback.loss[i] / width * size
    for k in range(MEMBERS):
        charges[k] = feedback.members[k] / width * size

    fade_centre(pool)
    copy(pool.centre, pool.points[0])
    for k in range(MEMBERS - 1):
        keep, sums, point = 1 - 1 / MEMORIES[k], pool.sums[k], pool.points[k + 1]
        price = dot(point, loss)
        for i in range(len(x)):
            sums[i] = keep * sums[i] + (loss[i] - price)
            scratch[i] = (loss[i] - price) ** 2
        pool.widths[k] = math.sqrt((keep * pool.widths[k]) ** 2 + dot(point, scratch))
        _follow(sums, SOFTNESS * pool.widths[k] + ROUNDING, pool.centre, point)
        charges[k + 1] += MOVING_FEE * abs(dot(point, loss) - price)

    pool.age += 1 / (1 + feedback.delay)
    reweigh(pool.judge, charges, feedback.delay, pool.scale.rounds, SHARPNESS, (pool.age / PATIENCE) ** 2)
    mix(pool, MEMBERS, x)


@compiled
def _follow(sums: Array, width: float, centre: Array, point: Array) -> None:
    """Follow the leader and those within `width` of it. The tail keeps the rest in order, should it be absent."""
    best = extent(sums)[0]
    for i in range(len(sums)):
        point[i] = centre[i] * (width / (width + (sums[i] - best))) ** 4
    normalise(point)
