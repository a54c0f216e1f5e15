"""Tells a column that only labels its rows from one that holds measurements."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from hedgerow.tables.cells import Kind, kind, readings, tidy

# Names are matched as lower-case words with single spaces. A name is never enough: the values must agree.
KEYS = re.compile(r"(.* )?(id|uuid|date|datetime|timestamp)|unnamed \d+|index level \d+")
ISSUES = re.compile(r"cutoff|issued|origin")
CLOCKS = re.compile(
    rf"(.* )?(date|datetime|timestamp)|time ?(stamp)?( (s|ms|us|ns|utc))?|t|ds|{ISSUES.pattern}"
    r"|(round|step) ?(number|num|nr|no|id|index)?|iter|iteration|tick|epoch|period|year"
)
UNITS = ("quarter", "month", "week", "day", "hour", "minute", "second")
CYCLES = re.compile("|".join(UNITS))
COUNTERS = re.compile(r"(row|line) ?(number|num|nr|no|id|index)?|idx|index|seq|sequence|trial|number|num")
# These are as often the names of measurements, such as `eu_time`.
PERHAPS_CLOCKS = re.compile(
    r"(.* )?(time|at|ts|epoch)|(date|time|unix|epoch) ?.*|when|created|updated|datum|zeit|fecha"
)
PERHAPS_COUNTERS = re.compile(r"(.* )?(index|number|nr|no)|obs|sample|rounds|[nik]|")
LONGEST = {"quarter": 4, "month": 12, "week": 53, "hour": 24}
"""These are known by their range even in rows that are out of order."""
CONVINCING_STEPS = 7


def named(name: str, *patterns: re.Pattern[str]) -> bool:
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    return bool(name) and any(pattern.fullmatch(words) for pattern in patterns)


def is_known_name(name: str) -> bool:
    return named(name, KEYS, CLOCKS, CYCLES, COUNTERS)


def is_label(name: str, cells: Sequence[str]) -> bool:
    """Text is a label. Numbers are one only under a label's name, since real losses may count upwards too."""
    kinds, values = Counter(map(kind, cells)), numbers(cells)
    if not values:
        # One word is not enough: it may be the bad cell of an action that is otherwise absent.
        return is_known_name(name) or kinds[Kind.DATE] + kinds[Kind.WORD] // 2 > kinds[Kind.DAMAGED]
    whole, ordered = all(value.is_integer() for value in values), sorted(values) in (values, values[::-1])
    if kinds[Kind.DATE] > len(values) or (whole and named(name, KEYS)):
        return True
    if kinds[Kind.WORD] > len(values) and len({cell for cell in cells if kind(cell) is Kind.WORD}) > 1:
        return True
    if whole and len(values) > 20 and 2 < max(values) <= LONGEST.get(name.lower(), 0) and min(values) >= 0:
        return True
    # A counter takes single steps, or else enough of them to show that it is in order by more than chance.
    steps = [abs(after - before) for before, after in pairwise(values) if after != before]
    if ordered and (named(name, CLOCKS) or (whole and is_known_name(name) and (len(steps) > 2 or set(steps) <= {1}))):
        return True
    return (is_known_name(name) or named(name, PERHAPS_CLOCKS, PERHAPS_COUNTERS)) and _ticks(values)


def counts(values: list[float], at_least: int = 3) -> bool:
    """Whether these run like row numbers, or like dates and times written as one whole number."""
    steps = {after - before for before, after in pairwise(values)}
    whole = len(values) >= at_least and all(value.is_integer() for value in values)
    return whole and (steps == {1} or (min(steps) > 0 and _like_dates(values)))


def numbers(cells: Sequence[str]) -> list[float]:
    return [min(found.values()) for cell in cells if (found := readings(tidy(cell)))]


def _ticks(values: list[float]) -> bool:
    """As a clock does, which may stand still for several streams, and may start again."""
    steps = [after - before for before, after in pairwise(values) if after != before]
    rising = sum(step > 0 for step in steps)
    one_way = len(steps) >= CONVINCING_STEPS and max(rising, len(steps) - rising) >= 0.8 * len(steps)
    return one_way or steps.count(1) > 0.6 * len(steps) or _like_dates(values)


def _like_dates(values: list[float]) -> bool:
    return 19_000_000 < min(values) <= max(values) < 1.05 * min(values)
