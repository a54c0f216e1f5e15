"""The best fixed blend of forecasters so far: a Newton step on a sketch of the curvature, in O(n) memory.

It minimises <sums, x> + ‖sketch·x‖² + Σ ridge·x² over the simplex. For the squared loss and up to RANK
forecasters that is least squares; with more, the ridge stands in for what the sketch cannot hold.
"""

import math

import numpy as np

from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.vectors import dot, extent, total

RANK = 6
# Each round goes on from the last one's answer, so a few steps are enough.
DESCENTS = 3
# Gradients this close share the weight, so that neither rounding nor column order picks a winner.
TIE = 1e-9


@compiled_apart
def absorb(sketch: Array, ridge: Array, bend: Array) -> None:
    """Add bend·bendᵀ to the curvature, by rotating `bend` into each row in turn. That uses it up."""
    for j in range(len(sketch)):
        row = sketch[j]
        angle = math.atan2(2 * dot(row, bend), dot(row, row) - dot(bend, bend)) / 2
        cos, sin = math.cos(angle), math.sin(angle)
        for i in range(len(row)):
            row[i], bend[i] = cos * row[i] + sin * bend[i], cos * bend[i] - sin * row[i]
    for i in range(len(ridge)):
        ridge[i] += bend[i] ** 2


@compiled_apart
def descend(sums: Array, sketch: Array, ridge: Array, x: Array) -> None:
    """Shift weight to the forecasters of least gradient, as far as pays."""
    scratch = np.empty((3, len(x)))
    gradient, way, bent = scratch[0], scratch[1], scratch[2]
    for _ in range(DESCENTS):
        _curve(sketch, ridge, x, gradient)
        for i in range(len(x)):
            gradient[i] += sums[i]
        low, high = extent(gradient)
        if high == low:
            return
        for i in range(len(x)):
            gradient[i] = (gradient[i] - low) / (high - low)
            way[i] = gradient[i] <= TIE
        excess, takers, limit = dot(x, gradient), total(way), 0.0
        for i in range(len(x)):
            way[i] = excess * way[i] / takers - x[i] * gradient[i]
            limit = max(limit, gradient[i] if x[i] > TIE else TIE)
        _curve(sketch, ridge, way, bent)
        gain, curvature = -dot(way, gradient) * (high - low), dot(way, bent)
        if not gain > 0:
            return
        length = gain / max(curvature, gain * limit)
        for i in range(len(x)):
            x[i] = max(x[i] + length * way[i], 0.0)


@compiled
def _curve(sketch: Array, ridge: Array, x: Array, product: Array) -> None:
    """The Hessian times x."""
    for i in range(len(x)):
        product[i] = 2 * ridge[i] * x[i]
    for j in range(len(sketch)):
        row = sketch[j]
        along = 2 * dot(row, x)
        for i in range(len(x)):
            product[i] += along * row[i]
