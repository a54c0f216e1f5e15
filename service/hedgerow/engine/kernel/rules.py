"""What the compiled loop needs to know of a learner, and the ways a message can fail there."""

import math
from dataclasses import dataclass, field
from functools import cache
from itertools import count

import numpy as np

from hedgerow.engine.limits import MAX_LOSS
from hedgerow.engine.messages import KINDS
from hedgerow.sdk import Array, Learner, compiled
from hedgerow.sdk.domains import Domain
from hedgerow.sdk.structs import Schema
from hedgerow.sdk.views import viewer

OK, DUPLICATE, WRONG_KIND, NOBODY_PRESENT, OUT_OF_RANGE, NOT_A_SIMPLEX, NO_ROOM, RAISED, INFEASIBLE = range(9)
ALREADY_OPEN, NOT_OPEN, TOO_MANY_TICKETS, TOO_MUCH_STATE, NO_TIME, BAD_TIME = range(9, 15)
PUBLISHED_BEFORE, NOT_A_PROBABILITY, ZERO_OUTCOME, NOT_A_RELATIVE, NOT_FOR_PORTFOLIOS = range(15, 20)
FORECAST_LOSSES = ("squared", "absolute", "pinball", "percentage", "log")
SQUARED, ABSOLUTE, PINBALL, PERCENTAGE, LOG = range(len(FORECAST_LOSSES))
# How a step is called: as Python, or compiled, for a `State` or for a struct of its own.
PYTHON, STATE, STRUCT = range(3)


@dataclass
class Rules:
    domain: float = 0
    low: float = 0
    high: float = 0
    max_move: float = 0
    least_loss: float = 0
    most_loss: float = 0
    has_range: float = 0
    sign: float = 1
    forecast_loss: float = 0
    quantile: float = 0
    kinds: float = 0
    """A bit for each kind of feedback that it takes."""
    proves_bound: float = 0
    live: float = 0
    spec: float = 0
    identity: float = 0
    """The numbers by which it finds its own part of a ticket."""
    wait: float = 0
    """In seconds, or 0 for no end."""
    default_loss: Array = field(default_factory=lambda: np.zeros(0))
    """One number, or none."""
    log_weights: float = 0
    """The cell of that field in a row, or 0 if it has none."""
    log_weights_row: float = 0
    members: float = 0
    """The cell of that field too, or 0."""
    convention: float = PYTHON
    step: float = 0
    """The address of a compiled step."""
    constants: Array = field(default_factory=lambda: np.zeros(0))


RULES = Schema(Rules())
rules_at = viewer(RULES)


_numbers = count(1)


@cache
def number_of(*names: object) -> int:
    """Stands for the names in compiled code, in this process."""
    return next(_numbers)


def rules_of(learner: Learner, live: bool) -> Rules:
    least, most = learner.loss_range or (-MAX_LOSS, MAX_LOSS)
    kinds = {"no", *(kind for kind in learner.feedback if kind == "losses" or learner.domain == "simplex")}
    kinds -= {"forecasts"} if learner.maximize else set()
    return Rules(
        *learner.feasible,
        max_move=learner.max_move or math.inf,
        least_loss=max(least, -MAX_LOSS),
        most_loss=min(most, MAX_LOSS),
        sign=-1 if learner.maximize else 1,
        has_range=learner.loss_range is not None,
        forecast_loss=FORECAST_LOSSES.index(learner.loss),
        quantile=learner.quantile,
        kinds=sum(1 << bit for bit, kind in enumerate(KINDS) if kind in kinds),
        proves_bound=learner.proves_bound and not learner.max_move,
        live=live,
        wait=learner.wait.total_seconds() if learner.wait else 0,
        default_loss=np.array([] if learner.default_loss is None else [learner.default_loss]),
    )


@compiled
def domain_of(rules: Rules) -> Domain:
    return Domain(int(rules.domain), rules.low, rules.high)
