"""Hedge, which is FTRL with entropy, and Fixed Share."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from hedgerow.sdk import Array, Feedback, Learner, compiled, hookimpl, require
from hedgerow.sdk.leader import gap, lead
from hedgerow.sdk.rates import advance, fade
from hedgerow.sdk.regularizers import ENTROPY, to_dual
from hedgerow.sdk.vectors import exp
from hedgerow_learners.ftrl import Ftrl, FtrlState, ftrl_step
from hedgerow_learners.regularized import Parameters, Regularized, parameters_in


@compiled
def hedge_step(constants: Array, state: FtrlState, feedback: Feedback, x: Array) -> float:
    _, domain, schedule, eta, _, share, _ = parameters_in(constants)
    if not share:
        return ftrl_step(constants, state, feedback, x)

    # Fixed Share starts each update from the mixed weights, so it steps from x and keeps no sums.
    centre, dual, rate, loss = state.centre, state.dual, state.rate, feedback.loss
    missed = gap(ENTROPY, domain, dual, loss, rate.tau, x, dual)
    fade(schedule, rate, 1 - share)
    advance(schedule, eta, domain, rate, loss, missed)
    lead(ENTROPY, domain, dual, loss, rate.tau, x, dual)
    for i in range(len(x)):
        x[i] = (1 - share) * x[i] + share * exp(centre[i])
        dual[i] = to_dual(ENTROPY, x[i])
    return math.nan


class Hedge(Ftrl):
    """Exponential weights: x is proportional to x₁·exp(−eta·L), for the summed losses L.

    At the adaptive rate this is AdaHedge (de Rooij, van Erven, Grünwald and Koolen 2014).
    """

    name = "hedge"
    guarantee = "regret ≤ Δ + ln(n)/eta, which is 2Δ at the adaptive rate"

    regularizer: Literal["entropy"] = Field("entropy", description="Hedge is FTRL with this regulariser.")
    share: float = Field(0.0, ge=0, le=1, description="Fixed Share: the prior's part in each decision.")

    step = hedge_step

    @model_validator(mode="after")
    def _check_forgetting(self) -> Self:
        require(not self.share or self.discount == 1, "share and discount are two ways to forget: give one")
        return self

    @property
    def parameters(self) -> Parameters:
        return super().parameters._replace(share=self.share)

    @property
    def proves_bound(self) -> bool:
        return super().proves_bound and not self.share

    def regroup(self, state: FtrlState, kept: int, decision: Array) -> bool:
        return (Regularized if self.share else Ftrl).regroup(self, state, kept, decision)


@hookimpl
def hedgerow_learners() -> list[type[Learner]]:
    return [Hedge]
