"""Commands that do not fit their stream as it is: they open it, change its actions or its kind, or reset it.

An edit is played on a copy of its stream. The store hears of it only once it has succeeded.
"""

from hedgerow.engine import commands
from hedgerow.engine.messages import KINDS, NO_FEEDBACK, Reason, Reset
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
            _reset(store, queue, key, stream.seq if command.seq is None else command.seq, command.id)
        else:
            _play(store, queue, key, stream, command)
    except Rejected as error:
        queue.add_other(key, error.with_traceback(None))


def _check(stream: Entry, command: commands.Command) -> None:
    if command.seq is not None and (last := stream.seq) is not None and command.seq <= last:
        raise duplicate(command.seq, last)
    if stream.kind and command.kind not in (stream.kind, NO_FEEDBACK):
        detail = f"this stream takes {KINDS[stream.kind]} feedback, not {KINDS[command.kind]}; `reset` it to change"
        raise Rejected(Reason.FEEDBACK, detail)


def _reset(store: Store, queue: Queue, key: bytes, seq: int | None, id: str | int | None) -> None:
    answer = Reset(name_of(key), True, id)
    store.put(key, None if seq is None else store.checked(entry_of(key, NO_ACTIONS, NO_FEEDBACK, seq, {}, 0)))
    queue.add_other(key, answer)


def _play(store: Store, queue: Queue, key: bytes, stream: Entry, command: commands.Command) -> None:
    # Each stage starts from the old `seq`, so that the loop accepts the command's.
    name, kind, seq, room = name_of(key), stream.kind or command.kind, stream.seq, store.limits.snapshot_bytes
    learners, first_round = len(stream.rows()) or 1 + len(store.learners.shadows), stream.rounds
    for actions, numbers in command.stages(stream.actions):
        new_rows, relisted = _rows(store, name, stream, actions), stream.actions not in (actions, NO_ACTIONS)
        stream, stage = store.checked(entry_of(key, actions, kind, seq, new_rows, room, relisted)), Queue()
        stage.add(stream, command, numbers)
        stage.play(rounds_before=stream.rounds - first_round)
        if stage.others:
            queue.add_other(*stage.others[0])
            return
    store.put(key, stream)
    queue.add_played(stream, command, *stage.results)
    queue.shadow_failures += learners - len(stream.learners) + stage.shadow_failures


def _rows(store: Store, name: str, stream: Entry, actions: Actions) -> Rows:
    """The stream's rows for these actions. A shadow that cannot follow is left out."""
    old, before, n = stream.rows(), stream.actions, actions.size
    if old and before.names == actions.names:
        return old
    # Those that stay keep their order, and newcomers follow them.
    grown = actions.names[: before.size] == before.names
    kept = range(before.size) if grown else [i for i, each in enumerate(before.names) if each in actions.columns]
    new: Rows = {}
    for learner in old or (store.learners.live_for(name), *store.learners.shadows):
        try:
            new[learner] = rows.regrouped(learner, old[learner], kept, n) if old else rows.opening(learner, n)
        except Rejected:
            if learner.live:
                raise
    return new
