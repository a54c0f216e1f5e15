"""Changes stored streams while no worker runs, and moves every stream to its home partition."""

import time

from hedgerow.errors import UsageError
from hedgerow.kafka import topics
from hedgerow.kafka.clients import client
from hedgerow.kafka.homes import home
from hedgerow.kafka.port import Admin, Denied, Member, Membership, Outage
from hedgerow.kafka.state import StateRecords, stream_of
from hedgerow.kafka.topics import Refusal, Topics
from hedgerow.kafka.transaction import Transaction
from hedgerow.kafka.transfer.archive import Header, Stored, Streams, read_stored
from hedgerow.kafka.transfer.handover import Handover
from hedgerow.kafka.waiting import eventually
from hedgerow.settings import Settings

JOIN_SECONDS = 60
TRANSACTION_SECONDS = 300


def rewrite(settings: Settings, changes: Streams, header: Header | None = None) -> None:
    """In one transaction, as the group's only member: a worker that starts meanwhile has to wait.

    Each stream in `changes` is replaced whole, and deleted if it has no records.
    """
    kafka = client(settings)
    patient = settings.model_copy(update={"session_timeout": TRANSACTION_SECONDS})
    with kafka.admin(settings) as admin:
        if admin.group_size(settings.group):
            raise _busy(settings)
        if header is None:
            _check_input(admin, settings)
        found = _prepare_topics(admin, settings)
        _check_sizes(changes, found)
        with (
            kafka.producer(patient, found.batch_bytes, f"{settings.group}-import") as producer,
            kafka.member(settings, [settings.losses_topic, settings.strays_topic]) as member,
        ):
            membership = _join(member)
            if len(membership.partitions) != 2 * found.losses.partitions or admin.group_size(settings.group) > 1:
                raise _busy(settings)
            stored = read_stored(admin, settings)
            handover = Handover(
                settings, found, admin.extents(membership.partitions), admin.group_offsets(settings.group)
            )
            transaction = Transaction(settings)
            for number, records in enumerate(_place(stored, changes, found.losses.partitions)):
                position = handover.position(number, stored.positions.get(number), header)
                transaction.store(number, records, position=position)
            transaction.commit(producer, membership)


def _busy(settings: Settings) -> Refusal:
    return Refusal(f"the group {settings.group} has members, and state can have only one writer: stop them first")


def _check_input(admin: Admin, settings: Settings) -> None:
    """Only a whole export may move a group to another topic. Anything else has left out --losses-topic."""
    found = admin.topics([settings.losses_topic, settings.state_topic])
    if settings.state_topic in found:
        named = {found[settings.losses_topic].id} if settings.losses_topic in found else set()
        if {position.losses_id for position in read_stored(admin, settings).positions.values()} - named:
            raise Refusal(
                f"{settings.losses_topic} is not the topic that the group {settings.group} has read: "
                "name that one with --losses-topic, or import a whole export"
            )


def _prepare_topics(admin: Admin, settings: Settings) -> Topics:
    found = topics.create_missing(admin, settings, topics.configs(settings))
    count = found[settings.losses_topic].partitions
    for name in (settings.state_topic, settings.strays_topic):
        if found[name].partitions > count:
            raise Refusal(
                f"{name} has more partitions than {settings.losses_topic}, and Kafka cannot remove any: "
                "keep the export, delete that topic, and import again"
            )
    for name in (settings.state_topic, settings.strays_topic):
        if found[name].partitions < count:
            _grow(admin, name, count)
    return topics.inspect(admin, settings)


def _grow(admin: Admin, name: str, count: int) -> None:
    try:
        admin.grow(name, count)
    except Denied as denied:
        raise Denied(f"cannot add partitions to {name} ({denied}): have it grown to {count}") from None
    if not eventually(lambda: admin.topics([name])[name].partitions == count):
        raise Outage(f"the new partitions of {name} have not appeared yet: try again")


def _check_sizes(changes: Streams, found: Topics) -> None:
    for key, records in changes.items():
        if (size := max(map(len, records.values()), default=0)) > found.limits.snapshot_bytes:
            raise UsageError(
                f"the snapshot of {key.decode()!r} is {size} bytes, and the state topic takes "
                f"{found.limits.snapshot_bytes}: raise its max.message.bytes"
            )


def _join(member: Member) -> Membership:
    deadline = time.monotonic() + JOIN_SECONDS
    while member.membership is None:
        if time.monotonic() > deadline:
            raise Outage(f"could not join the group within {JOIN_SECONDS} s")
        member.poll(0.25, 1)
    return member.membership


def _place(stored: Stored, changes: Streams, count: int) -> list[StateRecords]:
    """What to write to each partition, so that each stream is at home and nowhere else."""
    writes: list[StateRecords] = [{} for _ in range(count)]
    for number, records in stored.records.items():
        for key, value in records.items():
            if (stream := stream_of(key)) in changes:
                writes[number].setdefault(key, None)
            elif home(stream, count) != number:
                writes[number][key] = None
                writes[home(stream, count)][key] = value
    for stream, records in changes.items():
        writes[home(stream, count)] |= records
    return writes
