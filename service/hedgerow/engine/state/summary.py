"""A stream's ledger as users read it."""

import math
from typing import Any

from msgspec import Struct

from hedgerow.engine.messages import FORECASTS
from hedgerow.engine.state.snapshot import Snapshot, StoredRow, load

_LARGEST_EXPONENT = 709


class Estimate(Struct):
    """What a round would have cost had the learner made the draws, by self-normalised importance weighting."""

    loss: float
    standard_error: float
    effective_rounds: float
    range: float
    """Of the losses that were seen."""


class Summary(Struct, omit_defaults=True):
    stream: str
    learner: str
    rounds: int
    total_loss: float
    regret: float
    bound: float | None
    instability: float
    lookahead_regret: float
    decision: list[float] | dict[str, float]
    average: list[float] | dict[str, float]
    """The mean of the decisions that were played."""
    open_tickets: int
    expired_tickets: int = 0
    rmse: float | None = None
    wealth: float | None = None
    turnover: float | None = None
    """These two are a portfolio's."""
    estimate: Estimate | None = None


def summarize(key: bytes, data: bytes) -> list[Summary]:
    """The live learner's summary, then the shadows'."""
    snapshot = load(key, data)
    return [summary_of(key, snapshot, row) for row in snapshot.rows]


def summary_of(key: bytes, snapshot: Snapshot, row: StoredRow) -> Summary:
    actions, ledger = snapshot.actions, row.read(snapshot.size, "ledger")
    rounds, portfolio = int(ledger["rounds"]), not math.isnan(ledger["turnover"])
    average = (ledger["decision_sum"] / rounds if rounds else ledger["decision"]).tolist()
    return Summary(
        stream=key.decode(),
        learner=row.spec,
        rounds=rounds,
        total_loss=ledger["sign"] * ledger["total_loss"] + 0.0,
        regret=ledger["regret"],
        bound=None if math.isnan(ledger["bound"]) else ledger["bound"],
        instability=ledger["instability"],
        lookahead_regret=ledger["regret"] + ledger["lookahead"],
        decision=actions.present(ledger["decision"][actions.listed_columns].tolist()),
        average=dict(zip(actions.names, average, strict=True)) if actions.names else average,
        open_tickets=snapshot.pending.open if snapshot.pending else 0,
        expired_tickets=snapshot.pending.expired if snapshot.pending else 0,
        rmse=math.sqrt(ledger["squared_error"] / rounds) if snapshot.kind == FORECASTS and rounds else None,
        wealth=math.exp(min(-ledger["total_loss"], _LARGEST_EXPONENT)) if portfolio else None,
        turnover=ledger["turnover"] if portfolio else None,
        estimate=_estimate(ledger) if min(ledger["weight"], ledger["square_weight"]) > 0 else None,
    )


def _estimate(ledger: dict[str, Any]) -> Estimate:
    weight, squares, mean = ledger["weight"], ledger["square_weight"], ledger["weighted_mean"]
    spread = math.hypot(
        math.sqrt(abs(ledger["square_weighted_spread"])), math.sqrt(squares) * (ledger["square_weighted_mean"] - mean)
    )
    return Estimate(
        ledger["sign"] * mean + 0.0,
        spread / weight,
        weight * weight / squares,
        ledger["highest_loss"] - ledger["lowest_loss"],
    )
