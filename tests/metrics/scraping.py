"""A Metrics fed by a real engine, and read over HTTP as Prometheus would."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from prometheus_client.parser import text_string_to_metric_families

from hedgerow.engine.engine import Engine
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.limits import Limits
from hedgerow.metrics import Metrics
from hedgerow.metrics.collector import Holding
from hedgerow.settings import Settings

NOTHING = {
    "answered": 0,
    "rejected": [],
    "forwarded": 0,
    "shadow_failures": 0,
    "expired": 0,
    "timestamps": [],
    "seconds": 0,
}


class Rig:
    def __init__(self, metrics, engine):
        self.metrics, self.engine = metrics, engine

    def process(self, messages):
        keys = [stream.encode() for stream, _ in messages]
        list(self.engine.process(keys, [json.dumps(value).encode() for _, value in messages], lambda _: {}))

    def commit(self, messages=(), **counts):
        self.process(messages)
        self.metrics.committed(self.engine.checkpoint(), **NOTHING | counts)
        store = self.engine.store
        self.metrics.holding(0, Holding(store.open_count, len(store.over_bound), len(store.tickets.by_key), lag=0))

    def get(self, path):
        with closing(HTTPConnection("127.0.0.1", self.metrics.port)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def families(self):
        return list(text_string_to_metric_families(self.get("/metrics")[1]))

    def series(self, name, *labels):
        """Each value of `hedgerow_NAME`, by its labels joined with spaces."""
        return {
            " ".join(sample.labels[label] for label in labels): sample.value
            for family in self.families()
            for sample in family.samples
            if sample.name == f"hedgerow_{name}"
        }

    def value(self, name):
        return self.series(name)[""]

    def streams(self):
        return set(self.series("regret", "stream"))


@contextmanager
def serving(learner="ftl", shadows=(), **settings):
    with Metrics(Settings(metrics="127.0.0.1:0", **settings)) as metrics:
        metrics.ready()
        yield Rig(metrics, Engine(Learners(learner, shadows), Limits()))
