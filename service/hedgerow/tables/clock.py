"""How the times of one column run within each stream."""

import math

import numpy as np

from hedgerow.tables.rows import Array, Rows, grown
from hedgerow.tables.times import ORDERS


class Clock:
    """Each figure is kept for each way of reading the dates."""

    def __init__(self) -> None:
        self.unread, self.rises, self.falls = np.zeros((3, len(ORDERS)), int)
        self.first_fall = np.zeros(len(ORDERS), int)
        """Its line."""
        self.two_ways = False
        self._last = np.zeros((0, len(ORDERS)))

    def see(self, rows: Rows, times: Array, order: Array, firsts: Array) -> None:
        """`order` and `firsts` are those of `by_stream`."""
        times, streams, lasts = times[order], rows.streams[order], np.roll(firsts, -1)
        self._last = grown(self._last, streams[-1] + 1, math.nan)
        before = np.roll(times, 1, axis=0)
        before[firsts], self._last[streams[lasts]] = self._last[streams[firsts]], times[lasts]
        self.two_ways |= bool((np.abs(times[:, 0] - times[:, 1]) > 0).any())
        for way, (now, then) in enumerate(zip(times.T, before.T, strict=True)):
            if (falls := now < then).any() and not self.falls[way]:
                self.first_fall[way] = rows.lines[order][falls].min()
            self.falls[way] += np.count_nonzero(falls)
            self.rises[way] += np.count_nonzero(now > then)
            self.unread[way] += np.count_nonzero(np.isnan(now))
