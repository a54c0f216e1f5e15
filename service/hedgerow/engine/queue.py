"""Messages waiting for one call of the loop, and then the outcome of each, by its position."""

from functools import cache
from typing import Any, cast

import numba
import numpy as np

from hedgerow.engine.commands import Command
from hedgerow.engine.kernel import loop, numbers
from hedgerow.engine.kernel.rules import DUPLICATE
from hedgerow.engine.messages import Reset
from hedgerow.engine.rejected import Rejected, duplicate
from hedgerow.engine.state.entry import NO_STREAM, Entry
from hedgerow.sdk import Array


@cache
def kernels() -> tuple[Any, Any]:
    """Called directly, they are spared numba's search for a signature."""
    headers, doubles = numba.from_dtype(loop.HEADER)[::1], numba.types.Array(numba.float64, 1, "C", readonly=True)
    play, unpack = cast(Any, (loop.play, numbers.unpack))
    return play.compile((headers, doubles, numba.boolean)), unpack.compile((headers, numba.typeof(b"")))


class Queue:
    __slots__ = ("ids", "numbers", "others", "results", "seqs", "shadow_failures", "streams")

    def __init__(self) -> None:
        self.streams: list[Entry] = []
        """The stream of each message, or a stand-in where the outcome is in `others`."""
        self.numbers: list[Any] = []
        """The numbers of the last messages, which are still waiting."""
        self.ids: dict[int, str | int] = {}
        self.seqs: dict[int, int] = {}
        """These two are by position."""
        self.results: list[Array] = []
        """The loop's results for the messages that get a decision, in their order."""
        self.others: dict[int, tuple[bytes | None, Reset | Rejected]] = {}
        self.shadow_failures = 0

    def add(self, stream: Entry, command: Command, numbers: bytes | Array) -> None:
        """An array, whose rounds are each answered, must be alone in its queue."""
        if command.id is not None:
            self.ids[len(self.streams)] = command.id
        if command.seq is not None:
            self.seqs[len(self.streams)] = command.seq
        self.streams.append(stream)
        self.numbers.append(numbers)

    def add_played(self, stream: Entry, command: Command, results: Array) -> None:
        """Only while nothing is waiting."""
        if command.id is not None:
            self.ids[len(self.streams)] = command.id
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
        parts, seqs, self.numbers, self.seqs = self.numbers, self.seqs, [], {}
        first, headers = len(self.streams) - len(parts), np.zeros(len(parts), loop.HEADER)
        headers["stream"], headers["size"] = [each.address for each in self.streams[first:]], list(map(len, parts))
        if seqs:
            numbered = np.array(list(seqs)) - first
            headers["has_seq"][numbered], headers["seq"][numbered] = True, list(seqs.values())
        play, unpack = kernels()
        whole = type(parts[0]) is np.ndarray
        results, faults, failures = play(headers, parts[0] if whole else unpack(headers, b"".join(parts)), whole)
        self.results.append(results)
        self.shadow_failures += failures
        for index in np.flatnonzero(headers["fault"]).tolist() if faults else ():
            stream, self.streams[first + index] = self.streams[first + index], NO_STREAM
            self.others[first + index] = stream.key, _rejection(stream, headers[index], rounds_before)


def _rejection(stream: Entry, header: Any, rounds_before: int) -> Rejected:
    if header["fault"] == DUPLICATE:
        return duplicate(header["seq"], header["last_seq"])
    error = stream.learners[0].explain(header["fault"], stream.kind)
    if header["round"] or rounds_before:
        return Rejected(error.reason, f"round {rounds_before + max(header['round'], 1)} of these: {error}")
    return error
