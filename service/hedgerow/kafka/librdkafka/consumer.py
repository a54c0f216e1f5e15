"""Reading through librdkafka."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from hedgerow.kafka import port
from hedgerow.kafka.librdkafka.connection import Connection
from hedgerow.kafka.port import Membership, Outage, Partition, Records
from hedgerow.settings import Settings

ESSENTIAL = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "auto.offset.reset": "error",
    "group.protocol": "classic",
}
TUNING = {
    # A short queue keeps memory flat; refilling it promptly keeps it from running dry.
    "queued.max.messages.kbytes": 8 * 2**10,
    "queued.min.messages": 40_000,
    "fetch.queue.backoff.ms": 5,
    "fetch.max.bytes": 8 * 2**20,
    "fetch.error.backoff.ms": 100,
    "enable.auto.offset.store": False,
}


class Reader(port.Reader):
    def __init__(self, settings: Settings, group: Mapping[str, Any] | None = None) -> None:
        self._connection = Connection(settings)
        # confluent-kafka insists on a group's name, though a reader never joins or commits to it.
        alone = {"group.id": settings.group, "enable.partition.eof": True}
        self._consumer = self._connection.open(Consumer, TUNING, ESSENTIAL | alone | dict(group or {}))
        self._reached: dict[Partition, int] = {}

    def start(self, offsets: Mapping[Partition, int]) -> None:
        self._reached = dict(offsets)
        with self._connection.translated():
            self._consumer.assign([TopicPartition(*partition, at) for partition, at in offsets.items()])
        # A position left over from a poll that was thrown away would pass for input that has been answered.
        if any(self.position(partition) > at for partition, at in offsets.items()):
            raise Outage("the consumer kept a position from an earlier assignment")

    def poll(self, timeout: float, limit: int) -> list[Records]:
        with self._connection.translated():
            # consume() would wait for a full batch.
            if (first := self._consumer.poll(timeout)) is None:
                return []
            messages: list[Any] = [first, *(self._consumer.consume(limit - 1, 0) if limit > 1 else ())]
        if any(map(Message.error, messages)):
            messages = list(filter(self._is_record, messages))
        return [
            _records(Partition(topic or "", number or 0), list(run))
            for topic, of_topic in groupby(messages, Message.topic)
            for number, run in groupby(of_topic, Message.partition)
        ]

    def position(self, partition: Partition) -> int:
        with self._connection.translated():
            (known,) = self._consumer.position([TopicPartition(*partition)])
        return max(known.offset, self._reached[partition])

    def end(self, partition: Partition) -> int:
        with self._connection.translated():
            return self._consumer.get_watermark_offsets(TopicPartition(*partition), cached=True)[1]

    def close(self) -> None:
        with suppress(KafkaException):
            self._consumer.close()

    def _is_record(self, message: Any) -> bool:
        if not (error := message.error()):
            return True
        if error.code() != KafkaError._PARTITION_EOF:
            raise self._connection.failure(error)
        self._reached[Partition(message.topic(), message.partition())] = message.offset()
        return False


def _records(partition: Partition, run: list[Any]) -> Records:
    offset: Any = Message.offset
    return Records(
        partition,
        list(map(Message.key, run)),
        list(map(Message.value, run)),
        list(map(offset, run)),
        lambda index: run[index].timestamp()[1],
    )


class Member(Reader, port.Member):
    def __init__(self, settings: Settings, topics: Sequence[str]) -> None:
        group = {
            "enable.partition.eof": False,
            "partition.assignment.strategy": "range",
            "session.timeout.ms": int(settings.session_timeout * 1000),
            "heartbeat.interval.ms": int(settings.session_timeout * 100),
            "max.poll.interval.ms": int(max(settings.session_timeout, 300) * 1000),
        }
        super().__init__(settings, group)
        self._consumer.subscribe(list(topics), self._assigned, self._revoked, self._revoked)

    def _assigned(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        self.start({})
        partitions = frozenset(Partition(at.topic, at.partition) for at in assigned)
        self.membership = Membership(partitions, consumer.consumer_group_metadata())

    def _revoked(self, consumer: Consumer, revoked: list[TopicPartition]) -> None:
        self.membership = None
