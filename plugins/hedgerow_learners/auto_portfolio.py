"""The pool on a portfolio: members back the winners or the losers, and each is weighted by the wealth it has made.

That is as if each had been given an equal share of the money at the start (Cover 1991).
"""

import math

from hedgerow.sdk import Array, Feedback
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.domains import Domain
from hedgerow.sdk.vectors import copy, extent, total
from hedgerow_learners.auto_judge import MAX_DEFICIT, ROUNDING, normalise
from hedgerow_learners.auto_pool import Pool, confine, fade_centre, mix

# Each memory has two members: one for trends that go on, and one for trends that turn.
MEMORIES = (math.inf, 16.0)
STRATEGIES = 1 + 2 * len(MEMORIES)
# An asset that is z standard deviations ahead of the others gets exp(±TILT·z) times its share.
TILT = 2.0
# So small that the assets which trail stay in order, for a cap to spill over to.
LEAST_TILT = 1e-100
# Members are judged as if they paid this part of all that they trade.
COMMISSION = 0.002


@compiled_apart
def learn_relatives(pool: Pool, feedback: Feedback, domain: Domain, x: Array) -> None:
    """Teach the members a round, and replace x with their mixture."""
    n, loss, relatives = len(x), feedback.own_loss, feedback.relatives
    mean, variance = total(loss) / n, 0.0
    for i in range(n):
        variance += (loss[i] - mean) ** 2 / n
    for row in range(len(MEMORIES)):
        keep, sums = 1 - 1 / MEMORIES[row], pool.sums[row]
        for i in range(n):
            sums[i] = keep * sums[i] + (loss[i] - mean)
        pool.widths[row] = math.sqrt((keep * pool.widths[row]) ** 2 + variance)

    fade_centre(pool)
    deficits, best_growth = pool.judge.excess[:STRATEGIES], -extent(feedback.sent)[0]
    for k in range(STRATEGIES):
        point = pool.points[k]
        for i in range(n):
            x[i] = point[i] * relatives[i]
        normalise(x)
        if k:
            _tilt(pool.centre, pool.sums[(k - 1) // 2], pool.widths[(k - 1) // 2] + ROUNDING, k % 2 == 1, point)
        else:
            copy(pool.centre, point)
        confine(domain, point)
        # Its growth over the published decision's, which the gradient is measured in.
        deficits[k] -= math.log(max(best_growth - feedback.members[k], ROUNDING))
        for i in range(n):
            deficits[k] += COMMISSION * abs(point[i] - x[i]) / 2

    pool.age += 1
    least, weights = extent(deficits)[0], pool.judge.weights[:STRATEGIES]
    for k in range(STRATEGIES):
        deficits[k] = min(deficits[k] - least, MAX_DEFICIT * math.log(1 + pool.age))
        weights[k] = math.exp(-deficits[k])
    normalise(weights)
    mix(pool, STRATEGIES, x)


@compiled_apart
def _tilt(centre: Array, sums: Array, width: float, winners: bool, point: Array) -> None:
    slope, (low, high) = (-TILT if winners else TILT) / width, extent(sums)
    for i in range(len(point)):
        point[i] = centre[i] * max(math.exp(slope * (sums[i] - (low if winners else high))), LEAST_TILT)
    normalise(point)
