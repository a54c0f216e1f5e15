"""Looks over a table's rows before they are played, and refuses one that is not a row a round."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hedgerow.errors import UsageError
from hedgerow.tables.labels import CYCLES, ISSUES, named
from hedgerow.tables.rows import Array, Codes, Rows, Table, by_stream, grown, joined
from hedgerow.tables.times import ORDERS

HEAD_ROWS, HEAD_CELLS = 100_000, 1_000_000
"""Groups of rows are looked for among so many."""
CONVINCING_ROWS = 3


class Clock:
    """How the times of one column run within each stream, under each reading."""

    def __init__(self) -> None:
        self.unread, self.back = np.zeros(len(ORDERS), int), np.zeros(len(ORDERS), int)
        """How many cells are no time, and one more than the first line whose time goes back, or 0."""
        self.two_ways = False
        self._last = np.zeros((0, len(ORDERS)))

    def see(self, rows: Rows, times: Array, order: Array, firsts: Array) -> None:
        times, streams = times[order], rows.streams[order]
        self._last = grown(self._last, streams[-1] + 1, math.nan)
        before = np.roll(times, 1, axis=0)
        before[firsts] = self._last[streams[firsts]]
        self._last[streams[np.roll(firsts, -1)]] = times[np.roll(firsts, -1)]
        self.unread += np.isnan(times).sum(axis=0)
        self.two_ways |= bool((np.abs(times[:, 0] - times[:, 1]) > 0).any())
        for way, back in enumerate((times < before).T):
            if back.any() and not self.back[way]:
                self.back[way] = rows.lines[order][back].min() + 1


class Survey:
    def __init__(self, table: Table) -> None:
        self.table, self.columns = table, table.columns
        self.clocks = {at: Clock() for at in table.columns.clocks}
        self.last_lines = np.zeros(0, int)
        self.actions: dict[int, dict[int, None]] = defaultdict(dict)
        """In a long table or a log, the actions of each stream."""
        self._counts = np.zeros(0, int)
        self._head: list[Rows] = []
        self._head_rows = min(HEAD_ROWS, HEAD_CELLS // len(table.columns.numbers))
        forecasters = (
            table.columns.numbers if self.columns.feedback == "forecasts" and self.columns.naming is None else []
        )
        self._ranges = {index: np.zeros((0, 2)) for index in range(len(forecasters))}
        """By stream, the least and the greatest value of each forecaster that has not yet varied in any."""

    def see(self, rows: Rows) -> None:
        if not len(rows):
            return
        columns, streams = self.columns, len(self.table.streams.names)
        self.last_lines, self._counts = grown(self.last_lines, streams, -1), grown(self._counts, streams, 0)
        self.last_lines[rows.streams] = rows.lines
        np.add.at(self._counts, rows.streams, 1)
        if (columns.clocks or columns.groups) and sum(map(len, self._head)) < self._head_rows:
            self._head.append(rows)
        order, firsts = by_stream(rows.streams) if self.clocks else (rows.lines, rows.lines)
        for at, clock in self.clocks.items():
            clock.see(rows, rows.times[at], order, firsts)
        if columns.naming is not None:
            for stream, action in dict.fromkeys(zip(rows.streams.tolist(), rows.named.tolist(), strict=True)):
                self.actions[stream][action] = None
        for index, ranges in list(self._ranges.items()):
            ranges = self._ranges[index] = grown(ranges, streams, math.nan)
            np.fmin.at(ranges[:, 0], rows.streams, rows.values[:, index])
            np.fmax.at(ranges[:, 1], rows.streams, rows.values[:, index])
            if (ranges[:, 0] < ranges[:, 1]).any():
                del self._ranges[index]

    @property
    def clock(self) -> int | None:
        """The column in whose order the rows are played."""
        told = (at for at in (self.columns.issued, self.columns.time) if at is not None)
        if (at := next(told, None)) is not None or not self.clocks:
            return at
        first = self.columns.clocks[0]
        alike = (at for at in self.clocks if self._rank(at) == self._rank(first))
        return min(alike, key=lambda at: self.clocks[at].back[self.way] > 0)

    @property
    def way(self) -> int:
        """The reading of dates like 01/02/2024: the one that fits them all, or else keeps them in order."""
        unread = sum((clock.unread for clock in self.clocks.values()), np.zeros(len(ORDERS)))
        back = sum((clock.back > 0 for clock in self.clocks.values()), np.zeros(len(ORDERS)))
        return min(range(len(ORDERS)), key=lambda way: (unread[way], back[way]))

    @property
    def in_order(self) -> bool:
        return self.clock is None or not self.clocks[self.clock].back[self.way]

    def check(self) -> None:
        """Raises `UsageError`, with the cause and the flags that settle it."""
        head = joined(self._head) if self._head else None
        for problem in self._problems(head):
            raise UsageError(problem)

    def _problems(self, head: Rows | None) -> Iterator[str]:
        if head:
            yield from self._two_times(head)
            if self.columns.naming is None:
                yield from self._lone_action(head)
            if self.columns.naming is None or self.columns.feedback == "bandit":
                yield from self._going_back(head)
            if self.columns.naming is None:
                yield from self._repeats(head)
        yield from self._constants()

    def _two_times(self, head: Rows) -> Iterator[str]:
        columns = self.columns
        times = [at for at in columns.clocks if at in columns.dated or named(columns.names[at], ISSUES)]
        times += [at for at in columns.clocks if at not in times and not set(times) <= columns.dated][:1]
        if columns.feedback != "forecasts" or self.table.reading.late or len(times) < 2:
            return
        middles = {at: np.nanmean(np.nan_to_num(head.times[at][:, self.way])) for at in times}
        issued, time = min(middles, key=middles.__getitem__), max(middles, key=middles.__getitem__)
        if issued != time:
            by = "".join(f" --by {columns.word(at)}" for at in columns.groups if _recurs(head.labels[at]))
            yield (
                f"forecasts have two time columns, {columns.title(issued)} and {columns.title(time)}, so outcomes may "
                f"not have been known in time: pass --issued {columns.word(issued)} --time {columns.word(time)}{by}, "
                f"or else --label {columns.word(issued)}"
            )

    def _lone_action(self, head: Rows) -> Iterator[str]:
        columns = self.columns
        names = [at for at in columns.groups if _recurs(head.labels[at], at_least=2)]
        if len(columns.numbers) == 1 and names:
            (value,), name = columns.numbers, names[-1]
            yield (
                f"column {columns.title(value)} is the only action, and {columns.title(name)} holds names: pass "
                f"--long {columns.word(name)}:{columns.word(value)} if they are the actions, "
                f"or else --label {columns.word(name)}"
            )

    def _going_back(self, head: Rows) -> Iterator[str]:
        if self.in_order or (at := self.clock) is None:
            return
        columns, line = self.columns, self.clocks[at].back[self.way] - 1
        before = head[head.lines <= line]
        before = before[before.streams == before.streams[-1]] if before.lines[-1] == line else before
        # What stayed the same until the time went back may tell one series from the next.
        steady = [
            each for each, cells in self._candidates(before) if len(set(cells[:-1].tolist())) == 1 < len(cells) - 1
        ]
        changed = [
            each for each, cells in self._candidates(before) if cells[-1] != cells[0] or before.lines[-1] != line
        ]
        by = " ".join(f"--by {columns.word(each)}" for each in steady if each in changed)
        if by or not named(columns.names[at], CYCLES):
            yield (
                f"the times in column {columns.title(at)} go back at row {line}: pass "
                f"{f'{by} if each value has its own series, ' if by else ''}--time {columns.word(at)} to learn the "
                f"rows in order of time, or --label {columns.word(at)} to learn them as they stand"
            )

    def _repeats(self, head: Rows) -> Iterator[str]:
        """Each time comes once for each of the same few values of another column."""
        if (at := self.clock) is None:
            return
        order, firsts = by_stream(head.streams)
        head, columns = head[order], self.columns
        times = head.times[at][:, self.way]
        periods = np.cumsum(firsts | (times != np.roll(times, 1)))
        size = len(head) / periods[-1]
        if size < 1.5:
            return
        found, together = [], []
        for each, cells in self._candidates(head):
            codes = Codes().of(cells.tolist())
            kinds = len(np.unique(head.streams * len(head) + codes)) / firsts.sum()
            if 1 < kinds <= min(2 * size, len(head) / firsts.sum() / 1.5):
                together.append((each, codes))
                found += [each] * _unique(periods, [codes])
        # Several columns may group the rows between them, as a series and a horizon do.
        if not found and 1 < len(together) < 4 and _unique(periods, [codes for _, codes in together]):
            found = [each for each, _ in together]
        numbers = [each for each in found if each in columns.numbers]
        if len(numbers) == len(found) > 1 or periods[-1] < CONVINCING_ROWS * firsts.sum():
            found = [each for each in found if each not in numbers]
        if found:
            by, label = (" ".join(f"--{flag} {columns.word(each)}" for each in found) for flag in ("by", "label"))
            action = f" --action {columns.word(found[0])} if it is one, or" if found[0] in numbers else ""
            yield (
                f"the times in column {columns.title(at)} repeat for each value of {columns.title(found[0])}: pass "
                f"{by} for a stream each, or{action} {label} to learn all the rows as one"
            )

    def _constants(self) -> Iterator[str]:
        columns = self.columns
        constants = [columns.numbers[index] for index, ranges in self._ranges.items() if not np.isnan(ranges).all()]
        if self._counts.max(initial=0) >= CONVINCING_ROWS and len(self._ranges) < len(columns.numbers):
            for at in (at for at in constants if at not in columns.chosen):
                yield (
                    f"column {columns.title(at)} never changes, unlike the forecasts beside it: pass "
                    f"--label {columns.word(at)} to leave it out, or --action {columns.word(at)} if it is a forecast"
                )

    def _candidates(self, rows: Rows) -> Iterator[tuple[int, Array]]:
        """The columns that could group the rows: labels, and whole numbers that are taken for an action."""
        yield from ((at, rows.labels[at]) for at in self.columns.groups)
        for index in np.flatnonzero((rows.values == np.floor(rows.values)).all(axis=0)):
            if self.columns.numbers[index] not in self.columns.chosen:
                yield self.columns.numbers[index], rows.values[:, index]

    def _rank(self, at: int) -> tuple[bool, bool]:
        return at in self.columns.dated, named(self.columns.names[at], CYCLES)


def _recurs(cells: Array, at_least: int = 1) -> bool:
    return at_least <= len(set(cells.tolist())) <= len(cells) / 1.5


def _unique(periods: Array, columns: list[Array]) -> bool:
    """Whether no two rows of a period are alike in these columns."""
    return len(np.unique(np.column_stack([periods, *columns]), axis=0)) == len(periods)
