"""Cells as times: epoch seconds, or plain numbers as they are. Each has two readings, day first and month first."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hedgerow.engine.times import UNREADABLE, seconds_of
from hedgerow.tables.cells import readings, tidy

ORDERS = ("day first", "month first")

_NO_TIME = math.nan, math.nan
_EPOCH = datetime(1970, 1, 1)
_BEFORE_CLOCK = re.compile(r"[ T,]+(?=\d\d?:\d\d)")
_CLOCK = re.compile(r"\d\d?:\d\d")
_INTERVAL = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")
_NUMBERS = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d\d|\d{4})")
_PERIOD = re.compile(r"(\d{4})[-/ ]?([-/qw])(\d\d?)", re.IGNORECASE)


def times_of(cells: Sequence[str]) -> NDArray[np.float64]:
    """A row a cell, and a column a reading. NaN where there is none. A time of day is seconds past midnight."""
    known = {cell: _times(cell) for cell in set(cells)}
    return np.array(list(map(known.__getitem__, cells)), float).reshape(-1, len(ORDERS))


def _times(cell: str) -> tuple[float, float]:
    if ("-" in cell or ":" in cell) and (seconds := seconds_of(cell, -1)) != UNREADABLE:
        return seconds, seconds
    if found := readings(text := tidy(cell)):
        return min(found.values()), min(found.values())
    if _CLOCK.match(text):
        return _parsed(text), _parsed(text)
    if interval := _INTERVAL.fullmatch(text):
        return _times(interval[1])
    day, *clock = _BEFORE_CLOCK.split(text, maxsplit=1)
    (first, second), past_midnight = _days(day), _parsed(clock[0]) if clock else 0.0
    return first + past_midnight, second + past_midnight


@lru_cache(maxsize=2**14)
def _days(text: str) -> tuple[float, float]:
    if found := _NUMBERS.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        year += 0 if year > 99 else 2000 if year < 69 else 1900
        return _midnight(year, second, first), _midnight(year, *(second, first) if found[2] == "." else (first, second))
    if found := _PERIOD.fullmatch(text):
        year, unit, number = int(found[1]), found[2].lower(), int(found[3])
        start = _midnight(year, 1 if unit == "w" else 3 * number - 2 if unit == "q" else number, 1)
        start += timedelta(weeks=number - 1).total_seconds() if unit == "w" else 0
        return start, start
    # Without its year in full, `Jan-24` could be a day or a month.
    return (_parsed(text),) * 2 if re.search(r"\d{4}|\d\d?[- ][a-zA-Z]{3}[- ]\d\d", text) else _NO_TIME


def _midnight(year: int, month: int, day: int) -> float:
    with suppress(ValueError):
        return datetime(year, month, day, tzinfo=UTC).timestamp()
    return math.nan


@lru_cache(maxsize=2**17)
def _parsed(text: str) -> float:
    from dateutil.parser import parse

    with suppress(ValueError, OverflowError):
        moment = parse(text, default=_EPOCH, tzinfos=_zone)
        return float(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return math.nan


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError("names like CST stand for several zones")
    return offset or 0
