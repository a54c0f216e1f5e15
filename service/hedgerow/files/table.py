"""Turns rows of cells into arrays. The first rows settle the layout, which then holds for the rest."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from msgspec import DecodeError, json

from hedgerow.engine.limits import MAX_ACTIONS
from hedgerow.engine.messages import Reason, Rejection, Source
from hedgerow.errors import UsageError
from hedgerow.files import header
from hedgerow.files.header import Row
from hedgerow.tables.cells import Decimals, quoted
from hedgerow.tables.columns import assign, sample_size
from hedgerow.tables.reading import Note, Reading
from hedgerow.tables.rows import Rows, Table, key_of
from hedgerow.tables.times import times_of

PART_CELLS = 20_000
TOTALS = {"total", "totals", "total:", "grand total", "subtotal", "sum"}

# Cells joined by NUL become a JSON list if they are plain numbers; the other mark is made an error.
AS_JSON = {".": str.maketrans("\0,", ",?"), ",": str.maketrans("\0,.", ",.?")}
_decode = json.Decoder(list[float | None]).decode


def table_of(rows: Iterator[Row], usual_decimal: str, reading: Reading, note: Note) -> Table:
    rows = (row for row in rows if any(map(str.strip, row[1])))
    sample = list(islice(rows, sample_size(MAX_ACTIONS)))
    if not sample:
        raise UsageError("it is empty")
    width = max(len(cells) for _, cells in sample)
    sample += islice(rows, max(sample_size(width) - len(sample), 0))
    names, sample = header.split(sample, reading, note)
    if not sample:
        raise UsageError("it has no rows below the header")
    table = Table(reading, assign(names, [cells for _, cells in sample], reading, note))
    rows, parser = chain(sample, rows), _Parser(table, sample, usual_decimal, note)
    table.parts = map(parser.part, iter(lambda: list(islice(rows, 1 + PART_CELLS // width)), []))
    return table


class _Parser:
    def __init__(self, table: Table, sample: list[Row], usual: str, note: Note) -> None:
        self.table, self.columns, self.note = table, table.columns, note
        columns, decimal = table.columns, table.reading.decimal
        self.numeric = columns.numbers + ([] if columns.outcome is None else [columns.outcome])
        self.width = 1 + max(self.numeric + columns.labels)
        self.summable = [at for at in columns.labels if at not in (*columns.by, columns.naming)]
        self.noted_missing = False
        seen = {cells[at] for _, cells in sample for at in self.numeric if at < len(cells)}
        self.decimals = Decimals(decimal, True) if decimal else Decimals.seen_in(seen, usual)
        self.as_json = AS_JSON[self.decimals.mark]

    def part(self, rows: list[Row]) -> Rows:
        table, columns, good, numbers, bad_rows = self.table, self.columns, [], [], []
        bad_labels = {}
        for line, cells in rows:
            try:
                if len(cells) != self.width or self.summable:
                    self._check_shape(line, cells)
                numbers.append(self._numbers(line, cells))
                good.append((line, cells))
            except ValueError as problem:
                bad_rows.append(self._rejection(line, cells, str(problem)))
                bad_labels[line] = {at: cells[at].strip() for at in columns.labels if at < len(cells)}
        labels = {at: [cells[at].strip() for _, cells in good] for at in columns.labels}
        keys = list(map(key_of, zip(*map(labels.__getitem__, columns.by), strict=True)))
        values = np.array(numbers, float).reshape(len(good), len(self.numeric))
        return table.sifted(
            Rows(
                lines=np.array([line for line, _ in good], int),
                streams=table.streams.of(keys or [table.reading.key] * len(good)),
                values=values[:, : len(columns.numbers)],
                outcomes=np.full(len(good), np.nan) if columns.outcome is None else values[:, -1],
                named=np.zeros(len(good), int) if columns.naming is None else table.actions.of(labels[columns.naming]),
                labels={at: np.array(cells, object) for at, cells in labels.items()},
                times={at: times_of(labels[at]) for at in columns.clocks},
                bad_rows=bad_rows,
                bad_labels=bad_labels,
            )
        )

    def _check_shape(self, line: int, cells: list[str]) -> None:
        if len(cells) < self.width or any(map(str.strip, cells[self.width :])):
            raise ValueError(f"row {line}: the table has {self.width} columns, and this row {len(cells)}")
        for at in self.summable:
            if cells[at].strip().lower() in TOTALS:
                raise self._bad_cell(line, cells, at, "marks a sum, not a round: delete the row")

    def _numbers(self, line: int, cells: list[str]) -> list[float | None]:
        joined = "\0".join([cells[at] or "null" for at in self.numeric])
        try:
            if len(values := _decode(f"[{joined.translate(self.as_json)}]")) == len(self.numeric):
                return values
        except DecodeError:
            pass
        return [self._number(line, cells, at) for at in self.numeric]

    def _number(self, line: int, cells: list[str], at: int) -> float | None:
        try:
            value = self.decimals.number(cells[at])
        except ValueError as problem:
            raise self._bad_cell(line, cells, at, str(problem)) from None
        if value is None and cells[at].strip() and not self.noted_missing:
            self.noted_missing = True
            self.note(str(self._bad_cell(line, cells, at, "and cells like it are read as empty")))
        return value

    def _bad_cell(self, line: int, cells: list[str], at: int, problem: str) -> ValueError:
        return ValueError(f"row {line}, column {self.columns.title(at)}: {quoted(cells[at].strip())} {problem}")

    def _rejection(self, line: int, cells: list[str], detail: str) -> Rejection:
        names = ["".join(cells[at : at + 1]).strip() for at in self.columns.by]
        stream = key_of(names) if names else self.table.reading.key
        source: Source = {"file": self.table.reading.file, "line": line}
        return Rejection(stream.decode() or None, Reason.INVALID, detail, source, ",".join(cells)[:200])
