"""The worker's engine for one stream, in your own process: a round at a time, or a whole array at once."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from hedgerow.engine.answers import decision_of
from hedgerow.engine.commands import UNTIMED, Table
from hedgerow.engine.engine import Engine
from hedgerow.engine.kernel.rounds import FIGURES
from hedgerow.engine.learners.selection import DEFAULT, Learners
from hedgerow.engine.limits import MAX_ACTIONS, MAX_FORECAST
from hedgerow.engine.messages import Decision, Message, Reason
from hedgerow.engine.parsing import command_of, unreadable
from hedgerow.engine.plain import plain
from hedgerow.engine.rejected import UNREADABLE, Rejected
from hedgerow.engine.state.summary import Summary
from hedgerow.errors import UsageError
from hedgerow.sdk import Array, Learner

_Saved = tuple[str | Learner, str, bytes | None, dict[bytes, bytes]]


class Trace(NamedTuple):
    """A row a round, each as that round's answer has it: `decisions[t]` is what to play after round t."""

    decisions: Array
    loss: Array
    regret: Array
    bound: Array
    """NaN where none is proven."""
    instability: Array
    forecast: Array
    """NaN unless there were outcomes."""


class Stream:
    """One decision problem. Feedback that a worker would reject raises `Rejected`, and changes nothing."""

    def __init__(
        self, learner: str | Learner = DEFAULT, actions: Sequence[str] | None = None, name: str = "default"
    ) -> None:
        self._learner, self._engine = learner, Engine(Learners(learner))
        self._key = name.encode() or b"default"
        if actions is not None:
            self.send(actions=list(actions))

    def update(self, losses: ArrayLike | Sequence[float | None] | Mapping[str, float | None]) -> Decision:
        """Play one round. None or NaN marks an absent action."""
        if type(losses) is np.ndarray and losses.dtype == float and losses.ndim == 1 and 0 < len(losses) <= MAX_ACTIONS:
            return decision_of(*self._engine.ask(self._key, Table(UNTIMED, losses[None])), UNTIMED)
        return self.send(losses=losses)

    def send(self, **fields: Any) -> Decision:
        """Send any message but `reset`, such as `send(forecasts=[9, 12], outcome=10)`."""
        if fields.get("reset"):
            raise UsageError("to reset a Stream, make a new one")
        message = _message(fields)
        return decision_of(*self._engine.ask(self._key, command_of(self._key, message)), message)

    def run(self, table: ArrayLike, outcomes: ArrayLike | None = None) -> Trace:
        """Play a round a row, all or none. The rows are losses or, given `outcomes`, forecasts; NaN is absent."""
        rows = _numbers(table)
        if rows.ndim != 2 or not rows.size or rows.shape[1] > MAX_ACTIONS:
            raise Rejected(Reason.INVALID, f"give a row a round and up to {MAX_ACTIONS} columns, not {rows.shape}")
        if outcomes is not None:
            outcomes = _outcomes(rows, _numbers(outcomes))
        results = self._engine.ask(self._key, Table(UNTIMED, rows, outcomes))[1].reshape(len(rows), -1)
        return Trace(results[:, 1 : -len(FIGURES)], *results[:, -len(FIGURES) :].T)

    def summary(self) -> Summary:
        for summary in self._engine.summaries():
            return summary
        raise UsageError("the stream has no actions yet: give `actions`, or play a round")

    def __getstate__(self) -> _Saved:
        """Copies and pickles go through the records that a worker would store."""
        store = self._engine.store
        return self._learner, self._key.decode(), store.save(self._key), store.tickets.records()

    def __setstate__(self, state: _Saved) -> None:
        learner, name, snapshot, tickets = state
        Stream.__init__(self, learner, name=name)
        self._engine.restore(self._key, snapshot)
        self._engine.restore_tickets(dict(tickets))


def _message(fields: dict[str, Any]) -> Message:
    """Checked by the rules for JSON, in which NaN is null."""
    try:
        given = msgspec.to_builtins(fields, enc_hook=plain, str_keys=True)
        if given.get("outcome") != given.get("outcome"):
            raise Rejected(Reason.INVALID, "`outcome` is NaN; leave it out to ask for a forecast")
        for name in given.keys() & {"losses", "forecasts"}:
            given[name] = _without_nan(given[name])
        if isinstance(given.get("rounds"), list | tuple):
            given["rounds"] = list(map(_without_nan, given["rounds"]))
        return msgspec.convert(_without_nan(given), Message)
    except UNREADABLE as error:
        raise unreadable(error, b"") from None


def _without_nan(values: Any) -> Any:
    if isinstance(values, dict):
        return {name: value if value == value else None for name, value in values.items()}
    return [value if value == value else None for value in values] if isinstance(values, list | tuple) else values


def _numbers(table: ArrayLike) -> Array:
    try:
        given = np.asanyarray(table)
        if given.dtype.kind in "fiuO":
            return np.require(np.ma.filled(given.astype(float, copy=False), math.nan), float, ["C", "A", "E"])
    except (TypeError, ValueError) as error:
        raise Rejected(Reason.INVALID, f"give rows of numbers, all of one length: {error}") from None
    raise Rejected(Reason.INVALID, f"give numbers, not {given.dtype.name}")


def _outcomes(forecasts: Array, outcomes: Array) -> Array:
    if outcomes.shape != forecasts.shape[:1] or np.isnan(outcomes).any():
        raise Rejected(Reason.INVALID, f"give one outcome for each of the {len(forecasts)} rows")
    if (np.abs(forecasts) > MAX_FORECAST).any() or (np.abs(outcomes) > MAX_FORECAST).any():
        raise Rejected(Reason.LIMIT, f"a forecast or an outcome is past the limit of ±{MAX_FORECAST:g}")
    return outcomes
