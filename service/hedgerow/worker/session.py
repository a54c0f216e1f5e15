"""Notices when an assignment is over."""

import time
from collections.abc import Callable

from hedgerow.kafka import topics
from hedgerow.kafka.port import Admin, Member, Membership, Outage, Records
from hedgerow.metrics import Metrics
from hedgerow.settings import Settings

IDLE_SECONDS = 0.25
PROBE_SECONDS = 3
JOIN_SECONDS = 30


class Ended(Exception):
    """The group has changed, or the worker is stopping. Whatever is in memory is no longer ours."""


class Session:
    def __init__(
        self, settings: Settings, admin: Admin, member: Member, metrics: Metrics, stopping: Callable[[], bool]
    ) -> None:
        self.settings = settings
        self.admin = admin
        self.member = member
        self.metrics = metrics
        self._stopping = stopping
        self._topics = topics.describe(admin, settings)
        self._probed = time.monotonic()
        self.membership = self._join()

    def poll(self, timeout: float, limit: int) -> list[Records]:
        """Records that were read under this membership."""
        self._check()
        polled = self.member.poll(timeout, limit)
        if self.member.membership is not self.membership:
            self._join()
            raise Ended
        return polled

    def _join(self) -> Membership:
        self.metrics.unready("joining the group")
        # Back to back, since kafka-python throws away a join that ends between two polls.
        patience = max(JOIN_SECONDS, 3 * self.settings.session_timeout)
        deadline = time.monotonic() + patience
        while self.member.membership is None:
            if time.monotonic() > deadline:  # A kafka-python join can stall for good; a new client's does not.
                raise Outage(f"could not join the group {self.settings.group} within {patience:g} s")
            self._check()
            self.member.poll(IDLE_SECONDS, 1)
        return self.member.membership

    def _check(self) -> None:
        self.metrics.beat()
        if self._stopping():
            raise Ended
        # A consumer says nothing of a dead broker, nor of a topic replaced by another of its name.
        if time.monotonic() - self._probed > PROBE_SECONDS:
            if self.admin.topics(self._topics) != self._topics:
                raise Outage("a topic was deleted, recreated or given more partitions")
            self._probed = time.monotonic()
