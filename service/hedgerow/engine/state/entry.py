"""A stream as the store holds it."""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from hedgerow.engine.kernel.memory import HEAD, ROW, SEQ_BASE, Head
from hedgerow.engine.learners.configured import Configured
from hedgerow.engine.messages import HOLE, INTEGER, NO_FEEDBACK, Decision
from hedgerow.engine.state.actions import NO_ACTIONS, Actions
from hedgerow.sdk import Array

Rows = dict[Configured, Array]
"""The live learner's row first."""

_BOOKKEEPING_BYTES = 64
_ROUND = msgspec.Raw(bytes([INTEGER]))


class Entry(msgspec.Struct, frozen=True, eq=False, gc=False):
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

    @property
    def seq(self) -> int | None:
        high = self.cells.item(HEAD.cell["seq_high"])
        return None if high == Head.seq_high else int(high) * SEQ_BASE + int(self.cells.item(HEAD.cell["seq_low"]))

    def rows(self) -> Rows:
        """Views of its cells, without the shadows that have failed."""
        cells, start, rows = self.cells, HEAD.head + self.actions.count, {}
        for learner in self.learners:
            row = cells[start : start + int(cells.item(start + ROW.cell["size"]))]
            start += len(row)
            if not row.item(ROW.cell["failed"]):
                rows[learner] = row
        return rows

    @property
    def rounds(self) -> int:
        return int(self._live("ledger.rounds"))

    @property
    def over_bound(self) -> bool:
        return bool(self._live("ledger.over_bound"))

    def _live(self, field: str) -> float:
        return self.cells.item(HEAD.head + self.actions.count + ROW.cell[field]) if self.learners else 0.0

    def __reduce__(self) -> str:
        raise TypeError("a copy of an entry would share its address: copy its snapshot")


def entry_of(
    key: bytes, actions: Actions, kind: int, seq: int | None, rows: Rows, room: int, relisted: bool = False
) -> Entry:
    """It has copies of the rows, but for the shadows that would take its snapshot past `room` bytes."""
    size, kept = _BOOKKEEPING_BYTES + (actions.answer_bytes if actions.names else 0), {}
    for learner, row in rows.items():
        if learner.live or size + row.nbytes + learner.name_bytes <= room:
            size, kept[learner] = size + row.nbytes + learner.name_bytes, row
    cells, at = np.concatenate([_head_for(actions), *kept.values()]), HEAD.cell
    cells[at["rows"]], cells[at["kind"]], cells[at["relisted"]] = len(kept), kind, relisted
    if seq is not None:
        cells[at["seq_high"]], cells[at["seq_low"]] = divmod(seq, SEQ_BASE)
    template = b""
    if kept:
        holes: Any = _ROUND, msgspec.Raw(actions.template), HOLE, HOLE, HOLE, HOLE
        template = msgspec.json.encode(Decision(key.decode(), next(iter(kept)).spec, *holes))[:-1]
    return Entry(key, template, actions, kind, tuple(kept), cells, cells.ctypes.data, size)


@lru_cache(maxsize=32)
def _head_for(actions: Actions) -> Array:
    return HEAD.flatten(Head(size=HEAD.head + actions.count, order=actions.listed_columns))


NO_STREAM = msgspec.structs.replace(entry_of(b"", NO_ACTIONS, NO_FEEDBACK, None, {}, 0), snapshot_bytes=0)
