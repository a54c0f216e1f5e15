"""The records inside a batch of Kafka's format 2, a whole batch at a time.

    length, attributes, timestamp delta, offset delta, key length, key, value length, value, headers

The attributes are a byte, the other numbers are zigzag varints, and a length of −1 means null. The loops here only
turn records into MessagePack and back, since msgspec makes lists of that far quicker than any loop in Python could.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import msgspec
from kafka.errors import CorruptRecordError

from hedgerow.kafka.port import Column

Columns = tuple[list[bytes | None], list[bytes | None], list[int], list[int]]
"""Keys, values, offsets and timestamps."""

_NIL, _BIN8, _BIN32, _INT64, _ARRAY32 = 0xC0, 0xC4, 0xC6, 0xD3, 0xDD
HEADER_BYTES, _SMALLEST_RECORD = 61, 7
_MOST_OVERHEAD = 28
"""The most bytes that a record takes beside its key and its value, in either form."""


def _copy(source: Any, start: int, size: int, target: Any, to: int) -> None:
    target[to : to + size] = source[start : start + size]


def _read_varint(data: Any, at: int, end: int) -> tuple[int, int]:
    """Returns the number and where it ends, which is past `end` if it is cut short."""
    number = shift = 0
    while at < end and shift < 64:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return (number >> 1 & 2**63 - 1) ^ -(number & 1), at
    return 0, end + 1


def _write_varint(number: int, out: Any, at: int) -> int:
    number = 2 * number if number >= 0 else -2 * number - 1
    while number > 127:
        out[at], number, at = number & 127 | 128, number >> 7, at + 1
    out[at] = number
    return at + 1


def _varint_size(number: int) -> int:
    return 1 + (number >= 2**6) + (number >= 2**13) + (number >= 2**20) + (number >= 2**27)


def _write_packed(tag: int, number: int, width: int, out: Any, at: int) -> int:
    out[at] = tag
    for place in range(width):
        out[at + width - place] = number >> 8 * place & 255
    return at + 1 + width


def _read_length(packed: Any, at: int) -> tuple[int, int]:
    """Of MessagePack's bytes or nil, and where those bytes start."""
    if packed[at] == _NIL:
        return -1, at + 1
    length, width = 0, 1 << packed[at] - _BIN8
    for place in range(width):
        length = length << 8 | packed[at + 1 + place]
    return length, at + 1 + width


def _read_records(data: Any, start: int, count: int, first_offset: int, first_timestamp: int, out: Any) -> int:
    """Write one array of each record's timestamp, offset, key and value. Returns its size, or 0 for bad data."""
    written, end = _write_packed(_ARRAY32, 4 * count, 4, out, 0), start
    for _ in range(count):
        length, at = _read_varint(data, end, len(data))
        if not 0 < length <= len(data) - at:
            return 0
        at, end = at + 1, at + length
        for first in first_timestamp, first_offset:
            delta, at = _read_varint(data, at, end)
            written = _write_packed(_INT64, first + delta, 8, out, written)
        for _key_or_value in range(2):
            length, at = _read_varint(data, at, end)
            if at > end or length > end - at:
                return 0
            if length < 0:
                written = _write_packed(_NIL, 0, 0, out, written)
            else:
                written = _write_packed(_BIN32, length, 4, out, written)
                _copy(data, at, length, out, written)
                written, at = written + length, at + length
    return written if end == len(data) else 0


def _write_records(keys: Any, values: Any, first: int, count: int, room: int, out: Any) -> tuple[int, int]:
    """Write the records that start at `first` in two MessagePack arrays, until the next would pass `room`.

    Returns how many were written and where they end. That is at least one, unless one is neither bytes nor None.
    """
    key_at, value_at, written = first, first, HEADER_BYTES
    for delta in range(count):
        for tag in keys[key_at], values[value_at]:
            if tag != _NIL and not _BIN8 <= tag <= _BIN32:
                return 0, 0
        (key, key_at), (value, value_at) = _read_length(keys, key_at), _read_length(values, value_at)
        key_size, value_size = max(key, 0), max(value, 0)
        size = 3 + _varint_size(delta) + _varint_size(key) + key_size + _varint_size(value) + value_size
        if delta and written + _varint_size(size) + size > room:
            return delta, written
        # The attributes, the timestamp delta and the count of headers are each a 0, which is there already.
        written = _write_varint(key, out, _write_varint(delta, out, _write_varint(size, out, written) + 2))
        _copy(keys, key_at, key_size, out, written)
        written = _write_varint(value, out, written + key_size)
        _copy(values, value_at, value_size, out, written)
        written, key_at, value_at = written + value_size + 1, key_at + key_size, value_at + value_size
    return count, written


class Framing(NamedTuple):
    """The same two loops, as they are or compiled."""

    read_records: Callable[..., int] = _read_records
    write_records: Callable[..., tuple[int, int]] = _write_records

    def unframe(self, data: bytearray, start: int, count: int, first_offset: int, first_timestamp: int) -> Columns:
        """The records from `start` on. Their headers are passed over, so none can be unreadable."""
        if 0 <= count <= len(data) // _SMALLEST_RECORD:
            out = bytearray(len(data) + _MOST_OVERHEAD * (count + 1))
            if size := self.read_records(data, start, count, first_offset, first_timestamp, out):
                flat = msgspec.msgpack.decode(memoryview(out)[:size])
                return flat[2::4], flat[3::4], flat[1::4], flat[::4]
        raise CorruptRecordError(f"the records at offset {first_offset} do not add up to their batch")

    def frame(self, keys: Column, values: Column, room: int) -> Iterator[tuple[bytearray, int]]:
        """Each batch, with its header left blank, and its count. It fits in `room` bytes unless it is one record."""
        start = 0
        while start < len(keys):
            # Packing much more than fits would only be done again, so the next few records' size sets the count.
            few = values[start : start + 16]
            stop = min(start + 1 + room * len(few) // (sum(map(len, filter(None, few))) + len(few)), len(keys))
            packed = msgspec.msgpack.encode(keys[start:stop]), msgspec.msgpack.encode(values[start:stop])
            out = bytearray(HEADER_BYTES + sum(map(len, packed)) + _MOST_OVERHEAD * (stop - start))
            first = 1 if stop - start < 2**4 else 3 if stop - start < 2**16 else 5
            count, size = self.write_records(*packed, first, stop - start, room, out)
            if not count:
                raise TypeError("a record's key and its value must each be bytes or None")
            del out[size:]
            yield out, count
            start += count


def quickest_framing() -> Framing:
    """A worker compiles it. Other programs move too few records to repay loading numba."""
    return compiled_framing() if compiled_framing.cache_info().currsize else Framing()


@cache
def compiled_framing() -> Framing:
    from numba import uint64
    from numba.extending import overload, register_jitable

    from hedgerow.sdk.compiled import compiled_apart

    def copy(source: Any, start: Any, size: Any, target: Any, to: Any) -> None:
        for place in range(size):
            target[uint64(to + place)] = source[uint64(start + place)]

    overload(_copy, strict=False, jit_options={"forceinline": True})(lambda source, start, size, target, to: copy)
    for helper in _read_varint, _write_varint, _varint_size, _write_packed, _read_length:
        register_jitable(forceinline=True)(helper)
    framing = Framing(compiled_apart(_read_records), compiled_apart(_write_records))
    for batch, count in framing.frame([b""], [b""], 0):
        framing.unframe(batch, HEADER_BYTES, count, 0, 0)
    return framing
