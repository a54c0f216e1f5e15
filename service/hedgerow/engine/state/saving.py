"""From a stream in memory to its snapshot, and back under the learners that are configured now."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from hedgerow.engine.kernel.loop import copy_runs, tally_row
from hedgerow.engine.kernel.memory import ROW, Ledger
from hedgerow.engine.learners.configured import Configured
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.rejected import Rejected
from hedgerow.engine.state import rows
from hedgerow.engine.state.actions import Actions
from hedgerow.engine.state.entry import Entry, entry_of
from hedgerow.engine.state.snapshot import (
    Snapshot,
    StoredPending,
    StoredRow,
    fields_of,
    load,
    places_of,
    size_of,
    state_error,
)
from hedgerow.engine.state.tickets import Tickets
from hedgerow.errors import UsageError
from hedgerow.sdk import Array

_ADDRESSES = 2
"""A stream's `Pending` starts with so many, which are not stored."""


class _Transfer:
    """How values move by name between a learner's rows of n actions and stored ones: by default, as it stores them."""

    def __init__(self, configured: Configured, n: int, fields: str | None, example: Array) -> None:
        schema = configured.row_schema
        self.fields = fields_of(configured.schema.places(example[ROW.head :]))
        ours, stored = schema.places(example), places_of(self.fields if fields is None else fields, n)
        self.fits = sorted(self.fields.split()) == sorted((self.fields if fields is None else fields).split())
        runs = [(ours[name][0], at, math.prod(shape)) for name, (at, shape) in stored.items() if name in ours]
        self._runs, self._awake = np.array(runs), ours["ledger.awake"][0]
        self._head, self._size, self._stored_size = example[: schema.head].copy(), len(example), size_of(stored)

    def save(self, row: Array) -> memoryview:
        values = np.empty(self._stored_size)
        copy_runs(self._runs, row, values, False)
        return values.data

    def load(self, stored: StoredRow, actions: Actions) -> Array:
        row = np.empty(self._size)
        row[: len(self._head)], row[self._awake : self._awake + actions.size] = self._head, actions.awake
        row[ROW.cell["ledger.asleep"]] = actions.size - actions.count
        copy_runs(self._runs, np.frombuffer(stored.values).copy(), row, True)
        tally_row(row)
        return row


def _transfer(configured: Configured, n: int, fields: str | None, row: Array | None = None) -> _Transfer:
    if (known := configured.transfers.get((n, fields))) is None:
        example = rows.blank(configured, n) if row is None else row
        known = configured.transfers[n, fields] = _Transfer(configured, n, fields, example)
    return known


def snapshot_of(stream: Entry) -> Snapshot:
    actions, stored = stream.actions, []
    for each, row in stream.rows().items():
        transfer = _transfer(each, actions.size, None, row)
        stored.append(StoredRow(each.spec, each.identity, each.learner.version, transfer.fields, transfer.save(row)))
    count, serial, expired, last_time, clock = stream.pending[_ADDRESSES:].tolist()
    used = serial or not math.isnan(last_time)
    pending = StoredPending(int(count), int(serial), int(expired), last_time, clock) if used else None
    files = [(int(file), int(last)) for file, last in stream.files.tolist() if file]
    return Snapshot(stream.seq, stream.kind, actions.size, actions.names, actions.order, stored, pending, files)


def resumed(
    key: bytes, data: bytes, learners: Learners, tickets: Tickets, room: int
) -> tuple[Entry, tuple[str, str] | None]:
    """The stream that goes on from a snapshot, with the old and the new learner if it changes hands."""
    stored = load(key, data)
    actions, new, own = stored.actions, {}, True
    if stored.rows:
        try:
            live = learners.live_for(key.decode(), stored.rows[0].spec)
        except UsageError as error:
            raise state_error(key, f"cannot keep its learner ({error}): install that, or give --learner") from None
        try:
            new[live], own = _resumed(key, live, stored.rows, actions)
        except Rejected as error:
            raise state_error(key, f"cannot be taken over by {live.spec}: {error}") from None
        for shadow in (each for each in learners.shadows_of(live) if each.takes(stored.kind)):
            with suppress(Rejected):
                new[shadow], _ = _resumed(key, shadow, stored.rows, actions)
    stream = entry_of(key, actions, stored.kind, stored.seq, new, tickets, room)
    if stored.pending:
        stream.pending[_ADDRESSES:] = stored.pending
    if stored.files:
        stream.files[: len(stored.files)] = stored.files
    return stream, None if own else (stored.rows[0].spec, live.spec)


def _resumed(key: bytes, configured: Configured, stored: list[StoredRow], actions: Actions) -> tuple[Array, bool]:
    """Its own row, a promoted shadow's, or a takeover of the live learner's; and whether it is the first of these."""
    live = stored[0]
    # State that was stored in its own role comes first.
    for each in stored if configured.live else sorted(stored, key=lambda s: (s.spec != configured.spec, s is live)):
        if each.identity == configured.identity and (row := _row(key, configured, each, actions)) is not None:
            if each is live or not configured.live:
                return row, True
            return rows.promoted(configured, _ledger(live, actions), row), False
    return rows.taken_over(configured, _ledger(live, actions)), False


def _row(key: bytes, configured: Configured, stored: StoredRow, actions: Actions) -> Array | None:
    learner, n = configured.learner, actions.size
    if stored.version > learner.version:
        raise state_error(key, f"was stored by a newer version of {learner.name}: upgrade it")
    if stored.version == learner.version:
        if not (transfer := _transfer(configured, n, stored.fields)).fits:
            raise state_error(key, f"has state of another shape than {learner.name} keeps")
        return transfer.load(stored, actions)
    ledger = _ledger(stored, actions)
    like = configured.start(ledger.own_decision)
    with configured.blamed():
        state: Any = learner.migrate(stored.version, stored.read(n, "state"))
        state = None if state is None else configured.conforming(state, like)
    return None if state is None else configured.row(ledger, state)


def _ledger(stored: StoredRow, actions: Actions) -> Ledger:
    return Ledger(**stored.read(actions.size, "ledger"), awake=actions.awake, asleep=actions.size - actions.count)
