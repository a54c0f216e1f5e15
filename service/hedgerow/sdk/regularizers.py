"""The separable regularisers R, a coordinate at a time.

A point x is kept beside its dual ∇R(x), which still tells coordinates apart after they have underflowed to 0.

    regulariser    R(x)           ∇R(x)
    euclidean      x²/2           x
    entropy        x·ln x − x     ln x
    log-barrier    −ln x          −1/x
    tsallis        −2√x           −1/√x
"""

import math

import numpy as np

from hedgerow.sdk.compiled import Array, compiled, compiled_apart
from hedgerow.sdk.domains import BALL, BOX, Domain, capped, cheapest
from hedgerow.sdk.vectors import dot, exp, norm

EUCLIDEAN, ENTROPY, LOG_BARRIER, TSALLIS = range(4)
REGULARIZERS = {"euclidean": EUCLIDEAN, "entropy": ENTROPY, "log-barrier": LOG_BARRIER, "tsallis": TSALLIS}

# Stands in for infinity in a dual: it can be squared, and multiplied by 0.
FAR = 1e150


@compiled
def to_dual(regularizer: int, x: float) -> float:
    if regularizer == EUCLIDEAN:
        return x
    if regularizer == ENTROPY:
        return max(float(np.log(x)), -FAR)
    return max(-1 / (x if regularizer == LOG_BARRIER else math.sqrt(x)), -FAR)


@compiled
def from_dual(regularizer: int, dual: float) -> float:
    if regularizer == EUCLIDEAN:
        return dual
    if regularizer == ENTROPY:
        return exp(dual)
    return -1 / dual if regularizer == LOG_BARRIER else 1 / (dual * dual)


@compiled_apart
def duals_of(regularizer: int, x: Array) -> Array:
    duals = np.empty(len(x))
    for i in range(len(x)):
        duals[i] = to_dual(regularizer, x[i])
    return duals


@compiled_apart
def point_of(regularizer: int, duals: Array) -> Array:
    x = np.empty(len(duals))
    for i in range(len(x)):
        x[i] = from_dual(regularizer, duals[i])
    return x


@compiled
def slope(regularizer: int, x: float, dual: float) -> float:
    """The derivative of `from_dual`."""
    if regularizer == EUCLIDEAN:
        return 1.0
    if regularizer == ENTROPY:
        return x
    return x * x if regularizer == LOG_BARRIER else -2 * x / dual


@compiled
def potential(regularizer: int, x: float, dual: float) -> float:
    """R(x)."""
    if regularizer == EUCLIDEAN:
        return x * x / 2
    if regularizer == ENTROPY:
        return x * (dual - 1)
    return -float(np.log(x)) if regularizer == LOG_BARRIER else 2 / dual


@compiled
def convexity(regularizer: int) -> float:
    """λ: how strongly convex R is, in the Euclidean norm for `euclidean` and else in ‖·‖₁ on the simplex."""
    return 0.5 if regularizer == TSALLIS else 1.0


@compiled_apart
def reach(regularizer: int, domain: Domain, x: Array, dual: Array) -> float:
    """C: the largest Bregman divergence D(u, x) of any u in K."""
    n, value = len(x), 0.0
    if domain.shape == BALL:
        return (domain.high + norm(x, 0.0)) ** 2 / 2
    if domain.shape == BOX:
        for i in range(n):
            value += max(x[i] - domain.low, domain.high - x[i]) ** 2 / 2
        return value
    # D is largest at a vertex, and R is the same at every vertex, so only the linear part needs a search.
    full = capped(domain, n)
    rest = n - full - 1
    margin = 1 - full * domain.high - rest * domain.low
    for count, u in ((full, domain.high), (1, margin), (rest, domain.low)):
        if count:
            value += count * potential(regularizer, u, to_dual(regularizer, u))
    for i in range(n):
        value -= potential(regularizer, x[i], dual[i])
    return max(value + dot(dual, x) - cheapest(domain, dual), 0.0)
