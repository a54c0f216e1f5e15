"""What Python callers pass, as the values that JSON has."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from hedgerow.engine.messages import Reason
from hedgerow.engine.rejected import Rejected


def plain(value: Any) -> Any:
    """For msgspec, which calls it on each type that it does not know."""
    if isinstance(value, Mapping):
        return dict(value)
    kind = getattr(getattr(value, "dtype", None), "kind", "")  # Of NumPy's types, which a client need not import.
    if isinstance(value, datetime) or kind == "M":
        return str(value)
    if kind == "f" and not value.shape:
        return float(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise Rejected(Reason.INVALID, f"give numbers in a list, a dict or an array, not {type(value).__name__}")
