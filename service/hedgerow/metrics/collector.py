"""What the worker reports, and what a scrape makes of it.

A worker that is not ready may have lost its partitions to another, so it shows nothing of them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from threading import Lock
from time import time
from typing import NamedTuple, Self

import numpy as np
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client import Metric as Family

from hedgerow.engine.messages import Reason
from hedgerow.metrics.catalog import Metric, Sample, families
from hedgerow.metrics.health import STALL_SECONDS, Health
from hedgerow.metrics.histogram import Histogram
from hedgerow.metrics.server import serve
from hedgerow.metrics.streams import ShownStreams, Snapshots
from hedgerow.settings import Settings


class Holding(NamedTuple):
    streams: int
    over_bound: int
    tickets: int
    lag: int


class Metrics:
    """As a context manager, serves the endpoints on `settings.metrics`, and has the bound `port`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._health = Health(max(STALL_SECONDS, 3 * settings.session_timeout))  # A commit waits three times.
        self._shown = ShownStreams(settings)
        self._partitions: dict[int, Holding] = {}
        self._totals = Counter(
            dict.fromkeys((Metric.MESSAGES, Metric.FORWARDED, Metric.SHADOW_FAILURES, Metric.TICKETS_EXPIRED), 0)
        )
        self._rejected = Counter(dict.fromkeys(Reason, 0))  # From 0, so that `rate` sees the first of each.
        self._latency = Histogram(Metric.DECISION_LATENCY_SECONDS)
        self._commit_time = Histogram(Metric.COMMIT_SECONDS)
        self._lock = Lock()
        self._serving = ExitStack()

    def __enter__(self) -> Self:
        registry = CollectorRegistry(auto_describe=True)
        registry.register(self)
        ProcessCollector(registry=registry)
        self.port = self._serving.enter_context(serve(self._settings.metrics, registry, self._health))
        return self

    def __exit__(self, *error: object) -> None:
        self._serving.close()

    def beat(self) -> None:
        """The loop turned. Call it while joining, restoring and retrying too."""
        self._health.beat()

    def ready(self) -> None:
        """Joined and restored."""
        self._health.waiting_for = None

    def unready(self, why: str) -> None:
        """/readyz answers 503 with `why`, which must hold no secret. Any thread may call it."""
        self._health.waiting_for = why

    def forget(self) -> None:
        """Memory was dropped: stream and partition series go, and counters carry on."""
        with self._lock:
            self._health.waiting_for = self._health.waiting_for or "restoring state"
            self._shown = ShownStreams(self._settings)
            self._partitions = {}

    def restored(self, snapshots: Snapshots) -> None:
        """Streams' snapshots read from the state topic, a poll at a time; None is a deletion."""
        self._shown.update(snapshots)

    def holding(self, partition: int, holding: Holding) -> None:
        """A partition as committed: after its restore, after a commit, and when its lag changes."""
        with self._lock:
            self._partitions[partition] = holding

    def committed(
        self,
        snapshots: Snapshots,
        *,
        answered: int,
        rejected: Iterable[Reason],
        forwarded: int,
        shadow_failures: int,
        expired: int,
        timestamps: Sequence[int],
        seconds: float,
    ) -> None:
        """One transaction took `seconds` and succeeded. Counts are its own; `answered` includes rejections.

        `timestamps` are the Kafka timestamps, in milliseconds, of all its messages or of an even sample.
        """
        sent = np.array(timestamps, np.float64)
        waits = np.maximum(time() - sent[sent >= 0] / 1000, 0)  # Kafka's "no timestamp" is -1.
        self._shown.update(snapshots)
        with self._lock:
            self._totals[Metric.MESSAGES] += answered
            self._totals[Metric.FORWARDED] += forwarded
            self._totals[Metric.SHADOW_FAILURES] += shadow_failures
            self._totals[Metric.TICKETS_EXPIRED] += expired
            self._rejected.update(rejected)
            self._latency.observe(waits, answered)
            self._commit_time.observe(np.array([seconds]), 1)

    def collect(self) -> Iterator[Family]:
        with self._lock:
            ready = self._health.why_unready() is None
            shown = self._shown if ready else ShownStreams(self._settings)
            partitions = dict(self._partitions) if ready else {}
            samples = list(self._counts())
        held = sum(holding.streams for holding in partitions.values())
        samples += [
            Metric.READY.sample(ready),
            Metric.LOOP_AGE_SECONDS.sample(self._health.loop_age()),
            Metric.STREAMS.sample(held),
            Metric.STREAMS_OVER_BOUND.sample(sum(holding.over_bound for holding in partitions.values())),
            Metric.TICKETS_OPEN.sample(sum(holding.tickets for holding in partitions.values())),
            *(Metric.CONSUMER_LAG.sample(holding.lag, number) for number, holding in partitions.items()),
            *shown.samples(held),
        ]
        return families(samples)

    def _counts(self) -> Iterator[Sample]:
        yield from (metric.sample(total) for metric, total in self._totals.items())
        yield from (Metric.REJECTED.sample(total, reason) for reason, total in self._rejected.items())
        yield from self._latency.samples()
        yield from self._commit_time.samples()
