"""Opens a file or stdin, unpacks gzip, and hands the bytes to the reader of their format."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from typing import Any

from hedgerow.errors import UsageError
from hedgerow.files import delimited, json_lines, parquet, workbook
from hedgerow.tables.blocks import Block
from hedgerow.tables.messages import blocks_of
from hedgerow.tables.reading import Note, Reading

BUFFER_BYTES = 2**18
GZIP, PARQUET, WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
JSON_LINE = re.compile(rb'^(\xef\xbb\xbf)?[ \t]*(\{|\[\s*[-\d{["n\]])', re.MULTILINE)


def read(reading: Reading, note: Note, whole: bool = False) -> Iterator[Block]:
    """The file's messages in order, a block at a time. With `whole`, even a pipe's table is read to its end first."""
    name = "stdin" if reading.file == "-" else os.fsencode(reading.file).decode(errors="replace")
    try:
        with nullcontext(sys.stdin.buffer) if reading.file == "-" else Path(reading.file).open("rb") as file:
            raw = _buffered(file)
            size = Path(reading.file).stat().st_size if reading.file != "-" and raw.seekable() else 0
            for block in _blocks(raw, Path(reading.file), replace(reading, file=name), note, whole):
                if size and block.progress is None:
                    block.progress = raw.tell() / size
                yield block
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from None


def _blocks(data: BufferedReader, path: Path, reading: Reading, note: Note, whole: bool) -> Iterator[Block]:
    piped = not data.seekable()
    if data.peek().startswith(WORKBOOKS):
        return blocks_of(workbook.table(data, reading, note), note)
    if reading.sheet:
        raise UsageError("it is not a workbook: leave out --sheet")
    if data.peek().startswith(PARQUET):
        return blocks_of(parquet.table(path, reading, note), note)
    if data.peek().startswith(GZIP):
        data = _buffered(gzip.GzipFile(fileobj=data))
    if _is_table(path, data.peek()):
        table = delimited.table(data, piped, reading, note)
        table.endless = piped and not whole
        return blocks_of(table, note)
    if reading.describes_table or whole:
        raise UsageError("JSON Lines have no columns: leave out the flags that are for a table")
    return json_lines.blocks(data, reading)


def _buffered(stream: Any) -> BufferedReader:
    """Beneath any buffer that it has, which would wait to be filled while a live pipe has a line ready."""
    return BufferedReader(getattr(stream, "raw", stream), BUFFER_BYTES)


def _is_table(path: Path, head: bytes) -> bool:
    """The extension decides; without a known one, delimiters and no line of JSON."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".tsv", ".jsonl", ".ndjson", ".json"):
        return suffix in (".csv", ".tsv")
    return not JSON_LINE.search(head) and any(mark.encode() in head for mark in delimited.DELIMITERS)
