"""An engine that plays blocks, and its answers as arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np

from hedgerow.engine.arrays import ArrayQueue
from hedgerow.engine.commands import UNTIMED, Table
from hedgerow.engine.engine import Engine
from hedgerow.engine.kernel.rounds import FIGURES
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.limits import Limits
from hedgerow.engine.messages import Decision, Rejection
from hedgerow.engine.simulation import BanditSimulation
from hedgerow.errors import UsageError
from hedgerow.sdk import Array, Learner
from hedgerow.tables.blocks import Block
from hedgerow.tables.messages import PromptBlock

_decode = msgspec.json.Decoder(Decision).decode
RESET = -1
"""Stands for the round of the answer to a reset."""


class Results(NamedTuple):
    """A row for each message that was asked for, with NaN for one that was rejected."""

    actions: tuple[str, ...]
    numbers: Array
    """The round, the decision and then the figures, as the loop writes them."""
    choices: list[Any]
    """Empty if none was drawn."""

    @property
    def rounds(self) -> Array:
        return self.numbers[:, 0]

    @property
    def decisions(self) -> Array:
        return self.numbers[:, 1 : -len(FIGURES)]

    def figure(self, name: str) -> Array:
        return self.numbers[:, FIGURES.index(name) - len(FIGURES)]


@dataclass
class Played:
    rejections: dict[int, Rejection] = field(default_factory=dict)
    """By the message's index in its block."""
    answers: list[bytes] = field(default_factory=list)
    arrays: Results | None = None
    """In place of `answers`, if the block went in as arrays."""

    def results(self, indexes: Any = slice(None)) -> Results:
        if self.arrays:
            return self.arrays._replace(numbers=self.arrays.numbers[indexes])
        wanted = np.arange(len(self.answers))[indexes].tolist()
        decisions = [None if at in self.rejections else _decision(self.answers[at]) for at in wanted]
        points = [_by_name(each.decision) if each else {} for each in decisions]
        actions = tuple(dict.fromkeys(name for point in points for name in point))
        rows = [
            [each and each.round, *map(point.get, actions), *(each and getattr(each, name) for name in FIGURES)]
            for each, point in zip(decisions, points, strict=True)
        ]
        choices = [each and each.choice for each in decisions]
        numbers = np.array(rows, float).reshape(len(rows), 1 + len(actions) + len(FIGURES))
        return Results(actions, numbers, choices if choices.count(None) < len(choices) else [])


class Player:
    def __init__(
        self,
        learner: str | Learner | None,
        bandit_seed: int | None = None,
        patterns: Mapping[str, str] | None = None,
        limits: Limits | None = None,
    ) -> None:
        learners, self._simulated = Learners(learner, patterns=patterns), bandit_seed is not None
        self.engine = (
            Engine(learners, limits) if bandit_seed is None else BanditSimulation(learners, bandit_seed, limits)
        )
        drawing = self._simulated or any(each.samples for each in learners.live)
        self._arrays = None if drawing else ArrayQueue(self.engine)

    def answer(self, block: Block) -> Iterator[Played]:
        """As JSON, a queue at a time."""
        table = block.table
        if self._simulated and table and (table.reading.late or table.columns.feedback != "losses"):
            raise UsageError("--bandit draws from a table of losses whose results come at once, which this is not")
        for _, answers, rejections in self.engine.process(block.keys, block.values, block.source):
            yield Played(rejections, answers)

    def play(self, block: Block) -> Played:
        if self._arrays and isinstance(block, PromptBlock) and block.table.columns.feedback != "bandit":
            return self._play_arrays(self._arrays, block)
        whole = Played()
        for part in self.answer(block):
            whole.rejections |= {len(whole.answers) + at: rejection for at, rejection in part.rejections.items()}
            whole.answers += part.answers
        return whole

    def _play_arrays(self, queue: ArrayQueue, block: PromptBlock) -> Played:
        rounds, keys, feedback = block.rounds, block.table.streams.names, block.table.columns.feedback
        table = Table(
            UNTIMED, rounds.values, rounds.outcomes if feedback == "forecasts" else None, list(rounds.actions) or None
        )
        numbers, errors = queue.play(keys, rounds.streams, table, feedback == "relatives")
        rejections = {
            at: Rejection(keys[rounds.streams[at]].decode(), error.reason, error.detail, block.source(at), None)
            for at, error in errors.items()
        }
        actions = rounds.actions or tuple(map(str, range(rounds.values.shape[1])))
        return Played(rejections, arrays=Results(actions, numbers, []))


def in_order(block: Block, rejections: list[Rejection]) -> list[Rejection]:
    """With the block's bad rows, by their lines."""
    return sorted([*block.bad_rows, *rejections], key=lambda rejection: rejection.source["line"])


def located(rejection: Rejection) -> str:
    row = f"row {rejection.source['line']}"
    return rejection.detail if rejection.detail.startswith(row) else f"{row}: {rejection.detail}"


def _decision(answer: bytes) -> Decision:
    try:
        return _decode(answer)
    except msgspec.ValidationError:
        return Decision("", "", RESET, [], None, 0, None, 0)


def _by_name(point: list[float] | dict[str, float]) -> dict[str, float]:
    return point if isinstance(point, dict) else {str(at): value for at, value in enumerate(point)}
