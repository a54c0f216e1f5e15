"""The signs that a table is not a row a round. Each gives its cause, and the flags that settle it."""

import re
from collections.abc import Iterator

import numpy as np

from hedgerow.errors import UsageError
from hedgerow.tables.labels import ISSUES, named
from hedgerow.tables.rows import Array, Codes, Rows, joined
from hedgerow.tables.survey import Survey

CONVINCING_ROWS, CONVINCING_PERIODS = 3, 10
MOSTLY = 0.9
PROBABILITIES = re.compile(r"(.* )?(probability|propensity|pscore)( score)?|prob")
DRAWN = re.compile(r"action|arm|variant|choice|treatment|item( id)?")
OUTCOMES = re.compile(r"actuals?|observed|(ground )?truth|y true")
QUOTES = re.compile(r"volume|open|high|low")


def check(survey: Survey) -> None:
    """Raises `UsageError`."""
    if not survey.head:
        return
    head, columns = joined(survey.head), survey.columns
    signs = [_two_times, _units] if columns.feedback != "bandit" else [_units, _going_back]
    if columns.naming is None:
        signs = [_log, _quotes, _outcome, _lone_action, *signs, _going_back, _groups, _one_outcome, _constants]
    for sign in signs:
        for problem in sign(survey, head):
            raise UsageError(problem)


def _log(survey: Survey, head: Rows) -> Iterator[str]:
    columns = survey.columns
    free = [at for at in columns.numbers if at not in columns.chosen and columns.feedback == "losses"]
    drawn = [at for at in range(len(columns.names)) if named(columns.names[at], DRAWN)] + _names(survey, head)
    for at in (at for at in free if named(columns.names[at], PROBABILITIES) and drawn):
        values, losses = (
            head.values[:, columns.numbers.index(at)],
            [each for each in free if each not in (at, drawn[0])],
        )
        if losses and not ((values <= 0) | (values > 1)).any():
            yield (
                f"column {columns.title(at)} looks like the probabilities of a bandit log: pass --logged "
                f"{':'.join(map(columns.word, (drawn[0], losses[0], at)))}, with maximize=true for the learner if "
                f"those are rewards; or else --action {columns.word(at)}"
            )


def _quotes(survey: Survey, head: Rows) -> Iterator[str]:
    columns = survey.columns
    found = [at for at in columns.numbers if at not in columns.chosen and named(columns.names[at], QUOTES)]
    if columns.feedback == "relatives" and (len(found) > 1 or "volume" in map(str.lower, map(columns.name, found))):
        yield (
            f"column {columns.title(found[0])} looks like part of one asset's quotes, not an asset: pass "
            f"{_flags('label', survey, found)}, or --long NAME:VALUE for the names and the prices; or else --action"
        )


def _outcome(survey: Survey, head: Rows) -> Iterator[str]:
    columns = survey.columns
    issued = any(named(name, ISSUES) for name in columns.names)
    for at in columns.numbers if columns.feedback == "losses" else ():
        if at not in columns.chosen and (named(columns.names[at], OUTCOMES) or (issued and columns.name(at) == "y")):
            yield (
                f"column {columns.title(at)} looks like what the other columns forecast, not an action's loss: pass "
                f"--outcome {columns.word(at)}, or else --action {columns.word(at)}"
            )


def _lone_action(survey: Survey, head: Rows) -> Iterator[str]:
    columns = survey.columns
    if len(columns.numbers) == 1 and (names := _names(survey, head)):
        name, value = columns.word(names[-1]), columns.word(columns.numbers[0])
        yield (
            f"column {columns.title(columns.numbers[0])} is the only action, and {columns.title(names[-1])} holds "
            f"names: pass --long {name}:{value} if each time has a row for each action, --logged "
            f"{name}:{value}:PROBABILITY if each row is one draw, or else --label {name}"
        )


