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
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.leader import lead
from hedgerow.sdk.regularizers import ENTROPY
from hedgerow.sdk.vectors import dot, extent
from hedgerow_learners.auto_forecasts import SHAPES, learn_forecasts
from hedgerow_learners.auto_losses import learn_losses
from hedgerow_learners.auto_migration import migrate_pool
from hedgerow_learners.auto_pool import Pool, regroup_pool, start_pool
from hedgerow_learners.auto_portfolio import learn_relatives
from hedgerow_learners.bandit import BanditState, bandit_step
from hedgerow_learners.ftrl import FtrlState, ftrl_step
from hedgerow_learners.hedge import Hedge
from hedgerow_learners.regularized import parameters_in
from hedgerow_learners.tsallis_inf import TsallisInf

_BANDIT = TsallisInf()
# The constants are AdaHedge's, the bandit learner's, and the shape and the quantile of a forecast's loss.
_HEDGE_CONSTANTS = len(Hedge().constants())
# AdaHedge's share rises from 0 to 1 over this last part of B. Luck alone seldom takes D so far.
TAUT = 0.2


@dataclass
class AutoState:
    hedge: FtrlState
    hedge_point: Array
    pool: Pool
    bandit: BanditState
    excess: float = 0.0
    """D."""
    widest: float = 0.0
    """M."""
    rounds: float = 0.0


@compiled
def auto_step(constants: Array, state: AutoState, feedback: Feedback, x: Array) -> float:
    if feedback.action >= 0:
        return _learn_draw(constants[_HEDGE_CONSTANTS:-2], state.bandit, feedback, x)

    hedged, loss = state.hedge_point, feedback.loss
    width = extent(loss)[1]
    state.excess += dot(x, loss) - dot(hedged, loss)
    state.widest = max(state.widest, width)
    state.rounds += 1
    budget = state.widest * math.sqrt(state.rounds)
    bound = ftrl_step(constants[:_HEDGE_CONSTANTS], state.hedge, feedback, hedged) + budget + state.widest

    domain = parameters_in(constants[:_HEDGE_CONSTANTS]).domain
    # A round in which all actions tie teaches nothing, so it must not wear out a memory either.
    if len(feedback.errors):
        learn_forecasts(state.pool, feedback, int(constants[-2]), constants[-1], domain, x)
    elif width > 0 and len(feedback.relatives):
        learn_relatives(state.pool, feedback, domain, x)
    elif width > 0:
        learn_losses(state.pool, feedback, width, domain, x)
    if state.excess > (1 - TAUT) * budget:
        pull = min(1 + (state.excess / budget - 1) / TAUT, 1.0)
        for i in range(len(x)):
            x[i] = (1 - pull) * x[i] + pull * hedged[i]
    return bound


@compiled_apart
def _learn_draw(constants: Array, state: BanditState, feedback: Feedback, x: Array) -> float:
    return bandit_step(constants, state, feedback, x)


class Auto(Learner):
    """Needs no tuning: it follows drift, settles on the best action where there is one, and stays still on noise.

    It weighs the prior and learners with long and short memories, by what their issued decisions paid. If they fall
    behind AdaHedge, it plays that instead. On bandit feedback it is `tsallis-inf`.
    """

    name = "auto"
    guarantee = "regret ≤ 2Δ + M·(√t + 1), for AdaHedge's Δ and the largest range M of a round"
    feedback = ("losses", "forecasts", "bandit")

    version = 2
    step = auto_step

    @property
    def members(self) -> str:
        return "pool.points"

    @property
    def _hedge(self) -> Hedge:
        return Hedge(floor=self.floor, cap=self.cap)

    def constants(self) -> Array:
        bandit = TsallisInf(floor=self.floor, cap=self.cap)
        return np.concatenate([self._hedge.constants(), bandit.constants(), [SHAPES[self.loss], self.quantile]])

    def start(self, decision: Array) -> AutoState:
        return self.take_over(decision, decision)

    def take_over(self, first: Array, standing: Array) -> AutoState:
        pool, bandit = start_pool(first, standing), _BANDIT.take_over(first, standing)
        return AutoState(self._hedge.start(standing), standing, pool, bandit)

    def migrate(self, version: int, stored: Mapping[str, Any]) -> AutoState:
        """AdaHedge and the leash go on as they were, and so does the bound."""
        hedge_vectors, (point,), pool_vectors = np.split(stored["vectors"], [3, 4])
        (excess, widest, rounds), hedge_scalars, pool_scalars = np.split(stored["scalars"], [3, 10])
        hedge = self._hedge.migrate(version, {"vectors": hedge_vectors, "scalars": hedge_scalars})
        # Version 1 ran AdaHedge without floor and cap. They only raise the minimum that its proof sets against what
        # it paid, so the proof goes on from the same sums.
        lead(ENTROPY, self.feasible, hedge.centre, hedge.sums, hedge.rate.tau, point, hedge.dual)
        pool = migrate_pool(pool_vectors, pool_scalars, rounds)
        return AutoState(hedge, point, pool, _BANDIT.take_over(pool.prior, pool.centre), excess, widest, rounds)

    def regroup(self, state: AutoState, kept: int, decision: Array) -> bool:
        self._hedge.regroup(state.hedge, kept, state.hedge_point)
        _BANDIT.regroup(state.bandit, kept, decision)
        regroup_pool(state.pool, kept)
        return False


@hookimpl
def hedgerow_learners() -> list[type[Learner]]:
    return [Auto]
