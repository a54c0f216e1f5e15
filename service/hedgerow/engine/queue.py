"""Messages waiting for one call of the loop, and then the outcome of each, by its position."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
import numpy as np

from hedgerow.engine.faults import FAULTS
from hedgerow.engine.kernel import loop, numbers
from hedgerow.engine.kernel.rules import DUPLICATE
from hedgerow.engine.messages import Message, Reset
from hedgerow.engine.rejected import Rejected, duplicate
from hedgerow.engine.state.entry import NO_STREAM, Entry
from hedgerow.engine.state.tickets import Tickets
from hedgerow.engine.times import seconds_of
from hedgerow.sdk import Array


@cache
def kernels() -> tuple[Any, Any]:
    """Called directly, they are spared numba's search for a signature."""
    headers, doubles = numba.from_dtype(loop.HEADER)[::1], numba.types.Array(numba.float64, 1, "C", readonly=True)
    play, unpack = cast(Any, (loop.play, numbers.unpack))
    return play.compile((headers, doubles, numba.boolean, numba.int64)), unpack.compile((headers, numba.typeof(b"")))


Timestamps = Callable[[int], int]
"""From a record's position to its Kafka timestamp in milliseconds, or −1 if it has none."""


def no_timestamp(position: int) -> int:
    return -1


class Queue:
    def __init__(self, tickets: Tickets, timestamp: Timestamps = no_timestamp) -> None:
        self.tickets, self.timestamp = tickets, timestamp
        self.streams: list[Entry] = []
        """The stream of each message, or a stand-in where the outcome is in `others`."""
        self.numbers: list[Any] = []
        """The numbers of the last messages, which are still waiting."""
        self.echoed: dict[int, Message] = {}
        self.seqs: dict[int, int] = {}
        self.times: dict[int, float] = {}
        """These three are by position."""
        self.published: list[int] = []
        """A position, a file and its `seq`, and so on."""
        self.results: list[Array] = []
        """The loop's results for the messages that get a decision, in their order."""
        self.others: dict[int, tuple[bytes | None, Reset | Rejected]] = {}
        self.shadow_failures = 0

    def add(self, stream: Entry, message: Message, numbers: bytes | Array) -> None:
        """An array, whose rounds are each answered, must be alone in its queue."""
        if message.id is not None or message.ticket is not None:
            self.echoed[len(self.streams)] = message
        if message.seq is not None:
            self.seqs[len(self.streams)] = message.seq
        if message.publish_seq is not None:
            self.published += len(self.streams), *message.publish_seq
        if stream.waits:
            self.times[len(self.streams)] = seconds_of(message.time, self.timestamp(len(self.streams)))
        self.streams.append(stream)
        self.numbers.append(numbers)

    def add_played(self, stream: Entry, message: Message, results: Array) -> None:
        """Only while nothing is waiting."""
        if message.id is not None or message.ticket is not None:
            self.echoed[len(self.streams)] = message
        self.streams.append(stream)
        self.results.append(results)

    def add_other(self, key: bytes | None, outcome: Reset | Rejected) -> None:
        self.others[len(self.streams)] = key, outcome
        self.streams.append(NO_STREAM)
        self.numbers.append(b"")

    def play(self, rounds_before: int = 0) -> None:
        """Play the messages that are waiting. `rounds_before` is for one that is played in stages."""
        if not self.numbers:
            return
        parts, seqs, times, self.numbers, self.seqs, self.times = self.numbers, self.seqs, self.times, [], {}, {}
        first, headers = len(self.streams) - len(parts), np.zeros(len(parts), loop.HEADER)
        headers["stream"], headers["size"] = [each.address for each in self.streams[first:]], list(map(len, parts))
        if seqs:
            numbered = np.array(list(seqs)) - first
            headers["has_seq"][numbered], headers["seq"][numbered] = True, list(seqs.values())
        if times:
            headers["time"][np.array(list(times)) - first] = list(times.values())
        if self.published:
            (places, files, file_seqs), self.published = np.reshape(self.published, (-1, 3)).T, []
            headers["file"][places - first], headers["file_seq"][places - first] = files, file_seqs
        play, unpack = kernels()
        whole = type(parts[0]) is np.ndarray
        doubles = parts[0] if whole else unpack(headers, b"".join(parts))
        results, failed, aged = play(headers, doubles, whole, self.tickets.quota_address)
        self.results.append(results)
        if self.tickets.claimed or times:
            self.tickets.sweep(aged.tolist())
        if failed:
            self.shadow_failures += int(headers["shadow_failures"].sum())
            for index in np.flatnonzero(headers["fault"]).tolist():
                stream, self.streams[first + index] = self.streams[first + index], NO_STREAM
                self.others[first + index] = stream.key, rejection_of(stream, headers[index], rounds_before)


def rejection_of(stream: Entry, header: Any, rounds_before: int) -> Rejected:
    if header["fault"] == DUPLICATE:
        return duplicate(header["seq"], header["last_seq"])
    if header["fault"] in FAULTS:
        return Rejected(*FAULTS[header["fault"]])
    error = stream.learners[0].explain(header["fault"], stream.kind)
    if header["round"] or rounds_before:
        return Rejected(error.reason, f"round {rounds_before + max(header['round'], 1)} of these: {error}")
    return error
