"""A message a line, passed on untouched: judging it is the engine's job."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from io import BufferedReader

from msgspec import MsgspecError, Struct, json

from hedgerow.engine.limits import MAX_MESSAGE_BYTES
from hedgerow.errors import UsageError
from hedgerow.tables.blocks import Block
from hedgerow.tables.reading import Reading

CHUNK_BYTES = 2**18


class _Addressed(Struct, gc=False):
    stream: str | None = None


_address = json.Decoder(_Addressed).decode


def blocks(data: BufferedReader, reading: Reading) -> Iterator[Block]:
    """A block holds the lines that have arrived, so a live pipe is answered line by line."""
    if data.peek().startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise UsageError("it is UTF-16 text: save it as UTF-8")
    default, first = reading.key, 1
    for lines in _lines(data):
        block = Block(reading.file)
        for number, line in enumerate(lines, first):
            if message := line.removeprefix(BOM_UTF8).strip():
                block.keys.append(_stream(message) or default)
                block.values.append(message)
                block.lines.append(number)
        first += len(lines)
        yield block


def _lines(data: BufferedReader) -> Iterator[list[bytes]]:
    unfinished = b""
    while chunk := data.read1(CHUNK_BYTES):
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        # An endless line is kept only as far as it takes to be rejected.
        unfinished = unfinished[: MAX_MESSAGE_BYTES + CHUNK_BYTES]
        yield lines
    yield [unfinished]


def _stream(message: bytes) -> bytes | None:
    if message.startswith(b"["):
        return None
    try:
        name = _address(message).stream
    except (MsgspecError, UnicodeError, RecursionError):
        return None
    return name.encode() if name else None
