"""Whole batches through kafka-python, which would run Python for each record.

This is the only module that touches its private parts, so pyproject.toml pins the versions that were tested.
Groups, transactions, aborted batches, positions, retries, checksums and compression all stay with the library.
"""

import time
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.memory_records import MemoryRecordsBuilder

from hedgerow.kafka.kafka_python.framing import Columns, quickest_framing
from hedgerow.kafka.port import Column


def read_whole_batches(consumer: KafkaConsumer) -> None:
    """From now on its polls give `Columns` in place of records, each followed by a None for each further record."""
    consumer._fetcher.__class__ = _Fetcher


class _WholeBatch(DefaultRecordBatch):  # type: ignore[misc]
    """To the library it holds one record, at its last offset, whose value is the batch itself, uncompressed."""

    __slots__ = ()

    def __iter__(self) -> Iterator[DefaultRecord]:
        self._maybe_uncompress()
        yield DefaultRecord(self.size_in_bytes, self.last_offset, -1, self.timestamp_type, None, (self,), ())


class _WholeBatches:
    def __init__(self, records: Any) -> None:
        self._records = records

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        if isinstance(batch, DefaultRecordBatch):
            batch.__class__ = _WholeBatch
        return batch


class _Fetch(Fetcher.PartitionRecords):  # type: ignore[misc]
    """One partition's part of a fetch. What a poll leaves of a batch waits here, ahead of the position."""

    def __init__(self, offset: int, partition: TopicPartition, records: Any, **options: Any) -> None:
        super().__init__(offset, partition, _WholeBatches(records), **options)
        self._waiting: Columns = [], [], [], []
        self._taken, self._read_to = 0, offset

    def take(self, limit: int) -> list[Columns | None]:
        try:
            return self._take(limit)
        except Exception:
            self.drain()  # Or the next poll would ask this fetch for ever, and never make another.
            raise

    def _take(self, limit: int) -> list[Columns | None]:
        taken: Columns = [], [], [], []
        while len(taken[0]) < limit and (self._taken < len(self._waiting[0]) or self._read_on()):
            start, self._taken = self._taken, self._taken + limit - len(taken[0])
            for column, waiting in zip(taken, self._waiting, strict=True):
                column += waiting[start : self._taken]  # type: ignore[index]
            offsets = self._waiting[2]
            self.next_fetch_offset = offsets[self._taken] if self._taken < len(offsets) else self._read_to
        return [taken, *[None] * (len(taken[0]) - 1)] if taken[0] else []

    def _read_on(self) -> bool:
        for record in super().take(1):
            self._read_to = self.next_fetch_offset
            if isinstance(record.value, tuple):
                (batch,) = record.value
                firsts = batch.base_offset, batch.first_timestamp
                self._waiting = quickest_framing().unframe(batch._buffer, batch._pos, batch.records_count, *firsts)
                if batch.timestamp_type == batch.LOG_APPEND_TIME:
                    self._waiting[3][:] = [batch.max_timestamp] * batch.records_count
            else:  # Of a format before Kafka 0.11, which the library has read.
                self._waiting = [record.key], [record.value], [record.offset], [record.timestamp or -1]
            self._taken = bisect_left(self._waiting[2], self.fetch_offset)
            return True
        return False

    def _contains_abort_marker(self, batch: DefaultRecordBatch) -> bool:
        """Compaction can leave a marker's batch empty, which the library does not expect."""
        return batch.records_count > 0 and bool(super()._contains_abort_marker(batch))


class _Fetcher(Fetcher):  # type: ignore[misc]
    PartitionRecords = _Fetch

    def fetched_records(self, *arguments: Any, **options: Any) -> tuple[Any, bool]:
        """With part of a fetch left, the library would ask for idle partitions alone, and hold up the busy one."""
        records, more = super().fetched_records(*arguments, **options)
        return records, more or bool(records and self._next_partition_records)

    def fetch_records(self, *arguments: Any, **options: Any) -> tuple[Any, bool]:
        """The library would sleep on a fetch that has arrived while it was looking for one."""
        records, idle = super().fetch_records(*arguments, **options)
        return records, idle and not self._completed_fetches


def refuse_to_split_batches(producer: KafkaProducer) -> None:
    """The library would split a batch that is too large for its topic, and report only to its records' futures."""
    producer._sender._can_split = lambda *_: False


def send_batches(
    producer: KafkaProducer, partition: TopicPartition, keys: Column, values: Column, room: int
) -> list[Any]:
    """Queue the records for the next `flush`, so that one request adds all their partitions to the transaction."""
    config, accumulator, batches = producer.config, producer._accumulator, []
    for data, count in quickest_framing().frame(keys, values, min(room, config["batch_size"])):
        records = MemoryRecordsBuilder(2, accumulator.config["compression_attrs"], batch_size=0)
        builder = records._builder
        builder._buffer = data
        builder._first_timestamp = builder._max_timestamp = int(time.time() * 1000)
        builder._num_records, builder._last_offset = count, count - 1
        records.skip(count)
        producer._ensure_valid_record_size(records.size_in_bytes())
        if config["transactional_id"]:
            producer._transaction_manager.maybe_add_partition_to_transaction(partition)
        batches.append(batch := ProducerBatch(partition, records))
        with accumulator._tp_lock(partition):
            accumulator._incomplete.add(batch)
            accumulator._batches[partition].append(batch)
    return batches


def acknowledged(batch: ProducerBatch) -> bool:
    """Raises if Kafka refused it. Its future succeeds even then, and carries the error in its value."""
    if batch.produce_future.is_done and (error_of := batch.produce_future.value[2]):
        raise error_of(0)
    return bool(batch.produce_future.is_done)
