"""Whole batches are held to kafka-python's own builder and reader, which work a record at a time."""

import contextlib
import random
from types import SimpleNamespace

import pytest
from kafka import TopicPartition
from kafka.consumer.fetcher import IsolationLevel
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder
from kafka.record.util import calc_crc32c

from hedgerow.kafka.kafka_python.batches import _Fetch
from hedgerow.kafka.kafka_python.framing import HEADER_BYTES, Framing, compiled_framing

# On both sides of each length at which a varint, or MessagePack's own, takes another byte.
SIZES = [0, 1, 5, 20, 57, 63, 64, 255, 256] * 9 + [8185, 8191, 8192, 65535, 65536]


@pytest.fixture(params=["plain", "compiled"])
def framing(request, monkeypatch):
    chosen = compiled_framing() if request.param == "compiled" else Framing()
    monkeypatch.setattr("hedgerow.kafka.kafka_python.batches.quickest_framing", lambda: chosen)
    return chosen


def column(rng, count, sizes=SIZES):
    return [rng.randbytes(rng.choice(sizes)) if rng.random() < 0.9 else None for _ in range(count)]


def builder(room=2**30, compression=0):
    return DefaultRecordBatchBuilder(2, compression, False, -1, -1, -1, room)


def built_by_the_library(keys, values, room):
    batches = [[builder(room), 0]]
    for key, value in zip(keys, values, strict=True):
        if batches[-1][0].append(batches[-1][1], 0, key, value, []) is None:
            batches.append([builder(room), 0])
            batches[-1][0].append(0, 0, key, value, [])
        batches[-1][1] += 1
    return [(each.build()[HEADER_BYTES:], count) for each, count in batches]


@pytest.mark.parametrize("seed", range(20))
def test_framing_gives_the_librarys_bytes_in_batches_that_fit(framing, seed):
    rng = random.Random(seed)
    count, room = rng.choice([1, 15, 16, 70, 300]), rng.choice([100, 3000, 10**6])
    keys, values = column(rng, count), column(rng, count)
    start = 0
    for data, taken in framing.frame(keys, values, room):
        part = slice(start, start := start + taken)
        assert [(data[HEADER_BYTES:], taken)] == built_by_the_library(keys[part], values[part], room)
    assert start == count


@pytest.mark.parametrize(("count", "sizes", "room"), [(70_000, [0], 10**6), (3, [2**20], 10**7), (500, [100], 5000)])
def test_batches_of_even_records_are_as_full_as_the_librarys(framing, count, sizes, room):
    keys, values = [b""] * count, [bytes(*sizes)] * count
    framed = [(data[HEADER_BYTES:], taken) for data, taken in framing.frame(keys, values, room)]
    assert framed == built_by_the_library(keys, values, room)


@pytest.mark.parametrize("wrong", ["text", "x" * 40, [0.1, 0.2], {"a": b""}])
def test_a_key_or_value_that_is_not_bytes_is_refused(framing, wrong):
    for keys, values in ([b"a", wrong], [b"", b""]), ([b"a", b"b"], [b"", wrong]):
        with pytest.raises(TypeError, match="bytes or None"):
            list(framing.frame(keys, values, 1000))


def random_batch(rng, first_offset=0, compression=0, sizes=SIZES):
    """With headers, the gaps that compaction leaves, and timestamps that go back."""
    made, count = builder(compression=compression), rng.randrange(1, 40)
    offsets = sorted(rng.sample(range(200), count))
    for offset, key, value in zip(offsets, column(rng, count, sizes), column(rng, count, sizes), strict=True):
        made.append(offset, rng.choice([0, 5, 2**45]), key, value, [("é", b"v"), ("", None)][: rng.randrange(3)])
    return first_offset.to_bytes(8) + made.build()[8:]


def read_by_the_library(data):
    return [(each.key, each.value, each.offset, each.timestamp) for batch in MemoryRecords(data) for each in batch]


