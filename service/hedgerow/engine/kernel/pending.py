"""A stream's open tickets, linked from the oldest to the newest, and the time by which they expire.

A message's time counts only as far as the one before it bears it out, so one wild timestamp ends nothing.
"""

import math

from hedgerow.engine.kernel.memory import Pending, Quota, Ticket, layout_at, ticket_at
from hedgerow.engine.kernel.rules import (
    ALREADY_OPEN,
    NO_TIME,
    NOT_OPEN,
    OK,
    OUT_OF_RANGE,
    TOO_MANY_TICKETS,
    TOO_MUCH_STATE,
    Rules,
)
from hedgerow.engine.messages import BANDIT
from hedgerow.sdk import Array, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.views import address_of

# A ticket's status, and what a message brings to it: the decision's side of the round, or its result.
CLOSED, ISSUED, RESULT = range(3)


@compiled_apart
def refusal(
    rules: Rules, pending: Pending, quota: Quota, kind: int, ticket: Ticket, brings: int, numbers: Array, time: float
) -> int:
    """Why the message cannot go to this ticket, if it cannot. Only a bandit result may come first."""
    if ticket.status == brings:
        return ALREADY_OPEN if brings == ISSUED else NOT_OPEN
    if ticket.status:
        return OK
    if brings == RESULT and kind != BANDIT:
        return NOT_OPEN
    if brings == RESULT and not rules.least_loss <= numbers[0] <= rules.most_loss:
        return OUT_OF_RANGE
    if rules.wait and math.isnan(time) and math.isnan(pending.last_time):
        return NO_TIME
    # A rejected message ends no ticket, so one that may end the oldest is let in.
    if pending.oldest and not (math.isnan(time) or abs(time - ticket_at(int(pending.oldest)).time) <= rules.wait):
        return OK
    if pending.count >= quota.tickets:
        return TOO_MANY_TICKETS
    return TOO_MUCH_STATE if quota.used + layout_at(int(ticket.layout)).bytes > quota.bytes else OK


@compiled_apart
def open_ticket(pending: Pending, quota: Quota, ticket: Ticket, status: int, numbers: Array) -> None:
    sent = ticket.sent
    for i in range(len(sent)):
        sent[i] = numbers[i] if status == ISSUED else numbers[0] if i == 1 else math.nan
    ticket.status = status
    pending.count += 1
    quota.used += layout_at(int(ticket.layout)).bytes
    _append(pending, ticket)


@compiled_apart
def close_ticket(pending: Pending, quota: Quota, ticket: Ticket) -> None:
    ticket.status, ticket.round = CLOSED, 0
    ticket.issued[:] = math.nan
    pending.count -= 1
    quota.used -= layout_at(int(ticket.layout)).bytes
    _unlink(pending, ticket)


@compiled
def advance(pending: Pending, time: float, wait: float) -> float:
    """Note a message's time. Returns the time by which tickets may end: after a leap, the one before it."""
    now, pending.last_time = time if time - pending.last_time <= wait else pending.last_time, time
    if not now <= pending.clock:
        pending.clock = now
    return now


@compiled_apart
def postpone(pending: Pending, ticket: Ticket) -> bool:
    """Send a ticket with no time, or with one far ahead, to the back. Returns whether its wait starts afresh."""
    afresh = not ticket.time <= pending.clock
    if afresh:
        ticket.time = pending.clock
    _unlink(pending, ticket)
    _append(pending, ticket)
    return afresh


@compiled
def _append(pending: Pending, ticket: Ticket) -> None:
    pending.serial += 1
    ticket.serial, ticket.older, ticket.newer = pending.serial, pending.newest, 0.0
    if pending.newest:
        ticket_at(int(pending.newest)).newer = address_of(ticket)
    else:
        pending.oldest = address_of(ticket)
    pending.newest = address_of(ticket)


@compiled
def _unlink(pending: Pending, ticket: Ticket) -> None:
    if ticket.older:
        ticket_at(int(ticket.older)).newer = ticket.newer
    else:
        pending.oldest = ticket.newer
    if ticket.newer:
        ticket_at(int(ticket.newer)).older = ticket.older
    else:
        pending.newest = ticket.older
