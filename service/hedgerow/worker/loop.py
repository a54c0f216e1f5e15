"""The worker's life, and its one way to recover: forget everything, and start again from Kafka."""

import gc
import logging
import time
from uuid import uuid4

from hedgerow.engine.learners.selection import Learners
from hedgerow.kafka import topics
from hedgerow.kafka.clients import client
from hedgerow.kafka.port import Outage
from hedgerow.metrics import Metrics
from hedgerow.settings import Settings
from hedgerow.worker.assignment import Assignment
from hedgerow.worker.logs import Throttle
from hedgerow.worker.session import Ended, Session

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.5


class Worker:
    def __init__(self, settings: Settings, learners: Learners, metrics: Metrics) -> None:
        self._settings = settings
        self._learners = learners
        self._metrics = metrics
        self._client = client(settings)
        # Each new producer of this id ends whatever transaction the last one left open.
        self._transactional_id = f"{settings.group}-{uuid4().hex}"
        self._outages = Throttle(log, "outages", lines=2)
        self._topics_made = False
        self._stopping = False

    def stop(self) -> None:
        """Safe in a signal handler. `run` commits what it has computed, leaves the group and returns."""
        self._stopping = True

    def run(self) -> None:
        while not self._stopping:
            self._metrics.beat()
            gc.collect()  # kafka-python leaves the sockets of failed connections in reference cycles.
            try:
                self._serve()
            except Outage as outage:
                self._metrics.unready(str(outage))
                self._outages.warn("Starting again from stored state: %s", outage)
                time.sleep(RETRY_SECONDS)

    def _serve(self) -> None:
        """No client outlives a failure, so nothing of a failed transaction can leak into the next."""
        settings, client = self._settings, self._client
        with client.admin(settings) as admin:
            # A topic that vanishes later is an operator's doing, and not ours to put back.
            if not self._topics_made:
                topics.create_missing(admin, settings, topics.configs(settings))
                self._topics_made = True
            batch_bytes = topics.inspect(admin, settings).batch_bytes
            with (
                client.producer(settings, batch_bytes, self._transactional_id) as producer,
                client.member(settings, [settings.losses_topic, settings.strays_topic]) as member,
            ):
                while not self._stopping:
                    try:
                        session = Session(settings, admin, member, self._metrics, lambda: self._stopping)
                        Assignment(session, producer, self._learners).serve()
                    except Ended:
                        pass
                    finally:
                        self._metrics.forget()
                    gc.collect()  # The old streams go before the new ones come.
