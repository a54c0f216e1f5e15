"""The one way in which anything is committed."""

from dataclasses import dataclass, field

from hedgerow.kafka.port import Column, Membership, Partition, Producer
from hedgerow.kafka.state import POSITION_KEY, Position, StateRecords
from hedgerow.settings import Settings


@dataclass
class Transaction:
    """Records and state that become visible together, or not at all."""

    settings: Settings
    writes: dict[tuple[str, int | None], tuple[list[bytes | None], list[bytes | None]]] = field(default_factory=dict)
    """Keys and values, by topic and partition."""
    offsets: dict[Partition, int] = field(default_factory=dict)

    def write(self, topic: str, keys: Column, values: Column, partition: int | None = None) -> None:
        if keys:
            all_keys, all_values = self.writes.setdefault((topic, partition), ([], []))
            all_keys += keys
            all_values += values

    def store(self, number: int, *records: StateRecords, position: Position) -> None:
        settings = self.settings
        for each in records:
            self.write(settings.state_topic, list(each), list(each.values()), number)
        self.write(settings.state_topic, [POSITION_KEY], [position.encode()], number)
        self.offsets[Partition(settings.losses_topic, number)] = position.losses_offset
        self.offsets[Partition(settings.strays_topic, number)] = position.strays_offset

    def commit(self, producer: Producer, membership: Membership) -> None:
        """The order is essential. Only sending offsets checks that the partitions are still ours, so it
        comes after the last write: sent earlier, it would let a frozen worker add to a lost partition."""
        producer.begin()
        # The answers last, so that one request adds every partition to the transaction while they queue.
        for (topic, partition), (keys, values) in reversed(self.writes.items()):
            producer.send(topic, keys, values, partition)
        producer.flush()
        producer.send_offsets(self.offsets, membership)
        producer.commit()
