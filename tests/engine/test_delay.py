"""The ledger and the bound under any delays and orders, against a count kept here from the answers alone."""

import random
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np
import pytest
from pytest import approx

from hedgerow.sdk import Learner
from tests.playing import checkpoint, engine_for, ledgers, play, send

LEARNERS = ["auto", "hedge", "ftrl", "omd", "ftl", "hedge:eta=3", "omd:regularizer=entropy"]
ORDERS = {
    "oldest first": lambda rng, waiting: 0 if len(waiting) > 20 else None,
    "newest first": lambda rng, waiting: -1 if len(waiting) > 5 and rng.random() < 0.5 else None,
    "any": lambda rng, waiting: rng.randrange(len(waiting)) if waiting and rng.random() < 0.5 else None,
    "all at the end": lambda rng, waiting: None,
}


def game(learner, kind, order, rng, changes):
    """Yields each settling answer with the loss and regret that it should have. The rival punishes what was issued."""
    engine, names, waiting, regrets = engine_for(learner), list("abc"), [], defaultdict(float)
    standing = send(engine, {"actions": names})[0]["decision"]
    for turn in range(600):
        if turn >= 400 and not waiting:
            return
        at = 0 if turn >= 400 else ORDERS[order](rng, waiting)
        if changes and rng.random() < 0.05:
            names.append(f"new{turn}")
            standing = send(engine, {"actions": rng.sample(names, 3)})[0]["decision"]
        elif at is None:
            forecasts = {name: rng.gauss(ord(name[0]) % 3, 1) for name in standing}
            (answer,) = send(engine, {"ticket": turn} | ({"forecasts": forecasts} if kind == "forecasts" else {}))
            waiting.append((turn, answer["decision"], forecasts))
        else:
            ticket, issued, forecasts = waiting.pop(at)
            if kind == "forecasts":
                forecast = sum(issued[name] * forecasts[name] for name in issued)
                outcome = max(forecasts.values(), key=lambda each: abs(each - forecast))
                result, paid = {"outcome": outcome}, (forecast - outcome) ** 2
                losses = {name: (each - outcome) ** 2 for name, each in forecasts.items()}
            else:
                losses = {name: (issued[name] > standing.get(name, 0)) + 0.1 * rng.random() for name in issued}
                result, paid = {"losses": losses}, sum(issued[name] * losses[name] for name in issued)
            for name, loss in losses.items():
                regrets[name] += paid - loss
            (answer,) = send(engine, {"ticket": ticket} | result)
            standing = answer["decision"]
            joined = ledgers(engine)[learner].average
            yield answer, paid, max(regrets[name] for name in joined)


@pytest.mark.parametrize("changes", [False, True], ids=["fixed actions", "changing actions"])
@pytest.mark.parametrize("kind", ["losses", "forecasts"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_the_ledger_charges_what_was_issued_and_the_bound_holds(learner, kind, changes):
    for seed, order in enumerate(ORDERS):
        settled = list(game(learner, kind, order, random.Random(seed), changes))
        assert len(settled) > 150
        for answer, paid, regret in settled:
            assert (answer["loss"], answer["regret"]) == approx((paid, regret), abs=1e-9)
            if answer["bound"] is not None or learner == "hedge" or not changes:
                assert regret <= answer["bound"] + 1e-9


def test_delay_costs_the_bound_just_what_the_issued_decisions_paid_beyond_the_standing_ones():
    rounds = np.random.default_rng(0).random((60, 3)) + np.array([0, 0.5, 1])
    prompt = play("hedge", {"actions": list("abc")}, *rounds.tolist())
    opening = [{"ticket": number, "actions": list("abc")} for number in range(60)]
    late = play("hedge", *opening, *({"ticket": n, "losses": losses} for n, losses in enumerate(rounds.tolist())))
    price = rounds.mean(axis=1).sum() - sum(answer["loss"] for answer in prompt[1:])
    assert late[-1]["decision"] == prompt[-1]["decision"]
    assert late[-1]["regret"] > prompt[-1]["bound"]
    assert late[-1]["bound"] == approx(prompt[-1]["bound"] + price)


@pytest.mark.parametrize(
    ("learner", "kind"),
    [*product([*LEARNERS, "ftrl:max_move=0.05,cap=0.6"], ["losses", "forecasts"]), ("omd:domain=ball", "losses")],
)
def test_a_ticket_that_is_settled_at_once_is_an_ordinary_round(learner, kind):
    rng, engines = random.Random(0), (engine_for(learner), engine_for(learner))
    for engine in engines:
        send(engine, {"actions": list("abc")})
    for _ in range(60):
        values = [rng.random() if i or "ball" in learner or rng.random() < 0.8 else None for i in range(3)]
        first, second = ({}, {"losses": values}) if kind == "losses" else ({"forecasts": values}, {"outcome": 0.4})
        (whole,) = send(engines[0], first | second)
        settled = send(engines[1], first | {"ticket": 1}, second | {"ticket": 1})[-1]
        assert settled.pop("decision") == approx(whole.pop("decision"), abs=1e-6)
        assert settled == approx(whole | {"ticket": 1}, abs=1e-6)
    whole, settled = (ledgers(engine)[learner] for engine in engines)
    assert settled.lookahead_regret == approx(whole.lookahead_regret, abs=1e-6)
    assert settled.average == approx(whole.average, abs=1e-6)


@dataclass
class Points:
    points: np.ndarray


class Swapping(Learner):
    """Its two members hold the first and the last action, and swap them after each round."""

    name = "swapping"
    seen: ClassVar[list] = []

    @property
    def members(self):
        return "points"

    def start(self, decision):
        return Points(np.eye(len(decision))[[0, -1]])

    def step(self, state, feedback, decision):
        self.seen.append((feedback.members.tolist(), feedback.delay))
        state.points = state.points[::-1].copy()


@pytest.mark.parametrize(
    ("opening", "result", "paid"),
    [({}, {"losses": [1, 2, 4]}, [0, 3]), ({"forecasts": [1, 2, 4]}, {"outcome": 3}, [-2, 1])],
)
@pytest.mark.parametrize("change", [{}, {"actions": ["a", "b", "c", "d"]}])
def test_a_learner_is_told_what_its_members_issued_and_how_late_it_is(opening, result, paid, change):
    Swapping.seen.clear()
    engine = engine_for(Swapping())
    send(engine, {"actions": list("abc")}, opening | {"ticket": 1}, opening | result, *filter(None, [change]))
    send(engine_for(Swapping(), snapshots=checkpoint(engine)), result | {"ticket": 1})
    assert Swapping.seen == [(approx(paid), 0), (approx(paid), 1)]


def test_members_are_judged_as_they_stand_on_a_ticket_that_another_learner_issued():
    Swapping.seen.clear()
    engine = engine_for("hedge")
    send(engine, {"actions": list("abc"), "ticket": 1})
    send(engine_for(Swapping(), snapshots=checkpoint(engine)), [1, 2, 4], {"ticket": 1, "losses": [1, 2, 4]})
    assert Swapping.seen == [([0, 3], 0), ([3, 0], 1)]
