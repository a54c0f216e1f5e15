"""Scoring forecasts. Their numbers are the forecasts, with NaN for absent ones, and then the outcome."""

import math

from hedgerow.engine.kernel.rules import (
    ABSOLUTE,
    LOG,
    NOBODY_PRESENT,
    NOT_A_PROBABILITY,
    OK,
    OUT_OF_RANGE,
    PERCENTAGE,
    SQUARED,
    ZERO_OUTCOME,
    Rules,
)
from hedgerow.engine.kernel.scoring import Issued, Score, Workspace, fill, unscored
from hedgerow.engine.limits import MAX_FORECAST
from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.domains import TOLERANCE
from hedgerow.sdk.vectors import dot, extent

# The log loss takes a probability p as p + CERTAINTY·(1 − p), so that it is finite at 0 and still convex.
CERTAINTY = 1e-15


@compiled
def forecast_loss(rules: Rules, error: float, outcome: float) -> float:
    if rules.forecast_loss == LOG:
        return -math.log(_likelihood(error))
    return error * _slope(rules, error, outcome) / (2 if rules.forecast_loss == SQUARED else 1)


@compiled
def _slope(rules: Rules, error: float, outcome: float) -> float:
    if rules.forecast_loss == SQUARED or error == 0:
        return 2 * error
    if rules.forecast_loss == ABSOLUTE:
        return math.copysign(1.0, error)
    if rules.forecast_loss == PERCENTAGE:
        return math.copysign(1 / outcome, error)
    if rules.forecast_loss == LOG:
        return math.copysign(1 / _likelihood(error), error)
    return 1 - rules.quantile if error > 0 else -rules.quantile


@compiled
def _likelihood(error: float) -> float:
    return max(1 - abs(error), 0.0) + CERTAINTY * abs(error)


@compiled
def _fault(rules: Rules, forecasts: Array, outcome: float) -> int:
    low, high = extent(forecasts)
    if not max(-low, high, abs(outcome)) <= MAX_FORECAST:
        return OUT_OF_RANGE
    if rules.forecast_loss == LOG and not (low >= -TOLERANCE and high <= 1 + TOLERANCE and outcome in (0.0, 1.0)):
        return NOT_A_PROBABILITY
    return ZERO_OUTCOME if rules.forecast_loss == PERCENTAGE and abs(outcome) < 1 / MAX_FORECAST else OK


@compiled_apart
def score_forecasts(rules: Rules, issued: Issued, numbers: Array, work: Workspace) -> Score:
    forecast, outcome = fill(issued, numbers[:-1], work), numbers[-1]
    fault = NOBODY_PRESENT if math.isnan(forecast) else _fault(rules, work.sent, outcome)
    if fault:
        return unscored(fault)

    sent, errors, own_loss, loss, excess = work.sent, work.errors, work.own_loss, work.loss, work.excess
    for i in range(len(loss)):
        errors[i] = sent[i] - outcome
        own_loss[i] = forecast_loss(rules, errors[i], outcome)
    lowest, highest = extent(errors)
    error = min(max(dot(issued.decision, errors), lowest), highest)
    paid, slope = forecast_loss(rules, error, outcome), _slope(rules, error, outcome)
    for i in range(len(loss)):
        loss[i] = slope * (errors[i] - (lowest if slope > 0 else highest))
        excess[i] = own_loss[i] - paid
    least, most = extent(own_loss)
    if rules.has_range and (least < rules.least_loss or most > rules.most_loss):
        return unscored(OUT_OF_RANGE)
    return Score(OK, paid, dot(issued.decision, loss), paid, most, forecast, error, outcome, -1, 1.0)
