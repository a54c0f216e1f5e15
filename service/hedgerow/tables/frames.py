"""A pandas or Polars frame as a table, through narwhals."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from hedgerow.engine.plain import number_of
from hedgerow.errors import UsageError
from hedgerow.tables.columns import assign, sample_size
from hedgerow.tables.reading import Note, Reading
from hedgerow.tables.rows import Array, Codes, Rows, Table, key_of
from hedgerow.tables.times import ORDERS, times_of

PART_CELLS = 80_000


def frame_of(native: Any) -> nw.DataFrame[Any]:
    try:
        frame = nw.from_native(native)
    except (TypeError, ValueError) as error:
        raise UsageError(f"give a pandas or Polars data frame: {error}") from None
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise UsageError(f"give a pandas or Polars data frame, not {type(native).__name__}")
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def table_of(frame: nw.DataFrame[Any], reading: Reading, note: Note) -> Table:
    """The levels of a pandas index come after the columns, and are never actions."""
    series, levels = list(frame.iter_columns()), _levels(frame)
    if not len(frame) or not series:
        raise UsageError("it is empty")
    head = sample_size(len(series))
    sample = list(map(list, zip(*(_text(each.head(head)) for each in series + levels), strict=True)))
    names = [str(each.name) for each in series + levels]
    never_actions = [at for at, each in enumerate(series) if not _may_hold_numbers(each.dtype)]
    columns = assign(names, sample, reading, note, [*never_actions, *range(len(series), len(names))])
    for at in (at for at in columns.numbers if at not in columns.chosen and series[at].dtype == nw.String):
        choose = f"pass --label {columns.word(at)}, or --action {columns.word(at)}"
        raise UsageError(f"column {columns.title(at)} is text that looks like numbers: {choose}")
    columns.groups = [at for at in columns.groups if not (series + levels)[at].dtype.is_nested()]
    table = Table(reading, columns)
    table.parts = list(map(table.sifted, _parts(table, series + levels)))
    return table


def _may_hold_numbers(dtype: Any) -> bool:
    return not (dtype.is_temporal() or dtype.is_nested() or dtype in (nw.Categorical, nw.Enum))


def _levels(frame: nw.DataFrame[Any]) -> list[nw.Series[Any]]:
    index = nw.maybe_get_index(frame)
    if index is None or (index.name is None and index.nlevels == 1 and index.dtype.kind in "iu"):
        return []
    levels = (index.get_level_values(level) for level in range(index.nlevels))
    return [nw.from_native(each.to_series(name=each.name or "index"), series_only=True) for each in levels]


def _parts(table: Table, series: list[nw.Series[Any]]) -> Iterator[Rows]:
    columns, length = table.columns, len(series[0])
    numbers = [numbers_of(series[at]) for at in columns.numbers]
    outcomes = np.full(length, math.nan) if columns.outcome is None else numbers_of(series[columns.outcome])
    coded = {at: _coded(series[at]) for at in (*columns.by, columns.naming) if at is not None}
    labels = {at: np.array(names, object)[codes] for at, (names, codes) in coded.items()}
    labels |= {at: series[at].to_numpy() for at in columns.groups}
    times = {at: _times(series[at]) for at in columns.clocks}
    if len(columns.by) == 1:
        names, codes = coded[columns.by[0]]
        streams = table.streams.of([key_of([name]) for name in names])[codes]
    else:
        keys = list(map(key_of, zip(*(labels[at].tolist() for at in columns.by), strict=True)))
        streams = table.streams.of(keys) if keys else table.streams.of([table.reading.key]).repeat(length)
    named = streams if columns.naming is None else table.actions.of(labels[columns.naming].tolist())
    whole = Rows(np.arange(length), streams, np.empty((length, 0)), outcomes, named, labels, times)
    for start in range(0, length, size := 1 + PART_CELLS // len(numbers)):
        part = whole[start : start + size]
        part.values = np.column_stack([column[start : start + size] for column in numbers])
        yield part


def numbers_of(series: nw.Series[Any]) -> Array:
    with suppress(TypeError, ValueError, nw.exceptions.NarwhalsError):
        if series.dtype == nw.Object:
            return np.array(list(map(number_of, series.to_list())))
        if _may_hold_numbers(series.dtype):
            return np.asarray(series.cast(nw.Float64).to_numpy(), float)
    raise UsageError(f"column {series.name!r} holds something other than numbers: fix it, or pass --label")


def _times(series: nw.Series[Any]) -> Array:
    if series.dtype in (nw.Datetime, nw.Date):
        seconds = numbers_of(series.dt.timestamp("us")) / 1e6
    elif series.dtype.is_numeric():
        seconds = numbers_of(series)
    else:
        return times_of(_text(series))
    return np.broadcast_to(seconds[:, None], (len(seconds), len(ORDERS)))


def _coded(series: nw.Series[Any]) -> tuple[list[str], Array]:
    """Each of its values as text, once, and the index of each row's."""
    known, missing = Codes(), series.is_null().to_numpy()
    codes = known.of(_text(series) if missing.any() else series.to_list())
    return list(map(_cell, known.names)), codes


def _text(series: nw.Series[Any]) -> list[str]:
    values = series.cast(nw.Float64) if series.dtype == nw.Boolean else series
    return ["" if missing else _cell(value) for value, missing in zip(values.to_list(), series.is_null(), strict=True)]


def _cell(value: Any) -> str:
    return "" if value is None else repr(value).removesuffix(".0") if type(value) is float else str(value).strip()
