"""A table as arrays, a part at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow.engine.messages import Reason, Rejection, Source
from hedgerow.tables.columns import Columns
from hedgerow.tables.reading import Reading

Array = NDArray[Any]


@dataclass
class Rows:
    lines: Array
    """As an editor numbers them. In a frame, their positions."""
    streams: Array
    values: Array
    """A column for each of the table's `numbers`, with NaN for an empty cell."""
    outcomes: Array
    named: Array
    """In a long table or a log, each row's action."""
    labels: dict[int, Array]
    times: dict[int, Array]
    """These two are by column. A time has two readings."""
    bad_rows: list[Rejection] = field(default_factory=list)
    bad_labels: dict[int, dict[int, str]] = field(default_factory=dict)
    """What could be read of the bad rows, by line and column."""
    progress: float | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: Any) -> Self:
        """Without the bad rows."""
        arrays = {name: value[index] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        columns = {name: {at: each[index] for at, each in vars(self)[name].items()} for name in ("labels", "times")}
        return replace(self, **arrays, **columns, bad_rows=[], bad_labels={})  # type: ignore[arg-type]


def joined(parts: Sequence[Rows]) -> Rows:
    arrays: dict[str, Any] = {}
    for name in (each.name for each in fields(Rows) if each.name not in ("bad_rows", "bad_labels", "progress")):
        values = [vars(part)[name] for part in parts]
        if isinstance(values[0], dict):
            arrays[name] = {at: np.concatenate([value[at] for value in values]) for at in values[0]}
        else:
            arrays[name] = np.concatenate(values)
    return Rows(**arrays, bad_rows=[row for part in parts for row in part.bad_rows], progress=parts[-1].progress)


class Codes:
    """Numbers names in the order in which they first come."""

    def __init__(self) -> None:
        self._codes: dict[Any, int] = defaultdict(count().__next__)
        self._names: list[Any] = []

    def of(self, names: Sequence[Any]) -> Array:
        return np.fromiter(map(self._codes.__getitem__, names), np.intp, len(names))

    def find(self, name: Any) -> int:
        """Or −1."""
        return self._codes.get(name, -1)

    @property
    def names(self) -> list[Any]:
        if len(self._names) < len(self._codes):
            self._names = list(self._codes)
        return self._names


@dataclass
class Table:
    reading: Reading
    columns: Columns
    streams: Codes = field(default_factory=Codes)
    """Of their keys."""
    actions: Codes = field(default_factory=Codes)
    """Of the names in a long table or a log."""
    parts: Iterable[Rows] = ()
    endless: bool = False
    """Its parts come from a pipe, which may never close."""

    def sifted(self, rows: Rows) -> Rows:
        """With those that lack what their table needs moved among the bad rows."""
        bad, rejections = np.zeros(len(rows), bool), rows.bad_rows
        for at, faulty, problem in self._faults(rows):
            for index in np.flatnonzero(faulty & ~bad).tolist():
                line, stream = int(rows.lines[index]), self.streams.names[rows.streams[index]].decode()
                detail = f"row {line}, column {self.columns.title(at)}: {problem}"
                source: Source = {"file": self.reading.file, "line": line}
                rejections.append(Rejection(stream or None, Reason.INVALID, detail, source, None))
                rows.bad_labels[line] = {each: cells[index] for each, cells in rows.labels.items()}
            bad |= faulty
        rejections.sort(key=lambda rejection: rejection.source["line"])
        return replace(rows[~bad], bad_rows=rejections, bad_labels=rows.bad_labels) if bad.any() else rows

    def _faults(self, rows: Rows) -> Iterator[tuple[int, Array, str]]:
        columns, long = self.columns, self.columns.naming is not None and self.columns.feedback != "bandit"
        for at in columns.by:
            yield at, rows.labels[at] == "", '"" names no stream: fill it in'
        if columns.naming is not None:
            yield columns.naming, rows.labels[columns.naming] == "", '"" names no action: fill it in'
        for at in (at for at in rows.times if at in (columns.time, columns.issued, *columns.clocks[:long])):
            unread = np.isnan(np.fmax(*rows.times[at].T))
            yield at, unread, "it is not a time: write a number, or a date like 2024-01-31"
        if np.isinf(rows.values).any() or np.isinf(rows.outcomes).any():
            for at, values in zip(
                [*columns.numbers, columns.outcome or 0], [*rows.values.T, rows.outcomes], strict=True
            ):
                yield at, np.isinf(values), "it is infinite"
        for index, at in enumerate(columns.numbers if columns.feedback in ("relatives", "bandit") else ()):
            if columns.feedback == "relatives":
                yield at, rows.values[:, index] <= 0, "a price must be above 0"
            else:
                yield at, np.isnan(rows.values[:, index]), "it is empty, and a draw needs it"


def key_of(values: Sequence[str]) -> bytes:
    """A stream's name, from the cells of the columns that it goes by."""
    if len(values) > 1:
        values = [value.replace("\\", "\\\\").replace("/", "\\/") for value in values]
    return "/".join(values).encode()


def by_stream(streams: Array) -> tuple[Array, Array]:
    """The order that brings each stream's rows together, and in that order, which of them are a stream's first."""
    order = np.argsort(streams.astype(np.min_scalar_type(streams.max(initial=0))), kind="stable")
    return order, np.diff(streams[order], prepend=-1) != 0


def grown(array: Array, length: int, fill: float) -> Array:
    """With at least so many rows, for something that is kept for each stream."""
    if len(array) >= length:
        return array
    return np.concatenate([array, np.full((max(length - len(array), len(array)), *array.shape[1:]), fill, array.dtype)])
