"""Reading all of a group's stored state, and the file that it is exported to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from hedgerow.engine.state.export_line import from_json, is_header, to_json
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
            if is_header(line):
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
