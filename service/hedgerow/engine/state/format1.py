"""Snapshot format 1, whose rows were positional: the ledger's cells and vectors, then the learner's."""

import math
import struct
from collections import defaultdict
from typing import Any

import msgspec

CELLS = (
    *("size", "actions", "learner_vectors", "rounds", "total_loss", "squared_error", "regret", "bound", "instability"),
    *("lookahead", "learner_bound", "carried", "credit", "scale", "over_bound", "lowest_loss", "highest_loss"),
    *("asleep", "adjusted", "domain"),
)
LATER_CELLS = {"sign": 1.0, "turnover": math.nan}
"""Of those that it lacked, the ones that do not start at 0."""
VECTORS = ("decision", "own_decision", "excess_loss", "decision_sum", "awake")

_decode = msgspec.msgpack.Decoder(tuple[Any, Any, int, Any, Any, list[tuple[str, str, int, bytes]]]).decode


def converted(body: memoryview, floats: tuple[str, ...], vectors: tuple[str, ...]) -> list[Any]:
    """Today's body, whose ledger has these floats and vectors. Every learner then kept `vectors` and `scalars`."""
    seq, kind, n, names, order, old_rows = _decode(body)
    rows = []
    for spec, identity, version, data in old_rows:
        row = memoryview(data).cast("d")
        cells = defaultdict(float, LATER_CELLS) | dict(zip(CELLS, row[: len(CELLS)], strict=True))
        if (cells["size"], cells["actions"]) != (len(row), n):
            raise ValueError("a row does not fit its actions")
        starts = [len(CELLS) + VECTORS.index(name) * n for name in vectors]
        state, count = row[len(CELLS) + len(VECTORS) * n :], int(cells["learner_vectors"])
        parts: Any = (
            struct.pack(f"{len(floats)}d", *map(cells.__getitem__, floats)),
            *(row[at : at + n] for at in starts),
            state,
        )
        rows.append([spec, identity, version, f"vectors:{count}:{n} scalars:{len(state) - count * n}", b"".join(parts)])
    return [seq, kind, n, names, order, rows, None, []]
