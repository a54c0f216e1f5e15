"""Rebuilds each assigned partition from the state topic, and refuses state that does not fit the input."""

import logging
from collections import Counter

from msgspec.structs import replace

from hedgerow.engine.engine import Engine
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.messages import TICKET_MARK
from hedgerow.errors import StateError
from hedgerow.kafka.homes import home
from hedgerow.kafka.port import Outage, Partition
from hedgerow.kafka.state import Position, apply, read_state, stream_of
from hedgerow.kafka.topics import Refusal, Topics
from hedgerow.text import inert
from hedgerow.worker.session import Session
from hedgerow.worker.task import Task

log = logging.getLogger(__name__)

TRANSFER = "stop every worker, then run `hedgerow streams export > FILE` and `hedgerow streams import FILE`"
REPAIR = "upgrade Hedgerow, or use `hedgerow streams import` or `hedgerow streams delete`"


def restore(session: Session, topics: Topics, learners: Learners) -> dict[int, Task]:
    settings, count = session.settings, topics.losses.partitions
    if not count == topics.state.partitions == topics.strays.partitions:
        raise Refusal(
            f"the partition counts of {settings.losses_topic} ({count}), {settings.state_topic} "
            f"({topics.state.partitions}) and {settings.strays_topic} ({topics.strays.partitions}) differ: "
            f"{TRANSFER}"
        )
    engines = {number: Engine(learners, topics.limits, keys_required=count > 1) for number in _owned(session)}
    stored = _load(session, engines, count)
    if new := engines.keys() - stored.keys():
        _check_new(session, topics, new)
    extents = session.admin.extents(session.membership.partitions)
    tasks = {}
    for number, engine in engines.items():
        losses, strays = Partition(settings.losses_topic, number), Partition(settings.strays_topic, number)
        position = stored.get(number) or topics.position(extents[losses].start, extents[strays].start)
        _check_topics(session, topics, position)
        if position.strays_id != topics.strays.id:
            _gap(session, f"{strays.topic} was recreated, and any unread records in it are gone")
            position = topics.position(position.losses_offset, extents[strays].start)
        position = replace(
            position,
            losses_offset=_resume(session, losses, position.losses_offset, extents[losses]),
            strays_offset=_resume(session, strays, position.strays_offset, extents[strays]),
        )
        tasks[number] = Task(settings, topics, number, engine, position, saved=position == stored.get(number))
    return tasks


def _owned(session: Session) -> list[int]:
    partitions = session.membership.partitions
    numbers = sorted({partition.number for partition in partitions})
    if len(partitions) != 2 * len(numbers):
        raise Outage(f"the group {session.settings.group} split a partition from its strays: does another job use it?")
    return numbers


def _load(session: Session, engines: dict[int, Engine], count: int) -> dict[int, Position]:
    positions: dict[int, Position] = {}
    # Only a stream's last snapshot counts, so a later one takes back whatever was noted of it.
    unreadable: dict[bytes, StateError] = {}
    takeovers: dict[bytes, tuple[str, str]] = {}
    tickets: dict[int, dict[bytes, bytes]] = {number: {} for number in engines}
    for polled in read_state(session.admin, session.settings, engines, positions):
        for number, found in polled.items():
            # Until compaction, a partition keeps the past of streams that an import moved away.
            own = {key: value for key, value in found.items() if count == 1 or home(stream_of(key), count) == number}
            engine, snapshots = engines[number], {key: own.pop(key) for key in list(own) if TICKET_MARK not in key}
            apply(own, tickets[number])
            for key, snapshot in snapshots.items():
                unreadable.pop(key, None)
                takeovers.pop(key, None)
                try:
                    if takeover := engine.restore(key, snapshot):
                        takeovers[key] = takeover
                except StateError as error:
                    unreadable[key] = error
            session.metrics.restored(snapshots)
        session.poll(0, 1)
    for problem in unreadable.values():
        raise StateError(
            f"{inert(problem)} (unreadable snapshots in {session.settings.state_topic}: {len(unreadable)}): {REPAIR}"
        )
    for number, engine in engines.items():
        try:
            engine.restore_tickets(tickets[number])
        except StateError as error:
            raise StateError(f"{inert(error)}: {REPAIR}") from None
        session.poll(0, 1)
    for (old, new), streams in Counter(takeovers.values()).items():
        log.info("The learner %s takes over from %s, streams: %d", inert(new), inert(old), streams)
    return positions


def _check_new(session: Session, topics: Topics, numbers: set[int]) -> None:
    """A partition without a position is new, unless its state was lost or its streams live elsewhere."""
    settings = session.settings
    offsets = session.admin.group_offsets(settings.group)
    for number in sorted(numbers):
        if Partition(settings.losses_topic, number) in offsets:
            if _has_position(session, number):
                raise Outage(f"partition {number} was written to during its restore")
            raise Refusal(
                f"the group {settings.group} has read partition {number} of {settings.losses_topic}, but "
                f"{settings.state_topic} holds no state for it: use `hedgerow streams import`, or start "
                "afresh with a new --group"
            )
    others: dict[int, Position] = {}
    for _ in read_state(session.admin, settings, set(range(topics.state.partitions)) - numbers, others):
        session.poll(0, 1)
    for position in others.values():
        _check_topics(session, topics, position)


def _has_position(session: Session, number: int) -> bool:
    """A worker that was frozen sees its successor's offsets, though it saw no state a moment ago."""
    positions: dict[int, Position] = {}
    for _ in read_state(session.admin, session.settings, [number], positions):
        session.poll(0, 1)
    return bool(positions)


def _check_topics(session: Session, topics: Topics, position: Position) -> None:
    name = session.settings.losses_topic
    if position.losses_id != topics.losses.id:
        raise Refusal(
            f"{name} was recreated, or is not the topic that the group {session.settings.group} has read: "
            f"start afresh with a new --group, or to keep the streams, {TRANSFER}"
        )
    if position.partitions != topics.losses.partitions:
        raise Refusal(
            f"{name} has {topics.losses.partitions} partitions, but the streams are stored for "
            f"{position.partitions}: {TRANSFER}"
        )


def _resume(session: Session, partition: Partition, offset: int, extent: range) -> int:
    where = f"partition {partition.number} of {partition.topic}"
    if offset < extent.start:
        _gap(session, f"offsets {offset} to {extent.start - 1} in {where} were deleted before they were read")
    if offset > extent.stop:
        _gap(
            session,
            f"offsets {extent.stop} to {offset - 1} in {where} were read, and Kafka has since lost them",
        )
    return min(max(offset, extent.start), extent.stop)


def _gap(session: Session, problem: str) -> None:
    if not session.settings.accept_gap:
        raise Refusal(f"{problem}: run once with --accept-gap to go on without them")
    log.warning("Accepting a gap: %s", problem)
