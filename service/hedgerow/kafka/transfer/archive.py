"""Reading all of a group's stored state, and the file that it is exported to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated

import msgspec

from hedgerow.engine.limits import MAX_NAME_BYTES
from hedgerow.engine.state.snapshot import load, state_error
from hedgerow.errors import StateError, UsageError
from hedgerow.kafka.port import Admin, Partition
from hedgerow.kafka.state import Position, Snapshots, read_state, read_through
from hedgerow.settings import Settings


class Header(msgspec.Struct, forbid_unknown_fields=True):
    """An export's first line: how much of the input its streams have seen."""

    positions: dict[int, Position]
    settled: bool
    """Nothing was committed during the export, and no stray was on its way."""
    streams: int


class _Line(msgspec.Struct):
    stream: Annotated[str, msgspec.Meta(min_length=1)]
    snapshot: bytes


@dataclass
class Stored:
    snapshots: dict[int, Snapshots]
    """By the partition that they are in; None for a deleted stream."""
    positions: dict[int, Position]

    def streams(self) -> dict[bytes, bytes]:
        found = (pair for snapshots in self.snapshots.values() for pair in snapshots.items())
        return dict(sorted((key, snapshot) for key, snapshot in found if snapshot is not None))


def read_stored(admin: Admin, settings: Settings) -> Stored:
    stored = Stored({number: {} for _, number in _state_partitions(admin, settings)}, {})
    for polled in read_state(admin, settings, stored.snapshots, stored.positions):
        for number, snapshots in polled.items():
            stored.snapshots[number] |= snapshots
    return stored


def export_lines(admin: Admin, settings: Settings) -> Iterator[bytes]:
    partitions = _state_partitions(admin, settings)
    before = admin.extents(partitions)
    stored = read_stored(admin, settings)
    settled = not _unread_strays(admin, settings, stored) and admin.extents(partitions) == before
    streams = stored.streams()
    yield msgspec.json.encode(Header(stored.positions, settled, len(streams)))
    for key, snapshot in streams.items():
        yield to_json(key, snapshot)


def parse_export(lines: Iterable[bytes]) -> tuple[Header | None, Snapshots]:
    """A file without the header is a set of streams that says nothing of the input."""
    header = None
    snapshots: Snapshots = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.lstrip(b"{ ").startswith(b'"positions"'):
                header = msgspec.json.decode(line, type=Header)
            elif line.strip():
                key, snapshots[key] = from_json(line)
        except (StateError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise UsageError(f"line {number} of the export: {error}") from None
    if header and header.streams != len(snapshots):
        raise UsageError(
            f"the file holds {len(snapshots)} of the {header.streams} streams that were exported: "
            "if that is meant, leave out its first line"
        )
    return header, snapshots


def to_json(key: bytes, data: bytes) -> bytes:
    load(key, data)
    return msgspec.json.encode(_Line(key.decode(), data))


def from_json(line: bytes | str) -> tuple[bytes, bytes]:
    try:
        exported = msgspec.json.decode(line, type=_Line)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise StateError(f"not a line of `hedgerow streams export`: {error}") from None
    key = exported.stream.encode()
    if len(key) > MAX_NAME_BYTES:
        raise state_error(key, f"has a name past the limit of {MAX_NAME_BYTES} bytes")
    load(key, exported.snapshot)
    return key, exported.snapshot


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
