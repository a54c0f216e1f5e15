"""A stream's open tickets, linked from the oldest to the newest, and the time by which they expire.

A ticket ends by the earlier time of two messages in a row, and starts by the later. So one wild time ends nothing.
"""

import math

import numpy as np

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
# A rejected message ends no ticket, so this many that may end the oldest are let in past a limit.
GRACE = 8
YEAR = 365 * 86_400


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
    grace, size = 0, layout_at(int(ticket.layout)).bytes
    if pending.oldest and not math.isnan(time):
        oldest = ticket_at(int(pending.oldest)).time
        grace = 0 if time - rules.wait <= oldest <= latest(pending, time) + rules.wait else GRACE
    if pending.count >= quota.tickets + grace:
        return TOO_MANY_TICKETS
    return TOO_MUCH_STATE if quota.used + size > quota.bytes + grace * size else OK


@compiled_apart
def open_ticket(pending: Pending, quota: Quota, ticket: Ticket, status: int, time: float) -> None:
    ticket.status, ticket.time = status, time
    pending.count += 1
    quota.used += layout_at(int(ticket.layout)).bytes
    _append(pending, ticket)


@compiled_apart
def close_ticket(pending: Pending, quota: Quota, ticket: Ticket) -> None:
    ticket.status, ticket.round = CLOSED, 0
    ticket.sent[:] = ticket.issued[:] = math.nan
    pending.count -= 1
    quota.used -= layout_at(int(ticket.layout)).bytes
    _unlink(pending, ticket)


@compiled
def latest(pending: Pending, time: float) -> float:
    """Of this time, the last message's and the clock. NaN only if all are."""
    return np.fmax(np.fmax(time, pending.last_time), pending.clock)  # type: ignore[no-any-return]


@compiled
def advance(pending: Pending, time: float) -> tuple[float, float]:
    """Note a message's time. Returns the time by which tickets end, if any, and the one by which they start."""
    now = np.minimum(time, pending.last_time)
    # The clock ignores producers that lag, but not for ever: two wild times may have set it.
    if not now <= pending.clock or pending.last_time < time < pending.clock - YEAR:
        pending.clock = now
    start, pending.last_time = latest(pending, time), time
    return now, start


@compiled
def restart(pending: Pending, ticket: Ticket, time: float) -> None:
    ticket.time = time
    _unlink(pending, ticket)
    _append(pending, ticket)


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
