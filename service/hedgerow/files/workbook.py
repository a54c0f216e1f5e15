"""Excel and OpenDocument workbooks through calamine, as rows of text."""

from dataclasses import replace
from io import BufferedReader, BytesIO
from typing import Any

from hedgerow.errors import UsageError
from hedgerow.files.table import table_of
from hedgerow.tables.cells import quoted
from hedgerow.tables.reading import Note, Reading
from hedgerow.tables.rows import Table


def table(data: BufferedReader, reading: Reading, note: Note) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data.read()))
        sheets = {name: sheet for name in book.sheet_names if (sheet := book.get_sheet_by_name(name)).height}
    except CalamineError as error:
        raise UsageError(f"it is not a readable workbook: {error}") from None
    name = reading.sheet or next(iter(sheets), "")
    if name not in sheets or (len(sheets) > 1 and not reading.sheet):
        raise UsageError(f"pass --sheet with one of {', '.join(map(quoted, sheets))}" if sheets else "it is empty")
    rows = (list(map(_text, cells)) for cells in sheets[name].to_python(skip_empty_area=False))
    return table_of(enumerate(rows, 1), ".", replace(reading, decimal=reading.decimal or "."), note)


def _text(cell: Any) -> str:
    """A workbook keeps 7 as a float."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
