"""Scoring forecasts. Their numbers are the forecasts, with NaN for absent ones, and then the outcome."""

import math

from hedgerow.engine.kernel.rules import ABSOLUTE, NOBODY_PRESENT, OK, OUT_OF_RANGE, SQUARED, Rules
from hedgerow.engine.kernel.scoring import Issued, Score, Workspace, fill, unscored
from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.vectors import dot, extent


@compiled
def forecast_loss(rules: Rules, error: float) -> float:
    return error * _slope(rules, error) / (2 if rules.forecast_loss == SQUARED else 1)


@compiled
def _slope(rules: Rules, error: float) -> float:
    if rules.forecast_loss == SQUARED or error == 0:
        return 2 * error
    if rules.forecast_loss == ABSOLUTE:
        return math.copysign(1.0, error)
    return 1 - rules.quantile if error > 0 else -rules.quantile


@compiled_apart
def score_forecasts(rules: Rules, issued: Issued, numbers: Array, work: Workspace) -> Score:
    forecast, outcome = fill(issued, numbers[:-1], work), numbers[-1]
    if math.isnan(forecast):
        return unscored(NOBODY_PRESENT)

    sent, errors, own_loss, loss, excess = work.sent, work.errors, work.own_loss, work.loss, work.excess
    for i in range(len(loss)):
        errors[i] = sent[i] - outcome
        own_loss[i] = forecast_loss(rules, errors[i])
    lowest, highest = extent(errors)
    error = min(max(dot(issued.decision, errors), lowest), highest)
    paid, slope = forecast_loss(rules, error), _slope(rules, error)
    for i in range(len(loss)):
        loss[i] = slope * (errors[i] - (lowest if slope > 0 else highest))
        excess[i] = own_loss[i] - paid
    least, most = extent(own_loss)
    if rules.has_range and (least < rules.least_loss or most > rules.most_loss):
        return unscored(OUT_OF_RANGE)
    return Score(OK, paid, dot(issued.decision, loss), paid, most, forecast, error, -1, 1.0)
