"""What Python callers pass, as the values that JSON has. It goes by looks, and imports no library."""

import math
from collections.abc import Mapping
from datetime import datetime
from numbers import Number
from typing import Any

from hedgerow.engine.messages import Reason
from hedgerow.engine.rejected import Rejected


def plain(value: Any) -> Any:
    """For msgspec, which calls it on each type that it does not know."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "columns"):
        rows = value.iter_rows() if hasattr(value, "iter_rows") else value.itertuples(index=False)
        return [_labelled(value.columns, row) for row in rows]
    if hasattr(value, "to_list"):
        return _labelled(getattr(value, "index", range(len(value))), value.to_list())
    kind = getattr(getattr(value, "dtype", None), "kind", "")
    if isinstance(value, datetime) or kind in ("M", "m"):
        return str(value)
    if kind == "f" and not value.shape:
        return float(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value).__name__ == "NAType":
        return None
    raise Rejected(Reason.INVALID, f"give numbers in a list, a dict or an array, not {type(value).__name__}")


def number_of(value: Any) -> float:
    """NaN for a missing one. NumPy's own cast would make a number of a date, or of text."""
    if isinstance(value, Number) and getattr(getattr(value, "dtype", None), "kind", "") != "m":
        return float(value)  # type: ignore[arg-type]
    if value is None or type(value).__name__ == "NAType":
        return math.nan
    raise TypeError(f"found a {type(value).__name__}")


def names_of(labels: Any) -> list[str] | None:
    """None for pandas' own 0, 1, 2, …, which are only positions."""
    if list(labels) == list(range(len(labels))):
        return None
    if len(set(names := list(map(str, labels)))) < len(names):
        raise Rejected(Reason.ACTIONS, "two values have the same label")
    return names


def _labelled(labels: Any, values: Any) -> Any:
    names = names_of(labels)
    return list(values) if names is None else dict(zip(names, values, strict=True))
