"""Calling a learner's step, compiled or not."""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numba import objmode, types

from hedgerow.engine.kernel.memory import Row
from hedgerow.engine.kernel.rules import PYTHON, STRUCT, Rules
from hedgerow.engine.kernel.scoring import Workspace
from hedgerow.engine.messages import FORECASTS, LOSSES
from hedgerow.sdk import Array, Feedback, State, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.structs import Schema
from hedgerow.sdk.vectors import dot
from hedgerow.sdk.views import CELL, VECTOR, StructType, address_of, call_at, cells_at, viewer

_STATE = types.NamedTuple((types.float64[:, ::1], VECTOR), State)
_FEEDBACK = types.NamedTuple(
    (VECTOR, VECTOR, VECTOR, types.int64, types.float64, VECTOR, types.float64, VECTOR, VECTOR, types.int64, VECTOR),
    Feedback,
)
_state_at = viewer(Schema(State(np.zeros((1, 1)), np.zeros(1))))

python_steps: WeakValueDictionary[int, Callable[[Array, Feedback, Array], tuple[float, bool]]] = WeakValueDictionary()
"""By the address of their rules. Each takes a row's cells, and returns as `step` does."""


def compile_step(step: Any, state: Schema) -> int:
    """Returns its address, for states of this schema."""
    arguments = VECTOR, _STATE if issubclass(state.type, State) else StructType(state), _FEEDBACK, VECTOR
    step.compile(types.float64(*arguments))
    built = step.overloads[arguments]
    if built.signature.return_type != types.float64:
        raise TypeError("its step must return a float")
    return int(built.library.get_pointer_to_function(built.fndesc.llvm_func_name))


@compiled
def step(rules: Rules, row: Row, feedback: Feedback) -> tuple[float, bool]:
    """Returns the learner's bound, and whether it raised."""
    decision = row.ledger.own_decision
    if rules.convention == PYTHON:
        return _step_in_python(row, feedback, decision)
    if rules.convention == STRUCT:
        return call_at(int(rules.step), (rules.constants, row.state, feedback, decision))  # type: ignore[no-any-return]
    state = _state_at(address_of(row.state))
    arguments = rules.constants, State(state.vectors, state.scalars), feedback, decision
    return call_at(int(rules.step), arguments)  # type: ignore[no-any-return]


@compiled
def members_of(rules: Rules, row: Row) -> Array:
    """The points of the learner's members, one after another."""
    if not rules.members:
        return row.ledger.decision[:0]
    field = address_of(row) + CELL * int(rules.members)
    distance, count, n = cells_at(field, 3)
    return cells_at(field + CELL * int(distance), int(count * n))  # type: ignore[no-any-return]


@compiled
def member_count(rules: Rules, row: Row, kind: int) -> int:
    """Of those that are judged on this kind of feedback."""
    judged = rules.members and kind in (LOSSES, FORECASTS)
    return len(members_of(rules, row)) // len(row.ledger.decision) if judged else 0


@compiled
def judge_members(rules: Rules, row: Row, kind: int, work: Workspace) -> int:
    """Put what they pay as they stand in `work.members`, and return their count."""
    points, n, count = members_of(rules, row), len(work.loss), member_count(rules, row, kind)
    for k in range(count):
        work.members[k] = dot(points[k * n : (k + 1) * n], work.loss if kind == LOSSES else work.errors)
    return count


@compiled_apart
def _step_in_python(row: Row, feedback: Feedback, decision: Array) -> tuple[float, bool]:
    key, cells = int(row.rules), cells_at(address_of(row), int(row.size))
    with objmode(bound="float64", raised="boolean"):
        bound, raised = _look_up(key)(cells, feedback, decision)
    return bound, raised


def _look_up(key: int) -> Any:
    """numba's cache would keep a copy of the dictionary itself, but keeps only the name of a function."""
    return python_steps[key]
