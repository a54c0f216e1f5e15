"""Serves one assignment of partitions: each poll becomes one transaction."""

import logging
import time
from collections.abc import Iterable

from hedgerow.engine.learners.selection import Learners
from hedgerow.kafka.port import Producer, Records
from hedgerow.kafka.topics import inspect
from hedgerow.metrics.collector import Holding
from hedgerow.worker.batch import Batch
from hedgerow.worker.restore import restore
from hedgerow.worker.session import IDLE_SECONDS, Session
from hedgerow.worker.task import Task

log = logging.getLogger(__name__)

COMPUTE_SECONDS = 0.075
"""Polls are sized to take this long to compute, which with their writes makes a commit every 100 ms or so."""
FIRST_POLL, LARGEST_POLL = 16, 40_000
SLOW_SECONDS = 0.25
SWEEP_SECONDS = 1


class Assignment:
    def __init__(self, session: Session, producer: Producer, learners: Learners) -> None:
        self._session = session
        self._producer = producer
        self._batch = Batch(session.settings)
        self._limit = FIRST_POLL
        session.metrics.unready("restoring state")
        started = time.monotonic()
        self._tasks = restore(session, inspect(session.admin, session.settings), learners)
        session.member.start({at: offset for task in self._tasks.values() for at, offset in task.offsets.items()})
        self._sweep()
        session.metrics.ready()
        streams = sum(task.engine.store.open_count for task in self._tasks.values())
        log.info(
            "Ready, partitions: %s, streams: %d, restored in %.1f s",
            *(list(self._tasks), streams, time.monotonic() - started),
        )

    def serve(self) -> None:
        """Until the session, or a failure, ends the assignment."""
        while True:
            if polled := self._session.poll(IDLE_SECONDS, self._limit):
                self._answer(polled)
            if time.monotonic() - self._swept > SWEEP_SECONDS or not polled:
                self._sweep()

    def _answer(self, polled: list[Records]) -> None:
        started = committed = time.monotonic()
        for records in polled:
            for _ in self._tasks[records.partition.number].answer(records, self._batch):
                # Slow messages must not pile up in one transaction, which would time out again and again.
                if self._batch.full or time.monotonic() - committed > SLOW_SECONDS:
                    self._commit()
                    committed = time.monotonic()
        pace = sum(len(records.keys) for records in polled) / (time.monotonic() - started)
        self._limit = max(1, min(int(pace * COMPUTE_SECONDS), 8 * self._limit, LARGEST_POLL))
        self._commit()

    def _sweep(self) -> None:
        """Move past transaction markers too, or their deletion would later look like a gap in the input."""
        member = self._session.member
        for task in self._tasks.values():
            for partition, offset in task.offsets.items():
                if member.end(partition) > offset:
                    task.advance(partition, member.position(partition))
        self._commit()
        self._report(self._tasks.values())
        self._swept = time.monotonic()

    def _commit(self) -> None:
        if changed := [task for task in self._tasks.values() if not task.saved]:
            for task in changed:
                task.save(self._batch)
            self._batch.commit(self._producer, self._session.membership, self._session.metrics)
            self._session.metrics.beat()
            self._report(changed)

    def _report(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            lag = sum(max(0, self._session.member.end(at) - offset) for at, offset in task.offsets.items())
            store = task.engine.store
            self._session.metrics.holding(
                task.number, Holding(store.open_count, len(store.over_bound), len(store.tickets.by_key), lag)
            )
