"""One partition's streams, and how far its two inputs, the losses and the strays, have been answered."""

from collections import deque
from collections.abc import Iterator

from hedgerow.engine.engine import Engine
from hedgerow.engine.messages import Reason, Rejection, Source
from hedgerow.engine.rejected import Rejected, rejection
from hedgerow.kafka.port import Partition, Records
from hedgerow.kafka.state import Position
from hedgerow.kafka.strays import Envelope, Stray, seal, split, unseal
from hedgerow.kafka.topics import Topics
from hedgerow.settings import Settings
from hedgerow.worker.batch import Batch

SAMPLE = 16
"""Latency is measured on one record in so many."""


class Task:
    def __init__(
        self, settings: Settings, topics: Topics, number: int, engine: Engine, position: Position, saved: bool
    ) -> None:
        self.engine = engine
        self.number = number
        self._topics = topics
        self._losses = Partition(settings.losses_topic, number)
        self._strays = Partition(settings.strays_topic, number)
        self.offsets = {self._losses: position.losses_offset, self._strays: position.strays_offset}
        self.saved = saved
        self._shadow_failures = self._expired = 0

    def answer(self, records: Records, batch: Batch) -> Iterator[None]:
        """Add the answers to `batch`. Large ones come in steps, after each of which it may be committed."""
        at_home, strays = split(records, self._topics.losses.partitions)
        waiting = deque(strays)
        values, timestamp = at_home.values, at_home.timestamp
        if records.partition == self._strays:
            envelopes = list(map(unseal, values))
            values = [envelope.value if envelope else None for envelope in envelopes]
            timestamp = [envelope.timestamp if envelope else -1 for envelope in envelopes].__getitem__

        def source(index: int) -> Source:
            return self._source(records.partition, at_home.offsets[index], at_home.values[index])

        answered = 0
        for answers in self.engine.process(at_home.keys, values, source, timestamp):
            batch.add(answers)
            answered += len(answers.values)
            if answered < len(values):
                self._forward(records.partition, waiting, at_home.offsets[answered], batch)
                yield
        self._forward(records.partition, waiting, records.offsets[-1] + 1, batch)
        batch.timestamps += map(records.timestamp, range(0, len(records.keys), SAMPLE))
        yield

    def advance(self, partition: Partition, offset: int) -> None:
        if offset > self.offsets[partition]:
            self.offsets[partition] = offset
            self.saved = False

    def save(self, batch: Batch) -> None:
        position = self._topics.position(self.offsets[self._losses], self.offsets[self._strays])
        batch.store(self.number, self.engine.checkpoint(), self.engine.checkpoint_tickets(), position)
        batch.shadow_failures += self.engine.shadow_failures - self._shadow_failures
        batch.expired += self.engine.store.tickets.expired - self._expired
        self._shadow_failures, self._expired = self.engine.shadow_failures, self.engine.store.tickets.expired
        self.saved = True

    def _forward(self, partition: Partition, waiting: deque[Stray], until: int, batch: Batch) -> None:
        """Send the strays before offset `until` home, and advance to it."""
        while waiting and waiting[0].offset < until:
            offset, home, key, value, timestamp = waiting.popleft()
            # A stray strays again only if the partition count changed while it was on its way.
            envelope = Envelope(self.number, offset, value, timestamp)
            sealed = value or b"" if partition == self._strays else seal(envelope)
            if len(sealed) <= self._topics.stray_bytes:
                batch.forward(home, key, sealed)
            else:
                batch.reject(key, self._too_large(key, self._source(partition, offset, value), value))
        self.advance(partition, until)

    def _source(self, partition: Partition, offset: int, value: bytes | None) -> Source:
        if partition == self._strays and (envelope := unseal(value)):
            return {"topic": self._losses.topic, "partition": envelope.partition, "offset": envelope.offset}
        return {"topic": partition.topic, "partition": partition.number, "offset": offset}

    def _too_large(self, key: bytes, source: Source, value: bytes | None) -> Rejection:
        detail = (
            f"the message is outside its stream's partition, and over the {self._topics.stray_bytes} bytes "
            f"that {self._strays.topic} can carry there: publish with partitioner=murmur2_random"
        )
        return rejection(key, Rejected(Reason.LIMIT, detail), value, source, keys_required=True)
