"""Seeded input that keeps coming, whatever happens to the workers and brokers."""

import json
from collections import defaultdict
from itertools import count, islice
from random import Random
from threading import Event, Thread

from confluent_kafka import Producer

from tests.support.records import QUIET

STREAMS = 24
ACTIONS = ["a", "b", "c", "d"]
KINDS = ["listed", "losses", "named", "forecasts", "named", "clicks"]
LEARNER = "auto:wait=1500s,default_loss=1"
BURSTS_A_SECOND = 10
# The second puts most keys in the wrong partition, so the workers must forward them.
PARTITIONERS = ["murmur2_random", "consistent_random"]


def stream_name(stream):
    return f"{_kind(stream)}-{stream}"


def _kind(stream):
    return KINDS[stream // len(PARTITIONERS) % len(KINDS)]


def messages(seed):
    """Endless (stream number, message). Ids count up from 0, and one in fifty is to be rejected.

    Half of the streams use tickets. A message's time is its id, so `wait` counts messages.
    """
    random, results = Random(seed), defaultdict(list)
    for number in count():
        stream = random.randrange(STREAMS)
        kind = _kind(stream)
        message = {"stream": stream_name(stream), "id": number, "time": number}
        if random.random() >= 0.02:
            message |= _fields(random, kind, number, results[stream])
        yield stream, message


def _fields(random, kind, number, results):
    """Results come in any order. One in three never comes, and a click may come before its draw."""
    losses = [round(random.random(), 6) for _ in ACTIONS]
    named = dict(zip(ACTIONS, losses, strict=True))
    if kind in ("listed", "named"):
        return {"losses": named if kind == "named" else losses}
    if random.random() < len(results) / 40:
        return results.pop(random.randrange(len(results)))
    halves = {
        "losses": [{"actions": ACTIONS}, {"losses": losses}],
        "forecasts": [{"forecasts": named}, {"outcome": 0.5}],
        "clicks": random.sample([{"action": random.choice(ACTIONS), "probability": 0.25}, {"loss": 0}], 2),
    }[kind]
    if random.random() < 2 / 3:
        results.append(halves[1] | {"ticket": number})
    return halves[0] | {"ticket": number} | ({"actions": ACTIONS} if kind == "clicks" else {})


class Feed(Thread):
    def __init__(self, deployment, seed, rate):
        super().__init__(daemon=True)
        self.sent = 0
        self._topic, self._messages, self._burst = (
            deployment.losses_topic,
            messages(seed),
            rate // BURSTS_A_SECOND,
        )
        self._done = Event()
        config = QUIET | deployment.connection | {"enable.idempotence": True, "queue.buffering.max.messages": 0}
        self._producers = [Producer(config | {"partitioner": name}) for name in PARTITIONERS]

    def run(self):
        while not self._done.wait(1 / BURSTS_A_SECOND):
            for stream, message in islice(self._messages, self._burst):
                producer = self._producers[stream % len(PARTITIONERS)]
                producer.produce(self._topic, json.dumps(message), message["stream"])
                self.sent += 1
            for producer in self._producers:
                producer.poll(0)

    def finish(self):
        self._done.set()
        self.join()
        for producer in self._producers:
            producer.flush(60)
        self._producers.clear()
