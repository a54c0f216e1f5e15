"""Scoring a portfolio. Its numbers are price relatives: each price over the one before it, or NaN if absent."""

import math

from hedgerow.engine.kernel.memory import Ledger
from hedgerow.engine.kernel.rules import NOBODY_PRESENT, NOT_A_RELATIVE, NOT_FOR_PORTFOLIOS, OK, Rules
from hedgerow.engine.kernel.scoring import Issued, Score, Workspace, fill, unscored
from hedgerow.engine.limits import MIN_RELATIVE
from hedgerow.sdk import Array
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.domains import SIMPLEX
from hedgerow.sdk.vectors import copy, dot, extent


@compiled_apart
def score_relatives(rules: Rules, issued: Issued, numbers: Array, work: Workspace) -> Score:
    """The loss is −ln of the wealth's growth. As with forecasts, the learner sees its gradient."""
    if rules.domain != SIMPLEX or rules.sign < 0:
        return unscored(NOT_FOR_PORTFOLIOS)
    for number in numbers:
        if number < MIN_RELATIVE or number > 1 / MIN_RELATIVE:
            return unscored(NOT_A_RELATIVE)
    growth, relatives = fill(issued, numbers, work), work.relatives
    if math.isnan(growth):
        return unscored(NOBODY_PRESENT)

    copy(work.sent, relatives)
    paid, (low, high) = -math.log(growth), extent(relatives)
    for i in range(len(relatives)):
        work.sent[i], work.loss[i] = -relatives[i] / growth, (high - relatives[i]) / growth
        work.own_loss[i] = -math.log(relatives[i])
        work.excess[i] = work.own_loss[i] - paid
    size = max(math.log(high), -math.log(low))
    return Score(OK, paid, dot(issued.decision, work.loss), paid, size, growth, 0.0, math.nan, -1, 1.0)


@compiled_apart
def rebalance(ledger: Ledger, held: Array, relatives: Array) -> None:
    """Count the share of the wealth that is traded to get from what prices made of `held` to the new decision."""
    growth, traded = dot(held, relatives), 0.0
    for i in range(len(held)):
        traded += abs(ledger.decision[i] - held[i] * relatives[i] / growth) / 2
    ledger.turnover = traded if math.isnan(ledger.turnover) else ledger.turnover + traded
