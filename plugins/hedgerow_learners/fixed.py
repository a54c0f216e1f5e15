"""The baseline that learns nothing."""

import math

import numpy as np

from hedgerow.sdk import Array, Feedback, Learner, State, compiled, hookimpl
from hedgerow.sdk.vectors import copy


@compiled
def fixed_step(constants: Array, state: State, feedback: Feedback, x: Array) -> float:
    copy(state.vectors[0], x)
    return math.nan


class Fixed(Learner):
    """Never moves from `prior`: the split that you had before, to measure the others against."""

    name = "fixed"
    feedback = ("losses", "forecasts", "bandit")

    step = fixed_step

    @property
    def euclidean(self) -> bool:
        return True

    def start(self, decision: Array) -> State:
        return State(np.array([decision]), np.zeros(0))

    def take_over(self, first: Array, standing: Array) -> State:
        """It goes to the prior with its first round, whatever another learner had decided."""
        return self.start(first)

    def regroup(self, state: State, kept: int, decision: Array) -> bool:
        """A newcomer gets the mean weight. If those who stay have none, all share equally."""
        (point,) = state.vectors
        point[kept:] = point[:kept].mean()
        decision[:] = point[:] = point / point.sum() if point.any() else 1 / len(point)
        return False


@hookimpl
def hedgerow_learners() -> list[type[Learner]]:
    return [Fixed]
