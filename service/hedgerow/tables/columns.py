"""Gives each column of a table its role, from the flags and from the first rows."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np

from hedgerow.engine.limits import MAX_ACTIONS
from hedgerow.errors import UsageError
from hedgerow.tables.cells import Kind, kind, quoted
from hedgerow.tables.labels import CLOCKS, CYCLES, PERHAPS_CLOCKS, UNITS, counts, is_label, named, numbers
from hedgerow.tables.reading import Note, Reading
from hedgerow.tables.times import times_of

LOG_FIELDS = ("action", "loss", "probability")
NAMES_SHOWN = 20
DAY = 86_400


@dataclass
class Columns:
    """Roles by position. A column with no name and no values has none."""

    names: list[str]
    """Blank where the table gives none."""
    feedback: str = "losses"
    """Or `forecasts`, `relatives` or `bandit`, as in a message."""
    numbers: list[int] = field(default_factory=list)
    """The actions. In a long table, the one of values; in a log, the loss and the probability."""
    naming: int | None = None
    """In a long table or a log, the one that names each row's action."""
    outcome: int | None = None
    by: list[int] = field(default_factory=list)
    time: int | None = None
    issued: int | None = None
    labels: list[int] = field(default_factory=list)
    """All that are not numbers to learn from."""
    chosen: set[int] = field(default_factory=set)
    """Those whose role the user gave, which the checks do not question."""
    clocks: list[int] = field(default_factory=list)
    """Labels that hold times."""
    cycles: list[int] = field(default_factory=list)
    """Those of the clocks that go round, like months or hours, from the coarsest to the finest."""
    dated: set[int] = field(default_factory=set)
    """Those of the clocks whose times are epoch seconds."""
    groups: list[int] = field(default_factory=list)
    """Labels that might stand for streams or actions."""

    @property
    def actions(self) -> tuple[str, ...]:
        """Of a table with a column for each. Empty if they go by position."""
        return tuple(self.name(at) for at in self.numbers) if any(self.names) else ()

    def name(self, at: int) -> str:
        return self.names[at] or f"column {at + 1}"

    def title(self, at: int) -> str:
        return quoted(self.names[at]) if self.names[at] else str(at + 1)

    def word(self, at: int) -> str:
        """As it is typed after a flag."""
        return self.names[at] if re.fullmatch(r"[\w.]{1,40}", self.names[at]) else self.title(at)


