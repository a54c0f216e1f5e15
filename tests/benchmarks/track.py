"""One contender's process on topics of its own, and the clocks and gauges that watch it."""

import os
import re
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson
import psutil
from confluent_kafka import Consumer, Producer, TopicPartition

from hedgerow.kafka.local import free_port
from tests.benchmarks.reference import check
from tests.support import Deployment

PATIENCE_SECONDS = 300
MB = 1e6


class Pace(NamedTuple):
    per_cpu_second: float
    per_second: float
    megabytes: float


class Track:
    def __init__(self, bootstrap, contender):
        self._contender, self.topics = contender, Deployment(bootstrap)
        self._connection = {"bootstrap.servers": bootstrap, "log_level": 0}
        self._unread = 0

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.topics)
            self._folder = Path(stack.enter_context(TemporaryDirectory()))
            self.topics.create_topic(self.topics.losses_topic)
            self.topics.create_topic(self.topics.decisions_topic)
            stack.callback(self._delete_topics)
            reading = {"group.id": "judge", "enable.auto.commit": False, "fetch.queue.backoff.ms": 5}
            self.consumer = Consumer(self._connection | reading | {"fetch.wait.max.ms": 50})
            stack.callback(self.consumer.close)
            self.start()
            stack.callback(self._kill)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self):
        topics, contender = self.topics, self._contender
        where = [topics.bootstrap, topics.group, topics.losses_topic, topics.decisions_topic] if contender.peer else []
        command = [str(word) for word in contender.command + where]
        env = os.environ | topics.env | {"HEDGEROW_METRICS": f"127.0.0.1:{free_port()}"} | contender.env
        with (self._folder / "log").open("wb") as log:
            self.process = subprocess.Popen(command, env=env, cwd=self._folder, stdout=log, stderr=log)

    @property
    def log(self):
        return (self._folder / "log").read_text(errors="replace")

    @property
    def cpu_seconds(self):
        """Of all its threads, user and system, from the clock that Linux keeps for each process."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    @property
    def megabytes(self):
        return psutil.Process(self.process.pid).memory_info().rss / MB

    @property
    def answered(self):
        """The committed end of the decisions topic. Transaction markers make it a little more than the answers."""
        return self.end_of(self.topics.decisions_topic)

    def end_of(self, topic):
        return self.consumer.get_watermark_offsets(TopicPartition(topic, 0), 60)[1]

    def wait_ready(self):
        """How many streams a Hedgerow worker says it has restored, and in how many seconds."""
        for _ in self.watch():
            if ready := re.search(r"Ready, .*streams: (\d+), restored in ([\d.]+) s", self.log):
                break
            time.sleep(0.02)
        return int(ready[1]), float(ready[2])

    def restart(self):
        self.process.terminate()
        self.process.wait()
        self.start()
        return self.wait_ready()

    def producer(self, **settings):
        producer = Producer(self._connection | settings)
        producer.list_topics(self.topics.losses_topic, 60)
        return producer

    def watch(self):
        """Yields for as long as there is hope of an answer."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            yield
        raise RuntimeError(f"{self._contender.name} stopped answering:\n{self.log[-3000:]}")

    def follow(self, offset, topic=None):
        self.consumer.assign([TopicPartition(topic or self.topics.decisions_topic, 0, offset)])

    def records(self, offset, topic=None):
        self.follow(offset, topic)
        for _ in self.watch():
            yield from self.consumer.consume(10_000, 0.002)

    def release(self, messages):
        """Publish in one transaction, so that a whole backlog appears at once and publishing is never timed.

        Returns the CPU clock and the wall clock of that moment.
        """
        sending = {"transactional.id": f"{self.topics.group}-feed", "transaction.timeout.ms": 600_000, "linger.ms": 50}
        producer = self.producer(**sending, **{"retry.backoff.ms": 5})
        producer.init_transactions()
        producer.begin_transaction()
        for count, (key, value) in enumerate(messages, 1):
            producer.produce(self.topics.losses_topic, value, key)
            if count % 50_000 == 0:
                producer.flush()
        producer.flush()
        before = self.cpu_seconds, time.monotonic()
        producer.commit_transaction()
        return before

    def race(self, workload, laps, hedge=True):
        """The best pace and the most memory over `laps`, once warm."""
        paces = [self.run(workload.lap(number), hedge) for number in range(self._contender.warm_laps + laps)]
        return Pace(*map(max, zip(*paces[-laps:], strict=True)))

    def run(self, lap, hedge=True):
        """Time a lap from its release to the commit of its last answer, then check every answer."""
        (cpu, started), megabytes = self.release(lap.messages), 0
        near_last = self._unread + len(lap.streams) - 1
        for _ in self.watch():
            megabytes = max(megabytes, self.megabytes)
            if self.answered > near_last:
                break
            time.sleep(0.005)
        for record in self.records(near_last):
            answer = orjson.loads(record.value())
            if (answer["stream"], answer["round"]) == (lap.streams[-1], lap.expected[-1, 0]):
                break
        cpu, seconds = self.cpu_seconds - cpu, time.monotonic() - started
        answers = []
        for each in self.records(self._unread):
            answers.append(each.value())
            if each.offset() == record.offset():
                break
        self._unread = record.offset() + 1
        self.consumer.unassign()
        check(answers, lap.streams, lap.expected, hedge)
        return Pace(len(lap.messages) / cpu, len(lap.messages) / seconds, max(megabytes, self.megabytes))

    def _kill(self):
        self.process.kill()
        self.process.wait()

    def _delete_topics(self):
        admin = self.topics.admin
        ours = [name for name in admin.list_topics(timeout=60).topics if self.topics.group in name]
        for deleted in admin.delete_topics(ours).values():
            deleted.result()
