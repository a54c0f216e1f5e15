"""`hedgerow.replay` and `hedgerow.compare`: the commands, for pandas and Polars frames."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import msgspec
import narwhals as nw
import numpy as np

from hedgerow.backtest.contest import Contest
from hedgerow.backtest.player import Player, in_order, located
from hedgerow.backtest.ranking import rank
from hedgerow.backtest.sheet import Coded, Sheet, label_name
from hedgerow.errors import UsageError
from hedgerow.sdk import Learner
from hedgerow.tables.frames import frame_of, table_of
from hedgerow.tables.messages import blocks_of
from hedgerow.tables.reading import Reading
from hedgerow.tables.rows import Array, Table

log = logging.getLogger(__name__)

Frame = TypeVar("Frame")


class Flags(TypedDict, total=False):
    stream: str
    outcome: str
    label: str | Sequence[str]
    action: str | Sequence[str]
    by: str | Sequence[str]
    time: str
    issued: str
    delay: int
    long: str | Sequence[str]
    logged: str | Sequence[str]
    prices: bool


def replay(
    frame: Frame,
    learner: str | Learner | None = None,
    *,
    summary: bool = False,
    bandit: bool = False,
    seed: int = 0,
    **flags: Unpack[Flags],
) -> Frame:
    """A row for each of the frame's, with its labels and its answer. With `summary`, a row a stream instead."""
    with _in_keywords():
        given, player = frame_of(frame), Player(learner, seed if bandit else None)
        table, sheet, left_out = table_of(given, _reading(flags), log.info), None, []
        for block in blocks_of(table, log.info):
            played = player.play(block)
            left_out += in_order(block, list(played.rejections.values()))
            if not summary:
                sheet = sheet or Sheet(table, player, len(given))
                sheet.add(block, played)
    _warn([f"Left out {located(rejection)}" for rejection in left_out])
    if sheet is None:
        return _frame(given, [_flat(msgspec.to_builtins(each)) for each in player.engine.summaries()])  # type: ignore[no-any-return]
    return _with_answers(given, table, sheet)  # type: ignore[no-any-return]


def compare(
    frame: Frame,
    learner: str | Sequence[str] = (),
    *,
    plot: str | PathLike[str] | None = None,
    bandit: bool = False,
    seed: int = 0,
    **flags: Unpack[Flags],
) -> Frame:
    """The ranking, best first: a row for each learner and each baseline."""
    with _in_keywords():
        given, reading, problems = frame_of(frame), _reading(flags), list[str]()
        if plot:
            from hedgerow.backtest.plot import check_path, draw

            check_path(Path(plot))
        blocks = blocks_of(table_of(given, reading, log.info), log.info)
        contest = Contest(blocks, _several(learner), seed if bandit else None, reading.stream, problems.append)
        ranking = rank(contest)
        if plot:
            draw(contest, ranking, Path(plot))
    _warn(problems)
    return _frame(given, [asdict(standing) for standing in ranking.standings])  # type: ignore[no-any-return]


def _reading(flags: Flags) -> Reading:
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    for name in flags.keys() - Flags.__annotations__.keys():
        raise TypeError(f"there is no keyword {name!r}; those for a table are {', '.join(Flags.__annotations__)}")
    if not (isinstance(delay := given.get("delay", 0), int | np.integer) and delay >= 0):
        raise UsageError(f"--delay must be a whole number of decisions, not {delay!r}")
    several = {f"{name}s": _several(given.pop(name, ())) for name in ("label", "action")}
    given |= {name: ":".join(_several(given[name])) for name in given.keys() & {"long", "logged"}}
    given |= {name: str(given[name]) for name in given.keys() & {"outcome", "time", "issued", "stream"}}
    given |= several | {"by": _several(given.get("by", ()))}
    return Reading("frame", **given)


def _several(names: Any) -> tuple[str, ...]:
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))


@contextmanager
def _in_keywords() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        hint = ". Here a flag is a keyword: --by x is by='x'" * ("--" in str(error))
        raise UsageError(f"{error}{hint}") from None


def _warn(problems: list[str]) -> None:
    if problems:
        more = f" (and {len(problems) - 1:,} more)" if len(problems) > 1 else ""
        warnings.warn(problems[0] + more, stacklevel=3)


def _with_answers(given: nw.DataFrame[Any], table: Table, sheet: Sheet) -> Any:
    roles, streams = table.columns, np.full(len(given), -1)
    for part in table.parts:
        streams[part.lines] = part.streams
    answers = {
        name: _column(given, name, column)
        for name, column in sheet.take(slice(len(given)), streams)
        if not isinstance(column, Coded) or column.names
    }
    kept = [name for at, name in enumerate(given.columns) if at in roles.labels or at == roles.outcome]
    kept = [name for name in kept if str(name).lower() != "stream" or len(roles.by) > 1]
    labels = {label_name(str(name), set(answers)): given.get_column(name) for name in kept}
    # Positions, not a pandas index, must pair the labels with the answers.
    columns = {name: nw.maybe_reset_index(series).to_native() for name, series in labels.items()} | answers
    library, index = nw.get_native_namespace(given), nw.maybe_get_index(given)
    if index is None:
        return library.DataFrame(columns, nan_to_null=True)
    return library.DataFrame(columns, copy=False).set_axis(index)


def _column(like: nw.DataFrame[Any], name: str, column: Array | Coded) -> Any:
    if isinstance(column, Coded):
        names = nw.new_series(name, [*column.names, None], backend=like.implementation)
        return nw.maybe_reset_index(names[column.codes % len(names)]).to_native()
    return column.astype(int) if name == "round" and not np.isnan(column).any() else column


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else None
        flat |= {name: value} if parts is None else {f"{name}.{key}": each for key, each in parts}
    return flat


def _frame(like: nw.DataFrame[Any], rows: list[dict[str, Any]]) -> Any:
    """Without the columns that are all empty."""
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in names}
    filled = {name: values for name, values in columns.items() if values.count(None) < len(values)}
    return nw.from_dict(filled, backend=like.implementation).to_native()
