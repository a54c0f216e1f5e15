"""Seeded messages and their right answers, in laps that every contender gets alike."""

import itertools
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import orjson

from tests.benchmarks.reference import FIELDS, Reference

BAD = b'{"losses": [0.5, "timed out"]}'


def losses(*shape, seed=0):
    """Noise in [0, 1] to six decimals, on means that differ a little, so that there is something to learn."""
    return (0.95 * np.random.default_rng(seed).random(shape) + np.linspace(0, 0.05, shape[-1])).round(6)


class Lap(NamedTuple):
    messages: list[tuple[str, bytes]]
    streams: list[str]
    """Of the good messages."""
    expected: np.ndarray


@dataclass
class Workload:
    messages: int
    """A lap, rounded to a whole number a stream. Streams take turns."""
    actions: int = 10
    streams: int = 100
    form: str = "positional"
    """Or named, absent, numbered, forecasts, bandit, rounds or bad."""
    prefix: str = "stream"
    _laps: list[Lap] = field(default_factory=list, init=False)

    @property
    def rounds(self):
        """A message."""
        return 100 if self.form == "rounds" else 1

    def lap(self, number):
        while len(self._laps) <= number:
            self._laps.append(self._generate(len(self._laps)))
        return self._laps[number]

    @cached_property
    def _reference(self):
        return Reference(self.streams, self.actions)

    @cached_property
    def _names(self):
        return [f"action-{number:05}" for number in range(self.actions)]

    def _generate(self, number):
        turns = max(1, round(self.messages / self.streams))
        table = losses(turns, self.streams, self.rounds, self.actions, seed=number)
        if self.form == "absent":
            table[..., 2:][np.random.default_rng(number).random(table[..., 2:].shape) < 0.125] = np.nan
        expected = np.vstack([self._expect(turn) for turn in table])
        streams = [f"{self.prefix}-{each}" for each in range(self.streams)] * turns
        messages = []
        for index, rows in enumerate(table.reshape(-1, self.rounds, self.actions)):
            if self.form == "bad" and index % 100 == 0:
                messages.append((streams[index], BAD))
            message = self._write(rows.tolist(), number * len(streams) + index)
            messages.append((streams[index], orjson.dumps(message)))
        return Lap(messages, streams, expected)

    def _expect(self, turn, issued=None):
        if self.form == "forecasts":
            return self._reference.combine(turn[:, 0], turn[:, 0, :2].mean(1, keepdims=True), issued)
        return [self._reference.play(turn[:, each], issued) for each in range(self.rounds)][-1]

    def _write(self, rows, serial):
        row = rows[0]
        match self.form:
            case "named":
                return {"losses": dict(zip(self._names, row, strict=True))}
            case "numbered":
                return {"losses": row, "id": f"order-{serial}", "seq": serial}
            case "forecasts":
                return {"forecasts": dict(zip(self._names, row, strict=True)), "outcome": (row[0] + row[1]) / 2}
            case "bandit":
                chosen = serial // self.streams % self.actions
                opening = {"actions": self._names} if serial < self.streams else {}
                return opening | {"action": self._names[chosen], "loss": row[chosen], "probability": 1 / self.actions}
            case "rounds":
                return {"rounds": rows}
        return {"losses": row}


@dataclass
class Joining:
    """Each lap is a new stream, whose messages give losses for the first action and for the next in turn."""

    messages: int
    known: int
    """How many actions the stream lists at first. With none, each message brings a new one."""

    def lap(self, number):
        stream, names = f"joining-{number}", [f"action-{each:05}" for each in range(self.known or self.messages + 1)]
        others = itertools.cycle(names[1:])
        values = [
            {"losses": {names[0]: first, next(others): other}} for first, other in losses(self.messages, 2).tolist()
        ]
        values[0]["actions"] = names[: self.known or 2]
        outlines = np.zeros((self.messages, len(FIELDS) + 1))
        outlines[:, 0], outlines[:, -1] = np.arange(self.messages) + 2, 1
        return Lap([(stream, orjson.dumps(value)) for value in values], [stream] * self.messages, outlines)
