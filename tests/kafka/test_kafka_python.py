"""Defences that only kafka-python needs."""

import signal
import threading

import pytest
from kafka.consumer.fetcher import Fetcher

from hedgerow.kafka.kafka_python import ADAPTER, connection
from hedgerow.kafka.local import LocalBroker, free_port
from hedgerow.kafka.port import Outage, Partition
from hedgerow.settings import Settings
from tests.support import Deployment, wait_until


def test_a_failed_connection_leaves_no_thread_behind(monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT", 0.2)
    before = set(threading.enumerate())
    with pytest.raises(Outage, match="cannot reach Kafka"):
        ADAPTER.admin(Settings(bootstrap=f"127.0.0.1:{free_port()}"))
    assert set(threading.enumerate()) <= before


def test_a_broker_that_stops_answering_fails_flush_and_commit_in_bounded_time(kafka_available):
    with LocalBroker() as broker, Deployment(broker.address) as deployment:
        topic = deployment.losses_topic
        deployment.create_topic(topic)
        hasty = {"request_timeout_ms": 2000, "delivery_timeout_ms": 2500}
        expiring = ADAPTER.producer(Settings(bootstrap=broker.address, client_settings=hasty), 1000, "expiring")
        waiting, committing = (
            ADAPTER.producer(Settings(bootstrap=broker.address, session_timeout=3), 1000, name)
            for name in ("waiting", "committing")
        )
        for each in (expiring, waiting, committing):
            each.begin()
            each.send(topic, [b"a"], [b"first"])
            each.flush()

        broker.process.send_signal(signal.SIGSTOP)
        with expiring, pytest.raises(Outage):
            expiring.send(topic, [b"a"], [b"expires"])
            expiring.flush()
        with waiting, pytest.raises(Outage, match="did not acknowledge"):
            waiting.send(topic, [b"a"], [b"hangs"])
            waiting.flush()
        broker.kill()
        with committing, pytest.raises(Outage, match="did not finish a transaction"):
            committing.commit()


def test_no_fetch_is_sent_for_the_idle_partitions_while_a_poll_has_left_records_of_a_busy_one(deployment, monkeypatch):
    """Such a fetch waits at the broker, and the busy partition's next one would wait behind it."""
    deployment.create_topic(deployment.losses_topic, 2)
    deployment.publish([("a", [0, 1])] * 100, partition=0)
    fetches, send = [], Fetcher.send_fetches
    monkeypatch.setattr(Fetcher, "send_fetches", lambda fetcher: (fetches.append(1), send(fetcher)))
    with ADAPTER.reader(Settings(bootstrap=deployment.bootstrap)) as reader:
        reader.start({Partition(deployment.losses_topic, number): 0 for number in (0, 1)})
        wait_until(lambda: reader.poll(0.1, 1))
        fetches.clear()
        assert [reader.poll(0.1, 1)[0].offsets for _ in range(50)] == [[offset] for offset in range(1, 51)]
        assert not fetches
