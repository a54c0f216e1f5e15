"""Both adapters keep the port's promises."""

import time

import pytest
from confluent_kafka import Producer, TopicPartition
from kafka.partitioner import murmur2

from hedgerow.errors import UsageError
from hedgerow.kafka import clients
from hedgerow.kafka.port import Outage, Partition
from hedgerow.settings import Settings
from tests.support import wait_until


@pytest.fixture
def settings(deployment, client):
    deployment.create_topic(deployment.losses_topic, config={"max.message.bytes": "20000"})
    return Settings(bootstrap=deployment.bootstrap, client=client, group=deployment.group, session_timeout=6)


@pytest.fixture
def kafka(settings):
    return clients.client(settings)


def joined(kafka, settings, topic):
    """A member with its partition. A join that stalls is given up for a new client's, as the worker does."""
    for _ in range(4):
        member, deadline = kafka.member(settings, [topic]), time.monotonic() + 20
        while time.monotonic() < deadline:
            member.poll(0.25, 1)
            if member.membership and member.membership.partitions:
                return member
        member.close()
    pytest.fail("could not join the group")


def test_a_record_that_kafka_refuses_fails_the_transaction_before_its_offsets(deployment, settings, kafka):
    topic = deployment.losses_topic
    with joined(kafka, settings, topic) as member, kafka.producer(settings, 10_000, settings.group) as producer:
        producer.begin()
        with pytest.raises(Outage):
            producer.send(topic, [b"a", b"b"], [b"small", b"x" * 30_000])
            producer.flush()
            producer.send_offsets({Partition(topic, 0): 1}, member.membership)


def test_offsets_of_a_past_membership_are_refused(deployment, settings, kafka):
    topic = deployment.losses_topic
    with joined(kafka, settings, topic) as member:
        past = member.membership
    with kafka.producer(settings, 10_000, settings.group) as producer:
        producer.begin()
        with pytest.raises(Outage):
            producer.send_offsets({Partition(topic, 0): 1}, past)


def test_a_member_reads_nothing_until_it_is_started_and_then_from_there(deployment, settings, kafka):
    topic = deployment.losses_topic
    deployment.publish([("a", b"0"), ("a", b"1"), ("a", b"2")])
    with joined(kafka, settings, topic) as member:
        assert member.poll(0.3, 10) == []
        member.start({Partition(topic, 0): 1})
        (records,) = wait_until(lambda: member.poll(0.1, 10))
        assert (records.values, records.offsets) == ([b"1", b"2"], [1, 2])
        assert member.position(records.partition) == member.end(records.partition) == 3


def test_a_reader_never_skips_deleted_records_by_itself(deployment, settings, kafka):
    topic = deployment.losses_topic
    deployment.publish([("a", b"0"), ("a", b"1")])
    for answer in deployment.admin.delete_records([TopicPartition(topic, 0, 1)]).values():
        answer.result()
    with kafka.reader(settings) as reader, pytest.raises(Outage):
        reader.start({Partition(topic, 0): 0})
        wait_until(lambda: reader.poll(0.1, 10))


def test_client_settings_reach_the_client_unless_they_are_unknown_or_essential(deployment, settings, kafka):
    def named(**extra):
        separator = "." if settings.client == "librdkafka" else "_"
        renamed = {name.replace("_", separator): value for name, value in extra.items()}
        return settings.model_copy(update={"client_settings": renamed})

    with joined(kafka, named(client_id="mine", linger_ms=1), deployment.losses_topic):
        group = deployment.admin.describe_consumer_groups([settings.group])[settings.group].result()
        assert [each.client_id for each in group.members] == ["mine"]
    with pytest.raises(UsageError, match=r"no.such"):
        kafka.reader(named(no_such=1))
    with pytest.raises(UsageError, match=r"isolation.level cannot be changed"):
        kafka.reader(named(isolation_level="read_uncommitted"))


def test_small_polls_give_each_committed_record_once_and_the_position_keeps_up(deployment, settings, kafka):
    topic, expected = deployment.losses_topic, []
    producer = Producer(deployment.connection | {"transactional.id": settings.group, "compression.type": "lz4"})
    producer.init_transactions()
    for number in range(6):
        records = [(b"%d" % index if index % 3 else None, b"%d" % number if index % 4 else None) for index in range(25)]
        producer.begin_transaction()
        for key, value in records:
            producer.produce(topic, value, key)
        producer.flush()
        (producer.abort_transaction if number % 2 else producer.commit_transaction)()
        expected += [] if number % 2 else [(26 * number + index, *record) for index, record in enumerate(records)]

    seen, partition = [], Partition(topic, 0)
    with kafka.reader(settings) as reader:

        def position_after_a_poll():
            polled = [
                record
                for each in reader.poll(0.1, 7)
                for record in zip(each.offsets, each.keys, each.values, strict=True)
            ]
            seen.extend(polled)
            assert len(polled) <= 7
            assert all(offset >= reader.position(partition) for offset, _, _ in expected[10 + len(seen) :])
            return reader.position(partition)

        reader.start({partition: 10})
        wait_until(lambda: position_after_a_poll() == 6 * 26)
    assert seen == expected[10:]


def test_records_of_many_batches_reach_their_home_partitions_in_order(deployment, settings, kafka):
    topic = deployment.decisions_topic
    deployment.create_topic(topic, 3, {"max.message.bytes": "20000"})
    keys, values = [b"%d" % (i % 17) for i in range(3000)], [b"%d" % i * (i % 40) for i in range(3000)]
    with kafka.producer(settings, 15_000, None) as producer:
        producer.send(topic, keys, values)
        producer.flush()
    stored = sorted(deployment.read(topic, 3000))
    homes = [(murmur2(key) & 0x7FFFFFFF) % 3 for key in keys]
    sent = sorted(zip(homes, keys, values, strict=True), key=lambda record: record[0])
    assert [(each.partition, each.key, each.value) for each in stored] == sent
