"""The commands that open and settle tickets. Their numbers start with the ticket's address."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from hedgerow.engine.commands import PORTFOLIO, Command, Draw, in_columns, packed
from hedgerow.engine.faults import FAULTS
from hedgerow.engine.kernel import rules
from hedgerow.engine.messages import BANDIT, FORECASTS, LOSSES, Reason
from hedgerow.engine.rejected import Rejected
from hedgerow.engine.state.actions import Actions
from hedgerow.engine.state.entry import Entry

_NO_OUTCOME = packed(None)


class Opening(Command):
    """Opens a ticket on the standing decision, for losses."""

    key: bytes
    alone: bool
    """No message is waiting before it, so a ticket that has its name is really open, and will not be issued anew."""

    kind = LOSSES

    def pack(self, stream: Entry) -> bytes | None:
        return self._claiming(stream, False, b"")

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        if not actions.size:
            raise Rejected(Reason.ACTIONS, "the stream has no decision yet: list its `actions` first")
        return actions

    def stages(self, stream: Entry, actions: Actions) -> Iterator[tuple[Actions, Command]]:
        yield self.edit(stream, actions), replace(self, alone=True)

    def _claiming(self, stream: Entry, result: bool, numbers: bytes | None) -> bytes | None:
        if numbers is None:
            return None
        tickets, layout = stream.tickets, stream.layout or stream.lay_out()
        if (ticket := tickets.by_key.get(self.key)) is None:
            ticket = tickets.add(self.key, layout, layout.blank[:])
        elif ticket.layout is not layout and not (result or self.alone):
            return None
        tickets.claimed.append(ticket)
        return packed((result, ticket.address)) + numbers


class OpeningForecasts(Opening):
    values: Any

    kind = FORECASTS

    def pack(self, stream: Entry) -> bytes | None:
        numbers = in_columns(self.values, stream.actions)
        return self._claiming(stream, False, numbers and numbers + _NO_OUTCOME)

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        return actions.admitting(self.values)


class OpeningDraw(Opening):
    draw: Draw

    kind = BANDIT

    def pack(self, stream: Entry) -> bytes | None:
        return self._claiming(stream, False, self.draw.pack(stream))

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        return self.draw.edit(stream, actions)


class LateLoss(Opening):
    """Settles a draw. If it has overtaken its draw, it is the one that opens the ticket."""

    loss: float

    kind = BANDIT

    def pack(self, stream: Entry) -> bytes | None:
        return self._claiming(stream, True, packed(self.loss))


class Settling(Command):
    """Settles a ticket with its outcome or its losses."""

    key: bytes
    result: Any

    def pack(self, stream: Entry) -> bytes | None:
        tickets, now = stream.tickets, stream.actions
        if (ticket := tickets.by_key.get(self.key)) is None:
            return None
        then, result = ticket.layout.actions, self.result
        numbers = packed(result) if type(result) is float else in_columns(result, then)
        if (numbers := numbers or _without_newcomers(result, then, now)) is None:
            return None
        tickets.claimed.append(ticket)
        numbers = packed((True, ticket.address)) + numbers
        return numbers if then is now or then.names == now.names else numbers + _columns(then, now)

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        if self.key not in stream.tickets.by_key:
            raise Rejected(*FAULTS[rules.NOT_OPEN])
        return actions


class LateOutcome(Settling):
    kind = FORECASTS


class LateLosses(Settling):
    """A list follows the decision that the ticket was issued with. A name that has since left does not come back."""

    kind = LOSSES

    def edit(self, stream: Entry, actions: Actions) -> Actions:
        Settling.edit(self, stream, actions)
        then = stream.tickets.by_key[self.key].layout.actions
        then.admitting(self.result)  # Only for what it rejects.
        if isinstance(self.result, list):
            return actions
        return actions.admitting(dict.fromkeys(name for name in self.result if name not in then.columns))


class LateRelatives(LateLosses):
    def pack(self, stream: Entry) -> bytes | None:
        numbers = LateLosses.pack(self, stream)
        return numbers and numbers + PORTFOLIO


def _without_newcomers(losses: Any, then: Actions, now: Actions) -> bytes | None:
    """Those who joined after the ticket was issued have no part in its round."""
    if not (isinstance(losses, dict) and then.names):
        return None
    return in_columns({name: losses[name] for name in losses if name in then.columns or name not in now.columns}, then)


@lru_cache(maxsize=64)
def _columns(then: Actions, now: Actions) -> bytes:
    return packed([float(then.columns[name]) if name in then.columns else None for name in now.names])
