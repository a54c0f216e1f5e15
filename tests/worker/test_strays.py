"""One key is one history, whichever partitioner placed its records."""

import json
import shutil
import subprocess
import zlib

import pytest
from confluent_kafka import Producer, murmur2
from kafka import KafkaProducer

from hedgerow.worker import batch
from tests.worker.site import by_stream, replayed, rounds

NAMES = [f"stream-{number}" for number in range(12)]


def with_kafka_python(site, messages):
    with KafkaProducer(bootstrap_servers=site.bootstrap) as producer:
        for key, message in messages:
            producer.send(site.losses_topic, json.dumps(message).encode(), key.encode())


def with_confluent_kafka(site, messages):
    producer = Producer(site.connection | {"enable.idempotence": True})
    producer.list_topics(site.losses_topic, 60)
    for key, message in messages:
        producer.produce(site.losses_topic, json.dumps(message), key)
    assert producer.flush(60) == 0


def with_kcat(site, messages):
    lines = "".join(f"{key}|{json.dumps(message)}\n" for key, message in messages)
    command = ["kcat", "-P", "-b", site.bootstrap, "-t", site.losses_topic, "-K", "|"]
    subprocess.run(command, input=lines, text=True, check=True, timeout=60)


@pytest.mark.parametrize("crc32_producer", [with_confluent_kafka, with_kcat])
def test_two_workers_keep_one_history_a_key_across_partitioners(site, crc32_producer):
    if crc32_producer is with_kcat and not shutil.which("kcat"):
        pytest.skip("kcat is not installed")
    messages = rounds(360, NAMES)
    with site.running(partitions=4) as one, site.running(client="librdkafka") as other:
        for part, producer in enumerate([with_kafka_python, crc32_producer, with_kafka_python]):
            producer(site, messages[120 * part : 120 * (part + 1)])
            decisions = site.decisions(120 * (part + 1))
    assert by_stream(decisions) == by_stream(replayed(messages))
    astray = [name for name in NAMES if zlib.crc32(name.encode()) % 4 != murmur2(name.encode(), 4)]
    assert sum(worker.metric("hedgerow_forwarded_total") for worker in (one, other)) == 10 * len(astray) > 0


def test_the_hop_is_explained_once_and_a_rejection_names_where_the_message_was_published(site, caplog):
    away = 1 - murmur2(b"a", 2)
    with site.running(partitions=2) as worker:
        for count, value in enumerate([b"[1, 2]", b"{", None], 1):
            site.publish([("a", value)], partition=away)
            worker.wait_answered(count)
    assert [each["source"] for each in site.rejections(2)] == [
        {"topic": site.losses_topic, "partition": away, "offset": offset} for offset in (1, 2)
    ]
    assert caplog.text.count("partitioner=murmur2_random") == 1


def test_a_record_without_a_key_is_rejected_on_several_partitions(site):
    site.answer([(None, [1, 2]), (b"", {"stream": "a", "losses": [1, 2]})], partitions=2)
    assert [each["reason"] for each in site.rejections(2)] == ["key", "key"]


def test_what_the_strays_topic_cannot_carry_or_should_not_hold_is_rejected(site):
    site.create_topic(site.losses_topic, 2)
    site.create_topic(site.strays_topic, 2, {"max.message.bytes": "20000"})
    with site.running() as worker:
        site.publish([("a", [0.5] * 9_000), ("a", [1, 2])], partition=1 - murmur2(b"a", 2))
        site.write(site.strays_topic, None, b"junk")
        worker.wait_answered(3)
    assert {each["source"]["topic"]: each["reason"] for each in site.rejections(2)} == {
        site.losses_topic: "limit",
        site.strays_topic: "malformed",
    }
    assert [each["round"] for each in site.decisions(1)] == [2]


def test_a_poll_committed_in_pieces_forwards_each_stray_with_its_own_piece(site, monkeypatch):
    """Each commit is a place that a crash could restart from, so each must add up by itself."""
    monkeypatch.setattr(batch, "FULL_BYTES", 1)
    local, foreign = (next(name for name in NAMES if murmur2(name.encode(), 2) == home) for home in (0, 1))
    site.create_topic(site.losses_topic, 2)
    site.publish([(local, [0.5] * 10_000), (foreign, [1, 2])] * 60, partition=0)

    pieces, commit = [], batch.Transaction.commit

    def counting(transaction, *arguments):
        taken = sum(
            key == local.encode() or topic == site.strays_topic
            for (topic, _), (keys, _) in transaction.writes.items()
            if topic != site.state_topic
            for key in keys
        )
        pieces.append((taken, transaction.offsets.get((site.losses_topic, 0))))
        commit(transaction, *arguments)

    monkeypatch.setattr(batch.Transaction, "commit", counting)
    monkeypatch.setattr("hedgerow.worker.assignment.FIRST_POLL", 120)
    with site.running() as worker:
        worker.wait_answered(120)
    total = 0
    for taken, offset in pieces:
        total += taken
        assert offset in (total, None)
    assert (total, len(pieces) > 3) == (120, True)
