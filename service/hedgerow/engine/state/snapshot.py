"""A stream as bytes: `HR`, the format's number, a MessagePack body, and a CRC-32 of all that.

Values are stored by name, so the format owes nothing to how they lie in memory.
"""

import math
import zlib
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from hedgerow.engine.limits import FILES, MAX_ACTIONS, MAX_NAME_BYTES
from hedgerow.engine.messages import BANDIT, Integer
from hedgerow.engine.state import format1
from hedgerow.engine.state.actions import Actions, actions_of
from hedgerow.errors import StateError
from hedgerow.sdk.structs import Places, read

FORMAT = 2
_MAGIC = b"HR"
_PREFIX = _MAGIC + bytes([FORMAT])

# A row's values start with these floats of the ledger, and then these vectors.
FLOATS = (
    *("rounds", "total_loss", "squared_error", "regret", "instability", "lookahead", "domain", "adjusted", "scale"),
    *("bound", "learner_bound", "carried", "credit", "lowest_loss", "highest_loss", "sign", "turnover"),
    *("weight", "weighted_mean", "square_weight", "square_weighted_mean", "square_weighted_spread"),
)
VECTORS = ("decision", "own_decision", "excess_loss", "decision_sum")
_FINITE = FLOATS.index("scale")

UNPACKABLE = (ValueError, TypeError, IndexError, OverflowError, RecursionError, msgspec.MsgspecError)
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Order = tuple[Annotated[int, msgspec.Meta(ge=0)], ...] | None


class StoredRow(msgspec.Struct, array_like=True, gc=False):
    spec: str
    identity: str
    version: int
    fields: str
    """The learner's state, as in `tau sums:3 curvature:3:3`."""
    values: memoryview
    """Little-endian doubles: the ledger's, and then the fields'."""

    def read(self, n: int, part: str) -> dict[str, Any]:
        """Copies of the values of the `ledger` or of the `state`."""
        places = places_of(self.fields, n)
        values = zip(places, read(places, np.frombuffer(self.values).copy()), strict=True)
        return {name.removeprefix(f"{part}."): value for name, value in values if name.startswith(part)}


class StoredPending(NamedTuple):
    """What a stream counts of its tickets, which are records of their own."""

    open: Count
    serial: Count
    expired: Count
    last_time: float
    clock: float


class Snapshot(msgspec.Struct, array_like=True, gc=False):
    seq: Integer | None
    kind: Annotated[int, msgspec.Meta(ge=0, le=BANDIT)]
    size: Annotated[int, msgspec.Meta(ge=0, le=MAX_ACTIONS)]
    names: tuple[str, ...]
    order: Order
    rows: list[StoredRow]
    """The live learner's, then the shadows'. A stream that was reset has none, and only remembers `seq`."""
    pending: StoredPending | None
    files: Annotated[list[tuple[Count, Count]], msgspec.Meta(max_length=FILES)]

    @property
    def actions(self) -> Actions:
        return actions_of(self.size, self.names, self.order)


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Snapshot).decode


@lru_cache(maxsize=1024)
def places_of(fields: str, n: int) -> Places:
    ledger = [f"ledger.{name}" for name in FLOATS] + [f"ledger.{name}:{n}" for name in VECTORS]
    places, start = {}, 0
    for name, *lengths in (field.split(":") for field in ledger + [f"state.{field}" for field in fields.split()]):
        sizes = [max(int(length), 1) if length.isdecimal() else math.inf for length in lengths]
        if name in places or len(sizes) > 32 or math.prod(sizes) > 2**40:
            raise ValueError("its fields cannot be read")
        places[name] = start, tuple(map(int, lengths))
        start += math.prod(places[name][1])
    return places


def fields_of(places: Places) -> str:
    return " ".join(":".join([name, *map(str, shape)]) for name, (_, shape) in places.items())


def size_of(places: Places) -> int:
    start, shape = next(reversed(places.values()))
    return start + math.prod(shape)


def dump(snapshot: Snapshot) -> bytes:
    data = _PREFIX + _encode(snapshot)
    return data + zlib.crc32(data).to_bytes(4)


def load(key: bytes, data: bytes) -> Snapshot:
    """Read a snapshot of any format, checking all that the compiled loop will take on trust."""
    if data[:2] == _MAGIC and data[2:3] > _PREFIX[2:]:
        raise state_error(key, f"has a snapshot of format {data[2]}, and this Hedgerow reads {FORMAT}: upgrade it")
    try:
        body = memoryview(data)[:-4]
        if data[:2] != _MAGIC or zlib.crc32(body) != int.from_bytes(data[-4:]):
            raise ValueError("its checksum is wrong")
        key.decode()
        snapshot = _decode(body[3:] if data[2] == FORMAT else _encode(format1.converted(body[3:], FLOATS, VECTORS)))
        _check(snapshot)
        return snapshot
    except UNPACKABLE as error:
        raise state_error(key, f"has a corrupt snapshot ({error}): import a good one") from None


def state_error(key: bytes, problem: str) -> StateError:
    return StateError(f"stream {key[:MAX_NAME_BYTES].decode(errors='replace')!r} {problem}")


def add_up(n: int, names: tuple[str, ...], order: Order) -> bool:
    listed_well = order is None or (bool(names) and len(set(order)) == len(order) > 0 and max(order) < n)
    return listed_well and (not names or len(set(names)) == len(names) == n)


def _check(snapshot: Snapshot) -> None:
    n = snapshot.size
    if bool(n) != bool(snapshot.rows) or not add_up(n, snapshot.names, snapshot.order):
        raise ValueError("its actions do not add up")
    for row in snapshot.rows:
        values = row.values.cast("d")
        if len(values) != size_of(places_of(row.fields, n)):
            raise ValueError("a row does not fit its actions")
        rounds, _, squared_error = values[:3]
        sums = sum(values[:_FINITE]) + sum(values[len(FLOATS) : len(FLOATS) + len(VECTORS) * n])
        if not (0 <= rounds < 2**53 and rounds.is_integer() and squared_error >= 0 and math.isfinite(sums)):
            raise ValueError("its ledger is not finite")
