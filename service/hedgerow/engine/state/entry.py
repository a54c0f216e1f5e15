"""A stream as the store holds it."""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from hedgerow.engine.kernel.memory import HEAD, ROW, SEQ_BASE, Head
from hedgerow.engine.learners.configured import Configured
from hedgerow.engine.limits import FILES, Limits
from hedgerow.engine.messages import BANDIT, HOLE, INTEGER, NO_FEEDBACK, SIMULATED, Decision
from hedgerow.engine.state.actions import NO_ACTIONS, Actions
from hedgerow.engine.state.ticket_format import Issuer, Layout, layout_of
from hedgerow.engine.state.tickets import Tickets
from hedgerow.sdk import Array

Rows = dict[Configured, Array]
"""The live learner's row first."""

_BOOKKEEPING_BYTES = 192
_PENDING = slice(HEAD.cell["pending.oldest"], HEAD.cell["pending.clock"] + 1)
_FILES = slice(HEAD.head, _ORDER := HEAD.head + 2 * FILES)
_ROUND = msgspec.Raw(bytes([INTEGER]))


class Entry(msgspec.Struct, eq=False, gc=False):
    """Rounds change only its cells; an edit replaces it. After a reset it has no actions, and only remembers `seq`."""

    key: bytes
    template: bytes
    """The JSON of its decisions up to their optional fields, with a hole for each number."""
    actions: Actions
    kind: int
    learners: tuple[Configured, ...]
    cells: Array
    address: int
    """Where the cells are, for the loop."""
    snapshot_bytes: int
    """The most bytes that its snapshot can take."""
    tickets: Tickets
    """The engine's."""
    waits: bool
    """Whether its messages' times are read."""
    samples: bool
    layout: Layout | None = None
    """Of the tickets that it issues, from the first on."""

    @property
    def seq(self) -> int | None:
        high = self.cells.item(HEAD.cell["seq_high"])
        return None if high == Head.seq_high else int(high) * SEQ_BASE + int(self.cells.item(HEAD.cell["seq_low"]))

    @property
    def pending(self) -> Array:
        return self.cells[_PENDING]

    @property
    def files(self) -> Array:
        return self.cells[_FILES].reshape(FILES, 2)

    @property
    def open_tickets(self) -> int:
        return int(self.cells.item(HEAD.cell["pending.count"]))

    def follow(self, before: "Entry") -> None:
        """Go on from the stream that this one is an edit of."""
        self.cells[_PENDING], self.cells[_FILES] = before.cells[_PENDING], before.cells[_FILES]
        self.cells[HEAD.cell["relisted"]] = before.actions not in (self.actions, NO_ACTIONS)

    def lay_out(self) -> Layout:
        issuers = (
            Issuer(each.spec, each.identity, each.learner.version, 0 if self.kind == BANDIT else each.members_in(row))
            for each, row in self.rows(failed=True).items()
        )
        self.layout = layout_of(self.kind, self.actions, tuple(issuers))
        return self.layout

    def rows(self, failed: bool = False) -> Rows:
        """Views of its cells, by default without the shadows that have failed."""
        cells, start, rows = self.cells, _ORDER + self.actions.count, {}
        for learner in self.learners:
            row = cells[start : start + int(cells.item(start + ROW.cell["size"]))]
            start += len(row)
            if failed or not row.item(ROW.cell["failed"]):
                rows[learner] = row
        return rows

    @property
    def rounds(self) -> int:
        return int(self._live("ledger.rounds"))

    @property
    def over_bound(self) -> bool:
        return bool(self._live("ledger.over_bound"))

    def _live(self, field: str) -> float:
        return self.cells.item(_ORDER + self.actions.count + ROW.cell[field]) if self.learners else 0.0

    def __reduce__(self) -> str:
        raise TypeError("a copy of an entry would share its address: copy its snapshot")


def entry_of(
    key: bytes, actions: Actions, kind: int, seq: int | None, rows: Rows, tickets: Tickets, room: int
) -> Entry:
    """It has copies of the rows, but for the shadows that would take its snapshot past `room` bytes."""
    size, kept = _BOOKKEEPING_BYTES + (actions.answer_bytes if actions.names else 0), {}
    for learner, row in rows.items():
        if learner.live or size + row.nbytes + learner.name_bytes <= room:
            size, kept[learner] = size + row.nbytes + learner.name_bytes, row
    cells, at = np.concatenate([_head_for(actions), *kept.values()]), HEAD.cell
    cells[at["rows"]], cells[at["kind"]] = len(kept), kind
    if seq is not None:
        cells[at["seq_high"]], cells[at["seq_low"]] = divmod(seq, SEQ_BASE)
    template, waits, samples = b"", False, False
    if live := next(iter(kept), None):
        holes: Any = _ROUND, msgspec.Raw(actions.template), HOLE, HOLE, HOLE, HOLE
        template = msgspec.json.encode(Decision(key.decode(), live.spec, *holes))[:-1]
        waits, samples = bool(live.learner.wait), kind == BANDIT or (live.samples and kind != SIMULATED)
    return Entry(key, template, actions, kind, tuple(kept), cells, cells.ctypes.data, size, tickets, waits, samples)


@lru_cache(maxsize=32)
def _head_for(actions: Actions) -> Array:
    return HEAD.flatten(Head(size=_ORDER + actions.count, order=actions.listed_columns))


NO_STREAM = entry_of(b"", NO_ACTIONS, NO_FEEDBACK, None, {}, Tickets(Limits()), 0)
NO_STREAM.snapshot_bytes = 0
