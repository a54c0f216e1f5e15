"""A deployment whose workers and commands run in this process, which saves seconds a start."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from click.testing import CliRunner
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import NewPartitions

from hedgerow.cli import main
from hedgerow.engine.engine import compile_kernels
from hedgerow.engine.learners.selection import Learners
from hedgerow.errors import HedgerowError
from hedgerow.metrics import Metrics
from hedgerow.settings import Settings
from hedgerow.worker import Worker
from tests.support import Deployment, wait_until


def rounds(count, streams=("a",), seed=0):
    """(key, message) pairs, the streams taking turns."""
    losses = np.random.default_rng(seed).random((count, 3)).tolist()
    return [(streams[index % len(streams)], {"losses": row}) for index, row in enumerate(losses)]


def by_stream(decisions):
    histories = {}
    for decision in decisions:
        histories.setdefault(decision["stream"], []).append(decision)
    return histories


def replayed(messages, *flags):
    lines = "\n".join(json.dumps({"stream": key} | message) for key, message in messages)
    result = CliRunner().invoke(main, ["replay", "-", *flags], input=lines)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


class Running:
    def __init__(self, metrics, outcome):
        self.metrics = metrics
        self.outcome = outcome

    def metric(self, name):
        families = self.metrics.collect()
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)

    def wait(self, name, value):
        wait_until(
            lambda: (self.outcome.done() and self.outcome.result()) or self.metric(name) == value,
            lambda: f"{name} to be {value}, not {self.metric(name)}",
        )

    def wait_answered(self, count):
        self.wait("hedgerow_messages_total", count)


class Site(Deployment):
    def settings(self, **changes):
        names = ("bootstrap", "group", "losses_topic", "decisions_topic")
        return Settings(**{name: getattr(self, name) for name in names} | {"session_timeout": 6} | changes)

    @contextmanager
    def started(self, **changes):
        settings = self.settings(**changes)
        metrics = Metrics(settings)
        learners = Learners(settings.learner, settings.shadows)
        compile_kernels(learners)
        worker = Worker(settings, learners, metrics)
        with ThreadPoolExecutor(1) as thread:
            running = Running(metrics, thread.submit(worker.run))
            try:
                yield running
            finally:
                worker.stop()

    @contextmanager
    def running(self, **changes):
        with self.started(**changes) as worker:
            worker.wait("hedgerow_ready", 1)
            yield worker
        worker.outcome.result()

    def answer(self, messages, **changes):
        """Run a worker just long enough to answer these."""
        with self.running(**changes) as worker:
            self.publish(messages)
            worker.wait_answered(len(messages))

    def refusal(self, **changes):
        with self.started(**changes) as worker, pytest.raises(HedgerowError) as raised:
            worker.outcome.result(60)
        assert "\n" not in str(raised.value)
        return str(raised.value)

    def streams(self, *arguments, stdin=None):
        return CliRunner().invoke(main, ["streams", *arguments], input=stdin, env=self.env)

    def write(self, topic, key, value):
        self.producer.produce(topic, value, key, 0)
        assert self.producer.flush(60) == 0

    def partitions(self, topic):
        found = self.admin.list_topics(timeout=60).topics.get(topic)
        return len(found.partitions) if found else 0

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        wait_until(lambda: self.partitions(topic) == partitions, "the new partitions")

    def delete_topic(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: not self.partitions(topic), "the topic to go")
        vars(self).pop("producer", None)  # It would remember the old topic's id.

    def delete_records(self, topic, before):
        for answer in self.admin.delete_records([TopicPartition(topic, 0, before)]).values():
            answer.result()

    def group_offset(self, topic):
        wanted = ConsumerGroupTopicPartitions(self.group, [TopicPartition(topic, 0)])
        return self.admin.list_consumer_group_offsets([wanted])[self.group].result().topic_partitions[0].offset
