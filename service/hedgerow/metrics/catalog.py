"""Every metric, once. Scrapes are built from this table, and docs/metrics.md is checked against it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from prometheus_client import Metric as Family

LEARNER = ("stream", "learner", "role")


class Metric(Enum):
    REGRET = "gauge", LEARNER, "Total loss minus that of the best fixed decision in hindsight."
    REGRET_BOUND = "gauge", LEARNER, "The proven ceiling on regret; absent where none is proven."
    LOOKAHEAD_REGRET = "gauge", LEARNER, "Regret had each round been paid with the decision that followed it."
    LOSS = "gauge", LEARNER, "Total loss paid so far."
    INSTABILITY = "counter", LEARNER, "Total movement between consecutive decisions."
    ROUNDS = "counter", LEARNER, "Rounds played."
    PROBABILITY = "gauge", ("stream", "action"), "An action's share of the live learner's standing decision."

    STREAMS = "gauge", (), "Streams that this worker holds."
    STREAMS_OVER_BOUND = "gauge", (), "Streams, shown or not, whose live regret is above its bound."
    STREAMS_HIDDEN = "gauge", (), "Streams that have no series of their own."
    ACTIONS_HIDDEN = "gauge", (), "Actions of shown streams that have no series of their own."
    TICKETS_OPEN = "gauge", (), "Tickets of this worker's streams that wait for a result, or for their draw."
    CONSUMER_LAG = "gauge", ("partition",), "Input offsets waiting beyond the last commit."

    MESSAGES = "counter", (), "Messages answered, with a decision or a rejection."
    REJECTED = "counter", ("reason",), "Messages answered with a rejection."
    FORWARDED = "counter", (), "Strays: messages passed on to their stream's home partition."
    SHADOW_FAILURES = "counter", (), "Times that a shadow failed on a stream and was switched off there."
    TICKETS_EXPIRED = "counter", (), "Tickets that `wait` has ended: dropped, or settled at `default_loss`."
    DECISION_LATENCY_SECONDS = "histogram", (), "Time from a message's Kafka timestamp to its commit."
    COMMIT_SECONDS = "histogram", (), "Time to write and commit one transaction."

    READY = "gauge", (), "1 while /readyz answers 200, else 0."
    LOOP_AGE_SECONDS = "gauge", (), "Time since the worker's loop last turned."

    def __init__(self, kind: str, labels: tuple[str, ...], meaning: str) -> None:
        self.kind, self.labels, self.meaning = kind, labels, meaning
        self.family = f"hedgerow_{self._name_.lower()}"
        self.series = f"{self.family}_total" if kind == "counter" else self.family

    def sample(self, value: float, *labels: object) -> "Sample":
        return Sample(self, self.series, dict(zip(self.labels, map(str, labels), strict=True)), value)


class Sample(NamedTuple):
    metric: Metric
    name: str
    labels: dict[str, str]
    value: float


def families(samples: Iterable[Sample]) -> Iterator[Family]:
    """Group samples by metric, in the catalogue's order."""
    grouped = defaultdict(list)
    for sample in samples:
        grouped[sample.metric].append(sample)
    for metric in Metric:
        family = Family(metric.family, metric.meaning, metric.kind)
        for _, name, labels, value in grouped[metric]:
            family.add_sample(name, labels, value)
        yield family
