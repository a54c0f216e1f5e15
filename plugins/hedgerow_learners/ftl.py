"""Follow the leader."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.sdk import Array, Feedback, Learner, compiled, hookimpl
from hedgerow.sdk.domains import Domain, distance, spread
from hedgerow.sdk.leader import lead
from hedgerow.sdk.regularizers import EUCLIDEAN
from hedgerow_learners.ftrl import accumulate
from hedgerow_learners.regularized import Discount

# Sums this close, relative to the round's losses, are tied: 0.1 + 0.2 must not lose to 0.3.
TIE = 1e-13


@dataclass
class FtlState:
    sums: Array
    """L, relative to the leader."""
    bound: float = 0.0
    sleeper_sum: float = 0.0
    """L of an action that has always slept."""


@compiled
def ftl_step(constants: Array, state: FtlState, feedback: Feedback, x: Array) -> float:
    shape, low, high, discount = constants
    domain, sums, loss = Domain(int(shape), low, high), state.sums, feedback.loss

    shift = accumulate(domain, sums, discount, loss)
    state.sleeper_sum = discount * state.sleeper_sum + (feedback.paid - shift)
    size = spread(domain, loss)
    for i in range(len(x)):
        if abs(sums[i]) <= TIE * min(size, abs(loss[i]) + abs(shift)):
            sums[i] = 0.0
    previous, scratch = x.copy(), np.zeros(len(x))
    lead(EUCLIDEAN, domain, scratch, sums, 0.0, x, scratch)
    state.bound += size * distance(domain, previous, x, scratch)
    return state.bound


class Ftl(Learner):
    """Follow the leader: x minimises <L, x> for the summed losses L, and ties share equally.

    It is the unstable baseline: when the leader keeps changing, its regret grows with every round.
    """

    name = "ftl"
    guarantee = "regret ≤ Σ range(l)·move; on losses in [0, 1], its instability"

    discount: Discount = 1.0

    version = 2
    step = ftl_step

    @property
    def euclidean(self) -> bool:
        return True

    @property
    def proves_bound(self) -> bool:
        return self.discount == 1

    def constants(self) -> Array:
        return np.array([*self.feasible, self.discount], dtype=float)

    def start(self, decision: Array) -> FtlState:
        return FtlState(np.zeros(len(decision)))

    def migrate(self, version: int, stored: Mapping[str, Any]) -> FtlState:
        return FtlState(*stored["vectors"], *stored["scalars"])

    def regroup(self, state: FtlState, kept: int, decision: Array) -> bool:
        sums, scratch = state.sums, np.zeros(len(decision))
        sums[kept:] = state.sleeper_sum
        lead(EUCLIDEAN, self.feasible, scratch, sums, 0.0, decision, scratch)
        return False


@hookimpl
def hedgerow_learners() -> list[type[Learner]]:
    return [Ftl]
