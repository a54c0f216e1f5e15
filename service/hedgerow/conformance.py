"""The check that every learner should pass, built in or not: `check("name:key=value")`, or `check(MyLearner())`."""

import json
from collections.abc import Iterator
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np

from hedgerow.engine.engine import Engine
from hedgerow.engine.learners.configured import Configured
from hedgerow.engine.learners.selection import Learners
from hedgerow.sdk import Array, Learner
from hedgerow.sdk.domains import SIMPLEX, cheapest, contains, is_empty

ROUNDS = 40
RIVALS = ("noise", "spite", "ties", "switch")
SCALES = (1.0, 1e-6, 1e6)

Json = dict[str, Any]


class ConformanceError(AssertionError):
    """Names the property that the learner broke."""


def check(learner: str | Learner, seed: int = 0) -> None:
    """Play seeded games through the real engine, and raise `ConformanceError` unless the learner shows:

    - feasibility: every message is accepted, and every decision is in its domain;
    - its bound: regret, counted here from the decisions, is never above it;
    - no peeking: answers do not depend on later messages, or on other streams;
    - independence of batching, and of where a restore falls.
    """
    model, random = Configured(learner, live=True).learner, np.random.default_rng(seed)
    sizes = [len(model.prior)] if model.prior else [n for n in (1, 2, 7) if not is_empty(model.feasible, n)]
    kinds = [kind for kind in model.feedback if kind == "losses" or model.feasible.shape == SIMPLEX]
    if model.loss_range and len(kinds) > 1:
        kinds = [kind for kind in kinds if kind != "forecasts"]
    games = [
        _Game(learner, model, kind, n, rival, SCALES[index % len(SCALES)], random)
        for index, (kind, n, rival) in enumerate(product(kinds, sizes or [model.fewest_actions], RIVALS))
    ]
    for game in games:
        if _answer(_engine(learner), [b"game"] * len(game.messages), game.messages) != game.answers:
            raise ConformanceError(f"batching: the answers changed when {game} came in one batch")
        if list(_with_restores(learner, game.messages)) != game.answers:
            raise ConformanceError(f"restores: the answers changed in {game}; keep all memory in the State")
    # Each game is cut short, and followed by the others: if its answers change, it saw what it should not.
    mixed = [(str(i).encode(), game, turn) for turn in range(ROUNDS // 2) for i, game in enumerate(games)]
    answers = _answer(_engine(learner), [key for key, _, _ in mixed], [game.messages[t] for _, game, t in mixed])
    for answer, (_, game, turn) in zip(answers, mixed, strict=True):
        if answer != game.answers[turn]:
            raise ConformanceError(f"no peeking: the answers in {game} depend on later messages or other streams")


class _Game:
    """One stream, played a message at a time against a rival who sees each decision."""

    def __init__(
        self, learner: str | Learner, model: Learner, kind: str, n: int, rival: str, scale: float, random: Any
    ) -> None:
        self._title = f"a game of {kind} on {n} actions against {rival}, at scale {scale:g}"
        self._engine, self._domain = _engine(learner), model.feasible
        self.messages: list[Json] = []
        self.answers: list[Json] = []
        low, high = model.loss_range or (0.0, scale)
        names, paid, sums = [f"a{i}" for i in range(n)], 0.0, np.zeros(n)
        decision = self._send({"actions": names})
        for turn in range(ROUNDS):
            losses = low + (high - low) * _losses(rival, turn, decision, random) * 0.999
            paid, sums = paid + float(decision @ losses), sums + losses
            if kind == "bandit":
                i = random.choice(n, p=decision)
                decision = self._send({"action": names[i], "loss": losses[i], "probability": decision[i]})
            elif kind == "forecasts":
                errors = np.sqrt(losses) * (-1) ** np.arange(n)
                decision = self._send({"forecasts": errors.tolist(), "outcome": 0.0})
                self._check_bound(self.answers[-1]["regret"], (high + 1) * ROUNDS)
            else:
                decision = self._send({"losses": losses.tolist()})
                self._check_bound(paid - cheapest(self._domain, sums), abs(paid) + (high - low) * ROUNDS)
        if self._domain.shape == SIMPLEX and not is_empty(self._domain, n + 1):
            self._send({"actions": [*names, "newcomer"]})
            self._send({"remove": names[:1]})

    def __str__(self) -> str:
        return self._title

    def _send(self, message: Json) -> Array:
        (answer,) = _answer(self._engine, [b"game"], [message])
        self.messages.append(message)
        self.answers.append(answer)
        if "reason" in answer:
            raise ConformanceError(f"feasibility: in {self}, {answer['detail']}")
        decision = np.array(list(answer["decision"].values()))
        if not contains(self._domain, decision, 1e-9):
            raise ConformanceError(f"feasibility: in {self}, {decision} is outside the domain")
        return decision

    def _check_bound(self, regret: float, size: float) -> None:
        bound = self.answers[-1]["bound"]
        if bound is not None and regret > bound + 1e-9 * size:
            raise ConformanceError(f"its bound: in {self}, regret {regret:g} is above the bound {bound:g}")


def _losses(rival: str, turn: int, decision: Array, random: Any) -> Array:
    n = len(decision)
    if rival == "noise":
        return np.asarray(random.random(n))
    if rival == "ties":
        return np.asarray(random.integers(0, 2, n) * (turn % 3 == 2), float)
    if rival == "spite":
        return np.asarray(np.arange(n) == decision.argmax(), float)
    return np.asarray(np.arange(n) != (0 if turn < ROUNDS // 3 else n - 1), float)


def _engine(learner: str | Learner) -> Engine:
    return Engine(Learners(deepcopy(learner)))


def _answer(engine: Engine, keys: list[bytes], messages: list[Json]) -> list[Json]:
    values = [json.dumps(message).encode() for message in messages]
    answers = [json.loads(value) for block in engine.process(keys, values, lambda _: {}) for value in block.values]
    # A sampled choice depends on the stream's name, by design.
    return [answer | {"stream": None, "choice": None} for answer in answers]


def _with_restores(learner: str | Learner, messages: list[Json]) -> Iterator[Json]:
    snapshot = None
    for start in range(0, len(messages), 11):
        engine, part = _engine(learner), messages[start : start + 11]
        engine.restore(b"game", snapshot)
        yield from _answer(engine, [b"game"] * len(part), part)
        snapshot = engine.checkpoint().get(b"game", snapshot)
