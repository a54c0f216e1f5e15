"""Reading through kafka-python."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition
from kafka.coordinator.assignors.range import RangePartitionAssignor

from hedgerow.kafka import port
from hedgerow.kafka.kafka_python.batches import read_whole_batches
from hedgerow.kafka.kafka_python.connection import Connection
from hedgerow.kafka.kafka_python.framing import compiled_framing
from hedgerow.kafka.port import Membership, Partition, Records
from hedgerow.settings import Settings

ESSENTIAL = {"isolation_level": "read_committed", "enable_auto_commit": False, "auto_offset_reset": "none"}
TUNING = {
    "max_partition_fetch_bytes": 4_000_000,
    "fetch_max_wait_ms": 250,
    "fetch_max_bytes": 8 * 2**20,
    "retry_backoff_ms": 50,
}


class Reader(port.Reader):
    def __init__(self, settings: Settings, **group: Any) -> None:
        self._connection = Connection(settings)
        self._consumer = self._connection.open(KafkaConsumer, TUNING, ESSENTIAL | group)
        read_whole_batches(self._consumer)

    def start(self, offsets: Mapping[Partition, int]) -> None:
        with self._connection.translated():
            if not self._consumer.subscription():
                self._consumer.assign([TopicPartition(*partition) for partition in offsets])
            for partition, offset in offsets.items():
                self._consumer.seek(TopicPartition(*partition), offset)
                self._consumer.resume(TopicPartition(*partition))

    def poll(self, timeout: float, limit: int) -> list[Records]:
        with self._connection.translated():
            polled = self._consumer.poll(timeout * 1000, limit)
        return [
            Records(Partition(*partition), keys, values, offsets, timestamps.__getitem__)
            for partition, parts in polled.items()
            for keys, values, offsets, timestamps in filter(None, parts)
        ]

    def position(self, partition: Partition) -> int:
        with self._connection.translated():
            return self._consumer.position(TopicPartition(*partition), timeout_ms=0) or 0

    def end(self, partition: Partition) -> int:
        with self._connection.translated():
            return self._consumer.highwater(TopicPartition(*partition)) or 0

    def close(self) -> None:
        with suppress(Exception):
            self._consumer.close(autocommit=False, timeout_ms=2000)


class Member(Reader, port.Member, ConsumerRebalanceListener):  # type: ignore[misc]
    """The callbacks run on the thread that sends heartbeats, so they only take notes."""

    def __init__(self, settings: Settings, topics: Sequence[str]) -> None:
        compiled_framing()  # Now, while no group is waiting on us.
        super().__init__(
            settings,
            group_id=settings.group,
            partition_assignment_strategy=[RangePartitionAssignor],
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=int(settings.session_timeout * 100),
        )
        self._consumer.subscribe(list(topics), listener=self)

    def on_partitions_assigned(self, assigned: set[Any]) -> None:
        for partition in assigned:
            self._consumer.pause(partition)
            self._consumer.seek(partition, 0)  # Else the same poll fails for want of a position.
        # Asked after an eviction, the metadata has generation -1, which the broker does not fence.
        fence = self._consumer.group_metadata()
        self.membership = Membership(frozenset(Partition(*partition) for partition in assigned), fence)

    def on_partitions_revoked(self, revoked: set[Any]) -> None:
        self.membership = None

    on_partitions_lost = on_partitions_revoked
