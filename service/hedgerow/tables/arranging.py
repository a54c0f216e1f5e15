"""From a table's rows to its rounds, in the order in which they are played."""

import math
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import Any, Self

import numpy as np

from hedgerow.engine.messages import Rejection
from hedgerow.errors import UsageError
from hedgerow.tables.cells import quoted
from hedgerow.tables.checks import check
from hedgerow.tables.reading import Note
from hedgerow.tables.rows import Array, Rows, Table, by_stream, joined
from hedgerow.tables.survey import Survey
from hedgerow.tables.times import ORDERS

SPOOL_BYTES = 2**18
PART_CELLS = 100_000


@dataclass
class Rounds:
    actions: tuple[str, ...]
    """Empty if they go by position."""
    lines: Array
    streams: Array
    values: Array
    outcomes: Array
    times: Array
    issued: Array
    """These two are NaN where the table has none."""
    last: Array
    """Whether each is known to be its stream's last."""
    named: Array
    sources: dict[int, Array] = field(default_factory=dict)
    """In a long table, all the lines of a round, by its own."""
    idle: Array = field(default_factory=lambda: np.zeros(0, int))
    """The lines that make no round: each stream's first prices."""
    bad_rows: list[Rejection] = field(default_factory=list)
    progress: float | None = None

    def __getitem__(self, index: Any) -> Self:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray) and name != "idle"}
        return replace(self, **{name: value[index] for name, value in arrays.items()})


class Spool:
    """Keeps the parts on disk, so that they can be read again, by several readers at once."""

    def __init__(self, parts: Iterable[Rows]) -> None:
        self._file = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        self._starts = [0]
        for part in parts:
            pickle.dump(part, self._file, pickle.HIGHEST_PROTOCOL)
            self._starts.append(self._file.tell())

    def __iter__(self) -> Iterator[Rows]:
        for done, start in enumerate(self._starts[:-1], 1):
            self._file.seek(start)
            yield replace(pickle.load(self._file), progress=done / (len(self._starts) - 1))

    def __del__(self) -> None:
        self._file.close()


def arranged(table: Table, note: Note) -> tuple[Survey, Iterator[Rounds]]:
    """Raises `UsageError` before the first round; or for a pipe that need not be read whole, at the part at fault."""
    columns, survey = table.columns, Survey(table)
    if table.endless and columns.time is None and columns.naming is None:
        return survey, _rounds(survey, _surveyed(survey, table.parts))
    parts = table.parts = table.parts if isinstance(table.parts, list) else Spool(table.parts)
    long = columns.naming is not None and columns.feedback != "bandit"
    for part in parts:
        survey.see(part)
    if long and survey.clock is None:
        raise UsageError("--long needs a column of times, which says what rows make a round: name it with --time")
    if (columns.time is not None or long) and _out_of_order(survey):
        parts, survey = _sorted(survey, joined(list(parts))), Survey(table)
        for part in parts:
            survey.see(part)
    check(survey)
    if survey.clock is not None and survey.clocks[survey.clock].two_ways:
        note(f"read dates like 01/02/2024 with the {ORDERS[survey.way]}")
    if long or columns.issued is not None:
        for _ in _rounds(survey, parts):  # Only for what it refuses.
            pass
    return survey, _rounds(survey, parts)


def _surveyed(survey: Survey, parts: Iterable[Rows]) -> Iterator[Rows]:
    for part in parts:
        survey.see(part)
        check(survey)
        survey.last_lines[:] = -1
        yield part


def _out_of_order(survey: Survey) -> bool:
    """Cycles go back now and then, as months do each year."""
    assert survey.clock is not None
    return survey.falling(survey.clock) > 0 or any(survey.falling(at) > 0.3 for at in survey.cycles)


def _sorted(survey: Survey, rows: Rows) -> list[Rows]:
    """Rows of the same time keep their order, or reverse it if the table is newest first."""
    assert survey.clock is not None
    places = np.arange(len(rows)) * (-1 if survey.falling(survey.clock) == 1 else 1)
    ties = [places, *(survey.times(rows, at) for at in reversed(survey.cycles))]
    orders, unread = (
        [np.lexsort([*ties, way]) for way in rows.times[survey.clock].T],
        survey.clocks[survey.clock].unread,
    )
    if unread[0] == unread[1] and (orders[0] != orders[1]).any():
        title = survey.columns.title(survey.clock)
        raise UsageError(f"the dates in column {title} could be day first or month first: write them like 2024-01-31")
    order, size = orders[survey.way], 1 + PART_CELLS // rows.values.shape[1]
    parts = [rows[order[start : start + size]] for start in range(0, len(rows), size)]
    for done, part in enumerate(parts, 1):
        part.progress = done / len(parts)
    parts[0].bad_rows = rows.bad_rows
    return parts


def _rounds(survey: Survey, parts: Iterable[Rows]) -> Iterator[Rounds]:
    columns = survey.columns
    rounds = (_as_they_are(survey, part) for part in parts)
    if columns.naming is not None and columns.feedback != "bandit":
        rounds = (each for part in _whole_periods(survey, parts) for each in _widened(survey, part))
    return _relatives(rounds) if columns.feedback == "relatives" else rounds


