"""What the user is told of those faults of the loop that are the same for every learner."""

from hedgerow.engine.kernel import rules
from hedgerow.engine.messages import Reason

_END_SOME = "settle some, or end old ones with the learner's option `wait`"
FAULTS = {
    rules.ALREADY_OPEN: (Reason.TICKET, "the `ticket` is open already: settle it, or use another name"),
    rules.NOT_OPEN: (Reason.TICKET, "the `ticket` awaits no result: it was never opened, has its result, or expired"),
    rules.TOO_MANY_TICKETS: (Reason.LIMIT, f"the stream's open tickets are at max_tickets: {_END_SOME}"),
    rules.TOO_MUCH_STATE: (Reason.LIMIT, f"the partition's state and tickets are at max_state_bytes: {_END_SOME}"),
    rules.NO_TIME: (Reason.INVALID, "under `wait` a ticket needs a `time`, in epoch seconds or ISO 8601"),
    rules.BAD_TIME: (Reason.INVALID, "under `wait`, `time` must be epoch seconds or ISO 8601"),
    rules.PUBLISHED_BEFORE: (Reason.DUPLICATE, "this part of the file was published before"),
    rules.NOT_A_PROBABILITY: (Reason.RANGE, "loss=log needs forecasts from 0 to 1, and an outcome of 0 or 1"),
    rules.ZERO_OUTCOME: (Reason.RANGE, "loss=percentage needs an outcome that is not 0, or all but 0"),
    rules.NOT_A_RELATIVE: (Reason.RANGE, "a price over the one before it must be from 1e-50 to 1e50"),
    rules.NOT_FOR_PORTFOLIOS: (Reason.FEEDBACK, "`relatives` need a learner on the simplex, without `maximize`"),
}
