"""Workloads in which each round is a ticket that is settled some turns after it was opened."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np
import orjson

from tests.benchmarks.workload import Lap, Workload, losses

RESULTS = {"positional": "losses", "forecasts": "outcome", "bandit": "loss"}


@dataclass
class Late(Workload):
    """`messages` counts tickets. Each stream starts with an ordinary round, which gives it its actions."""

    delay: int = 0
    _waiting: deque = field(default_factory=deque, init=False)
    _turn: int = field(default=0, init=False)

    def _generate(self, number):
        table = losses(round(self.messages / self.streams), self.streams, 1, self.actions, seed=number)
        turns = [] if number else [(self._turn_of(table[0]), self._expect(table[0]))]
        for rows in table:
            self._turn += 1
            whole, result, issued = self._turn_of(rows), RESULTS[self.form], self._reference.weights
            results = [{"ticket": self._turn, result: message.pop(result)} for message in whole]
            turns.append(([message | {"ticket": self._turn} for message in whole], self._reference.standing()))
            self._waiting.append((results, rows, issued))
            if len(self._waiting) > self.delay:
                results, rows, issued = self._waiting.popleft()
                turns.append((results, self._expect(rows, issued)))
        names = [f"{self.prefix}-{each}" for each in range(self.streams)] * len(turns)
        values = [orjson.dumps(message) for messages, _ in turns for message in messages]
        return Lap(list(zip(names, values, strict=True)), names, np.vstack([expected for _, expected in turns]))

    def _turn_of(self, rows):
        return [self._write(row.tolist(), self._turn * self.streams + index) for index, row in enumerate(rows)]
