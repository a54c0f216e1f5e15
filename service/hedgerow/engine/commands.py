"""What a message asks of its stream. A command changes nothing itself: it only gives numbers for the loop."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import msgspec
import numpy as np

from hedgerow.engine.limits import MAX_MESSAGE_LOSSES
from hedgerow.engine.messages import BANDIT, FORECASTS, LOSSES, NO_FEEDBACK, SIMULATED, Reason
from hedgerow.engine.rejected import Rejected
from hedgerow.engine.state.actions import Actions

_packed = msgspec.msgpack.Encoder().encode


class Command(msgspec.Struct, gc=False):
    id: str | int | None
    seq: int | None

    kind: ClassVar[int] = NO_FEEDBACK

    def pack(self, actions: Actions) -> bytes | None:
        """Its numbers, or None if it does not fit these actions as they are, and so is an edit."""
        return None

    def edit(self, actions: Actions) -> Actions:
        """The actions that it leaves. Raises `Rejected` if there are none that it fits."""
        return actions

    def stages(self, actions: Actions) -> Iterator[tuple[Actions, bytes]]:
        """As an edit: the stream's new actions, and the numbers to play on them."""
        actions = self.edit(actions)
        numbers = self.pack(actions) if self.kind else b""
        assert numbers is not None
        yield actions, numbers


class Losses(Command):
    values: Any
    """A list by position, or a dict by name. None marks an absent action."""

    kind = LOSSES

    def pack(self, actions: Actions) -> bytes | None:
        values = self.values
        if type(values) is list:
            if len(values) != actions.count:
                return None
            if actions.order is None:
                return _packed(values)
            columns: Sequence[Any] = actions.order
        elif tuple(values) == actions.names:
            return _packed([*values.values()])
        else:
            columns, values = list(map(actions.columns.get, values)), values.values()
            if None in columns:
                return None
        by_column = [None] * actions.size
        for column, value in zip(columns, values, strict=True):
            by_column[column] = value
        return _packed(by_column)

    def edit(self, actions: Actions) -> Actions:
        return actions.admitting(self.values)


class Rounds(Command):
    rounds: list[Any]

    kind = LOSSES

    def pack(self, actions: Actions) -> bytes | None:
        if len(self.rounds) * actions.size > MAX_MESSAGE_LOSSES:
            return None
        if actions.order is None and {*map(type, self.rounds), *map(len, self.rounds)} == {list, actions.size}:
            return _packed(self.rounds)
        parts: list[Any] = [Losses(None, None, values).pack(actions) for values in self.rounds]
        return b"".join(parts) if all(parts) else None

    def stages(self, actions: Actions) -> Iterator[tuple[Actions, bytes]]:
        """A name joins in the round that brings it, as it would in a message of its own."""
        names = set(actions.names).union(*(values for values in self.rounds if isinstance(values, dict)))
        if len(self.rounds) * max(len(names), actions.size, len(self.rounds[0])) > MAX_MESSAGE_LOSSES:
            raise Rejected(Reason.LIMIT, f"`rounds` times actions is past the limit of {MAX_MESSAGE_LOSSES}; split it")
        parts: list[Any] = []
        for losses in (Losses(None, None, values) for values in self.rounds):
            if (numbers := losses.pack(actions)) is None:
                if parts:
                    yield actions, b"".join(parts)
                actions, parts = losses.edit(actions), []
            parts.append(numbers or losses.pack(actions))
        yield actions, b"".join(parts)


class Forecasts(Command):
    values: Any
    outcome: float | None

    kind = FORECASTS

    def pack(self, actions: Actions) -> bytes | None:
        numbers = self._counted(actions).pack(actions)
        return numbers and numbers + _packed(self.outcome)

    def edit(self, actions: Actions) -> Actions:
        return self._counted(actions).edit(actions)

    def _counted(self, actions: Actions) -> Losses:
        """Without an outcome it is a question, which lets nobody join; those who have not joined have no weight."""
        if self.outcome is None and actions.names and isinstance(self.values, dict):
            return Losses(None, None, {name: value for name, value in self.values.items() if name in actions.columns})
        return Losses(None, None, self.values)


class Draw(Command):
    action: str
    loss: float
    probability: float

    kind = BANDIT

    def pack(self, actions: Actions) -> bytes | None:
        column = actions.columns.get(self.action)
        return None if column is None else _packed((float(column), self.loss, self.probability))

    def edit(self, actions: Actions) -> Actions:
        if self.action not in actions.columns:
            raise Rejected(Reason.ACTIONS, f"`action` {self.action!r} is unknown; list it in `actions` first")
        return actions


class SimulatedDraw(Losses):
    """Losses of which the learner sees one, drawn by `chance`."""

    chance: float

    kind = SIMULATED

    def pack(self, actions: Actions) -> bytes | None:
        numbers = Losses.pack(self, actions)
        return numbers and numbers + _packed(self.chance)


class Table(Command):
    """An array with a row a round, each to be answered. It holds losses or, given outcomes, forecasts."""

    rows: Any
    outcomes: Any = None

    @property
    def kind(self) -> int:  # type: ignore[override]
        return LOSSES if self.outcomes is None else FORECASTS

    def pack(self, actions: Actions) -> Any:
        rows = self.rows
        if rows.shape[1] != actions.count:
            return None
        if actions.order:
            rows = np.full((len(rows), actions.size), math.nan)
            rows[:, actions.listed_columns] = self.rows
        if self.outcomes is not None:
            rows = np.column_stack([rows, self.outcomes])
        return rows.ravel()

    def edit(self, actions: Actions) -> Actions:
        return actions.admitting(self.rows[0])


class Listing(Command):
    """Who is awake from now on, which also names the positions of any feedback that comes with it."""

    names: list[str]
    then: Command

    @property
    def kind(self) -> int:  # type: ignore[override]
        return self.then.kind

    def pack(self, actions: Actions) -> bytes | None:
        return self.then.pack(actions) if tuple(self.names) == actions.listed else None

    def stages(self, actions: Actions) -> Iterator[tuple[Actions, bytes]]:
        listed = actions.listing(self.names)
        if isinstance(self.then, Removal) and not set(self.names).isdisjoint(self.then.names):
            raise Rejected(Reason.ACTIONS, "a name is in both `actions` and `remove`")
        for edited, numbers in self.then.stages(listed):
            if edited.size > listed.size:
                raise Rejected(Reason.ACTIONS, "a value is for a new name that `actions` does not list")
            yield edited, numbers


class Removal(Command):
    names: list[str]

    def edit(self, actions: Actions) -> Actions:
        return actions.without(self.names)


class Reset(Command):
    """Deletes the stream, all but its last `seq`."""


class Invalid(Command):
    """Stands for a record that cannot be a command."""

    error: Rejected
