"""What travels on the wire: one message in, and one decision or rejection out."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from hedgerow.engine.limits import MAX_ACTIONS, MAX_FORECAST, MAX_LOSS, MIN_PROBABILITY

# The kinds of feedback. A stream has none until its first, and then keeps that one.
NO_FEEDBACK, LOSSES, FORECASTS, BANDIT, SIMULATED = range(5)
KINDS = ("no", "losses", "forecasts", "bandit", "bandit")

TICKET_MARK = b"\xfe"
"""In a ticket's key, it stands between the stream's name and the ticket's. UTF-8 has no such byte."""

Loss = Annotated[float, Meta(ge=-MAX_LOSS, le=MAX_LOSS)]
Forecast = Annotated[float, Meta(ge=-MAX_FORECAST, le=MAX_FORECAST)]
Integer = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Exact = Annotated[int, Meta(ge=1, lt=2**53)]
_some = Meta(min_length=1, max_length=MAX_ACTIONS)
Names = Annotated[list[str], _some]
LossList = Annotated[list[Loss | None], _some]
LossVector = LossList | Annotated[dict[str, Loss | None], _some]
ForecastVector = Annotated[list[Forecast | None], _some] | Annotated[dict[str, Forecast | None], _some]


class Message(Struct, omit_defaults=True, gc=False):
    """Feedback for one stream, or a change to it. A bare list stands for `losses`."""

    stream: str | None = None
    losses: LossVector | None = None
    rounds: Annotated[list[LossVector], Meta(min_length=1)] | None = None
    forecasts: ForecastVector | None = None
    outcome: Forecast | None = None
    action: str | None = None
    loss: Loss | None = None
    probability: Annotated[float, Meta(ge=MIN_PROBABILITY, le=1)] | None = None
    actions: Names | None = None
    remove: Names | None = None
    reset: bool | None = None
    id: str | int | None = None
    seq: Integer | None = None
    ticket: str | int | None = None
    time: Any = None
    relatives: ForecastVector | None = None
    publish_seq: tuple[Exact, Exact] | None = None


class Decision(Struct, omit_defaults=True, gc=False):
    """The answer to an accepted message: what to do in `round`, and how the stream has done so far."""

    stream: str
    learner: str
    round: int
    decision: list[float] | dict[str, float]
    loss: float | None
    regret: float
    bound: float | None
    instability: float
    id: str | int | None = None
    forecast: float | None = None
    choice: str | int | None = None
    ticket: str | int | None = None


# JSON has no raw control characters, so these can mark the holes in a decision's template, and its end.
NUMBER, INTEGER, OPTIONAL, END = range(4)
HOLE = Raw(bytes([NUMBER]))


class Reset(Struct, omit_defaults=True, gc=False):
    """The answer to `reset`."""

    stream: str
    reset: bool
    id: str | int | None = None


class Reason(StrEnum):
    MALFORMED = "malformed"
    INVALID = "invalid"
    KEY = "key"
    ACTIONS = "actions"
    FEEDBACK = "feedback"
    RANGE = "range"
    DUPLICATE = "duplicate"
    LIMIT = "limit"
    LEARNER = "learner"
    TICKET = "ticket"


Column = Sequence[bytes | None]
"""Records' keys, or their values."""
Source = dict[str, str | int]


class Rejection(Struct, omit_defaults=True):
    """The answer to a message that changed nothing."""

    stream: str | None
    reason: Reason
    detail: str
    source: Source
    value: str | None
    id: str | int | None = None
    ticket: str | int | None = None
