"""One stream's history under one learner, thinned as it comes so that memory stays bounded."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from hedgerow.backtest.player import RESET, Results
from hedgerow.tables.blocks import Block
from hedgerow.tables.rows import Array

POINTS, WEIGHTS = 1500, 300_000
THINNING = 3
"""Odd, so that a decision which flips every round still flips in the curve."""
RECENT = 200


class Point(NamedTuple):
    round: float
    time: float
    total_loss: float
    """NaN from the first answer that covers several rounds, since it gives only the last one's loss."""
    regret: float
    bound: float
    instability: float
    decision: dict[str, float]


class Forecast(NamedTuple):
    round: float
    time: float
    forecast: float
    outcome: float


class Curve:
    def __init__(self) -> None:
        self._points: list[Point] = []
        self._last: Point | None = None
        self._seen, self._stride = 0, 1
        self.forecasts: deque[Forecast] = deque(maxlen=RECENT)

    @property
    def points(self) -> list[Point]:
        """Evenly spaced, and then the last."""
        return [*self._points, self._last] if self._last and self._points[-1] is not self._last else self._points

    def extend(self, results: Results, block: Block, indexes: Array) -> None:
        """`results` are for the block's messages at `indexes`. Only those since a reset count, as in the ranking."""
        played = ~np.isnan(results.figure("loss"))
        if (resets := np.flatnonzero(results.rounds == RESET)).size:
            Curve.__init__(self)
            played[: resets[-1]] = False
        if not played.any():
            return
        results, indexes = results._replace(numbers=results.numbers[played]), indexes[played]
        rounds, unknown = results.rounds - 1, np.full(len(indexes), math.nan)
        times, outcomes = (
            np.asarray(each)[indexes] if len(each) else unknown for each in (block.times, block.outcomes)
        )
        before, total = (self._last.round, self._last.total_loss) if self._last else (0, 0)
        totals = total + np.cumsum(np.where(np.diff(rounds, prepend=before) == 1, results.figure("loss"), math.nan))
        figures = np.column_stack([rounds, times, totals, *map(results.figure, ("regret", "bound", "instability"))])

        def point(at: int) -> Point:
            weights = zip(results.actions, results.decisions[at].tolist(), strict=True)
            return Point._make([*figures[at].tolist(), {name: x for name, x in weights if not math.isnan(x)}])

        most = min(POINTS, WEIGHTS // len(results.actions) + 2)
        while (self._seen + len(rounds)) / self._stride > most:
            self._points, self._stride = self._points[::THINNING], self._stride * THINNING
        kept = range(-self._seen % self._stride, len(rounds), self._stride)
        self._points += map(point, kept)
        self._last = self._points[-1] if len(rounds) - 1 in kept else point(len(rounds) - 1)
        self._seen += len(rounds)
        recent = np.column_stack([rounds, times, results.figure("forecast"), outcomes])[-RECENT:]
        self.forecasts.extend(map(Forecast._make, recent.tolist()))
