"""Lengths of time as users write them: `90s`, `10m`, `7d`."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)(ms|[smhdw]?)", value)):
        raise ValueError("write a number and one of ms, s, m, h, d and w, such as 90s or 7d")
    return float(found[1]) * _SECONDS[found[2]]


Duration = Annotated[timedelta, Field(gt=timedelta(0)), BeforeValidator(_seconds)]
