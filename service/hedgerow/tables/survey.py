"""What is known of a table from a look at its rows, before they are played."""

import math
from collections import defaultdict

import numpy as np

from hedgerow.tables.clock import Clock
from hedgerow.tables.rows import Array, Rows, Table, by_stream, grown
from hedgerow.tables.times import ORDERS

HEAD_ROWS, HEAD_CELLS = 100_000, 1_000_000


class Survey:
    def __init__(self, table: Table) -> None:
        self.table, self.columns = table, table.columns
        self.clocks = {at: Clock() for at in table.columns.clocks}
        self.last_lines, self.counts = np.zeros(0, int), np.zeros(0, int)
        """These two are by stream."""
        self.actions: dict[int, dict[int, None]] = defaultdict(dict)
        """In a long table or a log, the actions of each stream."""
        self.head: list[Rows] = []
        """The first parts, among which groups of rows are looked for."""
        wide_forecasts = self.columns.feedback == "forecasts" and self.columns.naming is None
        self.ranges = {index: np.zeros((0, 2)) for index in range(len(self.columns.numbers) * wide_forecasts)}
        """By stream, the least and the greatest value of each forecaster that has not yet varied in any."""

    def see(self, rows: Rows) -> None:
        if not len(rows):
            return
        columns, streams = self.columns, len(self.table.streams.names)
        self.last_lines, self.counts = grown(self.last_lines, streams, -1), grown(self.counts, streams, 0)
        self.last_lines[rows.streams] = rows.lines
        np.add.at(self.counts, rows.streams, 1)
        wanted = min(HEAD_ROWS, HEAD_CELLS // len(columns.numbers)) if columns.clocks or columns.groups else 1
        if sum(map(len, self.head)) < wanted:
            self.head.append(rows)
        if self.clocks:
            order, firsts = by_stream(rows.streams)
            for at, clock in self.clocks.items():
                clock.see(rows, rows.times[at], order, firsts)
        if columns.naming is not None:
            for stream, action in dict.fromkeys(zip(rows.streams.tolist(), rows.named.tolist(), strict=True)):
                self.actions[stream][action] = None
        for index, ranges in list(self.ranges.items()):
            ranges = self.ranges[index] = grown(ranges, streams, math.nan)
            np.fmin.at(ranges[:, 0], rows.streams, rows.values[:, index])
            np.fmax.at(ranges[:, 1], rows.streams, rows.values[:, index])
            if (ranges[:, 0] < ranges[:, 1]).any():
                del self.ranges[index]

    @property
    def way(self) -> int:
        """The reading of dates like 01/02/2024: the one that fits them all, or else keeps them in order."""
        unread = sum((clock.unread for clock in self.clocks.values()), np.zeros(len(ORDERS)))
        falls = sum((clock.falls > 0 for clock in self.clocks.values()), np.zeros(len(ORDERS)))
        return min(range(len(ORDERS)), key=lambda way: (unread[way], falls[way]))

    @property
    def clock(self) -> int | None:
        """The column in whose order the rows are played. Of several of the best sort, any that is in order."""
        columns = self.columns
        for told in (at for at in (columns.issued, columns.time) if at is not None):
            return told
        alike = [at for at in columns.clocks if at in columns.dated] or [
            at for at in columns.clocks if at not in columns.cycles
        ]
        return min(alike or columns.cycles[:1], key=lambda at: self.clocks[at].falls[self.way] > 0, default=None)

    @property
    def cycles(self) -> list[int]:
        """The columns that divide the clock's times further, as months do years."""
        return [at for at in self.columns.cycles if at != self.clock]

    def falling(self, at: int) -> float:
        """The share of a clock's moves that are back."""
        clock = self.clocks[at]
        return float(clock.falls[self.way] / max(clock.falls[self.way] + clock.rises[self.way], 1))

    def times(self, rows: Rows, at: int) -> Array:
        return rows.times[at][:, self.way]
