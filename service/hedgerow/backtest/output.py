"""`replay --output`: the table's labels and its answers, as CSV or Parquet, collected on disk a batch at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

from hedgerow.backtest.player import Played, Player
from hedgerow.backtest.sheet import Coded, Sheet, label_name
from hedgerow.errors import UsageError
from hedgerow.files.parquet import OFFLINE
from hedgerow.tables.blocks import Block
from hedgerow.tables.rows import Array, Rows, Table

BATCH_CELLS = 500_000
# A spreadsheet would run a cell that starts so, unless it is a number.
FORMULA = re.compile(r"(?![+-]?[\d.,]+(e[+-]?\d+)?$)[=+\-@\t\r]", re.IGNORECASE)


@contextmanager
def writing(path: Path, player: Player) -> Iterator["Output"]:
    """The file appears only once it is whole."""
    try:
        with (
            TemporaryDirectory(dir=path.parent, prefix=".hedgerow-") as folder,
            duckdb.connect(config={**OFFLINE, "threads": 1, "enable_external_file_cache": False}) as database,
        ):
            yield (output := Output(database, Path(folder), player, spreadsheet=path.suffix.lower() != ".parquet"))
            output.save(Path(folder) / f"output{path.suffix.lower()}").replace(path)
    except duckdb.Error as error:
        raise UsageError(f"cannot write {path}: {str(error).splitlines()[0]}") from None


class Output:
    def __init__(self, database: duckdb.DuckDBPyConnection, folder: Path, player: Player, spreadsheet: bool) -> None:
        self._database, self._folder, self._player, self._spreadsheet = database, folder, player, spreadsheet
        self._files: list[str] = []
        self._table: Table | None = None
        self._names: list[str] = []
        self._batch: list[list[Array]] = []
        self._empty = {"choice", "rejected"}

    def add(self, block: Block, played: Played) -> None:
        if self._table is None:
            assert block.table
            self._table, self._sheet = block.table, Sheet(block.table, self._player)
            self._parts = iter(block.table.parts)
            self._part = next(self._parts, None)
        self._sheet.add(block, played)
        while self._part is not None and self._sheet.has(self._lines(self._part)):
            self._collect(self._table, self._part)
            self._part = next(self._parts, None)

    def save(self, path: Path) -> Path:
        self._spill()
        kinds = {"round": "::BIGINT"}
        columns = [
            f"c{at}{kinds.get(name, '')} AS {_identifier(self._safe(name))}"
            for at, name in enumerate(self._names)
            if name not in self._empty
        ]
        rows = self._database.read_parquet(self._files, hive_partitioning=False).select(", ".join(columns))
        (rows.write_csv if self._spreadsheet else rows.write_parquet)(str(path))
        return path

    def _lines(self, part: Rows) -> Array:
        return np.concatenate([part.lines, np.array([row.source["line"] for row in part.bad_rows], int)])

    def _collect(self, table: Table, part: Rows) -> None:
        lines, roles = self._lines(part), table.columns
        order = np.argsort(lines)

        def with_bad_rows(column: Array, at: int | None, fill: Any = None) -> Array:
            bad = [part.bad_labels[line].get(at, fill) for line in lines[len(part) :].tolist()]  # type: ignore[arg-type]
            return np.concatenate([column, np.array(bad, column.dtype)])[order]

        answers = dict(self._sheet.take(lines[order], with_bad_rows(part.streams, None, -1)))
        given = {at: part.labels[at] for at in roles.labels if roles.names[at].lower() != "stream" or len(roles.by) > 1}
        given |= {} if roles.outcome is None else {roles.outcome: part.outcomes}
        labels = [(label_name(roles.name(at), set(answers)), with_bad_rows(cells, at)) for at, cells in given.items()]
        self._empty -= {name for name, column in answers.items() if isinstance(column, Coded) and column.names}
        self._names = [name for name, _ in (*labels, *answers.items())]
        self._batch.append([self._cells(column) for _, column in (*labels, *answers.items())])
        if sum(len(columns[0]) for columns in self._batch) * len(self._names) > BATCH_CELLS:
            self._spill()

    def _cells(self, column: Array | Coded) -> Array:
        if isinstance(column, Coded):
            column = np.array([column.names[code] if code >= 0 else None for code in column.codes.tolist()], object)
        return np.array(list(map(self._safe, column.tolist())), object) if column.dtype == object else column

    def _safe(self, text: Any) -> Any:
        return f"'{text}" if self._spreadsheet and text and FORMULA.match(text) else text

    def _spill(self) -> None:
        if self._batch:
            batch = {f"c{at}": np.concatenate(parts) for at, parts in enumerate(zip(*self._batch, strict=True))}
            self._batch = []
            kinds = (
                f"{name}::{'VARCHAR' if cells.dtype == object else 'DOUBLE'} AS {name}" for name, cells in batch.items()
            )
            self._files.append(str(self._folder / f"{len(self._files)}.parquet"))
            rows = self._database.register("batch", batch).sql(f"SELECT {', '.join(kinds)} FROM batch")
            rows.write_parquet(self._files[-1])


def _identifier(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
