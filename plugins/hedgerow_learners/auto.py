"""The learner to use when you know nothing about the stream: a pool that follows drift, on AdaHedge's leash.

The bound. Let D be what we have paid beyond AdaHedge, M the largest range of a round, and B = M·√t. With
D ≥ B we play AdaHedge's point, and D stays. Otherwise D < B, and a round adds at most M. B never falls, so
D ≤ B + M always, whatever the pool does. Regret is D plus AdaHedge's regret.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.sdk import Array, Feedback, Learner, compiled, hookimpl
from hedgerow.sdk.vectors import dot, extent
from hedgerow_learners.auto_pool import Pool, pool_step, regroup_pool, start_pool
from hedgerow_learners.auto_scale import Scale
from hedgerow_learners.ftrl import FtrlState, ftrl_step
from hedgerow_learners.hedge import Hedge

_HEDGE = Hedge()


@dataclass
class AutoState:
    hedge: FtrlState
    hedge_point: Array
    pool: Pool
    excess: float = 0.0
    """D."""
    widest: float = 0.0
    """M."""
    rounds: float = 0.0


@compiled
def auto_step(constants: Array, state: AutoState, feedback: Feedback, x: Array) -> float:
    hedged, loss = state.hedge_point, feedback.loss
    width = extent(loss)[1]
    state.excess += dot(x, loss) - dot(hedged, loss)
    state.widest = max(state.widest, width)
    state.rounds += 1
    budget = state.widest * math.sqrt(state.rounds)
    bound = ftrl_step(constants, state.hedge, feedback, hedged) + budget + state.widest

    # A round in which all actions tie teaches nothing, so it must not wear out a memory either.
    size = max(width, extent(feedback.own_loss)[1])
    if size > 0:
        pool_step(state.pool, feedback, size, hedged, x)
    if state.excess > budget / 2:
        pull = min(2 * state.excess / budget - 1, 1.0)
        for i in range(len(x)):
            x[i] = (1 - pull) * x[i] + pull * hedged[i]
    return bound


class Auto(Learner):
    """Needs no tuning: it follows drift where there is some, and settles on the best action where there is none.

    It weighs nine learners, with memories from one round to all, by what they pay and how much they move. If they
    fall behind AdaHedge, it plays that instead.
    """

    name = "auto"
    guarantee = "regret ≤ 2Δ + M·(√t + 1), for AdaHedge's Δ and the largest range M of a round"

    version = 2
    step = auto_step

    def constants(self) -> Array:
        return _HEDGE.constants()

    def start(self, decision: Array) -> AutoState:
        return self.take_over(decision, decision)

    def take_over(self, first: Array, standing: Array) -> AutoState:
        return AutoState(_HEDGE.start(standing), standing, start_pool(first, standing))

    def migrate(self, version: int, stored: Mapping[str, Any]) -> AutoState:
        hedge_vectors, (point, *per_action), sketch, sums, points = np.split(stored["vectors"], [3, 7, 13, 22])
        own, hedge_scalars, scale, (gaps,), *per_member = np.split(stored["scalars"], [3, 10, 14, 15, 24, 33])
        hedge = _HEDGE.migrate(version, {"vectors": hedge_vectors, "scalars": hedge_scalars})
        pool: Any = *per_action, sketch, sums, points, *per_member, Scale(*scale), gaps
        return AutoState(hedge, point, Pool(*pool), *own)

    def regroup(self, state: AutoState, kept: int, decision: Array) -> bool:
        _HEDGE.regroup(state.hedge, kept, state.hedge_point)
        regroup_pool(state.pool)
        return False


@hookimpl
def hedgerow_learners() -> list[type[Learner]]:
    return [Auto]
