"""The worker's engine for one stream, in your own process: a round at a time, or a whole array at once."""

import math
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from hedgerow.engine.answers import decision_of
from hedgerow.engine.commands import UNTIMED, Table
from hedgerow.engine.engine import Engine
from hedgerow.engine.kernel.rounds import FIGURES
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.limits import MAX_ACTIONS, MAX_FORECAST
from hedgerow.engine.messages import Decision, Message, Reason
from hedgerow.engine.parsing import command_of, unreadable
from hedgerow.engine.plain import names_of, number_of, plain
from hedgerow.engine.rejected import UNREADABLE, Rejected
from hedgerow.engine.state.export_line import from_json, is_header, to_json
from hedgerow.engine.state.summary import Summary
from hedgerow.errors import UsageError
from hedgerow.sdk import Array, Learner

_Saved = tuple[str | Learner | None, bytes, dict[bytes, bytes]]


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
        self, learner: str | Learner | None = None, actions: Sequence[str] | None = None, name: str = "default"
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
        for name in fields.keys() - Message.__struct_fields__:
            hint = "".join(
                f"; did you mean {near!r}?" for near in get_close_matches(name, Message.__struct_fields__, 1)
            )
            raise TypeError(f"a message has no field {name!r}{hint}")
        if fields.get("reset"):
            raise UsageError("to reset a Stream, make a new one")
        message = _message(fields)
        return decision_of(*self._engine.ask(self._key, command_of(self._key, message)), message)

    def run(self, table: ArrayLike, outcomes: ArrayLike | None = None) -> Trace:
        """Play a round a row, all or none. The rows are losses or, given `outcomes`, forecasts; NaN is absent."""
        rows, names = _named_rows(table)
        if rows.ndim != 2 or not rows.size or rows.shape[1] > MAX_ACTIONS:
            raise Rejected(Reason.INVALID, f"give a row a round and up to {MAX_ACTIONS} columns, not {rows.shape}")
        if outcomes is not None:
            outcomes = _outcomes(rows, _numbers(_aligned(outcomes, table)))
        results = self._engine.ask(self._key, Table(UNTIMED, rows, outcomes, names))[1].reshape(len(rows), -1)
        return Trace(results[:, 1 : -len(FIGURES)], *results[:, -len(FIGURES) :].T)

    def summary(self) -> Summary:
        for summary in self._engine.summaries():
            return summary
        raise UsageError("the stream has no actions yet: give `actions`, or play a round")

    def save(self, path: str | PathLike[str]) -> None:
        """In the format of `hedgerow streams import`, so that a worker can go on from it."""
        self.summary()
        unfinished = Path(f"{path}.part")
        unfinished.write_bytes(to_json(self._key, self._records()) + b"\n")
        unfinished.replace(path)

    @classmethod
    def load(cls, path: str | PathLike[str], learner: str | Learner | None = None, name: str | None = None) -> Self:
        """From `save` or from an export, of which `name` picks a stream. It keeps its learner unless one is given."""
        lines = Path(path).read_bytes().splitlines()
        streams = dict(from_json(line) for line in lines if line.strip() and not is_header(line))
        if (key := name.encode() if name else next(iter(streams), b"")) not in streams or not (
            name or len(streams) == 1
        ):
            raise UsageError(f"{path} holds {len(streams)} streams: give the `name` of one of them")
        stream = cls(learner, name=key.decode())
        if stream._restore(streams[key]) and learner is None:
            raise UsageError(f"{path} does not hold its learner's parameters: give the same `learner` as before")
        return stream

    def __getstate__(self) -> _Saved:
        """Copies and pickles go through the records that a worker would store."""
        return self._learner, self._key, self._records()

    def __setstate__(self, state: _Saved) -> None:
        learner, key, records = state
        Stream.__init__(self, learner, name=key.decode())
        self._restore(dict(records))

    def _records(self) -> dict[bytes, bytes]:
        store = self._engine.store
        return {self._key: snapshot} | store.tickets.records() if (snapshot := store.save(self._key)) else {}

    def _restore(self, records: dict[bytes, bytes]) -> bool:
        """Returns whether another learner took over."""
        takeover = self._engine.restore(self._key, records.pop(self._key, None))
        self._engine.restore_tickets(records)
        return takeover is not None


def _message(fields: dict[str, Any]) -> Message:
    """Checked by the rules for JSON, in which NaN is null."""
    try:
        given = msgspec.to_builtins(fields, enc_hook=plain, str_keys=True)
        if given.get("outcome") != given.get("outcome"):
            raise Rejected(Reason.INVALID, "`outcome` is NaN; leave it out to ask for a forecast")
        for name in given.keys() & {"losses", "forecasts", "relatives"}:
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


def _named_rows(table: Any) -> tuple[Array, list[str] | None]:
    """The numbers of an array, a frame, or a list of Series or dicts, and their columns' names if they have any."""
    if hasattr(table, "columns"):
        return _numbers(table), names_of(table.columns)
    if isinstance(table, list | tuple) and any(hasattr(row, "keys") for row in table):
        rows = [plain(row) if hasattr(row, "keys") else row for row in table]
        if all(isinstance(row, dict) for row in rows):
            names = list(dict.fromkeys(name for row in rows for name in row))
            return _numbers(np.array([list(map(row.get, names)) for row in rows], object)), list(map(str, names))
        table = rows
    return _numbers(table), None


def _numbers(table: Any) -> Array:
    try:
        given = np.asanyarray(table) if not hasattr(table, "columns") else _columns(table)
        if given.dtype.kind == "O":
            given = np.reshape(list(map(number_of, given.flat)), given.shape)
        if given.dtype.kind in "fiu":
            return np.require(np.ma.filled(given.astype(float, copy=False), math.nan), float, ["C", "A", "E"])
    except (TypeError, ValueError) as error:
        raise Rejected(Reason.INVALID, f"give rows of numbers, all of one length: {error}") from None
    raise Rejected(Reason.INVALID, f"give numbers, not {given.dtype.name}")


def _columns(native: Any) -> Array:
    from hedgerow.tables.frames import frame_of, numbers_of

    try:
        return np.column_stack(list(map(numbers_of, frame_of(native).iter_columns())))
    except UsageError as error:
        raise ValueError(str(error).partition(":")[0] + "; hedgerow.replay takes a frame with labels") from None


def _aligned(outcomes: Any, table: Any) -> Any:
    """A pandas Series, in the order of the frame's index."""
    if not (hasattr(outcomes, "reindex") and hasattr(table, "reindex")) or outcomes.index.equals(table.index):
        return outcomes
    if outcomes.index.is_unique and table.index.isin(outcomes.index).all():
        return outcomes.reindex(table.index)
    raise Rejected(
        Reason.INVALID, "the outcomes' index lacks rows of the table's; to pair them by position, give an array"
    )


def _outcomes(forecasts: Array, outcomes: Array) -> Array:
    if outcomes.shape not in ((len(forecasts),), (len(forecasts), 1)):
        raise Rejected(Reason.INVALID, f"give one outcome for each of the {len(forecasts)} rows")
    if (np.abs(forecasts) > MAX_FORECAST).any() or (np.abs(outcomes) > MAX_FORECAST).any():
        raise Rejected(Reason.LIMIT, f"a forecast or an outcome is past the limit of ±{MAX_FORECAST:g}")
    return outcomes.ravel()
