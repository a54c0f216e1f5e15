"""A plugin's state can have any shape, in a plain step and in a compiled one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize

from hedgerow import Stream
from hedgerow.conformance import check
from hedgerow.errors import UsageError
from hedgerow.sdk import Array, Learner, State, compiled, rates
from hedgerow.sdk.domains import Domain
from hedgerow.sdk.leader import fit
from tests.playing import engine_for, play, send


def nearest(target, metric):
    """The point of the simplex that is nearest to the target in this metric."""
    n, metric = len(target), metric / metric.max()
    found = minimize(
        lambda x: (x - target) @ metric @ (x - target),
        np.full(n, 1 / n),
        jac=lambda x: 2 * metric @ (x - target),
        bounds=[(0, 1)] * n,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        tol=1e-14,
    ).x.clip(0)
    return found / found.sum()


@dataclass
class Curvature:
    matrix: Array


class OnlineNewtonStep(Learner):
    """Hazan, Agarwal and Kale (2007)."""

    name = "ons"

    def start(self, decision):
        return Curvature(np.eye(len(decision)))

    def step(self, state, feedback, decision):
        state.matrix += np.outer(feedback.sent, feedback.sent)
        decision[:] = nearest(decision - np.linalg.solve(state.matrix, feedback.sent), state.matrix)


def test_online_newton_step_conforms():
    check(OnlineNewtonStep())


def test_online_newton_step_plays_as_its_paper_says():
    gradients, x, matrix = -1 - np.random.default_rng(0).random((30, 3)), np.full(3, 1 / 3), np.eye(3)
    for gradient, decision in zip(gradients, Stream(OnlineNewtonStep()).run(gradients).decisions, strict=True):
        matrix += np.outer(gradient, gradient)
        x = nearest(x - np.linalg.solve(matrix, gradient), matrix)
        assert decision == approx(x)


class Recent(NamedTuple):
    rows: Array


@dataclass
class Shapes:
    products: Array
    recent: Recent
    rounds: float = 0.0


class Watcher(Learner):
    """Keeps a matrix, and the last three rounds with a column an action. It shows them to the test."""

    name = "watcher"
    _seen: list = []  # noqa: RUF012

    def start(self, decision):
        return Shapes(np.eye(len(decision)), Recent(np.zeros((3, len(decision)))))

    def step(self, state, feedback, decision):
        self._seen.append((state.products.tolist(), state.recent.rows.tolist(), state.rounds, feedback.sent.tolist()))
        state.products = state.products + np.outer(feedback.sent, feedback.sent)
        state.recent.rows[int(state.rounds) % 3] = feedback.sent
        state.rounds += 1


@pytest.mark.parametrize(
    ("change", "products", "recent"),
    [
        ({"remove": ["b"]}, [[2, 3], [3, 10]], [1, 3]),
        ({"actions": list("abcd")}, [[2, 2, 3, 0], [2, 5, 6, 0], [3, 6, 10, 0], [0, 0, 0, 1]], [1, 2, 3, 0]),
        ({"actions": list("bcd"), "remove": ["a"]}, [[5, 6, 0], [6, 10, 0], [0, 0, 1]], [2, 3, 0]),
    ],
    ids=["leaves", "joins", "swapped"],
)
def test_each_axis_with_an_entry_an_action_follows_the_actions_across_a_restore(change, products, recent):
    first, watcher = engine_for(Watcher()), Watcher()
    send(first, {"losses": {"a": 1, "b": 2, "c": 3}}, change)
    send(engine_for(watcher, snapshots=first.checkpoint()), {"losses": {"c": 0}})
    assert watcher._seen[-1][:3] == (products, [recent, [0] * len(recent), [0] * len(recent)], 1)


@pytest.mark.parametrize(
    ("message", "sent"),
    [({"losses": [-7, -5, None]}, [-7, -5, -6]), ({"forecasts": [10, 20, 60], "outcome": 1}, [10, 20, 60])],
)
def test_a_plugin_sees_the_numbers_as_they_were_sent(message, sent):
    play(watcher := Watcher(), message)
    assert watcher._seen[-1][3] == sent


class Triangular(Learner):
    name = "triangular"

    def start(self, decision):
        return State(np.zeros((0, len(decision))), np.zeros(math.comb(len(decision), 2) + 1))

    def step(self, state, feedback, decision):
        state.scalars[0] += 1
        decision[:] = np.arange(len(decision)) == state.scalars[0] % len(decision)


def test_state_whose_shape_cannot_follow_the_actions_starts_afresh_and_the_ledger_goes_on():
    check(Triangular())
    answer = play(Triangular(), {"losses": {"a": 0, "b": 1}}, {"actions": ["a", "b", "c"]}, [0, 0, 0])[-1]
    assert (answer["round"], answer["regret"], answer["decision"]) == (3, 0.5, {"a": 0, "b": 1, "c": 0})


def descend(constants, state, feedback, x):
    sent, products = feedback.sent, state.products
    state.rounds += 1
    state.recent.rows[0, 0] += 1
    for i in range(len(x)):
        for j in range(len(x)):
            products[i, j] += sent[i] * sent[j]
        x[i] -= sent[i] / math.sqrt(products[i].sum() ** 2 + state.rounds * state.recent.rows[0, 0])
    fit(Domain(0, 0.0, 1.0), x)
    return math.nan


class Plain(Watcher):
    step = descend


class Compiled(Watcher):
    step = compiled(descend)


def test_a_compiled_step_reads_and_writes_the_same_fields_as_a_plain_one():
    losses = np.random.default_rng(0).random((50, 4))
    assert Stream(Compiled()).run(losses).decisions == approx(Stream(Plain()).run(losses).decisions)


@compiled
def follow_the_leader(constants, state, feedback, x):
    vectors, scalars = state
    scalars[0] += constants[0]
    for i in range(len(x)):
        state.vectors[1, i] += feedback.loss[i]
    for i in range(len(x)):
        x[i] = i == vectors[1].argmin()
    return state.scalars[0]


class CompiledOnState(Learner):
    name = "compiled-on-state"
    guarantee = "regret ≤ 2t"
    step = follow_the_leader

    def constants(self):
        return np.array([2.0])

    def start(self, decision):
        return State(np.zeros((2, len(decision))), np.zeros(1))


def test_a_compiled_step_gets_a_state_as_the_tuple_that_it_is():
    answer = play(CompiledOnState(), [0, 1, 1], [1, 0, 0.5], [1, 0, 1])[-1]
    assert (answer["decision"], answer["bound"]) == ([0, 1, 0], 6)


@pytest.mark.parametrize("method", ["step", "regroup"])
def test_a_plugin_that_changes_a_shape_is_blamed_and_its_stream_is_kept(method):
    def resize(self, state, *_):
        state.products = np.zeros((5, 5))

    learner = type("Resizing", (Watcher,), {method: resize, "__module__": __name__})()
    answers = play(learner, {"actions": ["a", "b"]}, [0, 1], {"actions": ["a", "b", "c"]})
    assert [answer.get("reason") for answer in answers].count("learner") == 1


@dataclass
class LastTwo:
    last: Array
    before: Array


class Hoarder(Learner):
    name = "hoarder"
    _kept: list = []  # noqa: RUF012

    def start(self, decision):
        return LastTwo(np.zeros(len(decision)), np.zeros(len(decision)))

    def step(self, state, feedback, decision):
        self._kept.append((state.last, state.before, decision))
        state.last, state.before = feedback.sent, state.last


def test_a_plain_step_may_move_arrays_between_fields_and_keep_them():
    play(
        hoarder := Hoarder(),
        *[{"losses": {"a": loss}} for loss in (1, 2, 3)],
        *[{"actions": ["a", str(i)]} for i in range(9)],
    )
    assert np.concatenate(hoarder._kept, axis=1).tolist() == [[0, 1, 2], [0, 0, 1], [1, 1, 1]]


class Exponential(Learner):
    """As a plugin for the first release could be: it keeps an SDK rate in its scalars, and log-weights in a row."""

    name = "exponential"

    @property
    def log_weights(self):
        return 1

    def start(self, decision):
        return State(np.zeros((2, len(decision))), np.zeros(rates.RATE_SCALARS))

    def step(self, state, feedback, decision):
        rates.advance(rates.SQRT, 1.0, Domain(), state.scalars, feedback.loss, 0.0)
        state.vectors[0] += feedback.loss
        state.vectors[1] = (state.vectors[0].min() - state.vectors[0]) / state.scalars[rates.TAU]
        decision[:] = np.exp(state.vectors[1]) / np.exp(state.vectors[1]).sum()


def test_a_plugin_can_keep_a_rate_and_log_weights_in_a_state():
    last = play(Exponential(), *[{"losses": {"a": 0, "b": 5000, "c": 5001}}] * 4, {"actions": ["b", "c"]})[-1]
    assert last["decision"]["c"] == approx(1 / (1 + math.exp(4 / math.sqrt(4))))


@pytest.mark.parametrize("field", ["rounds", "products", "misspelt"])
def test_log_weights_must_name_a_vector(field):
    with pytest.raises(UsageError, match=field):
        play(type("Wrong", (Watcher,), {"log_weights": property(lambda _: field), "__module__": __name__})(), [0, 1])


@dataclass
class Wary:
    rounds: float = 0.0

    def __post_init__(self):
        assert self.rounds < 1


class Failing(Learner):
    name = "failing"

    def start(self, decision):
        return Wary()

    def step(self, state, feedback, decision):
        state.rounds += feedback.sent[0]

    def regroup(self, state, kept, decision):
        return decision


def test_whatever_part_of_a_plugin_raises_costs_only_that_message():
    joining = {"actions": ["a", "b", "c"]}
    answers = play(Failing(), {"losses": {"a": 0, "b": 0}}, joining, [1, 0], [0, 0], joining)
    assert [answer.get("reason") for answer in answers] == [None, "learner", None, "learner", "learner"]
