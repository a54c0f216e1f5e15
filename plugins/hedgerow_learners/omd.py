"""Online mirror descent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, model_validator

from hedgerow.sdk import Array, Feedback, Learner, compiled, hookimpl, require
from hedgerow.sdk.domains import diameter, gradient_norm, spread
from hedgerow.sdk.leader import gap, lead
from hedgerow.sdk.rates import ADAGRAD, ADAPTIVE, Rate, advance
from hedgerow.sdk.regularizers import EUCLIDEAN, convexity, reach
from hedgerow_learners.regularized import Parameters, Regularized, RegularizedState, parameters_in


@dataclass
class OmdState(RegularizedState):
    farthest: float = 0.0
    """d², the largest divergence from any decision so far."""
    stability: float = 0.0
    """Σ eta·‖g‖²/2λ."""


@compiled
def omd_step(constants: Array, state: OmdState, feedback: Feedback, x: Array) -> float:
    parameters = parameters_in(constants)
    regularizer, domain, schedule, eta = parameters[:4]
    centre, dual, rate, loss = state.centre, state.dual, state.rate, feedback.loss

    before, needs_gap = rate.tau, parameters.stabilize or schedule == ADAPTIVE
    missed = gap(regularizer, domain, dual, loss, before, x, dual) if needs_gap else 0.0
    advance(schedule, eta, domain, rate, loss, missed)
    if parameters.stabilize:
        # What tau gained pulls towards the first decision, not the last.
        keep = before / rate.tau if rate.tau else 1.0
        for i in range(len(x)):
            dual[i] = keep * dual[i] + (1 - keep) * centre[i]
        bound = rate.gaps + rate.tau * rate.reach
    else:
        bound = _textbook_bound(parameters, state, loss, x)
    lead(regularizer, domain, dual, loss, rate.tau, x, dual)
    return bound


@compiled
def _textbook_bound(parameters: Parameters, state: OmdState, loss: Array, x: Array) -> float:
    """d²/eta + Σ eta·‖g‖²/2λ."""
    regularizer, domain, tau = parameters.regularizer, parameters.domain, state.rate.tau
    if regularizer == EUCLIDEAN:
        farthest, size = diameter(domain, len(x)) ** 2 / 2, gradient_norm(domain, loss)
    else:
        farthest, size = reach(regularizer, domain, x, state.dual), spread(domain, loss) / 2
    if parameters.schedule == ADAGRAD:
        return 2 * farthest * tau
    state.farthest = max(state.farthest, farthest)
    state.stability += size / tau * size / (2 * convexity(regularizer)) if tau else 0.0
    return state.farthest * tau + state.stability


class Omd(Regularized):
    """Online mirror descent: x = argmin over K of eta·<l, x> + D(x, previous x).

    With the Euclidean regulariser this is projected gradient descent. With any other, a falling rate can give
    linear regret, so the step is stabilised (Fang, Harvey, Portella and Friedlander 2020).
    """

    name = "omd"
    guarantee = "regret ≤ 2d·√(Σ‖g‖²) at the Euclidean adaptive rate; Δ + C/eta when stabilised"

    stabilize: bool | None = Field(None, description="Stabilise the step; by default, unless it is Euclidean.")

    version = 2
    step = omd_step

    @model_validator(mode="after")
    def _check_stability(self) -> Self:
        stable = self.parameters.stabilize or self.parameters.schedule != ADAPTIVE
        require(stable, "stabilize=false needs eta, horizon or rate=sqrt")
        return self

    @property
    def parameters(self) -> Parameters:
        shared = super().parameters
        return shared._replace(
            schedule=ADAGRAD if self.euclidean and shared.schedule == ADAPTIVE else shared.schedule,
            stabilize=not self.euclidean if self.stabilize is None else self.stabilize,
        )

    def start(self, decision: Array) -> OmdState:
        return OmdState(*self._begin(decision))

    def migrate(self, version: int, stored: Mapping[str, Any]) -> OmdState:
        (centre, dual, _), (*rate, farthest, stability) = stored["vectors"], stored["scalars"]
        return OmdState(centre, dual, Rate(*rate), farthest, stability)


@hookimpl
def hedgerow_learners() -> list[type[Learner]]:
    return [Omd]