def sample_size(width: int) -> int:
    """How many rows at the top settle the roles."""
    return 20 + min(200, 10_000 // width)


def assign(
    header: list[str] | None, rows: list[list[str]], reading: Reading, note: Note, labels: Container[int] = ()
) -> Columns:
    """`labels` are columns that the source knows to be no actions."""
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    names = [name.strip() for name in header or [""] * width]
    regular = [row for row in rows if not "".join(row[len(names) :]).strip()]
    cells = [[row[at] for row in regular if at < len(row)] for at in range(len(names))]

    columns = _as_told(names, reading)
    for at in sorted(set(range(len(names))) - columns.chosen):
        if names[at] or any(map(str.strip, cells[at])) or (not header and at < width - 1):
            label = at in labels or columns.naming is not None or _is_label(columns, at, cells[at], note)
            (columns.labels if label else columns.numbers).append(at)
    if columns.naming is None:
        columns.numbers.sort()
    columns.labels.sort()
    _find_clocks(columns, cells)
    _check(columns)
    _report(columns, note)
    return columns


def _as_told(names: list[str], reading: Reading) -> Columns:
    """By the flags, and by names that are those of a message's fields."""
    columns = Columns(names)

    def take(wanted: str) -> int:
        if (at := _find(wanted, names)) in columns.chosen:
            raise UsageError(f"column {columns.title(at)} is given two roles")
        columns.chosen.add(at)
        return at

    def free(*wanted: str) -> bool:
        return {*wanted} <= {name.lower() for at, name in enumerate(names) if at not in columns.chosen}

    columns.numbers, columns.labels, columns.by = (
        list(map(take, dict.fromkeys(flag))) for flag in (reading.actions, reading.labels, reading.by)
    )
    columns.time, columns.issued, columns.outcome = (
        take(flag) if flag else None for flag in (reading.time, reading.issued, reading.outcome)
    )
    shape = (reading.long or reading.logged or "").split(":")
    unshaped = not (any(shape) or reading.outcome or reading.prices or reading.actions)
    if log := reading.logged or (unshaped and free(*LOG_FIELDS)):
        shape = shape if reading.logged else list(LOG_FIELDS)
    if any(shape):
        if reading.actions:
            raise UsageError("--action is for a table with a column for each action, not for --long or --logged")
        columns.naming, *columns.numbers = map(take, shape)
    if columns.outcome is None and not (log or reading.prices) and free("outcome"):
        columns.outcome = take("outcome")
    if free("stream"):
        columns.by.insert(0, take("stream"))
    columns.labels = sorted(columns.chosen - {*columns.numbers, columns.outcome})
    columns.feedback = "bandit" if log else "relatives" if reading.prices else "losses"
    if columns.outcome is not None:
        columns.feedback = "forecasts"
    return columns


def _is_label(columns: Columns, at: int, cells: list[str], note: Note) -> bool:
    name, title, word, values = columns.names[at], columns.title(at), columns.word(at), numbers(cells)
    if is_label(name, cells):
        return True
    if name and counts(values):
        note(f"column {title} counts upwards, yet is read as an action (--label {word} leaves it out)")
    if not name and any(columns.names):
        return at == 0 or counts(values, at_least=2) or not values
    if not name and at == 0 and counts(values):
        choose = f"pass --label {word} or --action {word}"
        raise UsageError(f"column {title} counts upwards, and has no name to say if it is a loss: {choose}")
    return False


def _find_clocks(columns: Columns, cells: list[list[str]]) -> None:
    for at in columns.labels:
        kinds, name = Counter(map(kind, cells[at])), columns.names[at]
        told, dates = at in (columns.time, columns.issued), kinds[Kind.DATE] > kinds[Kind.NUMBER] + kinds[Kind.WORD]
        if at in columns.chosen and not told:
            continue
        if not (told or dates or (kinds[Kind.NUMBER] and named(name, CLOCKS, CYCLES, PERHAPS_CLOCKS))):
            columns.groups += [at] * (not named(name, CYCLES))
        elif not np.isnan(latest := np.fmax.reduce(np.abs(times_of(cells[at])), axis=None, initial=np.nan)) or told:
            columns.clocks.append(at)
            if latest > 1e8 or (dates and latest > DAY):
                columns.dated.add(at)
            elif dates or named(name, CYCLES):
                columns.cycles.append(at)
    units = {at: columns.names[at].lower() for at in columns.cycles}
    columns.cycles.sort(key=lambda at: UNITS.index(units[at]) if units[at] in UNITS else len(UNITS))
    columns.clocks.sort(key=lambda at: (at not in columns.dated, at in columns.cycles))


def _check(columns: Columns) -> None:
    if not 0 < len(columns.numbers) <= MAX_ACTIONS:
        raise UsageError(f"{len(columns.numbers)} columns hold actions; 1 to {MAX_ACTIONS:,} are needed")
    for name, count in Counter(columns.actions).items():
        if count > 1:
            raise UsageError(f"{count} columns are called {quoted(name)}: give each action its own name")


def _report(columns: Columns, note: Note) -> None:
    titles = list(map(columns.title, columns.numbers))
    if columns.naming is None:
        more = f" and {len(titles) - NAMES_SHOWN:,} more" if len(titles) > NAMES_SHOWN else ""
        actions = f"column {', column '.join(titles[:NAMES_SHOWN])}{more}"
    else:
        actions = f"the names in column {columns.title(columns.naming)}, with numbers in {' and '.join(titles)}"
    of_outcome = "" if columns.outcome is None else f", as forecasts of {columns.title(columns.outcome)}"
    note(f"read as actions: {actions}{of_outcome}")
    if guessed := [columns.title(at) for at in columns.labels if at not in columns.chosen]:
        note(f"read as labels, not actions: column {', column '.join(guessed)}")


def _find(wanted: str, names: list[str]) -> int:
    numbered = [str(at + 1) for at in range(len(names))]
    for asked, known in ((wanted, names), (wanted.lower(), [*map(str.lower, names)]), (wanted, numbered)):
        if asked in known:
            return known.index(asked)
    near = get_close_matches(wanted, names, 1)
    hint = f"did you mean {quoted(near[0])}?" if near else f"give a name, or a number up to {len(names)}"
    raise UsageError(f"there is no column {quoted(wanted)}: {hint}")