def _as_they_are(survey: Survey, rows: Rows) -> Rounds:
    columns, never = survey.columns, np.full(len(rows), math.nan)
    time = survey.clock if columns.time is None else columns.time
    times, issued = (never if at is None else survey.times(rows, at) for at in (time, columns.issued))
    if columns.issued is not None and time is not None and (early := rows.lines[times < issued]).size:
        raise UsageError(
            f"row {early[0]} has its {columns.title(time)} before its {columns.title(columns.issued)}, so its result "
            "was known before its decision: swap --time and --issued, or leave such rows out"
        )
    last = survey.last_lines[rows.streams] == rows.lines
    rounds = Rounds(
        columns.actions, rows.lines, rows.streams, rows.values, rows.outcomes, times, issued, last, rows.named
    )
    rounds.bad_rows, rounds.progress = rows.bad_rows, rows.progress
    return rounds


def _whole_periods(survey: Survey, parts: Iterable[Rows]) -> Iterator[Rows]:
    """Holds back the rows of each stream's latest time, of which the next part may have more."""
    assert survey.clock is not None
    held: list[Rows] = []
    for part in parts:
        rows = joined([*held, part])
        times, latest = survey.times(rows, survey.clock), np.full(len(survey.last_lines), math.nan)
        latest[rows.streams] = times
        latest[rows.streams[survey.last_lines[rows.streams] == rows.lines]] = math.nan
        waiting = times == latest[rows.streams]
        held, whole = [rows[waiting]], rows[~waiting]
        whole.bad_rows = part.bad_rows
        yield whole


def _widened(survey: Survey, rows: Rows) -> Iterator[Rounds]:
    """Rows of one stream and time become a round. Streams with the same actions go together."""
    table, long = survey.table, _as_they_are(survey, rows)
    alike = defaultdict(list)
    for stream in np.unique(rows.streams).tolist():
        alike[tuple(sorted(survey.actions[stream]))].append(stream)
    kinds = np.zeros(len(survey.last_lines), int)
    for kind, streams in enumerate(alike.values()):
        kinds[streams] = kind
    cycles = (survey.times(rows, at) for at in survey.cycles)
    keys = np.nan_to_num(np.column_stack([kinds[long.streams], long.streams, long.issued, long.times, *cycles]))
    order = np.lexsort(keys.T[::-1])
    ends = np.searchsorted(kinds[long.streams[order]], np.arange(len(alike)), "right")
    yield _as_they_are(survey, replace(rows[:0], bad_rows=rows.bad_rows))
    for actions, at in zip(alike, np.split(order, ends), strict=False):
        starts = np.concatenate([[True], (keys[at[1:]] != keys[at[:-1]]).any(axis=1)])
        rounds, places, first = np.cumsum(starts) - 1, np.searchsorted(actions, rows.named[at]), at[starts]
        values, outcomes = np.full((len(first), len(actions)), math.nan), np.full(len(first), math.nan)
        values[rounds, places] = rows.values[at, 0]
        np.fmax.at(outcomes, rounds, rows.outcomes[at])
        _check_long(survey, rows[at], rounds * len(actions) + places, rows.outcomes[at] < outcomes[rounds])
        streams, lines = long.streams[first], long.lines[first]
        last = np.isin(streams, long.streams[long.last]) & (np.diff(streams, append=-1) != 0)
        names = tuple(table.actions.names[action] for action in actions)
        sources = dict(zip(lines.tolist(), np.split(long.lines[at], np.flatnonzero(starts)[1:]), strict=True))
        times, issued = long.times[first], long.issued[first]
        yield Rounds(
            names,
            lines,
            streams,
            values,
            outcomes,
            times,
            issued,
            last,
            long.named[first],
            sources,
            progress=rows.progress,
        )


def _check_long(survey: Survey, rows: Rows, cells: Array, other_outcome: Array) -> None:
    columns, order = survey.columns, np.argsort(cells, kind="stable")
    if (twice := np.flatnonzero(np.diff(cells[order]) == 0)).size:
        pair = rows[order[twice[0] : twice[0] + 2]]
        by = [
            f"--by {columns.word(at)}"
            for at, labels in pair.labels.items()
            if at in columns.groups and labels[0] != labels[1]
        ]
        raise UsageError(
            f"rows {pair.lines[0]} and {pair.lines[1]} both give {quoted(survey.table.actions.names[pair.named[0]])} "
            f"for one stream and time: pass {' or '.join(by) or '--by with a column that tells them apart'}"
        )
    if other_outcome.any():
        raise UsageError(
            f"row {rows.lines[other_outcome][0]} has another outcome than the other rows of its stream and time: "
            "pass --by with a column that tells them apart"
        )


def _relatives(all_rounds: Iterable[Rounds]) -> Iterator[Rounds]:
    """Each price over the one before it. An empty cell keeps the last price, as a holder would over a holiday."""
    kept: dict[int, Array] = {}
    for rounds in all_rounds:
        relatives, (order, firsts) = np.empty_like(rounds.values), by_stream(rounds.streams)
        for at in np.split(order, np.flatnonzero(firsts))[1:]:
            stream, prices = int(rounds.streams[at[0]]), rounds.values[at]
            prices = np.vstack([kept.get(stream, np.full(prices.shape[1], math.nan)), prices])
            known = np.maximum.accumulate(np.where(np.isnan(prices), 0, np.arange(len(prices))[:, None]))
            prices = np.take_along_axis(prices, known, axis=0)
            with np.errstate(over="ignore"):
                relatives[at], kept[stream] = prices[1:] / prices[:-1], prices[-1].copy()
        played = ~np.isnan(relatives).all(axis=1)
        yield replace(rounds, values=relatives, idle=rounds.lines[~played])[played]
