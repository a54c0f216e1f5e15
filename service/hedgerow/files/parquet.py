"""Parquet through DuckDB, as rows of text, so that a table means the same in either format."""

import glob
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hedgerow.errors import UsageError
from hedgerow.files.table import table_of
from hedgerow.tables.reading import Note, Reading
from hedgerow.tables.rows import Table

OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
STREAMING = {"threads": 1, "enable_external_file_cache": False}
AS_TEXT = "SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM read_parquet(?, hive_partitioning = false)"


def table(path: Path, reading: Reading, note: Note) -> Table:
    """Rows are numbered as in the same table's CSV, where the names are row 1."""
    if not path.is_file():
        raise UsageError("Parquet cannot be read from a pipe: give the name of the file")
    return table_of(enumerate(_rows(path), 1), ".", replace(reading, header=1, decimal="."), note)


def _rows(path: Path) -> Iterator[list[str]]:
    import duckdb

    try:
        with duckdb.connect(config={**OFFLINE, **STREAMING}) as database:
            result = database.execute(AS_TEXT, [glob.escape(str(path.resolve()))])
            yield [column[0] for column in result.description]
            yield from map(list, iter(result.fetchone, None))
    except duckdb.Error as error:
        raise UsageError(f"it is not readable Parquet: {str(error).splitlines()[0]}") from None
