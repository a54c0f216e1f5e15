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
FILE = "read_parquet(?, hive_partitioning = false)"


def table(path: Path, reading: Reading, note: Note) -> Table:
    """Rows are numbered as in the same table's CSV, where the names are row 1."""
    if not path.is_file():
        raise UsageError("Parquet cannot be read from a pipe: give the name of the file")
    return table_of(enumerate(_rows(path), 1), ".", replace(reading, header=1, decimal="."), note)


def _rows(path: Path) -> Iterator[list[str]]:
    import duckdb

    name = [glob.escape(str(path.resolve()))]
    try:
        with duckdb.connect(config={**OFFLINE, **STREAMING}) as database:
            columns = database.execute(f"DESCRIBE FROM {FILE}", name).fetchall()
            yield [column[0] for column in columns]
            casts = ("::INTEGER" * (column[1] == "BOOLEAN") for column in columns)
            texts = ", ".join(f"coalesce(#{at}{cast}::VARCHAR, '')" for at, cast in enumerate(casts, 1))
            result = database.execute(f"SELECT {texts} FROM {FILE}", name)
            yield from map(list, iter(result.fetchone, None))
    except duckdb.Error as error:
        raise UsageError(f"it is not readable Parquet: {str(error).splitlines()[0]}") from None
