"""A learner made ready for the loop, in one role: live or shadow."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numba.extending import is_jitted

from hedgerow.catalog import discover
from hedgerow.engine.kernel import rules
from hedgerow.engine.kernel.loop import tally_row
from hedgerow.engine.kernel.memory import ROW, Ledger, Row, row_schema
from hedgerow.engine.kernel.stepping import compile_step, python_steps
from hedgerow.engine.limits import MAX_FORECAST, MAX_LOSS, MAX_MEMBERS
from hedgerow.engine.messages import FORECASTS, KINDS, Reason
from hedgerow.engine.rejected import Rejected
from hedgerow.errors import UsageError
from hedgerow.sdk import Array, Feedback, Learner, State
from hedgerow.sdk.structs import Schema, read

# These change what is published or accepted, not what is learned.
_PRESENTATION = {"max_move", "sample", "seed", "loss_range", "wait", "default_loss"}


class Configured:
    schema: Schema
    row_schema: Schema
    """Of its state and its rows. They are known, and its step is compiled for them, from its first `start`."""

    def __init__(self, spec: str | Learner, live: bool, **overrides: Any) -> None:
        learner = discover().create(spec) if isinstance(spec, str) else spec
        self.learner = learner.model_copy(update=overrides) if overrides else learner
        self.spec = spec.strip() if isinstance(spec, str) else spec.name
        self.live = live
        self.samples = self.learner.sample or self.learner.feedback == ("bandit",)
        learned = self.learner.model_dump(mode="json", exclude=_PRESENTATION, exclude_defaults=True)
        self.identity = self.learner.name + msgspec.json.encode(learned, order="sorted").decode()
        """Two specs with the same identity can use each other's state."""
        self.name_bytes = len(msgspec.json.encode([self.spec, self.identity])) + 32
        """Room for its name, and its fields', in an answer or a snapshot."""
        self.transfers: dict[tuple[int, str | None], Any] = {}
        """Kept here for the module that saves its rows."""
        self._address = 0
        self._errors: list[str] = []

    def takes(self, kind: int) -> bool:
        return not kind or (KINDS[kind] in self.learner.feedback and not (kind == FORECASTS and self.learner.maximize))

    def row(self, ledger: Ledger, state: Any) -> Array:
        """The row that the loop plays on."""
        cells = self.row_schema.flatten(Row(0.0, self._address, 0.0, ledger, state))
        cells[ROW.cell["size"]] = len(cells)
        tally_row(cells)
        return cells

    def start(self, decision: Array) -> Any:
        with self.blamed():
            state = self.learner.start(decision.copy())
            schema = self.schema if self._address else Schema(state)
            state = _copied(schema, state)
            if isinstance(state, State) and (state.vectors.shape[1:], state.scalars.ndim) != (decision.shape, 1):
                raise TypeError("start must give vectors of shape (k, actions) and a flat array of scalars")
            if name := self.learner.members:
                shape = np.shape(attrgetter(name)(state))
                if shape[1:] != decision.shape or shape[0] > MAX_MEMBERS:
                    raise TypeError(f"members must name an array of up to {MAX_MEMBERS} rows, with a column an action")
        if not self._address:
            self._prepare(schema, state)
        return state

    def members_in(self, row: Array) -> int:
        """How many members it has there."""
        name = self.learner.members
        return self.schema.places(row[ROW.head :])[name][1][0] if name else 0

    def conforming(self, state: Any, like: Any) -> Any:
        """A copy of a state that the plugin has made or changed. Raises unless it has the shapes of `like`."""
        state = _copied(self.schema, state)
        for value, model, axes in zip(*map(self.schema.values, (state, like)), self.schema.axes.values(), strict=True):
            if axes and value.shape != model.shape:
                raise TypeError("its state must keep the shapes that start gives")
        return state

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise Rejected(Reason.LEARNER, f"{self.learner.name} raised {error!r}") from error

    def explain(self, fault: int, kind: int) -> Rejected:
        """The rejection for a fault of the loop."""
        learner = self.learner
        if fault == rules.WRONG_KIND and not self.takes(kind):
            others = ", ".join(discover().taking(KINDS[kind]))
            hint = "leave out maximize" if KINDS[kind] in learner.feedback else f"these can: {others}"
            return Rejected(Reason.FEEDBACK, f"{self.spec} cannot take {KINDS[kind]} feedback; {hint}")
        if fault == rules.NOBODY_PRESENT:
            return Rejected(Reason.ACTIONS, "no action is present: give a value for one that is awake")
        if fault == rules.OUT_OF_RANGE and learner.loss_range:
            return Rejected(Reason.RANGE, "a loss is outside loss_range={:g}/{:g}".format(*learner.loss_range))
        if fault == rules.OUT_OF_RANGE:
            what, limit = ("a forecast or an outcome", MAX_FORECAST) if kind == FORECASTS else ("a loss", MAX_LOSS)
            return Rejected(Reason.LIMIT, f"{what} is past the limit of ±{limit:g}")
        if fault in (rules.NOT_A_SIMPLEX, rules.WRONG_KIND):
            return fixed_coordinates(learner)
        if fault == rules.NO_ROOM:
            return no_room(learner, "the listed")
        if fault == rules.INFEASIBLE:
            return Rejected(Reason.LEARNER, f"{self.spec} returned NaN or a point outside the {learner.domain}")
        return Rejected(Reason.LEARNER, f"{self.spec} raised {self._errors.pop(0) if self._errors else 'an exception'}")

    def _prepare(self, schema: Schema, state: Any) -> None:
        self.schema, self.row_schema = schema, row_schema(state)
        self.name_bytes += sum(len(name.encode()) + 1 + 9 * axes for name, axes in schema.axes.items())
        ours, step = rules.rules_of(self.learner, self.live), type(self.learner).step
        if (logs := self.learner.log_weights) is not None:
            name, ours.log_weights_row = ("vectors", logs) if isinstance(logs, int) else (logs, 0)
            if schema.axes.get(name) != 1 + isinstance(logs, int):
                raise UsageError(f"learner {self.spec!r}: log_weights must name a vector of its state, not {logs!r}")
            ours.log_weights = ROW.head + schema.cell[name]
        ours.spec, ours.identity = rules.number_of(self.spec), rules.number_of(self.identity, self.learner.version)
        if self.learner.members:
            ours.members = ROW.head + schema.cell[self.learner.members]
        if is_jitted(step):
            try:
                ours.step = compile_step(step, schema)
                ours.constants = np.array(self.learner.constants(), float).ravel()
            except Exception as error:
                cause = " ".join(str(error).split())[:300]
                raise UsageError(f"learner {self.spec!r} does not compile: {cause}") from error
            ours.convention = rules.STATE if isinstance(state, State) else rules.STRUCT
        # Rows know the rules only by their address, so these two references keep them and the step alive.
        self._rules, self._step = rules.RULES.flatten(ours), self._step_in_python
        self._address = self._rules.ctypes.data
        python_steps[self._address] = self._step

    def _step_in_python(self, row: Array, feedback: Feedback, decision: Array) -> tuple[float, bool]:
        """The plugin gets copies, which it may keep or change as it likes."""
        cells, own = row[ROW.head :], decision.copy()
        places = self.schema.places(cells)
        feedback = Feedback._make([part.copy() if type(part) is np.ndarray else part for part in feedback])
        try:
            bound = self.learner.step(state := self.schema.build(read(places, cells.copy())), feedback, own)
            for (start, shape), value in zip(places.values(), self.schema.values(state), strict=True):
                cells[start : start + math.prod(shape)].reshape(shape)[...] = value
            decision[:] = own
            return math.nan if bound is None else float(bound), False
        except Exception as error:
            self._errors += [repr(error)] * self.live
            return math.nan, True


def _copied(schema: Schema, state: Any) -> Any:
    """With nothing but floats and arrays of them."""
    values = [np.array(value, float) for value in schema.values(state)]
    if [value.ndim for value in values] != list(schema.axes.values()):
        raise TypeError("each field of its state must always have the same number of axes")
    return schema.build([value if value.ndim else float(value) for value in values])


def fixed_coordinates(learner: Learner) -> Rejected:
    return Rejected(Reason.ACTIONS, f"domain={learner.domain} needs a loss for each of a fixed set of coordinates")


def no_room(learner: Learner, count: int | str) -> Rejected:
    _, floor, cap = learner.feasible
    hint = "; sleeping actions count until you `remove` them" if isinstance(count, int) and count * floor > 1 else ""
    return Rejected(Reason.ACTIONS, f"no decision over {count} actions fits floor={floor:g} and cap={cap:g}{hint}")
