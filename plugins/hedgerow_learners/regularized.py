"""What FTRL and mirror descent share: a regulariser, a domain and a rate, put together."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from hedgerow.sdk import Array, Learner, compiled, require
from hedgerow.sdk.domains import SIMPLEX, Domain
from hedgerow.sdk.leader import fit, lead
from hedgerow.sdk.rates import ADAPTIVE, CONSTANT, SQRT, SQRT_SCALED, Rate
from hedgerow.sdk.regularizers import REGULARIZERS, convexity, duals_of, point_of, reach

Regularizer = Annotated[
    Literal["euclidean", "entropy", "log-barrier", "tsallis"], Field(description="The regulariser R.")
]
Discount = Annotated[float, Field(gt=0, le=1, description="What is kept of past losses, each round.")]

# Without a floor the log-barrier's reach C is infinite, and so is any rate that depends on it.
BARRIER_FLOOR = 1e-6


@dataclass
class RegularizedState:
    centre: Array
    """The dual of the point that the regulariser pulls towards."""
    dual: Array
    """Of the decision."""
    rate: Rate


class Parameters(NamedTuple):
    regularizer: int
    domain: Domain
    schedule: int
    eta: float
    discount: float
    share: float
    stabilize: bool


@compiled
def parameters_in(constants: Array) -> Parameters:
    regularizer, shape, low, high, schedule, eta, discount, share, stabilize = constants
    return Parameters(
        int(regularizer), Domain(int(shape), low, high), int(schedule), eta, discount, share, stabilize > 0
    )


class Regularized(Learner):
    regularizer: Regularizer = "euclidean"
    rate: Literal["adaptive", "sqrt", "constant"] | None = Field(
        None, description="How the rate changes: constant if eta or horizon is given, else adaptive."
    )
    eta: float | None = Field(None, ge=1e-150, le=1e300, description="The rate, or its first value.")
    horizon: int | None = Field(None, ge=1, le=2**63, description="Tune for this many rounds of losses in [0, 1].")

    @model_validator(mode="after")
    def _check_rate(self) -> Self:
        tuned = self.eta or self.horizon
        require(not (self.eta and self.horizon), "eta and horizon both set the rate: give one")
        require(not (self.rate == "adaptive" and tuned), "rate=adaptive takes neither eta nor horizon")
        require(not (self.rate == "sqrt" and self.horizon), "horizon sets a constant rate, not rate=sqrt")
        require(self.rate != "constant" or tuned, "rate=constant needs eta or horizon")
        require(not self._needs_floor or self.feasible.low > 0, "log-barrier needs a floor above 0, or an eta")
        return self

    @property
    def euclidean(self) -> bool:
        return self.regularizer == "euclidean"

    @property
    def log_weights(self) -> str | None:
        return "dual" if self.regularizer == "entropy" else None

    @property
    def feasible(self) -> Domain:
        if self._needs_floor and not self.given("floor"):
            return Domain(SIMPLEX, min(BARRIER_FLOOR, self.cap), self.cap)
        return super().feasible

    @property
    def _needs_floor(self) -> bool:
        return self.regularizer == "log-barrier" and not self.eta and self.rate != "sqrt"

    @property
    def parameters(self) -> Parameters:
        if self.rate == "sqrt":
            schedule = SQRT if self.eta else SQRT_SCALED
        else:
            schedule = CONSTANT if self.eta or self.horizon else ADAPTIVE
        return Parameters(REGULARIZERS[self.regularizer], self.feasible, schedule, self.eta or 0.0, 1.0, 0.0, False)

    def constants(self) -> Array:
        regularizer, domain, *rest = self.parameters
        return np.array([regularizer, *domain, *rest], dtype=float)

    def regroup(self, state: Any, kept: int, decision: Array) -> bool:
        self._extend_prior(state, kept)
        regularizer, dual = REGULARIZERS[self.regularizer], state.dual
        if self.regularizer == "entropy":
            # From the logarithms, so that weights which have underflowed keep their order.
            dual[kept:] = np.logaddexp.reduce(dual[:kept]) - math.log(kept)
        else:
            dual[:] = duals_of(regularizer, decision)
        lead(regularizer, self.feasible, dual, np.zeros(len(dual)), 1.0, decision, dual)
        return False

    def _begin(self, decision: Array) -> tuple[Array, Array, Rate]:
        """The fields of a `RegularizedState`."""
        rate = Rate(tau=1 / self.eta if self.eta else 0.0)
        centre = self._centre_on(decision, rate)
        return centre, centre.copy(), rate

    def _centre_on(self, prior: Array, rate: Rate) -> Array:
        """Fit the rate to a prior, and return the prior's dual."""
        regularizer, n = REGULARIZERS[self.regularizer], len(prior)
        centre = duals_of(regularizer, prior)
        rate.reach = reach(regularizer, self.feasible, prior, centre)
        if self.horizon and rate.reach > 0:
            # Regret is at most C/eta + eta·T·price, where price bounds a round's cost of instability.
            squared_norm = n / 4 if self.domain == "simplex" else n
            price = squared_norm / 2 if self.euclidean else 1 / convexity(regularizer)
            rate.tau = max(rate.tau, math.sqrt(self.horizon * price / rate.reach))
        return centre

    def _extend_prior(self, state: RegularizedState, kept: int) -> Array:
        """Give each newcomer the mean prior weight. Returns all the weights, before they are normalised."""
        weights = point_of(REGULARIZERS[self.regularizer], state.centre)
        weights[kept:] = weights[:kept].mean()
        prior = weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))
        fit(self.feasible, prior)
        state.centre = self._centre_on(prior, state.rate)
        return weights
