"""Series of single streams, capped so that a scrape costs the same however many streams there are."""

from collections.abc import Iterator, Mapping
from heapq import nlargest
from itertools import islice
from threading import Lock

from hedgerow.engine.state.summary import Summary, summarize
from hedgerow.metrics.catalog import Metric, Sample
from hedgerow.settings import Settings

Snapshots = Mapping[bytes, bytes | None]


class ShownStreams:
    """The latest snapshot of each named stream, and of the first others to come, up to the cap."""

    def __init__(self, settings: Settings) -> None:
        self._named = {name.encode() for name in settings.metrics_streams}
        self._max_streams = settings.metrics_max_streams
        self._max_actions = settings.metrics_max_actions
        self._snapshots: dict[bytes, bytes] = {}
        self._lock = Lock()

    def update(self, changed: Snapshots) -> None:
        with self._lock:
            shown = self._snapshots
            for key in changed.keys() & (shown.keys() | self._named):
                if (snapshot := changed[key]) is None:
                    shown.pop(key, None)
                else:
                    shown[key] = snapshot
            room = self._max_streams - len(shown.keys() - self._named)
            newcomers = ((key, snapshot) for key, snapshot in changed.items() if snapshot and key not in shown)
            shown.update(islice(newcomers, room))

    def samples(self, held: int) -> Iterator[Sample]:
        """The shown streams' series, and how much of the `held` streams they leave out."""
        streams = self._summaries()
        hidden_actions = 0
        for live, *shadows in streams:
            yield from _ledger(live, "live")
            for shadow in shadows:
                yield from _ledger(shadow, "shadow")
            for action, share in _largest(live.decision, self._max_actions):
                yield Metric.PROBABILITY.sample(share, live.stream, action)
            hidden_actions += max(len(live.decision) - self._max_actions, 0)
        yield Metric.STREAMS_HIDDEN.sample(max(held - len(streams), 0))
        yield Metric.ACTIONS_HIDDEN.sample(hidden_actions)

    def _summaries(self) -> list[list[Summary]]:
        with self._lock:
            snapshots = dict(self._snapshots)
        summaries = {key: summarize(key, snapshot) for key, snapshot in snapshots.items()}
        with self._lock:  # A reset stream may leave a snapshot that only remembers `seq`: free its place.
            for key, snapshot in snapshots.items():
                if not summaries[key] and self._snapshots.get(key) is snapshot:
                    del self._snapshots[key]
        return [learners for learners in summaries.values() if learners]


def _ledger(summary: Summary, role: str) -> Iterator[Sample]:
    values = {
        Metric.REGRET: summary.regret,
        Metric.REGRET_BOUND: summary.bound,
        Metric.LOOKAHEAD_REGRET: summary.lookahead_regret,
        Metric.LOSS: summary.total_loss,
        Metric.INSTABILITY: summary.instability,
        Metric.ROUNDS: summary.rounds,
    }
    for metric, value in values.items():
        if value is not None:
            yield metric.sample(value, summary.stream, summary.learner, role)


def _largest(decision: list[float] | dict[str, float], count: int) -> list[tuple[object, float]]:
    shares = decision.items() if isinstance(decision, dict) else enumerate(decision)
    return nlargest(count, shares, key=lambda share: abs(share[1]))
