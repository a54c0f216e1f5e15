"""A message's time, which is read only where an option needs it."""

import math
from datetime import UTC, datetime

UNREADABLE = math.inf


def seconds_of(time: object, timestamp: int) -> float:
    """From epoch seconds or ISO 8601, else from Kafka's milliseconds, else NaN."""
    if time is None:
        return timestamp / 1000 if timestamp >= 0 else math.nan
    try:
        if type(time) is str:
            moment = datetime.fromisoformat(time)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()  # Alike on every machine.
        return float(time) if type(time) is float or type(time) is int else UNREADABLE
    except (ValueError, OverflowError):
        return UNREADABLE
