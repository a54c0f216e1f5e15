"""Writing through kafka-python."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition, errors

from hedgerow.kafka import port
from hedgerow.kafka.homes import by_home
from hedgerow.kafka.kafka_python.batches import acknowledged, refuse_to_split_batches, send_batches
from hedgerow.kafka.kafka_python.connection import Connection
from hedgerow.kafka.port import DELIVERY_TIMEOUT, MAX_RECORD_BYTES, Column, Membership, Outage, Partition
from hedgerow.kafka.waiting import Watchdog, write_timeout
from hedgerow.settings import Settings


class ClosableProducer(KafkaProducer):  # type: ignore[misc]
    """`close` gives up, and leaves the sender running, if its own flush times out."""

    def flush(self, timeout: float | None = None) -> None:
        with suppress(errors.KafkaTimeoutError):
            super().flush(timeout)


class Producer(port.Producer):
    def __init__(self, settings: Settings, batch_bytes: int, transactional_id: str | None) -> None:
        self._timeout = write_timeout(settings, transactional_id)
        tuning = {
            "batch_size": batch_bytes,
            "linger_ms": 100,  # Every batch ends in a flush.
            "max_block_ms": int(DELIVERY_TIMEOUT * 1000),
            # A transaction that follows closely on another is told to retry, after this long.
            "retry_backoff_ms": 2,
        }
        essential = {
            "acks": "all",
            "enable_idempotence": True,
            "max_request_size": MAX_RECORD_BYTES,
            "transactional_id": transactional_id,
            "transaction_timeout_ms": int(settings.session_timeout * 1000),
        }
        self._connection = Connection(settings)
        self._producer = self._connection.open(ClosableProducer, tuning, essential)
        refuse_to_split_batches(self._producer)
        self._batch_bytes = batch_bytes
        self._batches: list[Any] = []
        self._watchdog = Watchdog(self._timeout)
        try:
            if transactional_id:
                with self._connection.translated():
                    self._producer.init_transactions()
        except BaseException:
            self.close()
            raise

    def send(self, topic: str, keys: Column, values: Column, partition: int | None = None) -> None:
        with self._connection.translated():
            count = len(self._producer.partitions_for(topic))
            homes = by_home(keys, values, count) if partition is None else {partition: (keys, values)}
            for number, records in homes.items():
                self._batches += send_batches(
                    self._producer, TopicPartition(topic, number), *records, self._batch_bytes
                )

    def flush(self) -> None:
        """kafka-python's flush and commit return normally though a record was lost: ask each batch."""
        batches, self._batches = self._batches, []
        with self._connection.translated():
            self._producer.flush(self._timeout)
            if not all(map(acknowledged, batches)):
                raise Outage(f"Kafka did not acknowledge a write within {self._timeout:g} s")

    def begin(self) -> None:
        with self._connection.translated():
            self._producer.begin_transaction()

    def send_offsets(self, offsets: Mapping[Partition, int], membership: Membership) -> None:
        wanted = {TopicPartition(*partition): OffsetAndMetadata(at) for partition, at in offsets.items()}
        with self._connection.translated():
            self._watchdog.call(lambda: self._producer.send_offsets_to_transaction(wanted, membership.fence))

    def commit(self) -> None:
        with self._connection.translated():
            self._watchdog.call(self._producer.commit_transaction)

    def close(self) -> None:
        self._watchdog.close()
        with suppress(Exception):
            self._producer.close(timeout=0)
