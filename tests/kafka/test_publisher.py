"""The publisher and the follower."""

import pytest
from confluent_kafka import Producer, murmur2
from confluent_kafka.admin import NewPartitions

from hedgerow.client import Client
from hedgerow.errors import HedgerowError
from hedgerow.kafka.follower import Follower
from hedgerow.kafka.publisher import Publisher
from hedgerow.settings import Settings
from tests.support import wait_until


@pytest.fixture
def settings(deployment, client):
    return Settings(bootstrap=deployment.bootstrap, client=client, losses_topic=deployment.losses_topic, partitions=7)


def test_each_key_is_published_to_its_murmur2_partition(deployment, settings):
    keys = [f"ström-{number}".encode() * (number % 5 + 1) for number in range(60)]
    with Publisher(settings) as publisher:
        publisher.publish(keys, [b"[]"] * 60)
    placed = {record.key: record.partition for record in deployment.read(settings.losses_topic, 60)}
    assert placed == {key: murmur2(key, 7) for key in keys}


def test_a_record_that_kafka_refuses_is_an_error(deployment, settings):
    deployment.create_topic(settings.losses_topic, config={"max.message.bytes": "20000"})
    with Publisher(settings) as publisher, pytest.raises(HedgerowError, match=r"(?i)too.?large"):
        publisher.publish([b"a"], [b"x" * 30_000])


def test_a_follower_can_read_the_topics_that_it_has_just_created(deployment, settings):
    for attempt in range(5):
        topic = f"{deployment.decisions_topic}.{attempt}"
        with Follower(settings.model_copy(update={"decisions_topic": topic}), [topic]) as follower:
            assert follower.poll(0) == []


@pytest.mark.parametrize(("from_start", "first"), [(True, b"old"), (False, b"new")])
def test_a_follower_starts_at_the_beginning_or_at_its_own_creation(settings, from_start, first):
    with Publisher(settings) as publisher:
        publisher.publish([b"a"], [b"old"])
        with Follower(settings, [settings.losses_topic], from_start=from_start) as follower:
            publisher.publish([b"a"], [b"new"])
            assert wait_until(lambda: follower.poll(0.1))[0].values[0] == first


def test_a_follower_finds_new_partitions_and_keeps_its_place_in_the_old(deployment, settings):
    topic, seen = settings.losses_topic, []

    def write_and_read(partition, value):
        producer = Producer(deployment.connection)
        producer.produce(topic, value, partition=partition)
        assert producer.flush(60) == 0
        wait_until(lambda: seen.extend(each for got in follower.poll(0.1) for each in got.values) or value in seen)

    deployment.create_topic(topic)
    with Follower(settings, [topic]) as follower:
        write_and_read(0, b"first")
        deployment.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
        wait_until(lambda: len(deployment.admin.list_topics(topic, 60).topics[topic].partitions) == 2)
        write_and_read(1, b"second")
        write_and_read(0, b"third")
    assert seen == [b"first", b"second", b"third"]


def test_a_client_fits_its_batches_to_a_small_topic_and_goes_on_after_a_record_that_cannot_fit(deployment, client):
    deployment.create_topic(deployment.losses_topic, config={"max.message.bytes": "16384"})
    values = [b"%0100d" % number for number in range(3000)]
    with Client(bootstrap=deployment.bootstrap, losses_topic=deployment.losses_topic, client=client) as sender:
        with pytest.raises(HedgerowError, match=r"(?i)too.?large"):
            sender.publish_records([b"s"], [bytes(20_000)])
        with pytest.raises(ValueError, match="1 keys for 2 values"):
            sender.publish_records([b"s"], values[:2])
        sender.publish_records([b"s"] * 3000, values)
    assert [record.value for record in deployment.read(deployment.losses_topic, 3000)] == values
