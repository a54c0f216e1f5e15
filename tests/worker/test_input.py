"""No message, and no plugin, stops a partition."""

import json
import time
from contextlib import closing

from confluent_kafka import Producer
from hedgerow_regret_matching import RegretMatching
from kafka import KafkaProducer
from pytest import approx

from hedgerow.catalog import Plugin, discover
from hedgerow.worker.assignment import SLOW_SECONDS
from tests.support import wait_until
from tests.worker.site import replayed, rounds

PLUGIN = """
import numpy as np
from hedgerow.sdk import Learner, State, hookimpl

class Touchy(Learner):
    name = "touchy"
    limit: float

    def start(self, decision):
        return State(np.zeros((1, len(decision))), np.zeros(1))

    def step(self, state, feedback, decision):
        state.scalars[0] += 1
        if feedback.loss[0] > self.limit:
            raise RuntimeError("too much")
        share = 1 / (state.scalars[0] + 2)
        decision[:] = (7, 7) if feedback.loss[1] > self.limit else (share, 1 - share)

@hookimpl
def hedgerow_learners():
    return [Touchy]
"""


def test_each_poison_message_gets_one_rejection_and_changes_nothing(site, client):
    poison = [
        ("a", b"{not json"),
        ("a", b"[NaN, 1, 2]"),
        ("a", None),
        (None, None),
        ("a", b""),
        ("a", b"[" * 100_000),
        ("a", b'{"other": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"),
        ("a", b'{"losses": {"\xff": 1}}'),
        ("a", [1, 2]),
        (b"\xffposition", b"[1, 2, 3]"),
        (b"k" * 2_000_000, b"[1, 2, 3]"),
        ("b", {"actions": [f"{index:0250}" for index in range(10_000)]}),
    ]
    good = rounds(len(poison))
    site.answer([message for pair in zip(poison, good, strict=True) for message in pair], client=client)

    offsets = [each["source"]["offset"] for each in site.rejections(len(poison))]
    assert offsets == list(range(0, 2 * len(poison), 2))
    assert site.decisions(len(good)) == replayed(good)


def test_all_four_codecs_are_read(site, client):
    messages = rounds(200)
    with site.running(client=client):
        for index, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
            producer = Producer(site.connection | {"compression.type": codec, "linger.ms": 1000})
            producer.list_topics(site.losses_topic, 60)
            for key, message in messages[50 * index : 50 * (index + 1)]:
                # Padded, since librdkafka sends a batch as it is unless compressing helps.
                producer.produce(site.losses_topic, json.dumps(message) + " " * 200, key)
            assert producer.flush(60) == 0
        assert site.decisions(200) == replayed(messages)


class Slow(RegretMatching):
    def step(self, state, feedback, decision):
        time.sleep(2 * SLOW_SECONDS)


def test_slow_messages_are_committed_as_they_go_and_not_a_poll_at_a_time(site, monkeypatch):
    monkeypatch.setattr("hedgerow.engine.engine.QUEUE_BYTES", 0)  # As if each message were large.
    monkeypatch.setitem(discover().learners, "slow", Plugin(Slow, "tests"))
    site.create_topic(site.losses_topic)
    site.publish([("a", [0, 1])] * 4)
    with site.running(learner="slow") as worker:
        worker.wait_answered(4)
        assert worker.metric("hedgerow_commit_seconds_count") >= 5


def test_a_failing_plugin_costs_one_message_and_a_failing_shadow_nothing(deployment, tmp_path):
    (tmp_path / "touchy.py").write_text(PLUGIN)
    (info := tmp_path / "touchy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: touchy\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[hedgerow]\ntouchy = touchy\n")
    flags = ("--learner", "touchy:limit=10", "--shadow", "touchy:limit=2")
    worker = deployment.start_worker(*flags, env={"PYTHONPATH": str(tmp_path)}).wait_ready()
    messages = [("a", [1, 0]), ("a", [99, 0]), ("a", [0, 99]), ("b", [5, 0]), ("a", [1, 0])]
    deployment.publish(messages)
    wait_until(lambda: worker.metric("hedgerow_messages_total") == len(messages))

    assert [(each["source"]["offset"], each["reason"]) for each in deployment.rejections(2)] == [
        (1, "learner"),
        (2, "learner"),
    ]
    assert [(each["stream"], each["round"], each["decision"][0]) for each in deployment.decisions(3)] == [
        ("a", 2, approx(1 / 3)),
        ("b", 2, approx(1 / 3)),
        ("a", 3, approx(1 / 4)),
    ]
    assert [each.labels["stream"] for each in worker.scrape("hedgerow_regret", role="shadow")] == ["a"]
    assert worker.metric("hedgerow_shadow_failures_total") == 1


class NotUtf8(str):
    def encode(self, *_):
        return b"r\xe9gion"


def test_a_header_whose_name_is_not_utf8_is_passed_over(site, client):
    messages = rounds(3)
    with site.running(client=client), closing(KafkaProducer(bootstrap_servers=site.bootstrap)) as producer:
        for (key, message), name in zip(messages, ["region", NotUtf8(), "region"], strict=True):
            producer.send(site.losses_topic, json.dumps(message).encode(), key.encode(), [(name, b"eu")])
        producer.flush(60)
        assert site.decisions(3) == replayed(messages)
