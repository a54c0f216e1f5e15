"""The answers to a table as columns, with a row for each of its own, in its own order."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hedgerow.backtest.player import Played, Player
from hedgerow.engine.kernel.rounds import FIGURES
from hedgerow.tables.blocks import Block
from hedgerow.tables.rows import Array, Codes, Table


class Coded(NamedTuple):
    """A column of text that repeats. The code −1 is an empty cell."""

    names: list[str]
    codes: Array


class Sheet:
    """Results come in the order of play, and wait here until all the rows before them have theirs."""

    def __init__(self, table: Table, player: Player, rows: int = 0) -> None:
        """Room is made for so many rows at once."""
        self._table, self._player, columns = table, player, table.columns
        wide = columns.actions or tuple(map(str, range(len(columns.numbers))))
        actions = wide if columns.naming is None else table.actions.names
        figures = [name for name in FIGURES if name != "forecast" or columns.feedback in ("forecasts", "relatives")]
        names = ["round", *(f"decision.{name}" for name in actions), *figures]
        names += [f"issued.{name}" for name in actions] * table.reading.late
        self._places = {name: place for place, name in enumerate(names)}
        self._cells, self._first = np.full((len(names), rows), math.nan), 0
        self._texts = {"choice": Codes(), "rejected": Codes()}
        self._codes, self._done = np.full((len(self._texts), rows), -1), np.zeros(rows, bool)
        self._sources: dict[int, Array] = {}

    def add(self, block: Block, played: Played) -> None:
        results = played.results()
        lines, messages, opens = self._rows_of(block)
        answered, last = lines[~opens], messages[~opens]
        if self._table.reading.late:
            issued = [f"issued.{name}" for name in results.actions]
            self._write(lines[opens], issued, results.decisions[messages[opens]])
        names = ["round", *(f"decision.{name}" for name in results.actions), *FIGURES]
        in_order = len(last) == len(results.numbers) and not opens.any()
        self._write(answered, names, results.numbers if in_order else results.numbers[last])
        if results.choices:
            drawn = [results.choices[message] is not None for message in last]
            self._say("choice", answered[drawn], [str(results.choices[message]) for message in last[drawn]])
        if played.rejections:
            rejected = np.isin(messages, list(played.rejections))
            for now in (rejected & opens, rejected & ~opens):
                self._reject(lines[now], [played.rejections[message].detail for message in messages[now]])
        bad = np.array([row.source["line"] for row in block.bad_rows], int)
        self._reject(bad, [row.detail for row in block.bad_rows])
        self._finish(np.concatenate([answered, bad]))

    def has(self, lines: Array) -> bool:
        at = self._at(lines)
        return bool(self._done[at].all())

    def take(self, lines: Array | slice, streams: Array) -> Iterator[tuple[str, Array | Coded]]:
        """The columns for these rows. No earlier row can be taken afterwards."""
        at = lines if isinstance(lines, slice) else self._at(lines)
        present = np.flatnonzero(np.bincount(streams + 1)[1:])
        renumbered = np.full(len(self._table.streams.names) + 1, -1)
        renumbered[present] = np.arange(len(present))
        streams = renumbered[streams]
        names = [self._table.streams.names[code].decode() for code in present.tolist()]
        specs = Codes()
        learners = specs.of([self._player.engine.store.learners.live_for(name).spec for name in names])
        yield "stream", Coded(names, streams)
        yield "learner", Coded(specs.names, np.append(learners, -1)[streams])
        yield from ((name, self._cells[place, at]) for name, place in self._places.items())
        yield from (
            (name, Coded(texts.names, codes[at]))
            for (name, texts), codes in zip(self._texts.items(), self._codes, strict=True)
        )
        if not isinstance(at, slice) and len(at):
            gone = int(at.max()) + 1
            self._cells, self._codes, self._done = self._cells[:, gone:], self._codes[:, gone:], self._done[gone:]
            self._first += gone

    def _rows_of(self, block: Block) -> tuple[Array, Array, Array]:
        """For each row that a message speaks for: its line, the message, and whether that opens a ticket."""
        lines = np.asarray(block.lines, int)
        messages = np.arange(len(lines))
        opens = np.array(block.opens, bool) if len(block.opens) else np.zeros(len(lines), bool)
        if block.rounds:
            self._sources |= block.rounds.sources
            for line in block.rounds.idle.tolist():
                self._finish(self._sources.pop(line, np.array([line])))
        if self._sources and len(lines):  # Each row of a long table gets its round's answer.
            rows = [
                self._sources[line] if opening else self._sources.pop(line)
                for line, opening in zip(lines.tolist(), opens, strict=True)
            ]
            lines, messages = np.concatenate(rows), np.repeat(messages, list(map(len, rows)))
        return lines, messages, opens[messages]

    def _reject(self, lines: Array, details: list[str]) -> None:
        """Of a ticket's two rejections, the first names the cause."""
        at = self._at(lines)
        first = np.flatnonzero(self._codes[-1, at] < 0)
        self._say("rejected", lines[first], [details[row] for row in first])

    def _write(self, lines: Array, names: list[str], values: Array) -> None:
        at: Any = self._at(lines)
        if len(at) and (np.diff(at) == 1).all():
            at = slice(at[0], at[-1] + 1)
        for name, column in zip(names, values.T, strict=True):
            if name in self._places:
                self._cells[self._places[name], at] = column

    def _say(self, column: str, lines: Array, texts: list[str]) -> None:
        at = self._at(lines)
        self._codes[list(self._texts).index(column), at] = self._texts[column].of(texts)

    def _finish(self, lines: Array) -> None:
        at = self._at(lines)
        self._done[at] = True

    def _at(self, lines: Array) -> Array:
        at = lines - self._first
        if (lacking := at.max(initial=-1) + 1 - len(self._done)) > 0:
            more = (0, max(lacking, len(self._done) // 2))
            self._cells = np.pad(self._cells, [(0, 0), more], constant_values=math.nan)
            self._codes, self._done = np.pad(self._codes, [(0, 0), more], constant_values=-1), np.pad(self._done, more)
        return at


def label_name(name: str, taken: set[str]) -> str:
    """A label that is called as one of the answer's fields makes way for it."""
    return f"input.{name}" if name.lower() in taken else name
