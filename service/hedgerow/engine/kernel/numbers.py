"""Reading the numbers that commands have packed.

They are MessagePack, since msgspec writes a list of floats and Nones several times quicker than `struct` or NumPy.
A boolean says that the next float is a ticket's address: False if it is issued, and True for its result.
An empty string says that the numbers are a portfolio's.
"""

import math
from typing import Any

import numpy as np

from hedgerow.engine.kernel.pending import ISSUED, RESULT
from hedgerow.sdk import Array
from hedgerow.sdk.compiled import compiled_apart

_EMPTY_STRING = 0xA0
_NIL, _FALSE, _TRUE, _FLOAT, _ARRAY16, _ARRAY32 = 0xC0, 0xC2, 0xC3, 0xCB, 0xDC, 0xDD


@compiled_apart
def unpack(headers: Any, packed: Any) -> Array:
    """All the floats in one array, with NaN for nil. Each header's `size` turns from its bytes to its floats."""
    nils = 0
    for at in range(len(packed)):
        nils += packed[at] == _NIL
    numbers, count, at, end = np.empty(len(packed) // 9 + nils), 0, 0, 0
    for header in headers:
        first, end = count, end + header.size
        while at < end:
            tag = packed[at]
            if tag == _FLOAT:
                bits = np.int64(0)
                for place in range(1, 9):
                    bits = bits << 8 | packed[np.uint64(at + place)]
                numbers[count], count, at = np.int64(bits).view(np.float64), count + 1, at + 9
                if header.brings and not header.ticket:
                    header.ticket, count = int(numbers[count - 1]), count - 1
            elif tag == _NIL:
                numbers[count], count, at = math.nan, count + 1, at + 1
            elif tag in (_FALSE, _TRUE):
                header.brings, at = RESULT if tag == _TRUE else ISSUED, at + 1
            elif tag == _EMPTY_STRING:
                header.portfolio, at = True, at + 1
            else:
                at += 3 if tag == _ARRAY16 else 5 if tag == _ARRAY32 else 1
        header.size = count - first
    return numbers[:count]
