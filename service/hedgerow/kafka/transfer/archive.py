"""Reading all of a group's stored state, and the file that it is exported to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated

import msgspec

from hedgerow.engine.limits import MAX_NAME_BYTES
from hedgerow.engine.messages import TICKET_MARK
from hedgerow.engine.state.snapshot import state_error
from hedgerow.engine.state.ticket_format import check_records
from hedgerow.errors import StateError, UsageError
from hedgerow.kafka.port import Admin, Partition
from hedgerow.kafka.state import Position, apply, read_state, read_through, stream_of
from hedgerow.settings import Settings

Streams = dict[bytes, dict[bytes, bytes]]
"""By a stream's name, its snapshot and its tickets under their keys."""


class Header(msgspec.Struct, forbid_unknown_fields=True):
    """An export's first line: how much of the input its streams have seen."""

    positions: dict[int, Position]
    settled: bool
    """Nothing was committed during the export, and no stray was on its way."""
    streams: int


class _Line(msgspec.Struct, omit_defaults=True):
    """A stream with all that is stored of it, so that it can be picked out of the file by its line."""

    stream: Annotated[str, msgspec.Meta(min_length=1)]
    snapshot: bytes
    tickets: list[tuple[str | int, bytes]] = []


@dataclass
class Stored:
    records: dict[int, dict[bytes, bytes]]
    """By the partition that they are in."""
    positions: dict[int, Position]

    def streams(self) -> Streams:
        streams: Streams = defaultdict(dict)
        for key, value in (pair for records in self.records.values() for pair in records.items()):
            streams[stream_of(key)][key] = value
        return dict(sorted(streams.items()))


def read_stored(admin: Admin, settings: Settings) -> Stored:
    stored = Stored({number: {} for _, number in _state_partitions(admin, settings)}, {})
    for polled in read_state(admin, settings, stored.records, stored.positions):
        for number, found in polled.items():
            apply(found, stored.records[number])
    return stored


def export_lines(admin: Admin, settings: Settings) -> Iterator[bytes]:
    partitions = _state_partitions(admin, settings)
    before = admin.extents(partitions)
    stored = read_stored(admin, settings)
    settled = not _unread_strays(admin, settings, stored) and admin.extents(partitions) == before
    streams = stored.streams()
    yield msgspec.json.encode(Header(stored.positions, settled, len(streams)))
    for key, records in streams.items():
        yield to_json(key, records)


def parse_export(lines: Iterable[bytes]) -> tuple[Header | None, Streams]:
    """A file without the header is a set of streams that says nothing of the input."""
    header = None
    streams: Streams = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.lstrip(b"{ ").startswith(b'"positions"'):
                header = msgspec.json.decode(line, type=Header)
            elif line.strip():
                key, streams[key] = from_json(line)
        except (StateError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise UsageError(f"line {number} of the export: {error}") from None
    if header and header.streams != len(streams):
        raise UsageError(
            f"the file holds {len(streams)} of the {header.streams} streams that were exported: "
            "if that is meant, leave out its first line"
        )
    return header, streams


def to_json(key: bytes, records: Mapping[bytes, bytes]) -> bytes:
    check_records(key, records)
    names = {at: msgspec.json.decode(at.partition(TICKET_MARK)[2]) for at in records if at != key}
    return msgspec.json.encode(_Line(key.decode(), records[key], [(name, records[at]) for at, name in names.items()]))


def from_json(line: bytes | str) -> tuple[bytes, dict[bytes, bytes]]:
    try:
        exported = msgspec.json.decode(line, type=_Line)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise StateError(f"not a line of `hedgerow streams export`: {error}") from None
    key = exported.stream.encode()
    if len(key) > MAX_NAME_BYTES:
        raise state_error(key, f"has a name past the limit of {MAX_NAME_BYTES} bytes")
    records = {key: exported.snapshot}
    records |= {key + TICKET_MARK + msgspec.json.encode(name): data for name, data in exported.tickets}
    check_records(key, records)
    return key, records


def _state_partitions(admin: Admin, settings: Settings) -> list[Partition]:
    name = settings.state_topic
    if not (found := admin.topics([name])):
        raise UsageError(f"the group {settings.group} has no state: the topic {name} does not exist")
    return [Partition(name, number) for number in range(found[name].partitions)]


def _unread_strays(admin: Admin, settings: Settings, stored: Stored) -> bool:
    name = settings.strays_topic
    if not (found := admin.topics([name])):
        return False
    extents = admin.extents([Partition(name, number) for number in range(found[name].partitions)])
    for partition, extent in extents.items():
        if position := stored.positions.get(partition.number):
            extents[partition] = range(max(extent.start, position.strays_offset), extent.stop)
    return any(read_through(admin, settings, extents))
