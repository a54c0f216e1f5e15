"""A ticket as a record. Its key is its stream's name, the byte FE, and its own name as JSON.

Its value is `HT`, the format's number, a MessagePack layout, little-endian doubles, and a CRC-32 of all that.
"""

import zlib
from array import array
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from hedgerow.engine.kernel import memory
from hedgerow.engine.kernel.memory import LAYOUT, TICKET
from hedgerow.engine.kernel.pending import ISSUED, RESULT
from hedgerow.engine.kernel.rules import number_of
from hedgerow.engine.limits import MAX_ACTIONS, MAX_MEMBERS
from hedgerow.engine.messages import BANDIT, FORECASTS, LOSSES, TICKET_MARK
from hedgerow.engine.state import snapshot
from hedgerow.engine.state.actions import NO_ACTIONS, Actions, actions_of
from hedgerow.engine.state.snapshot import UNPACKABLE, add_up, state_error

FORMAT = 1
_PREFIX = b"HT" + bytes([FORMAT])
_LAYOUT_START = len(_PREFIX) + 4
_STORED = TICKET.cell["status"]
DRAWN = TICKET.head
"""The cell of a draw's column, which is the first number that it sent."""
# What Python holds of a ticket beside its cells: its key, its objects and its places in two dictionaries.
_OVERHEAD_BYTES = 400

Cells: TypeAlias = "array[float]"
"""Not NumPy's, which takes ten times as long to tell its address."""


class Issuer(NamedTuple):
    spec: str
    identity: str
    version: int
    members: Annotated[int, msgspec.Meta(ge=0, le=MAX_MEMBERS)]


class _StoredLayout(NamedTuple):
    kind: Annotated[int, msgspec.Meta(ge=LOSSES, le=BANDIT)]
    size: Annotated[int, msgspec.Meta(ge=0, le=MAX_ACTIONS)]
    names: tuple[str, ...]
    issuers: Annotated[tuple[Issuer, ...], msgspec.Meta(min_length=1)]


class Layout:
    """Immutable, and shared by the tickets that have the same actions and learners: use `layout_of`."""

    def __init__(self, stored: _StoredLayout) -> None:
        self.kind, self.actions = stored.kind, actions_of(stored.size, stored.names)
        packed = msgspec.msgpack.encode(stored)
        self.prefix = _PREFIX + len(packed).to_bytes(4) + packed
        self._checksum = zlib.crc32(self.prefix)
        width, end, issuers = 1 if self.kind == BANDIT else stored.size, 0, []
        for spec, identity, version, members in stored.issuers:
            issuers.append((number_of(spec), number_of(identity, version), end, members))
            end += width + members * (width if self.kind == LOSSES else 1)
        sent = {LOSSES: 0, FORECASTS: width, BANDIT: 3}[self.kind]
        self.size = 8 * (TICKET.head + sent + end) + _OVERHEAD_BYTES
        """The bytes of memory that each takes."""
        self._cells = LAYOUT.flatten(memory.Layout(width, self.size, np.array(issuers, float)))
        blank = memory.Ticket(np.full(sent, np.nan), np.full(end, np.nan), self._cells.ctypes.data)
        self.blank = array("d", TICKET.flatten(blank).tobytes())

    def dump(self, cells: Cells) -> bytes:
        values = cells[_STORED:]
        return b"".join((self.prefix, values, zlib.crc32(values, self._checksum).to_bytes(4)))


_shared: WeakValueDictionary[_StoredLayout, Layout] = WeakValueDictionary()


def layout_of(kind: int, actions: Actions, issuers: tuple[Issuer, ...]) -> Layout:
    """Of the actions that are awake. A draw names its own by the column that it has now, and keeps no list."""
    actions = NO_ACTIONS if kind == BANDIT else actions
    stored = _StoredLayout(kind, actions.count, actions.listed, issuers)
    if (layout := _shared.get(stored)) is None:
        layout = _shared[stored] = Layout(stored)
    return layout


def load(key: bytes, data: bytes) -> tuple[Layout, Cells]:
    """The ticket's layout and cells, checking all that the compiled loop will take on trust."""
    stream, _, name = key.partition(TICKET_MARK)
    if data[:2] == _PREFIX[:2] and data[2:3] > _PREFIX[2:]:
        raise state_error(stream, f"has a ticket of format {data[2]}, and this Hedgerow reads {FORMAT}: upgrade it")
    try:
        if not data.startswith(_PREFIX) or zlib.crc32(data[:-4]) != int.from_bytes(data[-4:]):
            raise ValueError("its checksum is wrong")
        end = _LAYOUT_START + int.from_bytes(data[len(_PREFIX) : _LAYOUT_START])
        layout = _read_layout(data[_LAYOUT_START:end])
        cells = layout.blank[:]
        memoryview(cells).cast("B")[8 * _STORED :] = data[end:-4]
        status, serial, _, round = cells[_STORED : TICKET.head]
        if not ((status == ISSUED or (status, layout.kind) == (RESULT, BANDIT)) and 0 <= round < 2**53 and serial > 0):
            raise ValueError("it is not open")
        return layout, cells
    except UNPACKABLE as error:
        problem = f"has a corrupt ticket {name[:100].decode(errors='replace')} ({error}): import a good one"
        raise state_error(stream, problem) from None


def check_fit(key: bytes, kind: int, actions: Actions, count: int, tickets: Sequence[tuple[Layout, Cells]]) -> None:
    """Raise `StateError` unless these can be the `count` open tickets of a stream of this kind and these actions."""
    if len(tickets) != count:
        raise state_error(key, f"had {count} open tickets, and {len(tickets)} are stored")
    for layout, cells in tickets:
        if kind == BANDIT:
            fits = cells[_STORED] != ISSUED or -1 <= cells[DRAWN] < actions.size
        else:
            fits = layout.actions is actions or bool(layout.actions.names and actions.names)
        if layout.kind != kind or not fits:
            raise state_error(key, "has a ticket that is not for its actions or its kind of feedback")


def check_records(key: bytes, records: Mapping[bytes, bytes]) -> None:
    """Raise `StateError` unless they are one stream's snapshot and all its tickets."""
    stored = snapshot.load(key, records.get(key, b""))
    tickets = [load(*record) for record in records.items() if record[0] != key]
    check_fit(key, stored.kind, stored.actions, stored.pending.open if stored.pending else 0, tickets)


@lru_cache(maxsize=256)
def _read_layout(packed: bytes) -> Layout:
    kind, size, names, issuers = msgspec.msgpack.decode(packed, type=_StoredLayout)
    if not add_up(size, names, None) or bool(size) == (kind == BANDIT):
        raise ValueError("its actions do not add up")
    return layout_of(kind, actions_of(size, names), issuers)
