"""Writing through librdkafka."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from hedgerow.kafka import port
from hedgerow.kafka.librdkafka.connection import Connection
from hedgerow.kafka.port import DELIVERY_TIMEOUT, MAX_RECORD_BYTES, Column, Membership, Outage, Partition
from hedgerow.kafka.waiting import Watchdog, write_timeout
from hedgerow.settings import Settings

BY_KEY = -1
BURST_BYTES, RECORD_OVERHEAD_BYTES = 1_000_000, 32


class Producer(port.Producer):
    def __init__(self, settings: Settings, batch_bytes: int, transactional_id: str | None) -> None:
        self._failures: list[KafkaError] = []
        self._timeout = write_timeout(settings, transactional_id)
        tuning = {
            "batch.size": batch_bytes,
            "batch.num.messages": 1_000_000,
            "linger.ms": 1000,  # Every batch ends in a flush, so this delays none.
            "retry.backoff.ms": 2,
            # Bootstrapping again loses track of the group's coordinator. A failure makes a new producer anyway.
            "metadata.recovery.strategy": "none" if transactional_id else None,
        }
        essential = {
            "acks": "all",
            "enable.idempotence": True,
            "partitioner": "murmur2",
            "message.max.bytes": MAX_RECORD_BYTES,
            "queue.buffering.max.messages": 2**31 - 1,
            "queue.buffering.max.kbytes": 2**31 - 1,
            "transactional.id": transactional_id,
            "transaction.timeout.ms": int(settings.session_timeout * 1000),
            "delivery.report.only.error": True,
            # A lost record fails its transaction, which spares the worker a report on each one.
            "on_delivery": None if transactional_id else lambda error, _: self._failures.append(error),
        }
        self._connection = Connection(settings)
        self._producer: Any = self._connection.open(confluent_kafka.Producer, tuning, essential)
        if transactional_id:
            with self._connection.translated():
                self._producer.init_transactions(DELIVERY_TIMEOUT / 2)
        self._watchdog = Watchdog(self._timeout)

    def send(self, topic: str, keys: Column, values: Column, partition: int | None = None) -> None:
        partitions = repeat(BY_KEY if partition is None else partition)
        sends = map(self._producer.produce, repeat(topic), values, keys, partitions)
        # Its network thread spins while one batch waits for the answer to another, so it gets about one at a time.
        size = sum(map(len, filter(None, chain(keys, values)))) + RECORD_OVERHEAD_BYTES * len(keys)
        bursts = 1 + size // BURST_BYTES
        for burst in range(bursts):
            if burst:
                self.flush()
            with self._connection.translated():
                deque(islice(sends, -(-len(keys) // bursts)), maxlen=0)

    def flush(self) -> None:
        with self._connection.translated():
            if self._producer.flush(self._timeout):
                raise Outage(f"Kafka did not acknowledge a write within {self._timeout:g} s")
        if self._failures:
            failure = self._connection.failure(self._failures[0])
            self._failures.clear()
            raise failure

    def begin(self) -> None:
        with self._connection.translated():
            self._producer.begin_transaction()

    def send_offsets(self, offsets: Mapping[Partition, int], membership: Membership) -> None:
        wanted = [TopicPartition(*partition, at) for partition, at in offsets.items()]
        with self._connection.translated():
            self._watchdog.call(
                partial(self._producer.send_offsets_to_transaction, wanted, membership.fence, self._timeout)
            )

    def commit(self) -> None:
        with self._connection.translated():
            self._watchdog.call(partial(self._producer.commit_transaction, self._timeout))

    def close(self) -> None:
        self._watchdog.close()
        # Its own close would wait to abort; the next producer of this id does that, or else the broker.
        with suppress(KafkaException):
            self._producer.purge(blocking=False)
        self._producer = None