def unframed(framing, data):
    batch = DefaultRecordBatch(data)
    columns = framing.unframe(
        bytearray(data), HEADER_BYTES, batch.records_count, batch.base_offset, batch.first_timestamp
    )
    return list(zip(*columns, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_unframing_gives_the_librarys_records(framing, seed):
    data = random_batch(random.Random(seed), first_offset=2**40)
    assert unframed(framing, data) == read_by_the_library(data)


def test_damaged_records_are_refused_or_read_as_the_library_reads_them(framing):
    rng, refused, compared = random.Random(0), 0, 0
    for _ in range(2000):
        data = bytearray(random_batch(rng, sizes=[0, 3]))
        # The library takes a record's attributes for a varint, so damage with the top bit set is only to be survived.
        at, damage = rng.randrange(HEADER_BYTES, len(data)), rng.choice([b"", b"\xff" * 11, *[rng.randbytes(1)] * 4])
        data[at : at + 1] = damage
        try:
            ours = unframed(framing, data)
        except CorruptRecordError:
            refused += 1
            continue
        with contextlib.suppress(CorruptRecordError):  # It also refuses a damaged header, which we never read.
            theirs = [(each.key, each.value, each.offset, each.timestamp) for each in DefaultRecordBatch(data)]
            if damage < b"\x80":
                assert ours == theirs
                compared += 1
    assert refused > 600 and compared > 250


def emptied(first_offset, count):
    """Compaction may leave a batch with offsets but no records."""
    made = builder()
    made._last_offset = count - 1
    return first_offset.to_bytes(8) + made.build()[8:]


def legacy(offset):
    made = MemoryRecordsBuilder(1, 0, 1000, offset)
    made.append(7, b"old", b"format")
    made.close()
    return made.buffer()


@pytest.mark.parametrize("seed", range(20))
def test_a_fetch_gives_the_librarys_records_from_any_offset_in_polls_of_any_size(framing, seed):
    rng = random.Random(seed)
    batches = [random_batch(rng, 200 * number, compression=number, sizes=[0, 50]) for number in range(5)]
    data = b"".join([*batches[:2], emptied(399, 1), *batches[2:], legacy(1000), emptied(1001, 9)])
    start = rng.randrange(400)
    expected = [record for record in read_by_the_library(data) if record[2] >= start]
    fetch, seen = _Fetch(start, TopicPartition("losses", 0), MemoryRecords(data)), []
    while fetch:
        limit = rng.choice([1, 7, 1000])
        taken = fetch.take(limit)
        seen += [record for columns in taken[:1] for record in zip(*columns, strict=True)]
        assert len(taken) <= limit and seen == expected[: len(seen)]
        assert all(record[2] < fetch.next_fetch_offset for record in seen)
        assert all(record[2] >= fetch.next_fetch_offset for record in expected[len(seen) :])
    assert (seen, fetch.next_fetch_offset) == (expected, 1010)


def of_producer(producer, offset, records, attributes):
    made = DefaultRecordBatchBuilder(2, 0, True, producer, 0, 0, 10**6)
    for delta, (key, value) in enumerate(records):
        made.append(delta, 1000 + delta, key, value, [])
    data = bytearray(offset.to_bytes(8) + made.build()[8:])
    data[22] |= attributes
    data[17:21] = calc_crc32c(data[21:]).to_bytes(4)
    return data


def everything_in(fetch):
    taken = []
    while fetch:
        taken += [record for columns in fetch.take(1)[:1] for record in zip(*columns, strict=True)]
    return taken


def test_aborted_batches_and_markers_are_passed_over_even_if_compaction_has_emptied_them():
    control, append_time = DefaultRecordBatch.CONTROL_MASK, DefaultRecordBatch.TIMESTAMP_TYPE_MASK
    data = b"".join(
        [
            of_producer(7, 0, [], control),
            of_producer(7, 1, [(b"k", b"aborted")], 0),
            of_producer(7, 2, [(bytes(4), b"")], control),
            of_producer(7, 3, [(b"k", b"first"), (b"k", b"second")], append_time),
            of_producer(7, 5, [(b"\0\0\0\1", b"")], control),
        ]
    )
    aborted = [SimpleNamespace(producer_id=7, first_offset=1)]
    committed = {"isolation_level": IsolationLevel.READ_COMMITTED, "aborted_transactions": aborted}
    fetch = _Fetch(0, TopicPartition("state", 0), MemoryRecords(data), **committed)
    assert everything_in(fetch) == [(b"k", b"first", 3, 1001), (b"k", b"second", 4, 1001)]
    assert fetch.next_fetch_offset == 6


def test_a_fetch_that_fails_its_checksum_is_given_up():
    fetch = _Fetch(0, TopicPartition("losses", 0), MemoryRecords(random_batch(random.Random(0))[:-1] + b"\xff"))
    with pytest.raises(CorruptRecordError):
        fetch.take(1)
    assert not fetch
