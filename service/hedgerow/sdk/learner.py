"""The interface that every learner implements, built in or not."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from hedgerow.sdk.compiled import Array
from hedgerow.sdk.domains import BALL, BOX, SIMPLEX, Domain
from hedgerow.sdk.durations import Duration

Coordinate = Annotated[float, Field(ge=-1e50, le=1e50)]
Point = Annotated[tuple[Coordinate, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class State(NamedTuple):
    """The simplest state that a learner can keep of a stream. A dataclass of floats and arrays can have any other."""

    vectors: Array
    """Any number of rows, with a column an action."""
    scalars: Array


class Feedback(NamedTuple):
    """One round. Absent and sleeping actions have been charged what the decision paid."""

    loss: Array
    """The linear loss, on the simplex with its minimum subtracted. For forecasts it is the gradient.
    For bandit feedback it is the chosen action's loss scaled to [0, 1], and 0 elsewhere."""
    own_loss: Array
    """For forecasts, what each forecaster would have paid alone. For bandit feedback, `loss` unscaled."""
    errors: Array
    """Forecast minus outcome. Empty for other feedback."""
    action: int
    """The action that bandit feedback is about, else −1."""
    probability: float
    """The probability that it was drawn at."""
    awake: Array
    """1 for each action that is awake, and 0 for each sleeper."""
    paid: float
    """What the published decision paid of `loss`."""
    sent: Array
    """The losses or the forecasts, neither shifted nor scaled. For bandit feedback, the one loss, and 0 elsewhere.
    For a portfolio, the gradient. Rewards have been made losses."""
    members: Array
    """For each of the learner's `members`, as it stood when the round's decision was issued: what it paid of `loss`,
    or for forecasts its error. Empty for bandit feedback."""
    delay: int
    """How many rounds were played between this one's issue and now. It is 0 without a ticket."""
    relatives: Array
    """For a portfolio, each price over the one before it; `loss` is the gradient of −ln of their mean. Else empty."""


