"""A struct is a dataclass or named tuple of floats, arrays and other structs, laid flat in doubles:

    | a cell for each float; for each array, the distance to its values and its shape | the arrays' values |

So each field has a fixed cell whatever the arrays' sizes, and a struct can be copied anywhere.
"""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.float64]
Places = dict[str, tuple[int, tuple[int, ...]]]
"""By a field's dotted name: where its values start, and their shape."""


class Schema:
    """What the structs of one type share. A field of an inner struct has a dotted name."""

    def __init__(self, example: Any) -> None:
        self.type = type(example)
        names = example._fields if isinstance(example, tuple) else [f.name for f in dataclasses.fields(example)]  # type: ignore[attr-defined]
        self.members: dict[str, Schema | int] = {}
        """Of each, its own schema or its number of axes."""
        self.axes: dict[str, int] = {}
        for name, value in ((name, getattr(example, name)) for name in names):
            if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
                inner = self.members[name] = Schema(value)
                self.axes |= {f"{name}.{field}": count for field, count in inner.axes.items()}
            else:
                self.members[name] = self.axes[name] = np.ndim(value)
        self.cell: dict[str, int] = {}
        self.head = 0
        """How many cells come before the arrays' values."""
        for name, count in self.axes.items():
            self.cell[name], self.head = self.head, self.head + 1 + count
        self._getters = list(map(attrgetter, self.axes))

    def values(self, struct: Any) -> list[Any]:
        return [get(struct) for get in self._getters]

    def build(self, values: Iterable[Any]) -> Any:
        rest = iter(values)
        parts = {name: next(rest) if isinstance(each, int) else each.build(rest) for name, each in self.members.items()}
        return self.type(**parts)

    def flatten(self, struct: Any) -> Cells:
        head: list[float] = []
        arrays, end = [], self.head
        for value, count in zip(self.values(struct), self.axes.values(), strict=True):
            if count:
                head += end - len(head), *value.shape
                end += value.size
                arrays.append(value)
            else:
                head.append(value)
        return np.concatenate([np.array(head, float), *arrays], axis=None)

    def places(self, cells: Cells) -> Places:
        head = cells[: self.head].tolist()
        return {
            name: (at + int(head[at]), tuple(map(int, head[at + 1 : at + 1 + count]))) if count else (at, ())
            for (name, at), count in zip(self.cell.items(), self.axes.values(), strict=True)
        }

    def unflatten(self, cells: Cells) -> Any:
        """Its arrays are views of `cells`."""
        return self.build(read(self.places(cells), cells))


def read(places: Places, cells: Cells) -> Iterator[Any]:
    for start, shape in places.values():
        yield cells[start : start + math.prod(shape)].reshape(shape) if shape else cells.item(start)
