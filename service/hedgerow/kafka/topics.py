"""The five topics: how they are created, and what existing ones must be like."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from hedgerow.engine.limits import MAX_MESSAGE_BYTES, Limits
from hedgerow.errors import HedgerowError
from hedgerow.kafka.port import Admin, Denied, Topic
from hedgerow.kafka.state import Position
from hedgerow.kafka.waiting import eventually
from hedgerow.settings import Settings

log = logging.getLogger(__name__)

LARGE_RECORDS = {"max.message.bytes": str(MAX_MESSAGE_BYTES)}
STREAM = {"cleanup.policy": "delete"}
# Only closed segments are compacted, so small ones keep a restore short.
STATE = LARGE_RECORDS | {"cleanup.policy": "compact", "segment.bytes": str(64 * 2**20)}
MIN_RECORD_BYTES = 16 * 2**10
"""Room for any rejection."""
BATCH_BYTES = 1_000_000


class Refusal(HedgerowError):
    """Going on could lose input or answer it twice, so an operator has to decide."""


@dataclass(frozen=True)
class Topics:
    """What the cluster holds for one group."""

    losses: Topic
    state: Topic
    strays: Topic
    limits: Limits
    stray_bytes: int
    batch_bytes: int

    def position(self, losses_offset: int, strays_offset: int) -> Position:
        return Position(
            partitions=self.losses.partitions,
            losses_id=self.losses.id,
            losses_offset=losses_offset,
            strays_id=self.strays.id,
            strays_offset=strays_offset,
        )


def configs(settings: Settings) -> dict[str, dict[str, str]]:
    return {
        settings.losses_topic: STREAM | LARGE_RECORDS,
        settings.decisions_topic: STREAM,
        settings.rejected_topic: STREAM,
        settings.state_topic: STATE,
        settings.strays_topic: STREAM | LARGE_RECORDS,
    }


def create_missing(admin: Admin, settings: Settings, names: Collection[str]) -> dict[str, Topic]:
    """Topics that exist need no right to create. Internal ones follow the partitions of the losses."""
    found = admin.topics(names)
    losses = found.get(settings.losses_topic)
    if losses and "partitions" in settings.model_fields_set and losses.partitions != settings.partitions:
        log.warning("%s exists, and keeps its partition count of %d", settings.losses_topic, losses.partitions)
    for name, config in configs(settings).items():
        if name in names and name not in found:
            internal = name in (settings.state_topic, settings.strays_topic)
            partitions = found[settings.losses_topic].partitions if internal else settings.partitions
            found[name] = _create(admin, name, partitions, config)
    return found


def _create(admin: Admin, name: str, partitions: int, config: Mapping[str, str]) -> Topic:
    try:
        admin.create(name, partitions, config)
    except Denied as denied:
        wanted = ", ".join([f"partitions={partitions}", *map("=".join, config.items())])
        raise Denied(f"cannot create the topic {name} ({denied}): have it made with {wanted}") from None
    topic = eventually(lambda: admin.topics([name]))
    if not topic:
        raise _missing(name)
    log.info("Created the topic %s, partitions: %d", name, topic[name].partitions)
    return topic[name]


def inspect(admin: Admin, settings: Settings) -> Topics:
    """Refuse topics that would lose data, and fit the engine's limits to the records they accept."""
    found = describe(admin, settings)
    room = {}
    for name, wanted in configs(settings).items():
        config = _config(admin, name)
        policy = wanted["cleanup.policy"]
        # Compacting decisions keeps each stream's last, which some want. Anything else loses records,
        # and a compacted topic would for ever refuse a rejection that has no key.
        if config["cleanup.policy"] != policy and (name != settings.decisions_topic or name == settings.rejected_topic):
            raise Refusal(
                f"the topic {name} has cleanup.policy={config['cleanup.policy']}, which would lose records: "
                f"set it to {policy}"
            )
        room[name] = _room(name, config)
    limits = Limits(
        streams=settings.max_streams,
        state_bytes=settings.max_state_bytes,
        tickets=settings.max_tickets,
        answer_bytes=min(Limits.answer_bytes, room[settings.decisions_topic]),
        snapshot_bytes=min(Limits.snapshot_bytes, room[settings.state_topic]),
    )
    losses, state, strays = found[settings.losses_topic], found[settings.state_topic], found[settings.strays_topic]
    batch_bytes = min(BATCH_BYTES, *(size for name, size in room.items() if name != settings.losses_topic))
    return Topics(losses, state, strays, limits, room[settings.strays_topic], batch_bytes)


def describe(admin: Admin, settings: Settings) -> dict[str, Topic]:
    names = configs(settings).keys()
    found = admin.topics(names)
    for name in names - found.keys():
        # Another broker may not have heard of a topic that is only just made.
        found |= eventually(lambda: admin.topics([name]))  # noqa: B023
        if name not in found:
            raise _missing(name)
    return found


def _config(admin: Admin, name: str) -> dict[str, str]:
    if config := eventually(lambda: admin.config(name)):
        return config
    raise Denied(f"cannot read the settings of the topic {name}: allow DescribeConfigs on it")


def _room(name: str, config: Mapping[str, str]) -> int:
    limit = int(config["max.message.bytes"])
    if limit < MIN_RECORD_BYTES:
        raise Refusal(f"the topic {name} has max.message.bytes={limit}: raise it to {MIN_RECORD_BYTES} or more")
    return room_within(limit)


def room_within(limit: int) -> int:
    """What a record may hold, less its key and framing, and what a broker's compression might add."""
    return limit - limit // 100 - 1024


def _missing(name: str) -> Refusal:
    return Refusal(f"the topic {name} does not exist: `hedgerow run` creates it when it starts")
