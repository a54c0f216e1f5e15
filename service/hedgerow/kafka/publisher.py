"""A plain producer of losses, which puts each stream in its home partition."""

from contextlib import suppress

from hedgerow.kafka.clients import client
from hedgerow.kafka.port import Closing, Column, Denied
from hedgerow.kafka.topics import BATCH_BYTES, MIN_RECORD_BYTES, create_missing, room_within
from hedgerow.settings import Settings


class Publisher(Closing):
    """Creates the losses topic if it is missing. Idempotent, so retries keep order and add no copies."""

    def __init__(self, settings: Settings) -> None:
        self._topic = settings.losses_topic
        with client(settings).admin(settings) as admin:
            create_missing(admin, settings, [self._topic])
            limit = MIN_RECORD_BYTES  # A publisher need not be allowed to read the topic's own.
            with suppress(Denied):
                limit = int(admin.config(self._topic).get("max.message.bytes", limit))
        self.room = room_within(limit)
        """The size of a value that the topic is sure to take."""
        self._producer = client(settings).producer(settings, min(BATCH_BYTES, self.room), None)

    def publish(self, keys: Column, values: Column) -> None:
        """Return once Kafka has stored every record. Thousands at a time are quickest."""
        if len(keys) != len(values):
            raise ValueError(f"got {len(keys)} keys for {len(values)} values")
        self._producer.send(self._topic, keys, values)
        self._producer.flush()

    def close(self) -> None:
        self._producer.close()
