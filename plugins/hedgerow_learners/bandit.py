"""What the bandit learners share: FTRL on estimated losses, in two copies, one of which forgets.

An action's estimate is its baseline b, plus (loss − b)/probability if it was the one drawn. That is unbiased
for any b, and quiet if b is near the loss. But it can be hugely negative for a rare action, which would throw
FTRL off, so the rarer an action, the nearer its baseline is to the lowest plausible loss. That also brings a
neglected action back for another look.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hedgerow.sdk import Array, Feedback, Learner, compiled
from hedgerow.sdk.compiled import compiled_apart
from hedgerow.sdk.domains import SIMPLEX, Domain
from hedgerow.sdk.leader import lead
from hedgerow.sdk.regularizers import ENTROPY, duals_of
from hedgerow.sdk.vectors import dot, total

# Memories: of a mean in draws, and of the forgetful copy in rounds an action.
MEAN_MEMORY, MEMORY = 20, 100
# tau is CAUTION times the noise, where the textbook has the range of the losses times √t.
CAUTION = 0.6
# An estimate may fall this part of the way to where FTRL's step stops being stable.
STRIDE = 0.75
# A surprise is cut to this many times the noise. That grows as √t, so only an outlier stays cut.
TRUNCATION = 3.0
# Neither copy's log-odds may pass this, so that either can take over again.
MAX_LOG_ODDS = 5.0


@dataclass
class Copy:
    sums: Array
    point: Array
    noise: float = 0.0
    """The root of its summed squared surprises."""


@dataclass
class BanditState:
    means: Array
    """Each action's recent mean loss, over `draws`."""
    draws: Array
    prior: Array
    centre: Array
    """These two are duals, and differ only after a takeover."""
    lasting: Copy
    forgetful: Copy
    rounds: float = 0.0
    origin: float = 0.0
    """The first loss, from which all are measured."""
    mean: float = 0.0
    lowest: float = 0.0
    lead: float = 0.0
    """Of the forgetful copy."""
    lead_noise: float = 0.0


@compiled
def bandit_step(constants: Array, state: BanditState, feedback: Feedback, x: Array) -> float:
    code, floor, cap = constants
    regularizer, domain, n = int(code), Domain(SIMPLEX, floor, cap), len(x)
    caution = CAUTION * (math.sqrt(n / math.log(max(n, 2))) if regularizer == ENTROPY else 1.0)
    estimate, dual, centre = np.empty(n), np.empty(n), state.centre
    _among_the_awake(x, feedback.awake)

    loss, surprise = _observe(state, feedback.action, feedback.sent[feedback.action])
    _set_baselines(state, regularizer, STRIDE * caution * state.forgetful.noise, x, feedback.awake, estimate)
    # Implicit exploration (Neu 2015): no single message counts for more than about half of the rounds so far.
    estimate[feedback.action] += (loss - estimate[feedback.action]) / (feedback.probability + 2 / state.rounds)
    _remember(state, feedback.action, loss)
    # Measured from what was paid, a sleeper's loss is 0, and so are a newcomer's sums.
    paid, prior = dot(x, estimate), state.prior
    for i in range(n):
        estimate[i] = (estimate[i] - paid) * feedback.awake[i]
        centre[i] += (prior[i] - centre[i]) / (MEMORY * n)

    lasting, forgetful = state.lasting.point, state.forgetful.point
    share = _forgetful_share(state, dot(lasting, estimate) - dot(forgetful, estimate))
    for copy, keep in ((state.lasting, 1.0), (state.forgetful, 1 - 1 / (MEMORY * n))):
        sums = copy.sums
        for i in range(n):
            sums[i] = keep * sums[i] + estimate[i]
        copy.noise = math.hypot(keep * copy.noise, surprise)
        lead(regularizer, domain, centre, sums, caution * copy.noise, copy.point, dual)
    for i in range(n):
        x[i] = (1 - share) * lasting[i] + share * forgetful[i]
    return math.nan


@compiled
def _among_the_awake(x: Array, awake: Array) -> None:
    mass = dot(x, awake)
    for i in range(len(x)):
        x[i] = x[i] * awake[i] / mass if mass else awake[i] / total(awake)


@compiled_apart
def _observe(state: BanditState, action: int, seen: float) -> tuple[float, float]:
    """Count a round. Returns its loss, truncated and measured from the origin, and how far off its mean that was."""
    means, draws = state.means, state.draws
    if not state.rounds:
        state.origin = seen
    state.rounds += 1
    for i in range(len(means)):
        if not draws[i]:
            means[i] = state.mean
    loss, limit = seen - state.origin, TRUNCATION * state.lasting.noise
    if limit and state.rounds > len(means) + 1:
        loss = min(max(loss, means[action] - limit), means[action] + limit)
    state.lowest = min(state.lowest, loss)
    return loss, loss - means[action]


@compiled
def _set_baselines(
    state: BanditState, regularizer: int, stride: float, x: Array, awake: Array, baselines: Array
) -> None:
    means, best = state.means, math.inf
    for i in range(len(x)):
        if awake[i]:
            best = min(best, means[i])
    plausible = max(state.lowest, best - state.lasting.noise / math.sqrt(state.rounds))
    for i in range(len(x)):
        baselines[i] = min(means[i], plausible + stride * (x[i] if regularizer == ENTROPY else math.sqrt(x[i])))


@compiled
def _remember(state: BanditState, action: int, loss: float) -> None:
    state.draws[action] = min(state.draws[action] + 1, MEAN_MEMORY)
    state.means[action] += (loss - state.means[action]) / state.draws[action]
    state.mean += (loss - state.mean) / state.rounds


@compiled
def _forgetful_share(state: BanditState, gain: float) -> float:
    """Hedge between the copies, given what forgetting gained this round."""
    state.lead_noise = math.hypot(state.lead_noise, gain)
    tau = state.lead_noise / 2
    state.lead = min(max(state.lead + gain, -MAX_LOG_ODDS * tau), MAX_LOG_ODDS * tau)
    return 1 / (1 + math.exp(-state.lead / tau)) if tau else 0.5


class Bandit(Learner):
    """A bandit learner is this and a regulariser."""

    regularizer: ClassVar[int]
    feedback = ("bandit",)

    version = 2
    step = bandit_step

    def constants(self) -> Array:
        return np.array([self.regularizer, self.floor, self.cap])

    def start(self, decision: Array) -> BanditState:
        return self.take_over(decision, decision)

    def take_over(self, first: Array, standing: Array) -> BanditState:
        """The centre starts at the other learner's decision, and is forgotten like any other memory."""
        zeros, prior, centre = np.zeros(len(first)), *(duals_of(self.regularizer, x) for x in (first, standing))
        return BanditState(zeros, zeros, prior, centre, Copy(zeros, standing), Copy(zeros, standing))

    def migrate(self, version: int, stored: Mapping[str, Any]) -> BanditState:
        vectors, scalars = stored["vectors"], stored["scalars"]
        return BanditState(*vectors[:4], *map(Copy, vectors[4:6], vectors[6:], scalars[6:]), *scalars[:6])

    def regroup(self, state: BanditState, kept: int, decision: Array) -> bool:
        for duals in state.prior, state.centre:
            duals[kept:] = duals[:kept].mean()
        state.lasting.point = state.forgetful.point = decision
        return False
