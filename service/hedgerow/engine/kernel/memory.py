"""A stream in memory is one array: its `Head`, then a `Row` for its live learner and for each shadow."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hedgerow.sdk import Array
from hedgerow.sdk.structs import Schema
from hedgerow.sdk.views import viewer

SEQ_BASE = 2**32


@dataclass
class Head:
    size: float = 0.0
    rows: float = 0.0
    kind: float = 0.0
    seq_high: float = -math.inf
    seq_low: float = 0.0
    """The last `seq` in base SEQ_BASE, since a double cannot hold it whole."""
    relisted: float = 0.0
    """Whether `order` has changed since the last decision."""
    order: Array = field(default_factory=lambda: np.zeros(0))
    """The columns of the awake actions, as they were listed."""


@dataclass
class Ledger:
    """What the engine counts of one learner on one stream. The learner changes only `own_decision`."""

    decision: Array
    own_decision: Array
    """The learner's point, before sleep, floors, caps and max_move are applied."""
    excess_loss: Array
    """Σ(loss − paid) on the simplex, which is minus the regret to each action; Σ loss elsewhere."""
    decision_sum: Array
    awake: Array
    """1 for each action that was awake for `decision`."""
    domain: float = 0.0
    rounds: float = 0.0
    total_loss: float = 0.0
    squared_error: float = 0.0
    regret: float = 0.0
    bound: float = 0.0
    """NaN where none is proven."""
    instability: float = 0.0
    lookahead: float = 0.0
    """Lookahead regret minus regret."""
    learner_bound: float = 0.0
    carried: float = 0.0
    """Added to the learner's bound: regret from before a takeover, and the price of our own adjustments."""
    credit: float = 0.0
    """The part of such regret that is below 0, which a newcomer has no share in."""
    scale: float = 0.0
    """The size of all losses so far, against which rounding is judged."""
    over_bound: float = 0.0
    lowest_loss: float = math.inf
    highest_loss: float = -math.inf
    """Of bandit feedback."""
    asleep: float = 0.0
    adjusted: float = 0.0
    """Whether `decision` may differ from `own_decision`."""


@dataclass
class Row:
    size: float
    rules: float
    """The address of its learner's `Rules`."""
    failed: float
    """A shadow that has failed plays no more."""
    ledger: Ledger
    state: Any


@dataclass
class _AnyState:
    """Only a learner's own step knows its fields."""


def row_schema(state: Any) -> Schema:
    return Schema(Row(0.0, 0.0, 0.0, Ledger(*np.zeros((5, 1))), state))


HEAD = Schema(Head())
ROW = row_schema(_AnyState())
head_at, row_at = viewer(HEAD), viewer(ROW)
