"""All that has been computed since the last commit."""

import logging
import time
from collections import defaultdict
from functools import cache
from itertools import compress

import msgspec

from hedgerow.engine.engine import Answers
from hedgerow.engine.messages import Rejection
from hedgerow.kafka.port import Membership, Producer
from hedgerow.kafka.state import Position, StateRecords
from hedgerow.kafka.transaction import Transaction
from hedgerow.metrics import Metrics
from hedgerow.settings import Settings
from hedgerow.worker.logs import Throttle

log = logging.getLogger(__name__)
rejections_log = Throttle(log, "rejections", lines=10)

FULL_BYTES = 16 * 2**20


class Batch:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._clear()

    @property
    def full(self) -> bool:
        return self._bytes > FULL_BYTES

    def add(self, answers: Answers) -> None:
        keys, values = answers.keys, answers.values
        self._bytes += sum(map(len, values))
        self._answered += len(values)
        if rejected := answers.rejected:
            self._rejections += rejected.values()
            self._transaction.write(
                self._settings.rejected_topic, [keys[at] for at in rejected], [values[at] for at in rejected]
            )
            accepted = [True] * len(values)
            for at in rejected:
                accepted[at] = False
            keys, values = list(compress(keys, accepted)), list(compress(values, accepted))
        self._transaction.write(self._settings.decisions_topic, keys, values)

    def reject(self, key: bytes, rejection: Rejection) -> None:
        self.add(Answers([key], [msgspec.json.encode(rejection)], {0: rejection}))

    def forward(self, home: int, key: bytes, envelope: bytes) -> None:
        self._strays[home].append((key, envelope))

    def store(self, number: int, snapshots: StateRecords, tickets: StateRecords, position: Position) -> None:
        self._snapshots |= snapshots
        self._transaction.store(number, tickets, snapshots, position=position)

    def commit(self, producer: Producer, membership: Membership, metrics: Metrics) -> None:
        """Metrics and logs hear of it only afterwards, so they show nothing that did not happen."""
        started = time.monotonic()
        for home, strays in self._strays.items():
            keys, envelopes = zip(*strays, strict=True)
            self._transaction.write(self._settings.strays_topic, keys, envelopes, home)
        self._transaction.commit(producer, membership)
        metrics.committed(
            self._snapshots,
            answered=self._answered,
            rejected=[rejection.reason for rejection in self._rejections],
            forwarded=sum(map(len, self._strays.values())),
            shadow_failures=self.shadow_failures,
            expired=self.expired,
            timestamps=self.timestamps,
            seconds=time.monotonic() - started,
        )
        for each in self._rejections:
            rejections_log.warn(
                "Rejected %s, stream %s: %s: %s", _place(each), repr(each.stream), each.reason, each.detail
            )
        if self._strays:
            _explain_strays(self._settings.strays_topic)
        self._clear()

    def _clear(self) -> None:
        self.timestamps: list[int] = []
        self.shadow_failures = self.expired = 0
        self._transaction = Transaction(self._settings)
        self._strays: dict[int, list[tuple[bytes, bytes]]] = defaultdict(list)
        self._snapshots: StateRecords = {}
        self._rejections: list[Rejection] = []
        self._answered = 0
        self._bytes = 0


def _place(rejection: Rejection) -> str:
    return "offset {offset} in partition {partition} of {topic}".format_map(rejection.source)


@cache
def _explain_strays(topic: str) -> None:
    log.warning(
        "Some messages arrive outside their stream's partition, and go there through %s. "
        "To save the hop, give their producers partitioner=murmur2_random",
        topic,
    )
