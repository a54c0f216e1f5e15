"""CSV and its relatives: chardet detects the encoding, CleverCSV the delimiter, and `csv` splits the rows."""

import csv
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from itertools import chain

from hedgerow.errors import UsageError
from hedgerow.files.header import Row
from hedgerow.files.table import table_of
from hedgerow.tables.reading import Note, Reading
from hedgerow.tables.rows import Table

DELIMITERS = [",", ";", "\t", "|"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SAMPLE_CHARACTERS, SAMPLE_BYTES = 4096, 2**16
NOT_TEXT = 'it is not text in UTF-8, UTF-16 or Windows-1252: save it as "CSV UTF-8"'


def table(data: BufferedReader, piped: bool, reading: Reading, note: Note) -> Table:
    lines = _lines(data, _encoding(data.peek() if piped else _first_accents(data)))
    head: list[str] = []
    size = 0
    while size < SAMPLE_CHARACTERS and (line := next(lines, "")):
        head, size = [*head, line], size + len(line)
    delimiter = _delimiter("".join(head)[: 2 * SAMPLE_CHARACTERS])
    return table_of(_rows(chain(head, lines), delimiter), "," if delimiter == ";" else ".", reading, note)


def _first_accents(data: BufferedReader) -> bytes:
    """The first part of a file that is not plain ASCII, which may be far down."""
    parts = iter(lambda: data.read(SAMPLE_BYTES) + data.readline(SAMPLE_BYTES), b"")
    found = next((part for part in parts if not part.isascii() or b"\0" in part), b"")
    data.seek(0)
    return found


def _encoding(sample: bytes) -> str:
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"
    from chardet import detect  # Slow to import, so only when there is a choice.

    return detect(sample, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def _lines(data: BufferedReader, encoding: str) -> Iterator[str]:
    text = TextIOWrapper(data, encoding)
    try:
        for line in text:  # noqa: UP028 (`yield from` would close the file with this generator.)
            yield line
    except UnicodeError:
        raise UsageError(NOT_TEXT) from None
    finally:
        if not text.closed:
            text.detach()


def _delimiter(sample: str) -> str:
    if "\0" in sample:
        raise UsageError(NOT_TEXT)
    present = [delimiter for delimiter in DELIMITERS if delimiter in sample] or [","]
    if len(present) == 1:
        return present[0]
    from clevercsv import Detector  # Slow to import, so only when there is a choice.

    dialect = Detector().detect(sample, delimiters=present)
    return (dialect and dialect.delimiter) or present[0]


def _rows(lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    # Strict, or one stray quote would swallow the rows after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"row {line} cannot be split into cells ({error}): check its quotes") from None
