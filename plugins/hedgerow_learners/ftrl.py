"""Follow the regularised leader."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.sdk import Array, Feedback, Learner, compiled, hookimpl
from hedgerow.sdk.domains import SIMPLEX, Domain, marginal
from hedgerow.sdk.leader import gap, lead, mixability_gap
from hedgerow.sdk.rates import Rate, advance, fade
from hedgerow.sdk.regularizers import ENTROPY, REGULARIZERS, to_dual
from hedgerow_learners.regularized import Discount, Parameters, Regularized, RegularizedState, parameters_in


@dataclass
class FtrlState(RegularizedState):
    sums: Array
    """L, relative to the leader."""
    sleeper_sum: float = 0.0
    """L of an action that has always slept."""
    log_prior_mass: float = 0.0
    """Of all the actions ever seen."""


@compiled
def accumulate(domain: Domain, sums: Array, discount: float, loss: Array) -> float:
    """L = discount·L + loss, kept relative to the leader so that close rivals stay apart. Returns the shift."""
    for i in range(len(sums)):
        sums[i] = discount * sums[i] + loss[i]
    shift = marginal(domain, sums)
    for i in range(len(sums)):
        sums[i] -= shift
    return shift


@compiled
def _gap(regularizer: int, domain: Domain, state: FtrlState, loss: Array, x: Array) -> float:
    """The round's gap, at the rate that x was chosen with. It may overwrite the dual."""
    dual, tau = state.dual, state.rate.tau
    if regularizer == ENTROPY and domain == Domain(SIMPLEX, 0.0, 1.0):
        closed_form = mixability_gap(x, loss, tau, dual)
        if not math.isnan(closed_form):
            return closed_form
        for i in range(len(x)):
            dual[i] = to_dual(ENTROPY, x[i])
    return gap(regularizer, domain, state.centre, state.sums, tau, x, dual)


@compiled
def ftrl_step(constants: Array, state: FtrlState, feedback: Feedback, x: Array) -> float:
    regularizer, domain, schedule, eta, discount, _, _ = parameters_in(constants)
    rate, loss = state.rate, feedback.loss

    shift = accumulate(domain, state.sums, discount, loss)
    state.sleeper_sum = discount * state.sleeper_sum + (feedback.paid - shift)
    fade(schedule, rate, discount)
    advance(schedule, eta, domain, rate, loss, _gap(regularizer, domain, state, loss, x))
    lead(regularizer, domain, state.centre, state.sums, rate.tau, x, state.dual)
    return rate.gaps + rate.tau * (rate.reach + state.log_prior_mass)


class Ftrl(Regularized):
    """Follow the regularised leader: x = argmin over K of <L, x> + D(x, x₁)/eta, for the summed losses L.

    The adaptive rate is C/Δ, where Δ sums each round's gap (Orabona and Pál 2018).
    """

    name = "ftrl"
    guarantee = "regret ≤ Δ + C/eta, which is 2Δ at the adaptive rate"

    discount: Discount = 1.0

    version = 2
    step = ftrl_step

    @property
    def parameters(self) -> Parameters:
        return super().parameters._replace(discount=self.discount)

    @property
    def proves_bound(self) -> bool:
        return self.discount == 1

    def start(self, decision: Array) -> FtrlState:
        return FtrlState(*self._begin(decision), sums=np.zeros(len(decision)))

    def take_over(self, first: Array, standing: Array) -> FtrlState:
        """A learner that forgets drifts back to its centre, so that must be the prior and not another's decision."""
        if self.proves_bound:
            return self.start(standing)
        state = self.start(first)
        state.dual = self.start(standing).dual
        state.sums = state.rate.tau * (state.centre - state.dual)
        return state

    def migrate(self, version: int, stored: Mapping[str, Any]) -> FtrlState:
        (centre, dual, sums), (*rate, sleeper_sum, log_prior_mass) = stored["vectors"], stored["scalars"]
        return FtrlState(centre, dual, Rate(*rate), sums, sleeper_sum, log_prior_mass)

    def regroup(self, state: FtrlState, kept: int, decision: Array) -> bool:
        """A newcomer has slept since round 1. Hedge's bound allows for that, at the price of all weight ever seen."""
        state.sums[kept:] = state.sleeper_sum
        weights = self._extend_prior(state, kept)
        lead(
            REGULARIZERS[self.regularizer],
            self.feasible,
            state.centre,
            state.sums,
            state.rate.tau,
            decision,
            state.dual,
        )
        if self.regularizer != "entropy" or self.feasible != Domain(SIMPLEX, 0.0, 1.0):
            return False
        state.log_prior_mass = math.log((math.exp(state.log_prior_mass) + weights[kept:].sum()) / weights.sum())
        return True


@hookimpl
def hedgerow_learners() -> list[type[Learner]]:
    return [Ftrl]
