"""Scoring a loss for each action. Its numbers are the losses, with NaN for absent actions."""

import math

from hedgerow.engine.kernel.rules import NOBODY_PRESENT, NOT_A_SIMPLEX, OK, OUT_OF_RANGE, Rules
from hedgerow.engine.kernel.scoring import Issued, Score, Workspace, fill, unscored
from hedgerow.sdk import Array, compiled
from hedgerow.sdk.domains import SIMPLEX
from hedgerow.sdk.vectors import copy, dot, extent


@compiled
def score_losses(rules: Rules, issued: Issued, losses: Array, work: Workspace) -> Score:
    low, high = extent(losses)
    simplex, sent, loss, excess = rules.domain == SIMPLEX, work.sent, work.loss, work.excess
    if issued.asleep or not (rules.least_loss <= low and high <= rules.most_loss):
        for value in losses:
            if value < rules.least_loss or value > rules.most_loss:
                return unscored(OUT_OF_RANGE)
        if not simplex:
            return unscored(NOT_A_SIMPLEX)
        if math.isnan(fill(issued, losses, work)):
            return unscored(NOBODY_PRESENT)
        low, high = extent(sent)
    else:
        copy(losses, sent)

    if rules.sign < 0:
        low, high = -high, -low
        for i in range(len(sent)):
            sent[i] = -sent[i]

    shift = low if simplex else 0.0
    for i in range(len(loss)):
        loss[i] = sent[i] - shift
    price = dot(issued.decision, loss)
    level = price if simplex else 0.0
    for i in range(len(loss)):
        excess[i] = loss[i] - level
    size = high - low if simplex else abs(price)
    return Score(OK, shift + price, price, price, size, math.nan, 0.0, math.nan, -1, 1.0)