def _two_times(survey: Survey, head: Rows) -> Iterator[str]:
    columns = survey.columns
    times = [at for at in columns.clocks if at in columns.dated or named(columns.names[at], ISSUES)]
    times += [at for at in columns.clocks if at not in times and not set(times) <= columns.dated][:1]
    if columns.feedback != "forecasts" or survey.table.reading.late or len(times) < 2:
        return
    means = {at: np.nan_to_num(survey.times(head, at)).mean() for at in times}
    issued, time = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
    if issued != time:
        flags = f"--issued {columns.word(issued)} --time {columns.word(time)}"
        series = _names(survey, head) if columns.naming is None else []
        yield (
            f"forecasts have two time columns, {columns.title(issued)} and {columns.title(time)}: pass "
            f"{flags} {_flags('by', survey, series)}".strip()
            + f". Only if each outcome was known before the next forecast, pass --label {columns.word(issued)}"
        )


def _units(survey: Survey, head: Rows) -> Iterator[str]:
    time, issued = survey.columns.time, survey.columns.issued
    if time is not None and issued is not None and survey.columns.dated & {time, issued}:
        early, late = (np.abs(survey.times(head, at)).max() for at in (issued, time))
        if late > 100 * early and late > 1e9:
            titles = " and ".join(map(survey.columns.title, (issued, time)))
            yield f"the times in columns {titles} are not in one unit: write both as dates, or both as numbers"


def _going_back(survey: Survey, head: Rows) -> Iterator[str]:
    if (clock := survey.clock) is None:
        return
    columns = survey.columns
    backwards = [at for at in survey.cycles if survey.falling(at) > 0.6]
    for at in [clock] if survey.falling(clock) else backwards[:1]:
        line = survey.clocks[at].first_fall[survey.way]
        by = _flags("by", survey, _changing_at(survey, head, line))
        # Hours and weeks may start again.
        if by or at not in columns.cycles or survey.falling(at) > 0.4:
            yield (
                f"the times in column {columns.title(at)} go back at row {line}: pass "
                f"{f'{by} if each value has its own series, ' if by else ''}--time {columns.word(clock)} to learn the "
                f"rows in order of time, or --label {columns.word(at)} to learn them as they stand"
            )


def _changing_at(survey: Survey, head: Rows, line: int) -> list[int]:
    """What stayed the same until the time went back may tell one series from the next."""
    rows = head[head.lines <= line]
    if reached := len(rows) and rows.lines[-1] == line:
        rows = rows[rows.streams == rows.streams[-1]]
    steady = ((at, cells) for at, cells in _candidates(survey, rows) if len(set(cells[:-1].tolist())) == 1)
    return [at for at, cells in steady if len(cells) > 2 and (cells[-1] != cells[0] or not reached)]


def _groups(survey: Survey, head: Rows) -> Iterator[str]:
    """Each time comes once for each of the same few values of another column."""
    if (clock := survey.clock) is None:
        return
    columns = survey.columns
    for clocks in dict.fromkeys([(clock,), tuple(survey.clocks)]):
        periods = _periods(survey, head, clocks)
        if len(head) >= 1.5 * (periods.max() + 1) and (found := _grouping(survey, head, periods)):
            action = f" --action {columns.word(found[0])} if it is one, or" if found[0] in columns.numbers else ""
            yield (
                f"the times in column {columns.title(clock)} repeat for each value of {columns.title(found[0])}: pass "
                f"{_flags('by', survey, found)} for a stream each, or{action} {_flags('label', survey, found)} to "
                "learn all the rows as one"
            )


