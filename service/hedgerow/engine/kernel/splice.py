"""Filling JSON templates with numbers that a library has already written as text."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from hedgerow.engine.messages import END, INTEGER, NUMBER, OPTIONAL
from hedgerow.sdk.compiled import compiled_apart

Bytes = NDArray[np.uint8]

# Bytes are moved this many at a time, so every buffer needs as many to spare. Any number and its comma fit.
SPAN = 32
_COMMA, _NULL = b",n"


@compiled_apart
def splice(templates: Bytes, numbers: Bytes, text: Bytes, lengths: NDArray[np.int64]) -> None:
    """Write the filled templates into `text`. Each number ends in a comma; an OPTIONAL field is left out if null."""
    read = taken = written = 0
    for index in range(len(lengths)):
        start = written
        while True:
            size = _copy_span(templates, read, text, written, NUMBER, END)
            read, written = read + size, written + size
            if size == SPAN:
                continue
            mark, read = templates[read], read + 1
            if mark == END:
                break
            size = _copy_span(numbers, taken, text, written, _COMMA, _COMMA)
            if mark == OPTIONAL and numbers[taken] == _NULL:
                while text[written] != _COMMA:
                    written -= 1
            else:
                written += size - len(".0") if mark == INTEGER else size
            taken += size + 1
        lengths[index] = written - start


@intrinsic  # type: ignore[untyped-decorator]
def _copy_span(_: Any, source: Any, start: Any, target: Any, to: Any, low: Any, high: Any) -> Any:
    """Copy SPAN bytes, and count those before the first in [low, high]. A loop over bytes mispredicts each end."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        span = ir.VectorType(ir.IntType(8), SPAN)

        def pointer(which: int) -> Any:
            data = context.make_array(signature.args[which])(context, builder, given[which]).data
            return builder.bitcast(builder.gep(data, [given[which + 1]]), span.as_pointer())

        data = builder.load(pointer(0), align=1)
        builder.store(data, pointer(2), align=1)
        least, width = span([low.literal_value] * SPAN), span([high.literal_value - low.literal_value] * SPAN)
        found = builder.bitcast(builder.icmp_unsigned("<=", builder.sub(data, least), width), ir.IntType(SPAN))
        return builder.zext(builder.cttz(found, ir.IntType(1)(0)), ir.IntType(64))

    if isinstance(low, types.IntegerLiteral):
        return types.int64(source, types.int64, target, types.int64, low, high), generate
    return None
