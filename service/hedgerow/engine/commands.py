"""What a message asks of its stream. A command changes nothing itself: it only gives numbers for the loop."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import msgspec
import numpy as np

from hedgerow.engine.limits import MAX_MESSAGE_LOSSES
from hedgerow.engine.messages import BANDIT, FORECASTS, LOSSES, NO_FEEDBACK, SIMULATED, Message, Reason
from hedgerow.engine.rejected import Rejected
from hedgerow.engine.state.actions import Actions
from hedgerow.engine.state.entry import Entry

packed = msgspec.msgpack.Encoder().encode

PORTFOLIO = packed("")
UNTIMED = Message(time=math.nan)
"""For a command that is not a message of its own."""


def in_columns(values: Any, actions: Actions) -> bytes | None:
    """Pack a list by position or a dict by name, in which None is an absent action. None if it does not fit."""
    if type(values) is list:
        if len(values) != actions.count:
            return None
        if actions.order is None:
            return packed(values)
        columns: Sequence[Any] = actions.order
    elif tuple(values) == actions.names:
        return packed([*values.values()])
    else:
        columns, values = list(map(actions.columns.get, values)), values.values()
        if None in columns:
            return None
    by_column = [None] * actions.size
    for column, value in zip(columns, values, strict=True):
        by_column[column] = value
    return packed(by_column)


class Command(msgspec.Struct, gc=False):
    message: Message
    """For the fields that any command may have: `id`, `seq`, `publish_seq`, `ticket` and `time`."""

    kind: ClassVar[int] = NO_FEEDBACK

    def pack(self, stream: Entry) -> bytes | None:
        """Its numbers, or None if it does not fit the stream as it is, and so is an edit."""
        return None

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        """What it makes of these actions. Raises `Rejected` if there are none that it fits."""
        return actions

    def stages(self, stream: Entry, actions: Actions) -> Iterator[tuple[Actions, "Command"]]:
        """As an edit: the stream's new actions, and a command that fits them."""
        yield self.edit(stream, actions), self


class Losses(Command):
    values: Any

    kind = LOSSES

    def pack(self, stream: Entry) -> bytes | None:
        return in_columns(self.values, stream.actions)

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        return actions.admitting(self.values)


class Relatives(Losses):
    """A portfolio's round: each price over the one before it."""

    def pack(self, stream: Entry) -> bytes | None:
        numbers = in_columns(self.values, stream.actions)
        return numbers and numbers + PORTFOLIO


class Rounds(Command):
    rounds: list[Any]

    kind = LOSSES

    def pack(self, stream: Entry) -> bytes | None:
        actions = stream.actions
        if len(self.rounds) * actions.size > MAX_MESSAGE_LOSSES:
            return None
        if actions.order is None and {*map(type, self.rounds), *map(len, self.rounds)} == {list, actions.size}:
            return packed(self.rounds)
        parts: list[Any] = [in_columns(values, actions) for values in self.rounds]
        return b"".join(parts) if all(parts) else None

    def stages(self, stream: Entry, actions: Actions) -> Iterator[tuple[Actions, Command]]:
        """A name joins in the round that brings it, as it would in a message of its own."""
        names = set(actions.names).union(*(values for values in self.rounds if isinstance(values, dict)))
        if len(self.rounds) * max(len(names), actions.size, len(self.rounds[0])) > MAX_MESSAGE_LOSSES:
            raise Rejected(Reason.LIMIT, f"`rounds` times actions is past the limit of {MAX_MESSAGE_LOSSES}; split it")
        start = 0
        for index, values in enumerate(self.rounds):
            if (edited := actions.admitting(values)) is not actions and index:
                yield actions, Rounds(UNTIMED, self.rounds[start:index])
                start = index
            actions = edited
        yield actions, Rounds(self.message, self.rounds[start:])


class Forecasts(Command):
    values: Any
    outcome: float | None

    kind = FORECASTS

    def pack(self, stream: Entry) -> bytes | None:
        numbers = in_columns(self._counted(stream.actions), stream.actions)
        return numbers and numbers + packed(self.outcome)

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        return actions.admitting(self._counted(actions))

    def _counted(self, actions: Actions) -> Any:
        """Without an outcome it is a question, which lets nobody join; those who have not joined have no weight."""
        if self.outcome is None and actions.names and isinstance(self.values, dict):
            return {name: value for name, value in self.values.items() if name in actions.columns}
        return self.values


class Draw(Command):
    action: str
    loss: float | None
    probability: float

    kind = BANDIT

    def pack(self, stream: Entry) -> bytes | None:
        column = stream.actions.columns.get(self.action)
        return None if column is None else packed((float(column), self.loss, self.probability))

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        if self.action not in actions.columns:
            raise Rejected(Reason.ACTIONS, f"`action` {self.action!r} is unknown; list it in `actions` first")
        return actions


class SimulatedDraw(Losses):
    """Losses of which the learner sees one, drawn by `chance`."""

    chance: float

    kind = SIMULATED

    def pack(self, stream: Entry) -> bytes | None:
        numbers = in_columns(self.values, stream.actions)
        return numbers and numbers + packed(self.chance)


class Table(Command):
    """An array with a row a round, each to be answered. It holds losses or, given outcomes, forecasts."""

    rows: Any
    outcomes: Any = None
    names: list[str] | None = None
    """Of its columns, unless they go by position."""

    @property
    def kind(self) -> int:  # type: ignore[override]
        return LOSSES if self.outcomes is None else FORECASTS

    def pack(self, stream: Entry) -> Any:
        rows, actions = self.rows, stream.actions
        columns: Any = actions.order if self.names is None else list(map(actions.columns.get, self.names))
        if rows.shape[1] != actions.count if self.names is None else None in (columns or ()):
            return None
        if columns:
            rows = np.full((len(rows), actions.size), math.nan)
            rows[:, columns] = self.rows
        if self.outcomes is not None:
            rows = np.column_stack([rows, self.outcomes])
        return rows.ravel()

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        return actions.admitting(dict.fromkeys(self.names) if self.names else range(self.rows.shape[1]))


class Listing(Command):
    """Who is awake from now on, which also names the positions of any feedback that comes with it."""

    names: list[str]
    then: Command

    @property
    def kind(self) -> int:  # type: ignore[override]
        return self.then.kind

    def pack(self, stream: Entry) -> bytes | None:
        return self.then.pack(stream) if tuple(self.names) == stream.actions.listed else None

    def stages(self, stream: Entry, actions: Actions) -> Iterator[tuple[Actions, Command]]:
        listed = actions.listing(self.names)
        if isinstance(self.then, Removal) and not set(self.names).isdisjoint(self.then.names):
            raise Rejected(Reason.ACTIONS, "a name is in both `actions` and `remove`")
        for edited, command in self.then.stages(stream, listed):
            if edited.size > listed.size:
                raise Rejected(Reason.ACTIONS, "a value is for a new name that `actions` does not list")
            yield edited, command


class Removal(Command):
    names: list[str]

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        return actions.without(self.names)

    def stages(self, stream: Entry, actions: Actions) -> Iterator[tuple[Actions, Command]]:
        """No draw may expire before it has been told of its new column."""
        yield self.edit(stream, actions), Command(msgspec.structs.replace(self.message, time=math.nan))


class Reset(Command):
    """Deletes the stream, all but its last `seq`."""


class Invalid(Command):
    """Stands for a record that cannot be a command."""

    error: Rejected
