"""Learning rates, kept as tau = 1/eta so that tau = 0 means following the leader."""

import math
from dataclasses import dataclass

from hedgerow.sdk.compiled import Array, compiled
from hedgerow.sdk.domains import Domain, diameter, gradient_norm
from hedgerow.sdk.structs import Schema
from hedgerow.sdk.views import address_of, viewer

CONSTANT, SQRT, SQRT_SCALED, ADAPTIVE, ADAGRAD = range(5)


@dataclass
class Rate:
    tau: float = 0.0
    rounds: float = 0.0
    gaps: float = 0.0
    """Δ, the sum of the rounds' gaps."""
    reach: float = 0.0
    """C, the largest divergence from the centre."""
    gradients: float = 0.0
    """The size of the gradients so far."""


# A plain step cannot hand a dataclass to compiled code. It can keep a rate's fields in an array, at these places.
TAU, ROUNDS, GAPS, REACH, GRADIENTS, RATE_SCALARS = range(6)
_rate_at = viewer(Schema(Rate()))


@compiled
def advance(schedule: int, eta: float, domain: Domain, kept: Rate | Array, loss: Array, gap: float) -> None:
    """Count a round, and raise tau as the schedule says. It never falls, since every bound depends on that."""
    rate = _rate_at(address_of(kept))
    rate.rounds += 1
    rate.gaps += gap
    tau = 0.0
    if schedule == SQRT:
        tau = math.sqrt(rate.rounds) / eta
    elif schedule == ADAPTIVE:
        tau = rate.gaps / rate.reach if rate.reach > 0 else 0.0
    elif schedule != CONSTANT and domain.high > domain.low:
        width, length = diameter(domain, len(loss)), gradient_norm(domain, loss)
        if schedule == SQRT_SCALED:
            rate.gradients = max(rate.gradients, length)
            tau = rate.gradients * math.sqrt(rate.rounds) / width
        else:
            rate.gradients = math.hypot(rate.gradients, length)
            tau = rate.gradients * math.sqrt(2) / width
    rate.tau = max(rate.tau, tau)


@compiled
def fade(schedule: int, kept: Rate | Array, factor: float) -> None:
    """A learner that forgets its losses must forget what they did to an adaptive rate, or learning stops."""
    if schedule == ADAPTIVE:
        rate = _rate_at(address_of(kept))
        rate.gaps *= factor
        rate.tau *= factor
