"""A stream in memory is one array: its `Head`, then a `Row` for its live learner and for each shadow.

Each `Ticket` is an array of its own.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hedgerow.engine.limits import FILES
from hedgerow.sdk import Array
from hedgerow.sdk.structs import Schema
from hedgerow.sdk.views import viewer

SEQ_BASE = 2**32


@dataclass
class Pending:
    """A stream's open tickets."""

    oldest: float = 0.0
    newest: float = 0.0
    """These two are addresses, and the rest is stored."""
    count: float = 0.0
    serial: float = 0.0
    """The newest ticket's."""
    expired: float = 0.0
    last_time: float = math.nan
    """That of the last message."""
    clock: float = math.nan
    """The latest time that two messages in a row have reached."""


@dataclass
class Head:
    size: float = 0.0
    rows: float = 0.0
    kind: float = 0.0
    seq_high: float = -math.inf
    seq_low: float = 0.0
    """The last `seq` in base SEQ_BASE, since a double cannot hold it whole."""
    files: Array = field(default_factory=lambda: np.zeros((FILES, 2)))
    """The latest files that were published to it, and the last message of each."""
    relisted: float = 0.0
    """Whether `order` has changed since the last decision."""
    pending: Pending = field(default_factory=Pending)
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
    sign: float = 1.0
    """−1 under `maximize`. The sums here are of losses, which are the numbers sent times this."""
    turnover: float = math.nan
    """Of a portfolio; NaN for other streams."""
    weight: float = 0.0
    weighted_mean: float = 0.0
    """Of bandit losses, each weighted by the learner's probability for its action over the draw's."""
    square_weight: float = 0.0
    square_weighted_mean: float = 0.0
    square_weighted_spread: float = 0.0
    """The same with the weights squared, and the squared deviations from that mean: they give its standard error."""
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
class Ticket:
    sent: Array
    """The numbers of its round, as far as they are known: forecasts or a draw."""
    issued: Array
    """For each issuer, its decision and then what its members issued."""
    layout: float = 0.0
    older: float = 0.0
    newer: float = 0.0
    """These three are addresses. All that follows them is stored, the arrays' values too."""
    status: float = 0.0
    serial: float = 0.0
    time: float = math.nan
    round: float = 0.0
    """How many had been played when it was issued."""


@dataclass
class Layout:
    """What the tickets of the same actions and learners share."""

    width: float
    """Of a decision. A draw keeps only its own action's probability."""
    bytes: float
    issuers: Array
    """A row for the live learner, and one for each shadow."""


@dataclass
class Quota:
    """The limits on an engine's tickets."""

    tickets: float
    """Of each stream."""
    bytes: float
    used: float = 0.0
    expired: float = 0.0


@dataclass
class _AnyState:
    """Only a learner's own step knows its fields."""


def row_schema(state: Any) -> Schema:
    return Schema(Row(0.0, 0.0, 0.0, Ledger(*np.zeros((5, 1))), state))


HEAD = Schema(Head())
ROW = row_schema(_AnyState())
TICKET = Schema(Ticket(np.zeros(0), np.zeros(0)))
LAYOUT = Schema(Layout(0.0, 0.0, np.zeros((0, 0))))
QUOTA = Schema(Quota(0.0, 0.0))
head_at, row_at, ticket_at, layout_at, quota_at = map(viewer, (HEAD, ROW, TICKET, LAYOUT, QUOTA))