def _grouping(survey: Survey, head: Rows, periods: Array) -> list[int]:
    """The columns that tell a period's rows apart, each alone or else all together, as a series and a horizon do."""
    streams, size = len(np.unique(head.streams)), len(head) / (periods.max() + 1)
    recurring = {}
    for at, cells in _candidates(survey, head):
        codes = Codes().of(cells.tolist())
        if 1 < _count(head.streams, codes) / streams <= min(2 * size, len(head) / streams / 1.5):
            recurring[at] = codes
    found = [at for at, codes in recurring.items() if _count(periods, codes) >= MOSTLY * len(head)]
    if not found and 1 < len(recurring) < 4 and _count(periods, *recurring.values()) == len(head):
        found = list(recurring)
    # Losses that are whole numbers may look so by chance, or if they take turns.
    numbers = [at for at in found if at in survey.columns.numbers]
    if len(numbers) == len(survey.columns.numbers):
        return [at for at in found if at not in numbers]
    enough = periods.max() + 1 >= CONVINCING_PERIODS * streams
    return [
        at
        for at in found
        if at not in numbers
        or (enough and _count(head.streams, recurring[at]) / streams <= size / MOSTLY)
        or _in_turn(head, periods, recurring[at])
    ]


def _in_turn(head: Rows, periods: Array, codes: Array) -> bool:
    """Whether, over several periods, the same values come in the same order."""
    order = np.argsort(periods, kind="stable")
    places = np.arange(len(order)) - np.searchsorted(periods[order], periods[order])
    slots = _count(head.streams[order], places)
    return slots == _count(head.streams[order], places, codes[order]) and len(head) >= CONVINCING_ROWS * slots


def _one_outcome(survey: Survey, head: Rows) -> Iterator[str]:
    """The later forecasts of it would be combined by a learner that has seen it."""
    known = head[~np.isnan(head.outcomes)]
    if (clock := survey.clock) is None or survey.table.reading.late or len(np.unique(known.outcomes)) < 2:
        return
    periods = _periods(survey, known, (clock, *survey.cycles))
    outcomes = np.unique(known.outcomes, return_inverse=True)[1]
    if len(known) - _count(periods) >= CONVINCING_ROWS and _count(periods, outcomes) == _count(periods):
        yield (
            f"rows with the same time in column {survey.columns.title(clock)} forecast the same outcome, which "
            "each would learn from the one before: pass --issued with the column of when each forecast was made, "
            "or --by with that of its horizon"
        )


def _constants(survey: Survey, head: Rows) -> Iterator[str]:
    columns = survey.columns
    constants = [columns.numbers[index] for index, ranges in survey.ranges.items() if not np.isnan(ranges).all()]
    if survey.counts.max() >= CONVINCING_ROWS and len(survey.ranges) < len(columns.numbers):
        for at in (at for at in constants if at not in columns.chosen):
            yield (
                f"column {columns.title(at)} never changes, unlike the forecasts beside it: pass "
                f"--label {columns.word(at)} to leave it out, or --action {columns.word(at)} if it is a forecast"
            )


def _candidates(survey: Survey, rows: Rows) -> Iterator[tuple[int, Array]]:
    """The columns that could group the rows: labels, and whole numbers that are taken for an action."""
    columns = survey.columns
    yield from ((at, rows.labels[at]) for at in columns.groups)
    for index in np.flatnonzero((rows.values == np.floor(rows.values)).all(axis=0)):
        if columns.numbers[index] not in columns.chosen:
            yield columns.numbers[index], rows.values[:, index]


def _names(survey: Survey, rows: Rows) -> list[int]:
    """The labels that have a few values, which come again and again."""
    return [at for at in survey.columns.groups if 1 < len(set(rows.labels[at].tolist())) <= len(rows) / 1.5]


def _periods(survey: Survey, rows: Rows, clocks: tuple[int, ...]) -> Array:
    """A number for each row, shared by those of one stream and time."""
    times = (np.unique(survey.times(rows, at), return_inverse=True, equal_nan=False)[1] for at in clocks)
    return _combined(rows.streams, *times)


def _combined(*columns: Array) -> Array:
    codes = np.zeros(len(columns[0]), int)
    for column in columns:
        codes = np.unique(codes * (column.max() + 1) + column, return_inverse=True)[1]
    return codes


def _count(*columns: Array) -> int:
    """Of the different rows that these columns of codes make."""
    return int(_combined(*columns).max()) + 1


def _flags(flag: str, survey: Survey, columns: list[int]) -> str:
    return " ".join(f"--{flag} {survey.columns.word(at)}" for at in columns)
