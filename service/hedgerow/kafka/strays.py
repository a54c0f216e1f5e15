"""Records that another partitioner put away from their stream's home, and the envelope they travel in."""

from itertools import compress, count
from typing import NamedTuple

import msgspec

from hedgerow.engine.limits import MAX_NAME_BYTES
from hedgerow.kafka.homes import home
from hedgerow.kafka.port import Records


class Envelope(msgspec.Struct, array_like=True, gc=False):
    """A record's value and timestamp, and where in the losses topic it was found, for a rejection to name."""

    partition: int
    offset: int
    value: bytes | None
    timestamp: int = -1


class Stray(NamedTuple):
    offset: int
    home: int
    key: bytes
    value: bytes | None
    timestamp: int


seal = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Envelope).decode


def unseal(value: bytes | None) -> Envelope | None:
    """None for a record that no worker wrote."""
    try:
        return _decode(value or b"")
    except (msgspec.DecodeError, RecursionError):
        return None


def split(records: Records, partitions: int) -> tuple[Records, list[Stray]]:
    """Those at home, and the others. A key that no stream can have stays, to be rejected."""
    if partitions == 1:
        return records, []
    here = records.partition.number
    names = (key for key in set(records.keys) if key and len(key) <= MAX_NAME_BYTES)
    away = {key: there for key in names if (there := home(key, partitions)) != here}
    if not away:
        return records, []
    stays = [key not in away for key in records.keys]
    places = list(compress(count(), stays))
    at_home = records._replace(
        keys=list(compress(records.keys, stays)),
        values=list(compress(records.values, stays)),
        offsets=list(compress(records.offsets, stays)),
        timestamp=lambda index: records.timestamp(places[index]),
    )
    columns = enumerate(zip(records.offsets, records.keys, records.values, strict=True))
    return at_home, [
        Stray(offset, away[key], key, value, records.timestamp(index))
        for index, (offset, key, value) in columns
        if key in away
    ]
