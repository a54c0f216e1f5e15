"""Rounds of many streams straight from an array, each a message of its own. It spares a table the trip through JSON."""

import numpy as np
from numpy.typing import NDArray

from hedgerow.engine.commands import UNTIMED, Table
from hedgerow.engine.engine import Engine
from hedgerow.engine.kernel.loop import HEADER
from hedgerow.engine.kernel.rounds import BESIDE_DECISION
from hedgerow.engine.queue import kernels, rejection_of
from hedgerow.engine.rejected import Rejected
from hedgerow.engine.state.entry import NO_STREAM
from hedgerow.sdk import Array


class ArrayQueue:
    """For an engine whose streams get nothing else, and keep the actions that they open with."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._addresses = np.zeros(0, np.int64)
        self._refused: dict[int, Rejected] = {}

    def play(
        self, keys: list[bytes], streams: NDArray[np.intp], table: Table, portfolio: bool
    ) -> tuple[Array, dict[int, Rejected]]:
        """`streams` has an index in `keys` for each row. Returns a result a row, and the rejections, whose are NaN."""
        self._open(keys, streams, table)
        numbers = table.rows if table.outcomes is None else np.column_stack([table.rows, table.outcomes])
        headers = np.zeros(len(streams), HEADER)
        headers["stream"], headers["size"], headers["time"] = self._addresses[streams], numbers.shape[1], np.nan
        headers["portfolio"] = portfolio
        store, width = self._engine.store, BESIDE_DECISION + table.rows.shape[1]
        results, failed, _ = kernels()[0](headers, numbers.ravel(), False, store.tickets.quota_address)
        if not (failed or self._refused):
            return results.reshape(-1, width), {}
        accepted = (headers["fault"] == 0) & (headers["stream"] != NO_STREAM.address)
        whole = np.full((len(streams), width), np.nan)
        whole[accepted] = results.reshape(-1, width)
        return whole, {
            row: self._refused.get(streams[row]) or rejection_of(store.streams[keys[streams[row]]], headers[row], 0)
            for row in np.flatnonzero(~accepted).tolist()
        }

    def _open(self, keys: list[bytes], streams: NDArray[np.intp], table: Table) -> None:
        self._addresses = np.pad(self._addresses, (0, len(keys) - len(self._addresses)))
        opening = Table(UNTIMED, table.rows[:0], None if table.outcomes is None else table.outcomes[:0], table.names)
        for stream in dict.fromkeys(streams[self._addresses[streams] == 0].tolist()):
            try:
                self._addresses[stream] = self._engine.ask(keys[stream], opening)[0].address
            except Rejected as error:
                self._addresses[stream], self._refused[stream] = NO_STREAM.address, error
