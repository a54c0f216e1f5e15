"""The engine, as the worker, the command line and the Python API use it: records in, answers and snapshots out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hedgerow.engine.answers import decisions_of, encode
from hedgerow.engine.commands import Command
from hedgerow.engine.editing import edit
from hedgerow.engine.kernel.loop import copy_runs
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.limits import Limits
from hedgerow.engine.messages import Column, Rejection, Source
from hedgerow.engine.parsing import parse
from hedgerow.engine.queue import Queue, Timestamps, kernels, no_timestamp
from hedgerow.engine.rejected import MAX_DETAIL, Rejected, rejection
from hedgerow.engine.state import rows
from hedgerow.engine.state.entry import NO_STREAM, Entry
from hedgerow.engine.state.saving import resumed, snapshot_of
from hedgerow.engine.state.store import Store
from hedgerow.engine.state.summary import Summary, summary_of
from hedgerow.sdk import Array

# A queue is answered at this size, so that small messages with large answers cannot fill the memory.
QUEUE_BYTES = 2**21


class Answers(NamedTuple):
    """One answer a record, in the records' order."""

    keys: list[bytes | None]
    values: list[bytes]
    rejected: dict[int, Rejection]
    """By index in `values`."""


class Engine:
    def __init__(self, learners: Learners, limits: Limits | None = None, keys_required: bool = False) -> None:
        self.store = Store(learners, limits or Limits())
        self.shadow_failures = 0
        self._keys_required = keys_required
        self._changed: set[bytes | None] = set()

    def process(
        self, keys: Column, values: Column, source: Callable[[int], Source], timestamp: Timestamps = no_timestamp
    ) -> Iterator[Answers]:
        """Answer the records, a queue at a time. At each yield the state reflects exactly those answered."""
        commands, start = parse(keys, values, self._keys_required), 0
        while start < len(keys):
            queue = Queue(self.store.tickets, lambda position, start=start: timestamp(start + position))  # type: ignore[misc]
            self.submit(queue, commands)
            yield self._answers(queue, values, start, source)
            start += len(queue.streams)

    def ask(self, key: bytes, command: Command) -> tuple[Entry, Array]:
        """The stream and the results of one command that is not a reset. Raises `Rejected`."""
        self.submit(queue := Queue(self.store.tickets), [(key, command)])
        queue.play()
        if queue.others:
            raise queue.others[0][1]  # type: ignore[misc]
        self._changed.add(key)
        return queue.streams[0], queue.results[0]

    def submit(self, queue: Queue, commands: Iterable[tuple[Any, Command]]) -> None:
        """The one way in: it takes commands until the queue is full. One that does not fit its stream is an edit."""
        room, find = QUEUE_BYTES, self.store.streams.get
        for key, command in commands:
            stream = find(key, NO_STREAM)
            if command.kind == stream.kind and (numbers := command.pack(stream)) is not None:
                queue.add(stream, command.message, numbers)
                room -= len(numbers) + stream.snapshot_bytes
            else:
                edit(self.store, queue, key, command)
                room -= stream.snapshot_bytes + queue.streams[-1].snapshot_bytes + MAX_DETAIL
            if room < 0:
                break

    def checkpoint(self) -> dict[bytes, bytes | None]:
        """The snapshots of the streams that changed since the last call; None for one that is gone."""
        changed, self._changed = self._changed, set()
        return {key: self.store.save(key) for key in changed if key}

    def restore(self, key: bytes, data: bytes | None) -> tuple[str, str] | None:
        """Returns the old and the new learner, if they differ. Raises `StateError` and changes nothing if need be."""
        store, room = self.store, self.store.limits.snapshot_bytes
        stream, takeover = (None, None) if data is None else resumed(key, data, store.learners, store.tickets, room)
        store.put(key, stream)
        return takeover

    def checkpoint_tickets(self) -> dict[bytes, bytes | None]:
        """As `checkpoint`, with which it must be stored."""
        return self.store.tickets.checkpoint()

    def restore_tickets(self, records: dict[bytes, bytes]) -> None:
        """All of them, after the last snapshot and before the first message. Empties `records`."""
        self.store.tickets.restore(records, self.store.streams)

    def summaries(self) -> Iterator[Summary]:
        """Of each stream's live learner."""
        for key, stream in self.store.streams.items():
            stored = snapshot_of(stream)
            yield from (summary_of(key, stored, row) for row in stored.rows[:1])

    def regrets(self) -> Iterator[tuple[str, dict[str, float]]]:
        """By stream, its live learner's regret to each action."""
        for key, stream in self.store.streams.items():
            for row in snapshot_of(stream).rows[:1]:
                excess = row.read(stream.actions.size, "ledger")["excess_loss"].tolist()
                names = stream.actions.names or map(str, range(len(excess)))
                yield key.decode(), {name: -each for name, each in zip(names, excess, strict=True)}

    def _answers(self, queue: Queue, values: Column, start: int, source: Callable[[int], Source]) -> Answers:
        queue.play()
        self.shadow_failures += queue.shadow_failures
        answers = Answers([stream.key for stream in queue.streams], decisions_of(queue, self.store.sampling), {})
        self._changed.update(answers.keys)
        for position, (key, outcome) in sorted(queue.others.items()):
            answer: Any = outcome
            if isinstance(outcome, Rejected):
                value, place = values[start + position], source(start + position)
                answer = answers.rejected[position] = rejection(key, outcome, value, place, self._keys_required)
            else:
                self._changed.add(key)
            answers.keys[position] = answer.stream.encode() if answer.stream else None
            answers.values.insert(position, encode(answer))
        return answers


def compile_kernels(learners: Learners) -> None:
    """Load or compile now all that messages may need, so that none of them waits for it."""
    for each in learners.live + learners.shadows:
        with suppress(Rejected):
            row = rows.blank(each, n := max(each.learner.fewest_actions, 2))
            rows.regrouped(each, row, range(n), n + 1)
    kernels()
    decisions_of(Queue(NO_STREAM.tickets), False)
    copy_runs(np.zeros((0, 3), int), np.zeros(0), np.zeros(0), False)