class Learner(BaseModel):
    """A learner's parameters, with the options that the host gives to all of them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it when the meaning of the state changes: stored streams are then migrated or taken over."""
    guarantee: ClassVar[str | None] = None
    """The theorem behind the bound that `step` returns, in a line."""
    feedback: ClassVar[tuple[str, ...]] = ("losses", "forecasts")
    """Some of `losses`, `forecasts` and `bandit`."""

    step: ClassVar[Callable[[Any, Any, Feedback, Array], float | None]]
    """`step(self, state, feedback, decision)` learns from one round, overwrites `decision` with the next one, and
    returns the regret bound, if any. A compiled step gets `constants()` in place of `self`."""

    domain: Literal["simplex", "box", "ball"] = Field("simplex", description="Where decisions live.")
    floor: float = Field(0.0, ge=0, le=1, description="The least probability of an action.")
    cap: float = Field(1.0, ge=1e-4, le=1, description="The greatest probability of an action.")
    low: Coordinate = Field(0.0, description="The lower side of the box.")
    high: Coordinate = Field(1.0, description="The upper side of the box.")
    radius: float = Field(1.0, ge=1e-50, le=1e50, description="The radius of the ball.")
    prior: Point | None = Field(None, description="The first decision, such as 0.7/0.3.")
    max_move: float | None = Field(None, gt=0, description="The most that a round may move the decision.")
    maximize: bool = Field(False, description="The numbers sent are rewards, not losses.")
    loss_range: tuple[float, float] | None = Field(None, description="Reject losses outside LOW/HIGH.")
    loss: Literal["squared", "absolute", "pinball", "percentage", "log"] = Field(
        "squared", description="The loss of a forecast."
    )
    quantile: float = Field(0.5, gt=0, lt=1, description="The quantile that the pinball loss aims at.")
    wait: Duration | None = Field(None, description="End tickets older than this, such as 90s, 10m, 12h or 7d.")
    default_loss: float | None = Field(None, ge=-1e100, le=1e100, description="The loss of a draw whose wait ends.")
    sample: bool = Field(False, description="Add a sampled `choice` to each decision.")
    seed: int = Field(0, description="The seed of `choice`.")

    @abstractmethod
    def start(self, decision: Array) -> Any:
        """The state of a stream whose first decision is `decision`. The host stores it; `step` changes it in place."""

    def migrate(self, version: int, stored: Mapping[str, Any]) -> Any:
        """The state that goes on from the fields which an older `version` stored, or None to take the stream over."""
        return None

    def take_over(self, first: Array, standing: Array) -> Any:
        """The state that goes on from another learner's decision, where a new stream would have had `first`."""
        return self.start(standing)

    def constants(self) -> Array:
        """The parameters of a compiled step."""
        return np.zeros(0)

    def regroup(self, state: Any, kept: int, decision: Array) -> bool:
        """Adjust to a changed set of actions, if need be, and say whether the bound still holds.

        The host has dropped removed actions from each axis that has an entry an action. Those from `kept` on are
        newcomers, with the state that `start` gives them and an equal share of `decision`.
        """
        return False

    @property
    def proves_bound(self) -> bool:
        return self.guarantee is not None

    @property
    def log_weights(self) -> str | int | None:
        """The field, or the row of `vectors`, that holds ln of the decision: it ranks actions that have underflowed."""
        return None

    @property
    def members(self) -> str | None:
        """The field with a row for each point that it mixes. Tickets keep those, to judge them by what they issued."""
        return None

    @property
    def euclidean(self) -> bool:
        """Whether `step` also works on the box and the ball, and from a prior with zeros."""
        return False

    @property
    def feasible(self) -> Domain:
        """K. A step may ignore floors and caps: the host then projects what it publishes."""
        if self.domain == "simplex":
            return Domain(SIMPLEX, self.floor, self.cap)
        if self.domain == "box":
            return Domain(BOX, self.low, self.high)
        return Domain(BALL, -self.radius, self.radius)

    @property
    def fewest_actions(self) -> int:
        """That a new stream can have."""
        return len(self.prior) if self.prior else math.ceil(1 / self.cap - 1e-9)

    def given(self, *names: str) -> list[str]:
        """Those of the named parameters that were set."""
        return [name for name in names if name in self.model_fields_set]

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        owners = {"simplex": ("floor", "cap", "sample", "loss"), "box": ("low", "high"), "ball": ("radius",)}
        for domain, names in owners.items():
            for name in self.given(*names):
                require(self.domain == domain, f"{name} needs domain={domain}")
        require(self.domain == "simplex" or self.euclidean, f"domain={self.domain} needs a Euclidean learner")
        require(self.floor <= self.cap, "floor is above cap, so no decision is feasible")
        require(self.fewest_actions * self.floor <= 1 + 1e-12, "no number of actions fits both floor and cap")
        require(self.low <= self.high, "low is above high, so no decision is feasible")
        require(self.loss == "pinball" or not self.given("quantile"), "quantile needs loss=pinball")
        require(not self.loss_range or self.loss_range[0] < self.loss_range[1], "loss_range must be LOW/HIGH")
        require(not (self.maximize and self.given("loss")), "maximize is for rewards, and loss for forecasts")
        if self.default_loss is not None:
            least, most = self.loss_range or (-math.inf, math.inf)
            require(self.wait, "default_loss needs wait")
            require("bandit" in self.feedback, "default_loss needs a learner that takes bandit feedback")
            require(least <= self.default_loss <= most, "default_loss is outside loss_range")
        if self.prior is not None and self.domain == "simplex":
            least, most = min(self.prior), max(self.prior)
            require(least >= 0 < most, "prior needs weights that are not negative or all 0")
            require(least >= 1e-100 * most or self.euclidean, "only a Euclidean learner can leave a prior of 0")
            require(len(self.prior) * self.cap >= 1 - 1e-12, "the prior has too few actions to fit the cap")
        return self


def require(condition: Any, reason: str) -> None:
    """Refuse a combination of parameters, from a pydantic validator."""
    if not condition:
        raise ValueError(reason)
