"""The state topic: each stream's snapshot, each open ticket, and in each partition, how far its input is read."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Literal

import msgspec

from hedgerow.engine.messages import TICKET_MARK
from hedgerow.errors import StateError
from hedgerow.kafka.clients import client
from hedgerow.kafka.port import Admin, Outage, Partition, Records
from hedgerow.settings import Settings

POSITION_KEY = b"\xffposition"
"""Not UTF-8, so no stream can have this name."""
PATIENCE = 30
"""Seconds, beyond a transaction's timeout, for the broker to abort it."""

Offset = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
StateRecords = dict[bytes, bytes | None]
"""Snapshots and tickets by their keys; None is a deletion."""


class Position(msgspec.Struct, kw_only=True):
    """The next offsets to read, and the topics that they belong to."""

    version: Literal[1] = 1
    partitions: int
    losses_id: str
    losses_offset: Offset
    strays_id: str
    strays_offset: Offset

    def encode(self) -> bytes:
        return msgspec.json.encode(self)


def stream_of(key: bytes) -> bytes:
    """The name of the stream that a snapshot or a ticket belongs to."""
    return key.partition(TICKET_MARK)[0]


def apply(changes: StateRecords, records: dict[bytes, bytes]) -> None:
    """Deleted records leave no trace, so memory follows what is stored and not its history."""
    for key, value in changes.items():
        if value is None:
            records.pop(key, None)
        else:
            records[key] = value


def read_state(
    admin: Admin, settings: Settings, numbers: Iterable[int], positions: dict[int, Position]
) -> Iterator[dict[int, StateRecords]]:
    """Yield records by partition, later ones replacing earlier ones, and fill in `positions` at the end.

    The end is the high watermark. Reaching it takes the outcome of each transaction that an earlier
    owner left open, and one that can still commit has all its records below it.
    """
    extents = admin.extents([Partition(settings.state_topic, number) for number in numbers])
    stored: dict[int, bytes | None] = {}
    for polled in read_through(admin, settings, extents):
        found: dict[int, StateRecords] = {}
        for records in polled:
            number = records.partition.number
            latest = found.setdefault(number, {})
            latest.update(zip(records.keys, records.values, strict=True))  # type: ignore[arg-type]
            stored[number] = latest.pop(POSITION_KEY, stored.get(number))
        yield found
    for number, value in stored.items():
        if value is not None:
            positions[number] = _decode(value, Partition(settings.state_topic, number))


def read_through(admin: Admin, settings: Settings, extents: Mapping[Partition, range]) -> Iterator[list[Records]]:
    """Yield each poll, empty or not. It ends by position: markers and aborted records take offsets too."""
    unread = {partition: extent for partition, extent in extents.items() if extent}
    if not unread:
        return
    with client(settings).reader(settings) as reader:
        reader.start({partition: extent.start for partition, extent in unread.items()})
        progressed = time.monotonic()
        while unread:
            polled = reader.poll(0.1, 2_500)
            yield polled
            rest = {partition: range(reader.position(partition), unread[partition].stop) for partition in unread}
            if rest != unread:
                progressed = time.monotonic()
            elif time.monotonic() - progressed > settings.session_timeout + PATIENCE:
                topic, number = next(iter(unread))
                raise Outage(
                    f"partition {number} of {topic} is held up by a transaction that does not end: "
                    "if it stays so, use kafka-transactions.sh find-hanging, then abort"
                )
            else:
                admin.topics([settings.state_topic])  # A reader would wait out a dead broker in silence.
            unread = {partition: extent for partition, extent in rest.items() if extent}


def _decode(value: bytes, partition: Partition) -> Position:
    try:
        return msgspec.json.decode(value, type=Position)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StateError(
            f"the position in partition {partition.number} of {partition.topic} is corrupt or from a newer "
            f"Hedgerow ({error}): upgrade, or delete the topic and use `hedgerow streams import`"
        ) from None
