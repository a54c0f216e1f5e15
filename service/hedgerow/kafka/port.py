"""The narrow port between Hedgerow and a Kafka client library.

Records cross it as whole lists, so that nothing above it runs once a message. Every call returns within
a bounded time, and fails only with `Outage`, `Denied` or `UsageError`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from hedgerow.engine.messages import Column as Column
from hedgerow.errors import HedgerowError

TIMEOUT = 5.0
"""Seconds to wait for a connection, or for the answer to a small request."""
DELIVERY_TIMEOUT = 15.0
"""Seconds to wait for a write, long enough for a cluster to replace a dead leader."""
MAX_RECORD_BYTES = 16 * 2**20
"""The clients refuse nothing smaller, which leaves the decision to the topic."""


class Outage(HedgerowError):
    """Kafka failed to do something, or may have. New connections may succeed."""


class Denied(HedgerowError):
    """Kafka refused the credentials, or a request. Trying again will not help."""


class Partition(NamedTuple):
    topic: str
    number: int


class Records(NamedTuple):
    """Consecutive committed records of one partition; never none."""

    partition: Partition
    keys: list[bytes | None]
    values: list[bytes | None]
    offsets: list[int]
    timestamp: Callable[[int], int]
    """From a record's index to its milliseconds, or −1. Few are ever read, so a client need not list them."""


class Topic(NamedTuple):
    id: str
    """Tells a topic from an earlier one of the same name."""
    partitions: int


@dataclass(frozen=True, eq=False)
class Membership:
    """One assignment by the group. Each rebalance makes a new one, even of the same partitions."""

    partitions: frozenset[Partition]
    fence: object
    """The group's generation at the moment of assignment, which the broker checks at each commit."""


class Closing(ABC):
    @abstractmethod
    def close(self) -> None:
        """Let go at once, and never fail."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Admin(Closing):
    @abstractmethod
    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        """Those of `names` that exist."""

    @abstractmethod
    def config(self, topic: str) -> dict[str, str]: ...

    @abstractmethod
    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        """Create a topic with the cluster's default replication, unless it exists."""

    @abstractmethod
    def grow(self, topic: str, partitions: int) -> None: ...

    @abstractmethod
    def extents(self, partitions: Collection[Partition]) -> dict[Partition, range]:
        """From the first retained offset to the high watermark, open transactions included."""

    @abstractmethod
    def group_size(self, group: str) -> int: ...

    @abstractmethod
    def group_offsets(self, group: str) -> dict[Partition, int]: ...


class Reader(Closing):
    """Reads committed records. It never picks an offset by itself: one out of range is an `Outage`."""

    @abstractmethod
    def start(self, offsets: Mapping[Partition, int]) -> None: ...

    @abstractmethod
    def poll(self, timeout: float, limit: int) -> list[Records]:
        """Wait for a first record, then take those that have already arrived, up to `limit`."""

    @abstractmethod
    def position(self, partition: Partition) -> int:
        """The next offset of a started partition, past transaction markers and aborted records."""

    @abstractmethod
    def end(self, partition: Partition) -> int:
        """The high watermark that the last fetch reported, or less if there was none."""


class Member(Reader):
    """A reader in the workers' group. After each assignment it reads nothing until `start`."""

    membership: Membership | None = None
    """Changes only within `poll`; None while the group is rebalancing."""


class Producer(Closing):
    @abstractmethod
    def send(self, topic: str, keys: Column, values: Column, partition: int | None = None) -> None:
        """Queue records, by default each for the murmur2 partition of its key."""

    @abstractmethod
    def flush(self) -> None:
        """Wait until Kafka has acknowledged every record, and fail if it has not taken them all."""

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def send_offsets(self, offsets: Mapping[Partition, int], membership: Membership) -> None:
        """Fails if the group has moved on from `membership`."""

    @abstractmethod
    def commit(self) -> None: ...
