"""BOA (Wintenberger 2017) and Adapt-ML-Prod (Gaillard, Stoltz and van Erven 2014), on the squared loss's gradient.

Each has a rate for each forecaster. The largest regret so far, the round's own included, stands for the known range.
"""

import numpy as np


def boa(record, regret, rate):
    return record + regret - rate * regret**2


def ml_prod(record, regret, rate):
    return record + np.log1p(rate * regret) / rate


PEERS = {"BOA": boa, "ML-Prod": ml_prod}


def combine(update, errors):
    """The combination's error in each round. A weight is proportional to rate·exp(rate·record)."""
    n, combined = errors.shape[1], np.empty(len(errors))
    weights, record, squares, largest = np.full(n, 1 / n), *np.zeros((3, n))
    for t, row in enumerate(errors):
        error = combined[t] = weights @ row
        regret = 2 * error * (error - row)
        squares, largest = squares + regret**2, np.maximum(largest, abs(regret))
        if largest.all():
            rate = np.minimum(0.5 / largest, np.sqrt(np.log(n) / squares))
            record = update(record, regret, rate)
            logs = np.log(rate) + rate * record
            weights = np.exp(logs - logs.max())
            weights /= weights.sum()
    return combined
