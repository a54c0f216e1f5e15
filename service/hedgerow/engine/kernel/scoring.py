"""What the kinds of feedback share. Scoring a round fills in a workspace and gives a `Score`; the loop charges it."""

import math
from typing import NamedTuple

from hedgerow.engine.kernel.memory import Ledger
from hedgerow.engine.limits import MAX_MEMBERS
from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.views import CELL, cells_at


class Issued(NamedTuple):
    """A decision to score: the standing one, or a ticket's."""

    decision: Array
    awake: Array
    asleep: float


class Workspace(NamedTuple):
    """Vectors with a column an action. The first four become the learner's `Feedback`."""

    loss: Array
    own_loss: Array
    errors: Array
    sent: Array
    excess: Array
    """What the round adds to the ledger's `excess_loss`."""
    estimate: Array
    """Under bandit feedback, the losses that the ledger counts. For a portfolio, the weights that were held."""
    listed: Array
    """1 for each action that is awake from now on. Empty if that has not changed."""
    target: Array
    scratch: Array
    relatives: Array
    """Empty unless the round's numbers are a portfolio's."""
    members: Array
    """Room for `Feedback.members`."""


_VECTORS = len(Workspace._fields) - 1


class Score(NamedTuple):
    fault: int
    paid: float
    price: float
    """What the standing decision paid of the learner's linear loss."""
    counted: float
    """What was paid, on the scale on which the next decision is priced for lookahead regret."""
    size: float
    """Of the losses, against which rounding is judged."""
    forecast: float
    error: float
    outcome: float
    action: int
    probability: float


@compiled
def standing(ledger: Ledger) -> Issued:
    return Issued(ledger.decision, ledger.awake, ledger.asleep)


@compiled
def workspace_size(n: int) -> int:
    return _VECTORS * n + MAX_MEMBERS


@compiled
def workspace_in(space: Array, n: int, forecasts: bool, relisted: bool, portfolio: bool) -> Workspace:
    def part(index: int, size: int) -> Array:
        return cells_at(space.ctypes.data + CELL * index * n, size)  # type: ignore[no-any-return]

    return Workspace(
        loss=part(0, n),
        own_loss=part(1, n),
        errors=part(2, n * forecasts),
        sent=part(3, n),
        excess=part(4, n),
        estimate=part(5, n),
        listed=part(6, n * relisted),
        target=part(7, n),
        scratch=part(8, n),
        relatives=part(9, n * portfolio),
        members=part(_VECTORS, MAX_MEMBERS),
    )


@compiled
def unscored(fault: int) -> Score:
    return Score(fault, math.nan, math.nan, math.nan, math.nan, math.nan, math.nan, math.nan, -1, 1.0)


@compiled_apart
def fill(issued: Issued, values: Array, work: Workspace) -> float:
    """Put the values in `work.sent`, with their mean under the decision for absent and sleeping actions.

    Returns that mean, or NaN if no action is present. Its weights are left in `work.scratch`.
    """
    awake, weights, filled = issued.awake, work.scratch, work.sent
    # If those present hold no probability they count equally; if none was awake, those about to wake stand in.
    for source in (issued.decision, awake, work.listed):
        low, mass, above = math.inf, 0.0, 0.0
        for i in range(len(source)):
            weights[i] = 0.0 if math.isnan(values[i]) else source[i]
            if weights[i] > 0:
                low = min(low, values[i])
                mass += weights[i]
        if mass > 0:
            for i in range(len(values)):
                if weights[i] > 0:
                    weights[i] /= mass
                    above += weights[i] * (values[i] - low)
            for i in range(len(values)):
                filled[i] = values[i] if awake[i] and not math.isnan(values[i]) else low + above
            return low + above
    return math.nan
