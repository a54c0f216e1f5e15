"""Gives each message of a file its `publish_seq`, by which a stream can tell that it has come before."""

import hashlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from msgspec import json

from hedgerow.tables.blocks import Block
from hedgerow.tables.reading import Reading

SMALL_BYTES = 2**12


def numbered(blocks: Iterator[Block], reading: Reading) -> Iterator[Block]:
    """A pipe's messages stay as they are, since it cannot be told from another."""
    if reading.file == "-" or not (path := Path(reading.file)).is_file():
        yield from blocks
        return
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    flags = {name: value for name, value in vars(reading).items() if value and name != "file"}
    # A few rows can come out the same on another day, and are then news.
    written = path.stat().st_mtime if path.stat().st_size < SMALL_BYTES else None
    digest.update(json.encode([flags, written], order="sorted"))
    file_id, places = int.from_bytes(digest.digest()[:6]) + 1, count(1)
    for block in blocks:
        values = [
            _with_field(value or b"", b'"publish_seq":[%d,%d]' % (file_id, next(places))) for value in block.values
        ]
        yield Block(block.file, block.keys, [*values], list(block.lines), block.bad_rows, block.progress)


def _with_field(message: bytes, field: bytes) -> bytes:
    """What is not JSON stays so, for the worker to reject."""
    if message.startswith(b"["):
        return b'{"losses":%b,%b}' % (message, field)
    return b"%b,%b}" % (message[:-1], field) if message.endswith(b"}") and b":" in message else message
