"""Teaches numba to use a struct's fields by name, and to call a function by its address.

Views keep nothing alive, which spares the loop numba's reference counts: those would take half its time.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)
from numba.np.arrayobj import populate_array

from hedgerow.sdk.structs import Schema

CELL = 8
VECTOR = types.float64[::1]


class StructType(types.Type):  # type: ignore[misc]
    """A struct in compiled code, where it is only an address."""

    def __init__(self, schema: Schema) -> None:
        self.members: dict[str, tuple[int, Any]] = {}
        at = 0
        for name, member in schema.members.items():
            if isinstance(member, Schema):
                self.members[name], at = (at, StructType(member)), at + member.head
            else:
                kind = types.Array(types.float64, member, "C") if member else types.float64
                self.members[name], at = (at, kind), at + 1 + member
        super().__init__(f"Struct({', '.join(f'{name}: {kind}' for name, (_, kind) in self.members.items())})")


register_model(StructType)(lambda manager, kind: models.PrimitiveModel(manager, kind, cgutils.intp_t))


@infer_getattr
class _Members(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.members[name][1] if name in struct.members else None


def _cell(context: Any, builder: Any, address: Any, index: int = 0) -> Any:
    first = builder.inttoptr(address, context.get_value_type(types.CPointer(types.float64)))
    return builder.gep(first, [cgutils.intp_t(index)])


def _array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    array, strides = context.make_array(kind)(context, builder), [cgutils.intp_t(CELL)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(array, data, shape, strides, CELL, meminfo=None)
    return array._getvalue()


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, struct: StructType, address: Any, name: str) -> Any:
    at, kind = struct.members[name]
    if kind == types.float64:
        return builder.load(_cell(context, builder, address, at))
    if isinstance(kind, StructType):
        return builder.add(address, cgutils.intp_t(CELL * at))
    cells = [_cell(context, builder, address, at + each) for each in range(1 + kind.ndim)]
    distance, *shape = (builder.fptosi(builder.load(cell), cgutils.intp_t) for cell in cells)
    return _array(context, builder, kind, builder.gep(cells[0], [distance]), shape)


@lower_setattr_generic(StructType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (struct, given), (address, value) = signature.args, arguments
    at, kind = struct.members[name]
    if kind == types.float64:
        builder.store(context.cast(builder, value, given, kind), _cell(context, builder, address, at))
    else:
        target = _get(context, builder, struct, address, name)
        context.compile_internal(builder, _overwrite, types.none(kind, given), [target, value])


def _overwrite(target: Any, values: Any) -> None:
    target[:] = values


def viewer(schema: Schema) -> Any:
    """A function for compiled code, from an address to the struct there."""
    struct = StructType(schema)
    return intrinsic(lambda _, address: (struct(types.int64), lambda context, builder, signature, given: given[0]))


@intrinsic  # type: ignore[untyped-decorator]
def address_of(_: Any, value: Any) -> Any:
    """Of a struct, or of the cells of a vector."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        if isinstance(value, StructType):
            return given[0]
        return builder.ptrtoint(context.make_array(value)(context, builder, given[0]).data, cgutils.intp_t)

    return (types.int64(value), generate) if isinstance(value, StructType) or value == VECTOR else None


@intrinsic  # type: ignore[untyped-decorator]
def cells_at(_: Any, address: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return _array(context, builder, VECTOR, _cell(context, builder, given[0]), [given[1]])

    return VECTOR(types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call a compiled function that returns a float. Returns that, and whether it raised instead."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        convention, kinds = context.call_conv, arguments.types
        function = builder.inttoptr(given[0], convention.get_function_type(types.float64, kinds).as_pointer())
        values = cgutils.unpack_tuple(builder, given[1])
        status, result = convention.call_function(builder, function, types.float64, kinds, values)
        return context.make_tuple(builder, signature.return_type, [result, status.is_error])

    return types.Tuple([types.float64, types.boolean])(types.int64, arguments), generate
