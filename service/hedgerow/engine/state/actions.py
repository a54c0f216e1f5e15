"""A stream's actions: which column each has, and which are awake, in the order that users see them."""

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from hedgerow.engine.limits import MAX_ACTIONS
from hedgerow.engine.messages import HOLE, Reason
from hedgerow.engine.rejected import Rejected, check_name

Names = tuple[str, ...]

_FLOAT_BYTES = 26


class Actions:
    """Immutable, and shared by the streams that have the same: use `actions_of`. Positional ones have no `names`."""

    def __init__(self, size: int, names: Names, order: tuple[int, ...] | None, before: "Actions | None") -> None:
        """`before` has the first of these names, and lends what it has worked out about them."""
        self.size, self.names, self.order = size, names, order
        """The order is that of the listed actions' columns, or None if those are all the columns as they stand."""
        self.listed = names if order is None else tuple(map(names.__getitem__, order))
        self.count = size if order is None else len(order)
        """How many are awake."""
        new = names[before.size :] if before else names
        self.answer_bytes: int = before.answer_bytes if before else 2 + _FLOAT_BYTES * (size - len(names))
        """The most that a decision can take as JSON, with every action awake."""
        self.answer_bytes += len(msgspec.json.encode(new)) - 1 + _FLOAT_BYTES * len(new) if new else 0
        if before:
            self.columns = before.columns | dict(zip(new, count(before.size))) if new else before.columns
        self.template: bytes
        """A decision as JSON, with a hole for each number."""
        if before and before.names and before.order is order is None:
            self.template = b"%b,%b" % (before.template[:-1], msgspec.json.encode(dict.fromkeys(new, HOLE))[1:])
        else:
            self.template = msgspec.json.encode(dict.fromkeys(self.listed, HOLE) if names else [HOLE] * size)

    @cached_property
    def columns(self) -> dict[str, int]:
        return dict(zip(self.names, count()))

    @cached_property
    def listed_columns(self) -> Any:
        return np.arange(self.size) if self.order is None else np.array(self.order)

    @cached_property
    def awake(self) -> Any:
        return np.bincount(self.listed_columns, minlength=self.size).astype(float)

    def present(self, weights: list[float]) -> list[float] | dict[str, float]:
        """The listed actions' weights as users see them."""
        return dict(zip(self.listed, weights, strict=True)) if self.names else weights

    def admitting(self, values: Collection[Any]) -> "Actions":
        """The actions that these values fit: new names join, and are awake."""
        if isinstance(values, dict):
            new = self._newcomers(values)
            order = self.order and (*self.order, *range(self.size, self.size + len(new)))
            return self._extended(new, order)
        if self.size and len(values) != self.count:
            detail = f"got {len(values)} values for {self.count} actions"
            raise Rejected(Reason.ACTIONS, f"{detail}; to change them, use names or `reset` the stream")
        return self if self.size else actions_of(len(values))

    def listing(self, names: list[str]) -> "Actions":
        """With just these awake."""
        if self.names and tuple(names) == self.listed:
            return self
        new = self._newcomers(names)
        if len(set(names)) < len(names):
            raise Rejected(Reason.ACTIONS, "`actions` lists a name twice")
        places = dict(zip(new, count(self.size)))
        return self._extended(new, tuple(places[name] if name in places else self.columns[name] for name in names))

    def without(self, removed: list[str]) -> "Actions":
        if unknown := self._newcomers(removed):
            raise Rejected(Reason.ACTIONS, f"`remove` names {min(unknown)!r}, which the stream does not have")
        gone = set(removed)
        names, listed = ([name for name in group if name not in gone] for group in (self.names, self.listed))
        if not listed:
            raise Rejected(Reason.ACTIONS, "`remove` would leave no action awake; list another first, or `reset`")
        return actions_of(len(names), tuple(names)).listing(listed)

    def _newcomers(self, names: Iterable[str]) -> Names:
        if self.size and not self.names:
            raise Rejected(
                Reason.ACTIONS, "this stream's actions have positions, not names; send a list, or `reset` it"
            )
        return tuple(name for name in names if name not in self.columns)

    def _extended(self, new: Names, order: tuple[int, ...] | None) -> "Actions":
        size = self.size + len(new)
        for name in new:
            check_name("an action's name", name)
        if size > MAX_ACTIONS:
            raise Rejected(Reason.LIMIT, f"the stream would pass the limit of {MAX_ACTIONS} actions; `remove` some")
        in_order = order is not None and len(order) == size and order == tuple(range(size))
        order = None if in_order else order
        return actions_of(size, self.names + new, order, self) if new or order != self.order else self


_shared: WeakValueDictionary[tuple[int, Names, tuple[int, ...] | None], Actions] = WeakValueDictionary()


def actions_of(
    size: int, names: Names = (), order: tuple[int, ...] | None = None, before: Actions | None = None
) -> Actions:
    if (actions := _shared.get((size, names, order))) is None:
        actions = _shared[size, names, order] = Actions(size, names, order, before)
    return actions


NO_ACTIONS = actions_of(0)
