"""Commands that do not fit their stream as it is: they open it, change its actions or its kind, or reset it.

An edit is played on a copy of its stream. The store hears of it only once it has succeeded.
"""

from hedgerow.engine import commands
from hedgerow.engine.faults import FAULTS
from hedgerow.engine.kernel.rules import PUBLISHED_BEFORE
from hedgerow.engine.learners.configured import Configured
from hedgerow.engine.messages import KINDS, NO_FEEDBACK, Message, Reason, Reset
from hedgerow.engine.queue import Queue
from hedgerow.engine.rejected import Rejected, duplicate, name_of
from hedgerow.engine.state import rows
from hedgerow.engine.state.actions import NO_ACTIONS, Actions
from hedgerow.engine.state.entry import NO_STREAM, Entry, Rows, entry_of
from hedgerow.engine.state.store import Store


def edit(store: Store, queue: Queue, key: bytes, command: commands.Command) -> None:
    """Add the command's outcome to the queue."""
    if isinstance(command, commands.Invalid):
        queue.add_other(key, command.error)
        return
    queue.play()
    stream = store.streams.get(key, NO_STREAM)
    try:
        _check(stream, command)
        if isinstance(command, commands.Reset):
            _reset(store, queue, key, stream, command.message)
        else:
            _play(store, queue, key, stream, command)
    except Rejected as error:
        queue.add_other(key, error.with_traceback(None))


def _check(stream: Entry, command: commands.Command) -> None:
    if (seq := command.message.seq) is not None and (last := stream.seq) is not None and seq <= last:
        raise duplicate(seq, last)
    if (place := command.message.publish_seq) and dict(stream.files.tolist()).get(place[0], 0) >= place[1]:
        raise Rejected(*FAULTS[PUBLISHED_BEFORE])
    if stream.kind and command.kind not in (stream.kind, NO_FEEDBACK):
        detail = f"this stream takes {KINDS[stream.kind]} feedback, not {KINDS[command.kind]}; `reset` it to change"
        raise Rejected(Reason.FEEDBACK, detail)


def _reset(store: Store, queue: Queue, key: bytes, stream: Entry, message: Message) -> None:
    answer, seq = Reset(name_of(key), True, message.id), stream.seq if message.seq is None else message.seq
    left = None if seq is None else store.checked(entry_of(key, NO_ACTIONS, NO_FEEDBACK, seq, {}, store.tickets, 0))
    store.tickets.drop(stream)
    store.put(key, left)
    queue.add_other(key, answer)


def _play(store: Store, queue: Queue, key: bytes, old: Entry, command: commands.Command) -> None:
    name, kind, room, stream = name_of(key), old.kind or command.kind, store.limits.snapshot_bytes, old
    learners = _learners(store, name, old, kind)
    timestamp = queue.timestamp(len(queue.streams))
    for actions, part in command.stages(old, old.actions):
        new_rows, before = _rows(_learners(store, name, stream, kind), stream, actions), stream
        stream = store.checked(entry_of(key, actions, kind, old.seq, new_rows, store.tickets, room))
        stream.follow(before)
        numbers, stage = part.pack(stream) if part.kind else b"", Queue(store.tickets, lambda _: timestamp)
        assert numbers is not None
        stage.add(stream, part.message, numbers)
        stage.play(rounds_before=stream.rounds - old.rounds)
        if stage.others:
            queue.add_other(*stage.others[0])
            return
    store.put(key, stream)
    if stream.actions.names[: old.actions.size] != old.actions.names:
        store.tickets.renumber(stream, old.actions)
    queue.add_played(stream, command.message, *stage.results)
    queue.shadow_failures += len(learners) - len(stream.learners) + stage.shadow_failures


def _learners(store: Store, name: str, stream: Entry, kind: int) -> list[Configured]:
    """The live one, and the shadows that take this kind of feedback."""
    known = stream.rows() or (live := store.learners.live_for(name), *store.learners.shadows_of(live))
    return [each for each in known if each.live or each.takes(kind)]


def _rows(learners: list[Configured], stream: Entry, actions: Actions) -> Rows:
    """The stream's rows for these actions. A shadow that cannot follow is left out."""
    old, before, n = stream.rows(), stream.actions, actions.size
    if old and before.names == actions.names:
        return {learner: old[learner] for learner in learners}
    # Those that stay keep their order, and newcomers follow them.
    grown = actions.names[: before.size] == before.names
    kept = range(before.size) if grown else [i for i, each in enumerate(before.names) if each in actions.columns]
    new: Rows = {}
    for learner in learners:
        try:
            new[learner] = rows.regrouped(learner, old[learner], kept, n) if old else rows.opening(learner, n)
        except Rejected:
            if learner.live:
                raise
    return new
